"""Testing every pair by itself, and the frames that fail."""

from functools import partial
from typing import NamedTuple

import numpy as np

from natstats._base import Array
from natstats.sets import picture_test
from natstats.sets.image_set import ImageSet, Pair, map_views
from natstats.sets.out_of_step import out_of_step
from natstats.sets.picture_test import Finding
from natstats.sets.spectrum import powers_of
from natstats.sets.texture_test import Texture, texture_of
from natstats.sets.tiles import TILE, measure
from natstats.sets.views import View

#: A result keeps pictures of this many of the worst frames, with at most this many pixels a side.
_SHOWN, _SHOWN_SIDE = 4, 512


class FailedFrame(NamedTuple):
    name: str
    #: "picture" or "texture", or under `rank --fail-above`, "distance".
    test: str
    #: Completes a sentence that starts with the name.
    cause: str
    original: str


class Preview(NamedTuple):
    frame: FailedFrame
    #: (rows, columns, 3) 8-bit pictures, the tiles to mark if any, and a tile's side in them.
    original: Array
    copy: Array
    tiles: Array | None
    tile_side: float


class Tested(NamedTuple):
    """What the tests of some pairs found."""

    #: In the order of the pairs, and pictures of the worst, worst first.
    frames: list[FailedFrame]
    previews: list[Preview]
    #: The least p of the texture test, allowing for all features and frames.
    p_value: float
    #: The copies that differ from their originals, but have too few tiles for that test to fail.
    too_small: list[str]
    #: Without the texture test, each pair's `powers_of`.
    powers: list[Array]


class _Outcome(NamedTuple):
    picture: Finding | None
    texture: Texture | None
    powers: Array | None


def _test(tolerance: float, texture: bool, original: View, copy: View) -> _Outcome:
    tiles = measure(original, copy, texture=texture)
    if original.is_depth:
        picture = picture_test.of_depth(tiles, tolerance)
    else:
        picture = picture_test.of_photograph(tiles, original.frame.shape, tolerance)
    if texture:
        return _Outcome(picture, texture_of(tiles, original.is_depth), None)
    return _Outcome(picture, None, powers_of(original, copy))


def check_pairs(
    a: ImageSet, b: ImageSet, pairs: list[Pair], tolerance: float, level: float | None = None
) -> Tested:
    """The picture test, and the texture test too if there is a `level` for its false alarms."""
    test = partial(_test, tolerance, level is not None)
    failed: dict[int, tuple[str, Finding]] = {}
    late, p_value, too_small, powers = out_of_step(pairs), 1.0, [], []
    for k, (picture, texture, power) in enumerate(map_views(a, b, test, pairs)):
        if texture and level:
            p_value = min(p_value, len(pairs) * texture.p_value)
            if len(pairs) * texture.p_value <= level:
                failed[k] = "texture", texture.finding._replace(tiles=None)
            if len(pairs) * texture.least_p_value > level:
                too_small.append(pairs[k].copy.name)
        if picture := late.get(k) or picture or _if_blank(pairs[k]):
            failed[k] = "picture", picture._replace(tiles=None)
        if power is not None:
            powers.append(power)
    frames = {
        k: FailedFrame(pairs[k].copy.name, name, finding.cause, pairs[k].original.name)
        for k, (name, finding) in failed.items()
    }
    worst = sorted(failed, key=lambda k: (failed[k][0] != "picture", -failed[k][1].severity))
    previews = [
        preview
        for k in worst[:_SHOWN]
        for preview in map_views(a, b, partial(_preview, frames[k], tolerance), [pairs[k]])
    ]
    return Tested(list(frames.values()), previews, p_value, too_small, powers)


def _if_blank(pair: Pair) -> Finding | None:
    """Such a copy adds nothing to its set's statistics, so it must not pass unremarked."""
    if pair.copy.is_blank and not pair.original.is_blank:
        return Finding("it is constant or full of holes throughout, and its original is not", 0)
    return None


def _preview(frame: FailedFrame, tolerance: float, original: View, copy: View) -> Preview:
    picture, texture, _ = _test(tolerance, True, original, copy)
    finding = texture.finding if texture and frame.test == "texture" else picture
    step = -(-max(original.frame.shape) // _SHOWN_SIDE)
    first, second = _as_picture(original, step), _as_picture(copy, step)
    return Preview(frame, first, second, finding.tiles if finding else None, TILE / step)


#: Pixels without a value are shown in a colour that photographs seldom have.
_NO_VALUE = (255, 0, 255)


def _as_picture(view: View, step: int) -> Array:
    """Depth is stretched from near to far. Transparent pixels show the white behind them."""
    rows = slice(None, None, step)
    values, missing = view.read(rows)
    if view.is_depth:
        known = values if missing is None else values[:, ~missing]
        low, high = np.percentile(known, [1, 99]) if known.size else (0, 1)
        values = (values - low) / max(high - low, 1e-6)
    else:
        values = 1 - view.opacity(rows) * (1 - values.clip(0, 1))
    codes = np.rint(255 * values[..., ::step].clip(0, 1)).astype(np.uint8)
    picture = np.dstack(list(codes) * (3 // len(codes)))
    if missing is not None:
        picture[missing[:, ::step]] = _NO_VALUE
    return picture
