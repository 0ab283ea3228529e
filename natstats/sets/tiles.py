"""What the tests of a pair measure in each of its tiles."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from natstats._base import Array
from natstats.images.linear import either
from natstats.sets.views import View

TILE = 16
#: A strip of about this many pixels stays in the processor's cache.
_STRIP_PIXELS = 2**16
#: Values that differ by less than this differ by rounding alone. A 16-bit step is 1.5e-5.
ROUNDING = 1e-5
#: The eight coordinates of a 3x3 patch, as frequencies down and across.
_FREQUENCIES = [(1, 0), (0, 1), (2, 0), (0, 2), (1, 1), (1, 2), (2, 1), (2, 2)]


class Tiles(NamedTuple):
    """Arrays whose last two axes are the rows and the columns of the tiles."""

    #: How many pixels have a value in both frames, in the original alone, and in the copy alone.
    known: Array
    lost: Array
    gained: Array
    #: (channels, ...) The sum of the copy less the original, over the known pixels.
    changes: Array
    #: (3, ...) For depth: the sums of both frames, and that of the original's squares.
    sums: Array
    #: (2, ...) For depth: the original's least and greatest known value.
    ends: Array
    #: (2, 8, ...) Each frame's root mean square of each coordinate, over the tile's own patches.
    amplitudes: Array


def has_alpha(original: View, copy: View) -> bool:
    return not original.is_depth and any(x.frame.alpha is not None for x in (original, copy))


def measure(original: View, copy: View, *, texture: bool) -> Tiles:
    """Tiles at the borders may be smaller. The amplitudes are measured only for `texture`."""
    parts = [_measure(original, copy, rows, texture) for rows in _strips(*original.frame.shape)]
    return Tiles(*(np.concatenate(field, axis=-2) for field in zip(*parts, strict=True)))


def _strips(height: int, width: int) -> Iterator[slice]:
    """Whole rows of tiles, and then any rows that are left."""
    whole, step = height - height % TILE, TILE * max(1, _STRIP_PIXELS // (TILE * width))
    for start in range(0, whole, step):
        yield slice(start, min(start + step, whole))
    if whole < height:
        yield slice(whole, height)


def _measure(original: View, copy: View, rows: slice, texture: bool) -> Tiles:
    (x, missing_x), (y, missing_y) = original.read(rows), copy.read(rows)
    x, y = np.broadcast_arrays(x, y)  # a grey frame has the same value in each colour
    if has_alpha(original, copy):
        x, y = (
            np.vstack([x, original.opacity(rows)[None]]),
            np.vstack([y, copy.opacity(rows)[None]]),
        )
    height, width = x.shape[1:]
    widths = np.diff(np.arange(0, width, TILE), append=width)
    known = np.tile(min(height, TILE) * widths, (max(height // TILE, 1), 1))
    lost = gained = np.zeros_like(known)
    if (missing := either(missing_x, missing_y)) is not None:
        x, y = np.where(missing, 0, x), np.where(missing, 0, y)
        in_either = _sums(missing)
        known = known - in_either
        lost = in_either - (0 if missing_x is None else _sums(missing_x))
        gained = in_either - (0 if missing_y is None else _sums(missing_y))
    changes, sums = _sums(y - x), np.empty((0, *known.shape))
    ends = sums
    if original.is_depth:
        first, second = x[0].astype(float), y[0].astype(float)
        sums = np.array([_sums(first), _sums(second), _sums(first**2)])
        ends = _ends(x[0] if missing is None else np.where(missing, np.nan, x[0]))
    amplitudes = np.empty((2, 0, *known.shape))
    if texture:
        amplitudes = np.array([_amplitudes(values, missing) for values in (x, y)])
    return Tiles(known, lost, gained, changes, sums, ends, amplitudes)


def _by_tile_row(values: Array) -> Array:
    """(..., rows, columns) as (..., rows of tiles, rows in a tile, columns)."""
    *channels, height, width = values.shape
    return values.reshape(*channels, max(height // TILE, 1), min(height, TILE), width)


def _across(columns: Array) -> Array:
    return np.add.reduceat(columns, np.arange(0, columns.shape[-1], TILE), axis=-1)


def _sums(values: Array) -> Array:
    return _across(_by_tile_row(values).sum(axis=-2))


def _ends(values: Array) -> Array:
    rows, starts = _by_tile_row(values), np.arange(0, values.shape[-1], TILE)
    return np.array([f.reduceat(f.reduce(rows, -2), starts, -1) for f in (np.fmin, np.fmax)])


def _filtered(first: Array, middle: Array, last: Array) -> tuple[Array, Array, Array]:
    """The three cosines of length 3, whose products are the basis of the patches."""
    ends = first + last
    curvature = ends - middle
    curvature -= middle
    ends += middle
    return ends, first - last, curvature


def _amplitudes(values: Array, missing: Array | None) -> Array:
    """The channels' energies are added up. A patch that lacks a pixel is left out."""
    values = _by_tile_row(values)
    _, tile_rows, height, width = values.shape
    energies = np.zeros((len(_FREQUENCIES), tile_rows, width), np.float32)
    if height < 3:
        return _across(energies)
    is_complete = None
    if missing is not None:
        holes = _by_tile_row(missing)
        holes = holes[:, :-2] | holes[:, 1:-1] | holes[:, 2:]
        is_complete = ~(holes[..., :-2] | holes[..., 1:-1] | holes[..., 2:])
    for channel in values:
        across = _filtered(channel[..., :-2], channel[..., 1:-1], channel[..., 2:])
        responses = [_filtered(part[:, :-2], part[:, 1:-1], part[:, 2:]) for part in across]
        for energy, (i, j) in zip(energies, _FREQUENCIES, strict=True):
            response = responses[j][i] if is_complete is None else responses[j][i] * is_complete
            energy[:, :-2] += np.einsum("trc,trc->tc", response, response)
    energies[..., np.arange(width) % TILE >= TILE - 2] = 0  # these patches reach the next tile
    return np.sqrt(_across(energies) / (len(values) * (TILE - 2) ** 2))
