"""The nearest E8 site, for eight points at a time, with the reference's rule for ties."""

import numpy as np
from numpy.typing import ArrayLike

from natstats._base import Array
from natstats._fast.jit import kernel
from natstats._fast.lanes import Lanes, load_points, store, where
from natstats._fast.search import Vector, inline, search
from natstats.reference._arrays import built_once
from natstats.reference.e8 import shell

# Two bits a coordinate tell the five types, and all their arrangements, apart.
_LEVEL = np.array([0, 0, 1, 1, 2, 3])
_PLACES = 4 ** np.arange(8)


@built_once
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
