"""The picture test under a tolerance: does a copy show what its original shows, but for noise?

A pair of photographs fails if the mean of a tile, in any channel, differs by more than the
tolerance, in percent of white, or if a pixel has lost its finite value. `views` gives the scale.

A pair of depth maps fails if a tile has lost more than the tolerance of its known depths, or if the
tiles' mean log depths correlate at less than 1 minus the tolerance, so the unit does not matter.
Pixels without a depth in the original are ignored. If the widest gap in depth is a factor of 2 or
more, the tiles on each side of it must also correlate by themselves. That takes 12 tiles clear of
its edge, whose spread is over 1% of their depth and less than the gap.
"""

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from natstats._base import Array, InputError
from natstats.sets.tiles import ROUNDING, TILE, Tiles

#: What suits most noisy or processed frames, in percent of white. JPEG of quality 10 moves a tile's
#: mean by up to 5, and a flip by 14 or more.
TOLERANCE = 10.0


class Finding(NamedTuple):
    """Why a pair fails a test."""

    cause: str
    #: How badly, for choosing the frames to show. For a picture, it is the tolerance it needs.
    severity: float
    #: The tiles concerned, as a (rows, columns) mask.
    tiles: Array | None = None


def check_tolerance(tolerance: float) -> None:
    if not (isinstance(tolerance, int | float | np.number) and 0 <= tolerance <= 100):
        raise InputError(f"--picture-tolerance takes a percentage from 0 to 100, not {tolerance!r}")


def channel_names(channels: int) -> list[str]:
    colours = ["red", "green", "blue"] if channels >= 3 else ["grey"]
    return [*colours, "alpha"][:channels]


def least_tolerance(test: Callable[[float], Finding | None]) -> float:
    """The least, in steps of 0.1, at which this test passes, or else 100."""
    tolerance = 0.1
    while tolerance < 100 and (found := test(tolerance)):
        tolerance = min(math.floor(10 * found.severity + 1) / 10, 100)
    return tolerance


def of_photograph(tiles: Tiles, shape: tuple[int, int], tolerance: float) -> Finding | None:
    # A smaller tile at the border is divided by the full area, since its own mean is noisier.
    area = min(shape[0], TILE) * min(shape[1], TILE)
    # One pixel that is not finite leaves its tile without a mean, so it counts in full.
    if found := _beyond(100.0 * (tiles.lost > 0), tolerance):
        return _saying(f"it has no finite value in {tiles.lost.sum():,} of its pixels", found)
    if found := _beyond(100 * tiles.gained / area, tolerance):
        return _saying("it has finite values where its original has none", found)
    errors = 100 * tiles.changes / area
    if found := _beyond(abs(errors).max(axis=0), tolerance):
        worst = np.unravel_index(abs(errors).argmax(), errors.shape)
        name, way = channel_names(len(errors))[worst[0]], "high" if errors[worst] > 0 else "low"
        return _saying(
            f"its {name} channel is up to {found.severity:.0f}% of white too {way}", found
        )
    return None


def of_depth(tiles: Tiles, tolerance: float) -> Finding | None:
    lost = 100 * tiles.lost / np.maximum(tiles.known + tiles.lost, 1)
    if found := _beyond(lost, tolerance):
        return _saying(f"it lacks up to {found.severity:.0f}% of a tile's known depths", found)
    whole = tiles.known > 0
    if not whole.any() or _is_flat(tiles, whole):
        return None
    findings = (_uncorrelated(tiles, part, tolerance) for part in _layers(tiles, whole))
    return next(filter(None, findings), None)


def _layers(tiles: Tiles, part: Array) -> Iterator[Array]:
    """These tiles, and then those on each side of a gap in depth that dwarfs that side's relief.

    The step up to a sky would otherwise rule the correlation, and hide whatever lies before it.
    """
    yield part
    nearest, farthest = tiles.ends
    # A tile's farthest pixel puts it beyond the gap even if it holds only a corner of the sky.
    depths = np.unique(farthest[part])
    if len(depths) < 2:
        return
    k = np.diff(depths).argmax()
    if (gap := depths[k + 1] - depths[k]) < _WIDE_GAP:
        return
    for side in (part & (farthest <= depths[k]), part & (nearest > depths[k])):
        side &= ~_with_neighbours(part & ~side)  # a good copy may smear the step a little
        is_judged = np.count_nonzero(side) >= _LEAST_TILES and not _is_flat(tiles, side)
        if is_judged and _SHALLOW < _spreads(tiles, side)[0] < gap:
            yield from _layers(tiles, side)


def _with_neighbours(mask: Array) -> Array:
    return np.asarray(sliding_window_view(np.pad(mask, 1), (3, 3)).any(axis=(2, 3)))


def _mean(tiles: Tiles, part: Array, values: Array) -> float:
    return float(np.average(values[part], weights=tiles.known[part]))


def _centred(tiles: Tiles, part: Array) -> list[Array]:
    """The tiles' mean log depths in each frame, less their mean over this part."""
    return [x - _mean(tiles, part, x) for x in tiles.sums[:2] / np.maximum(tiles.known, 1)]


def _spreads(tiles: Tiles, part: Array) -> Array:
    return np.sqrt([_mean(tiles, part, x**2) for x in _centred(tiles, part)]).clip(ROUNDING)


def _is_flat(tiles: Tiles, part: Array) -> bool:
    """Whether the tiles' means may hold only noise, as on a wall, and so need not correlate."""
    means, _, squares = tiles.sums / np.maximum(tiles.known, 1)
    within_tiles, spread = _mean(tiles, part, squares - means**2), _spreads(tiles, part).max()
    share = _SMOOTH_NOISE if spread < _SHALLOW else _WHITE_NOISE
    return bool(spread**2 < share * within_tiles + (2 * ROUNDING) ** 2)


def _uncorrelated(tiles: Tiles, part: Array, tolerance: float) -> Finding | None:
    first, second = np.array(_centred(tiles, part)) / _spreads(tiles, part)[:, None, None]
    correlation = _mean(tiles, part, first * second)
    if 100 * (1 - correlation) <= tolerance:
        return None
    errors = abs(second - first) * part
    what = (
        f"its tiles' log depths correlate with its original's at {correlation:.2f}, "
        f"where {1 - tolerance / 100:.2f} is needed"
    )
    if (count := np.count_nonzero(part)) < np.count_nonzero(tiles.known):
        what = f"among the {count:,} tiles on one side of a gap in depth, {what}"
    if correlation < -1 + tolerance / 100:
        what += ", so near and far seem to be exchanged"
    return Finding(f"{what}; {_worst(errors)}", 100 * (1 - correlation), errors >= errors.max() / 2)


#: The most variance of the tiles' means, over that within tiles, that noise is taken to give. White
#: noise gives 1/256, and noise that is smoothed over three pixels about 1/2.
_WHITE_NOISE, _SMOOTH_NOISE = 1 / 16, 1
#: A spread of the tiles' log depths below this, or 1% of the depth, may be a scanner's own error.
_SHALLOW = 0.01
#: In log depth, a factor of 2. Lesser gaps part the objects of ordinary scenes, each of which a
#: good estimate of depth may get only roughly right.
_WIDE_GAP = np.log(2)
#: A correlation over fewer tiles than this is too unsteady to judge a part of a frame by.
_LEAST_TILES = 12


def _beyond(errors: Array, tolerance: float) -> Finding | None:
    """The tiles whose error in percent exceeds the tolerance, with words for where they are."""
    tiles = errors > tolerance + 100 * ROUNDING
    if not tiles.any():
        return None
    where = f"{np.count_nonzero(tiles):,} of its {tiles.size:,} tiles fail, and {_worst(errors)}"
    return Finding(where, float(errors.max()), tiles)


def _worst(errors: Array) -> str:
    row, column = np.unravel_index(errors.argmax(), errors.shape)
    return f"the worst starts at row {TILE * row}, column {TILE * column}"


def _saying(what: str, found: Finding) -> Finding:
    return found._replace(cause=f"{what}; {found.cause}")
