"""The Voronoi cells of the fourth shell of the E8 lattice (Sec. 4)."""

from functools import cache
from itertools import product

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import roots_sh_jacobi

from natstats._base import Array
from natstats._fast.jit import kernel
from natstats._fast.lanes import Lanes, load_points, store, where
from natstats._fast.search import Vector, inline, search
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


@cache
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
    return np.unique(points[points.sum(axis=1) % 4 == 0], axis=0)


def voronoi_sites() -> Array:
    """The centres of the cells.

    Returns
    -------
    (17520, 8) array
        Unit vectors, in lexicographic order.
    """
    return shell(4) / np.sqrt(32)


def site_types() -> Array:
    """Each site's row in TYPES."""
    pattern = -np.sort(-np.abs(shell(4)), axis=1)
    return (pattern[:, None] == TYPES).all(axis=2).argmax(axis=1)


@cache
def cell_shares() -> Array:
    """Each cell's fraction of the sphere (Eq. 14).

    Reflections in the roots permute the sites in two orbits, so there are two sizes: the 240
    doubled roots have the large one, and the other cells share the rest equally.
    """
    roots = {tuple(root) for root in (2 * shell(1)).tolist()}
    large = np.array([tuple(site) in roots for site in shell(4).tolist()])
    share = _large_cell_volume() / SPHERE_VOLUME
    return np.where(large, share, (1 - share * large.sum()) / (~large).sum())


def _large_cell_volume() -> float:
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


# Two bits a coordinate tell the five types, and all their arrangements, apart.
_LEVEL = np.array([0, 0, 1, 1, 2, 3])
_PLACES = 4 ** np.arange(8)


@cache
def _index_tables() -> tuple[Array, Array]:
    """Packed magnitudes -> row, and [row, sign bits] -> site."""
    sites, bits = shell(4), 2 ** np.arange(8)
    packed, row = np.unique(_LEVEL[np.abs(sites)] @ _PLACES, return_inverse=True)
    rows = np.zeros(4**8, np.uint16)
    rows[packed] = np.arange(len(packed))
    # The sign of a zero coordinate is free.
    needed, negative = (((sites != 0) @ bits)[:, None], ((sites < 0) @ bits)[:, None])
    site, signs = np.nonzero(np.arange(256, dtype=np.uint8) & needed.astype(np.uint8) == negative)
    index = np.zeros((len(packed), 256), np.uint16)
    index[row[site], signs] = site
    return rows, index


def voronoi_cell(points: ArrayLike) -> Array:
    """Find the cell that holds each point (Eq. 10).

    Parameters
    ----------
    points : (n, 8) array
        Only their directions matter.

    Returns
    -------
    (n,) array
        Indices into `voronoi_sites()`. A point on a wall gets one of the nearest sites.
    """
    tables = _index_tables()
    return search(lambda chunk, out: _cells(chunk, *tables, out), points, np.int32)[0]


@kernel
def _cells(points: Array, rows: Array, index: Array, out: Array) -> None:
    keys = np.empty(len(points))
    for i in range(0, len(points), 8):
        store(keys, i, _key(load_points(points, i)))
    for i in range(len(points)):
        key = np.uint32(keys[i])
        out[i] = index[rows[key >> 8], key & 255]


@inline
def _key(x: Vector) -> Lanes:
    """The packed magnitudes of the nearest site, followed by its eight sign bits."""
    # The best site of each type pairs its magnitudes with the point's, in order of size.
    # So sum the largest 1, 2, 3 and 5 sizes, and note their places.
    zero = where(x[0] < 0, 0, 0)
    top1 = top2 = top3 = top5 = at1 = at2 = at3 = at5 = total = least = signs = flip = odd = zero
    for j in range(8):
        size, rank, place = abs(x[j]), zero, 1 << 2 * j
        for k in range(8):
            other = abs(x[k])
            rank = (
                where(other >= size if k < j else other > size, rank + 1, rank) if k != j else rank
            )
        top1, at1 = max(top1, size), where(rank < 1, place, at1)
        top2, at2 = where(rank < 2, top2 + size, top2), where(rank < 2, at2 + place, at2)
        top3, at3 = where(rank < 3, top3 + size, top3), where(rank < 3, at3 + place, at3)
        top5, at5 = where(rank < 5, top5 + size, top5), where(rank < 5, at5 + place, at5)
        total += size
        signs, odd = where(x[j] < 0, signs + (1 << j), signs), where(x[j] < 0, 1 - odd, odd)
        least = where(rank == 7, size, least)
        flip = where(rank == 7, where(x[j] < 0, -(1 << j), 1 << j), flip)
    # Types 4 and 5 fix the parity of the minus signs. The smallest coordinate pays for that.
    best, key = 2 * top2, 2 * 256 * at2
    for score, other_key in (
        (top1 + top5, 256 * (at1 + at5)),
        (total, zero + 256 * 0x5555),
        (0.5 * total + top3 - least * (1 - odd), 256 * at3 + flip * (1 - odd)),
        (0.5 * total + 2 * top1 - least * odd, 3 * 256 * at1 + flip * odd),
    ):
        best, key = max(score, best), where(score > best, other_key, key)
    return key + signs
