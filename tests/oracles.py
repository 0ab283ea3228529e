"""Brute force, to hold the fast searches against."""

from functools import cache

import numpy as np

from natstats.reference.edges import edge_points, offset_limit


def nearest(points, sites):
    """The index of the nearest site, its cosine, and its lead over the runner-up."""
    cosines = points @ sites.T
    second, first = np.partition(cosines, -2, axis=1)[:, -2:].T
    return cosines.argmax(axis=1), first, first - second


def _edges(angle, across):
    return edge_points(angle, np.clip(across, -1, 1) * offset_limit(angle))


@cache
def _grid():
    angle, across = np.meshgrid(np.arange(0, 360, 1.5), np.linspace(-1, 1, 41), indexing="ij")
    return angle.reshape(8, -1), across.reshape(8, -1), _edges(angle, across).reshape(8, -1, 8)


def edge_distance(points):
    """Zoom in on the best grid point of each 45 degrees. The result is an upper bound."""
    angles, acrosses, grid = _grid()
    best = np.einsum("nj,skj->nsk", points, grid, optimize=True)
    row, sector = np.nonzero(best.max(axis=2) > best.max(axis=(1, 2))[:, None] - 0.005)
    k = best[row, sector].argmax(axis=1)
    angle, across, each = angles[sector, k, None], acrosses[sector, k, None], np.arange(len(k))
    turn, shift = np.mgrid[-2:3, -2:3].reshape(2, 1, -1)
    for step in 0.5 ** np.arange(1, 11):
        angle, across = angle + 1.5 * step * turn, np.clip(across + 0.05 * step * shift, -1, 1)
        cosines = np.einsum("nj,nkj->nk", points[row], _edges(angle, across))
        k = cosines.argmax(axis=1)
        angle, across = angle[each, k, None], across[each, k, None]
    top = np.zeros(len(points))
    np.maximum.at(top, row, cosines.max(axis=1))
    return np.degrees(np.arccos(np.minimum(top, 1)))
