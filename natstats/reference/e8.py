"""The Voronoi cells of the fourth shell of the E8 lattice (Sec. 4)."""

from itertools import product

import numpy as np
from numpy.typing import ArrayLike

from natstats._base import Array
from natstats.reference.numerics import as_points, built_once, in_chunks, large_cell_volume
from natstats.reference.sphere import SPHERE_VOLUME

#: Twice the absolute coordinates of the paper's five types of site, largest first.
TYPES = np.array(
    [
        [4, 4, 0, 0, 0, 0, 0, 0],
        [4, 2, 2, 2, 2, 0, 0, 0],
        [2, 2, 2, 2, 2, 2, 2, 2],
        [3, 3, 3, 1, 1, 1, 1, 1],
        [5, 1, 1, 1, 1, 1, 1, 1],
    ]
)


@built_once
def shell(k: int) -> Array:
    """Twice the points of E8 (Eq. 11) whose squared length is 2k, in lexicographic order.

    So doubled, a point's coordinates are all even or all odd, and their sum is a multiple of 4.
    """
    limit, found = int(np.sqrt(8 * k)), []
    for parity in (0, 1):
        values = [v for v in range(-limit, limit + 1) if v % 2 == parity]
        half = np.array(list(product(values, repeat=4)))  # four of the eight coordinates
        square = (half**2).sum(axis=1)
        left, right = np.nonzero(square[:, None] + square == 8 * k)
        found.append(np.hstack([half[left], half[right]]))
    points = np.vstack(found)
    points = points[points.sum(axis=1) % 4 == 0]
    return points[np.lexsort(points.T[::-1])]


def voronoi_sites() -> Array:
    """The sampling points P of Sec. 4, as unit vectors in lexicographic order.

    >>> voronoi_sites().shape
    (17520, 8)
    """
    return shell(4) / np.sqrt(32)


def site_types() -> Array:
    """Each site's row in TYPES, which follows the list in Sec. 4."""
    pattern = -np.sort(-np.abs(shell(4)), axis=1)
    return (pattern[:, None] == TYPES).all(axis=2).argmax(axis=1)


def voronoi_cell(points: ArrayLike) -> Array:
    """The index of the nearest site to each of (n, 8) points (Eq. 10). On a wall, any is right.

    >>> voronoi_cell(voronoi_sites()[[7, 500]] + 0.01).tolist()
    [7, 500]
    """
    sites = voronoi_sites()
    return in_chunks(lambda v: (v @ sites.T).argmax(axis=1), as_points(points), 32)


@built_once
def cell_shares() -> Array:
    """Each cell's fraction of the sphere (Eq. 14).

    Reflections in the roots permute the sites in two orbits, so there are two sizes: the 240
    doubled roots have the large one, and the other cells share the rest equally.
    """
    doubled_roots = set(map(tuple, (2 * shell(1)).tolist()))
    large = np.array([tuple(site) in doubled_roots for site in shell(4).tolist()])
    share = large_cell_volume() / SPHERE_VOLUME
    return np.where(large, share, (1 - share * large.sum()) / (~large).sum())
