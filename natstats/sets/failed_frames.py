"""Testing every pair by itself, and the frames that fail."""

from functools import partial
from typing import NamedTuple

import numpy as np

from natstats._base import Array
from natstats.sets import picture_test
from natstats.sets.equality import are_equal, declared_unit, inequality_of
from natstats.sets.image_set import ImageSet, Pair, map_views
from natstats.sets.out_of_step import out_of_step
from natstats.sets.pairing import is_resized
from natstats.sets.picture_test import Finding
from natstats.sets.spectrum import powers_of
from natstats.sets.texture_test import Texture, texture_of
from natstats.sets.tiles import TILE, measure
from natstats.sets.views import View, aligned, unit_of_sets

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
    is_equal: bool
    powers: Array | None
    picture: Finding | None = None
    texture: Texture | None = None
    #: At a tolerance of 0: how the frames differ, and the tolerance at which `picture` was tested.
    inequality: Finding | None = None
    needed: float = 0

    def tiles_of(self, test: str) -> Array | None:
        """Those in which the "picture" or the "texture" test found its fault."""
        if self.texture and test == "texture":
            return self.texture.finding.tiles
        finding = self.inequality or self.picture
        return finding.tiles if finding else None


def _test(tolerance: float, texture: bool, original: View, copy: View) -> _Outcome:
    frames, is_depth = (original.frame, copy.frame), original.is_depth
    unit = declared_unit(*frames, is_depth) or unit_of_sets(original, copy)
    inequality = None if tolerance else inequality_of(*frames, unit, is_depth)
    is_equal = are_equal(*frames, unit, is_depth) if tolerance else not inequality
    original, copy = aligned(original, copy)
    powers = None if texture else powers_of(original, copy)
    if is_equal:
        return _Outcome(True, powers)
    tiles = measure(original, copy, texture=texture)
    if is_depth:
        picture = partial(picture_test.of_depth, tiles)
    else:
        picture = partial(picture_test.of_photograph, tiles, original.frame.shape)
    needed = tolerance or picture_test.least_tolerance(picture)
    found = texture_of(tiles, is_depth) if texture else None
    return _Outcome(False, powers, picture(needed), found, inequality, needed)


def check_pairs(
    a: ImageSet, b: ImageSet, pairs: list[Pair], tolerance: float, level: float | None = None
) -> Tested:
    """The picture test, and the texture test too if there is a `level` for its false alarms.

    At a tolerance of 0, the picture test fails every pair that is not equal. The tests that allow
    for noise then only say which tolerance would admit it.
    """
    test = partial(_test, tolerance, level is not None)
    failed: dict[int, tuple[str, Finding]] = {}
    late, p_value, too_small, powers = out_of_step(pairs), 1.0, [], []
    worst: dict[int, Array | None] = {}  # only for these few are the tiles to mark kept

    def rank(k: int) -> tuple[bool, float]:
        name, finding = failed[k]
        return name != "picture", -finding.severity

    for k, found in enumerate(map_views(a, b, test, pairs)):
        if found.powers is not None:
            powers.append(found.powers)
        if found.is_equal:
            continue
        is_too_small = False
        if (texture := found.texture) and level:
            p_value = min(p_value, len(pairs) * texture.p_value)
            is_too_small = len(pairs) * texture.least_p_value > level
            if len(pairs) * texture.p_value <= level:
                failed[k] = "texture", texture.finding._replace(tiles=None)
        if picture := late.get(k) or found.picture or _if_blank(pairs[k]):
            failed[k] = "picture", picture._replace(tiles=None)
        if found.inequality:
            obstacle = failed[k][1].cause if k in failed else ""
            advice = _advice(pairs[k], found.needed, obstacle, is_too_small)
            failed[k] = "picture", Finding(f"{found.inequality.cause}. {advice}", found.needed)
        elif is_too_small:
            too_small.append(pairs[k].copy.name)
        if k in failed:
            worst[k] = found.tiles_of(failed[k][0])
            worst = {place: worst[place] for place in sorted(worst, key=rank)[:_SHOWN]}
    frames = {
        k: FailedFrame(pairs[k].copy.name, name, finding.cause, pairs[k].original.name)
        for k, (name, finding) in failed.items()
    }
    previews = [
        preview
        for k, tiles in worst.items()
        for preview in map_views(a, b, partial(_preview, frames[k], tiles, tolerance), [pairs[k]])
    ]
    return Tested(list(frames.values()), previews, p_value, too_small, powers)


def _advice(pair: Pair, needed: float, obstacle: str, is_too_small: bool) -> str:
    if is_resized(pair):
        return "No --picture-tolerance would admit it"
    if obstacle:
        return f"No --picture-tolerance would admit it, since {obstacle}"
    caveat = ", though it is too small to decide a gate by itself" if is_too_small else ""
    if pair.original.shape != pair.copy.shape:
        caveat += ", but would test only the centre that they have in common"
    return f"Giving --picture-tolerance {needed:g} would admit it{caveat}"


def _if_blank(pair: Pair) -> Finding | None:
    """Such a copy adds nothing to its set's statistics, so it must not pass unremarked."""
    if pair.copy.is_blank and not pair.original.is_blank:
        return Finding("it is constant or full of holes throughout, and its original is not", 0)
    return None


def _preview(
    frame: FailedFrame, tiles: Array | None, tolerance: float, original: View, copy: View
) -> Preview:
    if tolerance or original.frame.shape == copy.frame.shape:  # or the sizes are what is to be seen
        original, copy = aligned(original, copy)
    step = -(-max(*original.frame.shape, *copy.frame.shape) // _SHOWN_SIDE)
    first, second = _as_picture(original, step), _as_picture(copy, step)
    return Preview(frame, first, second, tiles, TILE / step)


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
