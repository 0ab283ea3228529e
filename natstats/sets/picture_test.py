"""The picture test: does a copy show what its original shows?"""

from typing import NamedTuple

import numpy as np

from natstats._base import Array, InputError
from natstats.sets.tiles import ROUNDING, TILE, Tiles

#: In percent of white. JPEG of quality 10 moves a tile's mean by up to 5, and a flip by 14 or more.
TOLERANCE = 10.0


class Finding(NamedTuple):
    """Why a pair fails a test."""

    cause: str
    #: How badly, for choosing the frames to show. It is comparable within one test.
    severity: float
    #: The tiles concerned, as a (rows, columns) mask.
    tiles: Array | None = None


def check_tolerance(tolerance: float) -> None:
    if not (isinstance(tolerance, int | float | np.number) and 0 <= tolerance <= 100):
        raise InputError(f"--picture-tolerance takes a percentage from 0 to 100, not {tolerance!r}")


def channel_names(channels: int) -> list[str]:
    colours = ["red", "green", "blue"] if channels >= 3 else ["grey"]
    return [*colours, "alpha"][:channels]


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
    if not tiles.known.any():
        return None

    def mean(values: Array) -> float:
        return float(np.average(values, weights=tiles.known))

    first, second, squares = tiles.sums / np.maximum(tiles.known, 1)
    within_tiles = mean(squares - first**2)
    first, second = first - mean(first), second - mean(second)
    spread_a, spread_b = np.sqrt([mean(first**2), mean(second**2)]) + ROUNDING
    # On a flat wall the tiles' means hold only noise, which is far smaller than that of the pixels.
    if max(spread_a, spread_b) ** 2 < _FLAT * within_tiles + (2 * ROUNDING) ** 2:
        return None
    first, second = first / spread_a, second / spread_b
    correlation = mean(first * second)
    if 100 * (1 - correlation) <= tolerance + _ROUNDING_OF_CORRELATION:
        return None
    errors = abs(second - first) * (tiles.known > 0)
    what = (
        f"its tiles' log depths correlate with its original's at {correlation:.2f}, "
        f"where {1 - tolerance / 100:.2f} is needed"
    )
    if correlation < -1 + tolerance / 100:
        what += ", so near and far seem to be exchanged"
    return Finding(f"{what}; {_worst(errors)}", 100 * (1 - correlation), errors >= errors.max() / 2)


#: The variance of the tiles' means over that within tiles. White noise gives 1/256.
_FLAT = 1 / 16
#: In percent. It lets equal depths pass a tolerance of 0.
_ROUNDING_OF_CORRELATION = 1e-3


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
