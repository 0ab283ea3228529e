"""Contrasts and points straight from an image, with sums in the order of the stand-bys."""

from functools import lru_cache

import numpy as np

from natstats._base import Array
from natstats._fast.jit import kernel
from natstats._fast.lanes import load, store, store_points, unfused_sum, where, wide_row
from natstats._fast.standby import BY_ROWS


def contrast_everywhere(logs: Array) -> Array:
    rows, columns = logs.shape
    contrast = np.empty((rows - 2, columns - 2))
    _contrast(np.ascontiguousarray(logs), np.empty(columns), np.empty(columns), contrast)
    return contrast


@kernel(_nrt=False)
def _contrast(logs: Array, across: Array, down: Array, contrast: Array) -> None:
    for i in range(len(contrast)):
        a, b, c, out = logs[i], logs[i + 1], logs[i + 2], contrast[i]
        for j in range(len(a) - 1):
            x, y, z = a[j + 1] - a[j], b[j + 1] - b[j], c[j + 1] - c[j]
            across[j] = x * x + y * y + z * z
        for j in range(len(a)):
            x, y = b[j] - a[j], c[j] - b[j]
            down[j] = x * x + y * y
        for j in range(len(out)):
            square = (across[j] + across[j + 1]) + (down[j] + down[j + 1] + down[j + 2])
            out[j] = np.rint(np.sqrt(square) * 1e10) / 1e10


#: A float's exponent and its next five bits place it in a step of at most 1/32 of its size.
_STEP_SHIFT = 47


def histogram(contrast: Array, edges: Array) -> Array:
    # Neighbours often share a bin, so they are counted in separate rows and need not wait.
    counts, values = np.zeros((4, len(edges) + 1), np.int64), contrast.ravel()
    _count(values, values.view(np.uint64), *_bins_of_steps(tuple(edges.tolist())), counts)
    return counts.sum(axis=0)[: len(edges) - 1]


@lru_cache(4)
def _bins_of_steps(edges: tuple[float, ...]) -> tuple[Array, Array]:
    """The bin in which each step starts, and each bin's upper edge. NaN gets a spare bin."""
    starts = (np.arange(2 ** (64 - _STEP_SHIFT)) << _STEP_SHIFT).view(float)
    with np.errstate(invalid="ignore"):
        first = np.searchsorted(edges, abs(starts), side="right") - 1
    return first.astype(np.uint16), np.array([*edges[1:], np.nan])


@kernel(_nrt=False)
def _count(values: Array, bits: Array, first: Array, upper: Array, counts: Array) -> None:
    for i in range(len(values)):
        k = first[bits[i] >> np.uint64(_STEP_SHIFT)]
        counts[i & 3, np.uint64(k + (values[i] >= upper[k]))] += 1


#: Patches are gathered this many at a time, so that the arithmetic runs along them.
_RUN = 64


def points_at(logs: Array, places: Array) -> Array:
    width, points = logs.shape[1], np.empty((len(places) + 8, 8))
    corners = places + 2 * (places // (width - 2))
    _points(logs.ravel(), width, corners, np.zeros((9, _RUN)), np.empty((8, 8)), points)
    return points[: len(places)]


@kernel(_nrt=False)
def _points(
    logs: Array, width: int, corners: Array, pixels: Array, vector: Array, points: Array
) -> None:
    for start in range(0, len(corners), _RUN):
        n = min(_RUN, len(corners) - start)
        for i in range(n):
            corner = np.uint64(corners[start + i])
            first = logs[corner]
            for row in range(3):
                for column in range(3):
                    place = corner + np.uint64(row * width + column)
                    pixels[3 * row + column, i] = logs[place] - first
        for i in range(0, n, 8):
            square = zero = where(load(pixels, i) < 0, 0, 0)
            for k in range(8):
                total = zero
                for j in range(1, 9):
                    total = unfused_sum(total, load(pixels, j * _RUN + i) * BY_ROWS[k, j])
                square = unfused_sum(square, total * total)
                store(vector, 8 * k, total)
            length = np.sqrt(square)
            for k in range(8):
                store(vector, 8 * k, np.rint(load(vector, 8 * k) / length * 1e9) / 1e9)
            store_points(points, start + i, wide_row(vector, 0))
