"""Contrasts and points straight from an image, with sums in the order of the plain versions."""

import numpy as np

from natstats._base import Array
from natstats._fast.jit import kernel
from natstats.reference.sphere import ANALYSIS, unflatten

#: [pixel, coordinate], for pixels in NumPy's order.
_WEIGHTS = np.ascontiguousarray(unflatten(ANALYSIS.T).reshape(8, 9).T)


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


#: Patches are gathered this many at a time, so that the arithmetic runs along them.
_RUN = 64


def points_at(logs: Array, places: Array) -> Array:
    width, points = logs.shape[1], np.empty((len(places), 8))
    corners = places + 2 * (places // (width - 2))
    _points(logs.ravel(), width, corners, np.empty((9, _RUN)), np.empty((8, _RUN)), points)
    return points


@kernel(_nrt=False)
def _points(
    logs: Array, width: int, corners: Array, pixels: Array, vectors: Array, points: Array
) -> None:
    for start in range(0, len(corners), _RUN):
        n = min(_RUN, len(corners) - start)
        for i in range(n):
            corner = np.uint64(corners[start + i])
            for j in range(1, 9):
                pixels[j, i] = logs[corner + np.uint64(j // 3 * width + j % 3)] - logs[corner]
        for k in range(8):
            for i in range(n):
                total = 0.0
                for j in range(1, 9):
                    total += _WEIGHTS[j, k] * pixels[j, i]
                vectors[k, i] = total
        lengths = pixels[0]
        for i in range(n):
            total = 0.0
            for k in range(8):
                total += vectors[k, i] * vectors[k, i]
            lengths[i] = np.sqrt(total)
        for k in range(8):
            for i in range(n):
                vectors[k, i] = np.rint(vectors[k, i] / lengths[i] * 1e9) / 1e9
        for i in range(n):
            for k in range(8):
                points[start + i, k] = vectors[k, i]
