"""The Voronoi cells of the fourth shell of the E8 lattice (Sec. 4)."""

from itertools import product

import numpy as np
from numpy.typing import ArrayLike

from natstats._base import Array
from natstats.reference._arrays import as_points, built_once, in_chunks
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
    """Twice the points of E8 (Eq. 11) whose squared length is 2k, in lexicographic order."""
    limit, found = int(np.sqrt(8 * k)), []
    for parity in (0, 1):
        values = [v for v in range(-limit, limit + 1) if v % 2 == parity]
        half = np.array(list(product(values, repeat=4)))
        square = (half**2).sum(axis=1)
        left, right = np.nonzero(square[:, None] + square == 8 * k)
        found.append(np.hstack([half[left], half[right]]))
    points = np.vstack(found)
    points = points[points.sum(axis=1) % 4 == 0]
    return points[np.lexsort(points.T[::-1])]


def voronoi_sites() -> Array:
    """The centres of the cells: the sampling points P of Sec. 4.

    Returns
    -------
    (17520, 8) array
        Unit vectors, in lexicographic order.
    """
    return shell(4) / np.sqrt(32)


def site_types() -> Array:
    """Each site's row in TYPES, which follows the list in Sec. 4."""
    pattern = -np.sort(-np.abs(shell(4)), axis=1)
    return (pattern[:, None] == TYPES).all(axis=2).argmax(axis=1)


def voronoi_cell(points: ArrayLike) -> Array:
    """Find the cell that holds each point (Eq. 10).

    A point on a wall gets one of the nearest sites, by this rule. Of two coordinates of equal
    size the earlier counts as the larger, and zero counts as positive. Of two types of site with
    equal scores, as float64 adds them up from e1 to e8, the earlier in the paper's list wins.

    Parameters
    ----------
    points : (n, 8) array
        Only their directions matter.

    Returns
    -------
    (n,) array
        Indices into `voronoi_sites()`.
    """
    nearest = in_chunks(_nearest_site, as_points(points), 8192)
    return np.searchsorted(_site_numbers(), nearest).astype(np.int32)


def _nearest_site(points: Array) -> Array:
    # Sites come in every order of their coordinates, so the best site of each type has the
    # point's signs, and its largest coordinates where the point has its own.
    size, sign = abs(points), np.where(points < 0, -1, 1)
    rank = np.argsort(-size, axis=1, kind="stable").argsort(axis=1)
    top = {k: sum((size * (rank < k)).T) for k in (1, 2, 3, 5, 8)}  # the k largest sizes, summed
    # Type 4 needs an odd number of minus signs, and type 5 an even one. Where the point has the
    # other parity, its smallest coordinate gets the wrong sign.
    odd, least = sign.prod(axis=1) < 0, size.min(axis=1)
    dot_products = [
        2 * top[2],
        top[1] + top[5],
        top[8],
        top[8] / 2 + top[3] - least * ~odd,
        top[8] / 2 + 2 * top[1] - least * odd,
    ]
    best = np.argmax(dot_products, axis=0)[:, None]
    wrong_parity = best == np.where(odd, 4, 3)[:, None]
    return _as_number(TYPES[best, rank] * np.where(wrong_parity & (rank == 7), -sign, sign))


def _as_number(sites: Array) -> Array:
    """Rows of `shell(4)` as numbers in base 11, which keeps their order."""
    return (sites + 5) @ 11 ** np.arange(7, -1, -1)


@built_once
def _site_numbers() -> Array:
    return _as_number(shell(4))


@built_once
def cell_shares() -> Array:
    """Each cell's fraction of the sphere (Eq. 14).

    Reflections in the roots permute the sites in two orbits, so there are two sizes: the 240
    doubled roots have the large one, and the other cells share the rest equally.
    """
    large = np.isin(_as_number(shell(4)), _as_number(2 * shell(1)))
    share = _large_cell_volume() / SPHERE_VOLUME
    return np.where(large, share, (1 - share * large.sum()) / (~large).sum())


def _large_cell_volume() -> float:
    """The exact volume, where Sec. 4 estimates it by Monte Carlo. A first reading can skip it."""
    from scipy.special import roots_sh_jacobi

    # A chamber of the reflection group has the weights as corners, and holds two sites:
    # 2 w8 and w2. The wall between their cells cuts the corner w8 off as a simplex.
    simple_roots = np.eye(8, k=-1) - np.eye(8, k=-2)
    simple_roots[0] = np.array([1, -1, -1, -1, -1, -1, -1, 1]) / 2
    simple_roots[1, :2] = 1
    weights = np.linalg.inv(simple_roots).T
    lead = weights @ (2 * weights[7] - weights[1])
    corners = np.vstack([lead[7] * weights[:7] - lead[:7, None] * weights[7], weights[7]])
    corners /= (corners @ weights[7])[:, None]
    # Its solid angle is |det| times the integral of |x|^-8, here by Gauss's rule on a cube.
    nodes, mass = corners[:1], np.ones(1)
    for k in range(1, 8):
        t, w = roots_sh_jacobi(5, k, k)
        nodes = (t[:, None, None] * (nodes - corners[k]) + corners[k]).reshape(-1, 8)
        mass = np.outer(w, mass).ravel()
    solid_angle = abs(np.linalg.det(corners)) * mass @ (nodes**2).sum(axis=1) ** -4
    chambers = np.prod([2, 8, 12, 14, 18, 20, 24, 30])  # the degrees of the group's invariants
    return float(solid_angle * chambers / len(shell(1)))
