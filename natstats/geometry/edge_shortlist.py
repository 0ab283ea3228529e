"""Which cells, and then which pieces, could hold a point's nearest edge.

A candidate is a point seen through one of the symmetries. Its code is 16 times the point's number
plus the symmetry's, whose bits mean: transposed (8), then negated (4) and mirrored (2 and 1).
Codes are floats, so that lanes can hold them. Nothing here branches on the data.
"""

import numpy as np
from numpy import uint64 as u  # an unsigned index needs no test for counting from the end

from natstats._base import Array
from natstats._jit import kernel
from natstats.geometry.edge_pieces import NODES, Triangles
from natstats.geometry.lanes import (
    WIDTH,
    Lanes,
    convert,
    flags,
    load,
    load_eight,
    load_points,
    store,
    where,
)
from natstats.geometry.search import at, dot, inline, minus, row, wide_row
from natstats.geometry.symmetry import SYMMETRIES, mirror_scores, transpose

_SIGNS = np.tile(SYMMETRIES[:8].sum(axis=2), (2, 1)).astype(np.float32)
_BITS = np.arange(256)[:, None] >> np.arange(8) & 1
#: For each byte, 16 times the places of its ones, and how many there are.
_PLACES = 16 * np.argsort(1 - _BITS, kind="stable").astype(np.float32)
_ONES = _BITS.sum(axis=1).astype(np.uint8)


@kernel
def normalise(points: Array, unit: Array) -> None:
    """Write each point as a unit vector, followed by its transpose."""
    scales = np.empty(len(points))
    for i in range(0, len(points), 8):
        x = load_points(points, i)
        store(scales, i, 1 / np.sqrt(dot(x, x)))
    for i in range(len(points)):
        store(unit, 16 * i, convert(load(points, 8 * i) * scales[i]))
        for j, value in enumerate(transpose(row(unit, u(2 * i)))):
            unit[u(2 * i + 1), j] = value


@kernel(_nrt=False)
def gather(unit: Array, codes: Array, points: Array) -> None:
    """Write each candidate's coordinates. Zeros fill the last vector."""
    for j in range(len(codes)):
        code = np.int32(codes[j])
        store(points, 8 * j, load_eight(unit, code & ~7) * load_eight(_SIGNS, 8 * (code & 15)))
    for k in range(8):
        store(points, 8 * len(codes) + WIDTH * k, 0 * at(unit, 0))


@kernel(_nrt=False)
def choose_cells(
    unit: Array, cells: Triangles, tops: Array, lists: Array, counts: Array, scores: Array
) -> None:
    """List each cell's candidates, up to negation, and write each point's best cosine to `tops`."""
    counts[:] = 0
    for start in range(0, len(tops), WIDTH):
        for i in range(WIDTH):
            store(scores, 8 * i, load_eight(unit, 16 * (start + i)))
        x = load_points(scores, 0)
        top = 0 * x[0]
        for turn in range(2):
            for cell in range(len(counts)):
                a, b, c, d = mirror_scores(x, wide_row(cells.nodes, NODES * cell))
                a, b, c, d = abs(a), abs(b), abs(c), abs(d)
                for k in range(1, NODES):
                    e, f, g, h = mirror_scores(x, wide_row(cells.nodes, NODES * cell + k))
                    a, b, c, d = max(a, abs(e)), max(b, abs(f)), max(c, abs(g)), max(d, abs(h))
                for mirror, score in enumerate((a, b, c, d)):
                    store(scores, WIDTH * (8 * cell + 4 * turn + mirror), score)
                top = max(top, max(max(a, b), max(c, d)))
            x = transpose(x)
        store(tops, start, top)
        sine = np.sqrt(abs(1 - top * top))
        for cell in range(len(counts)):
            floor, count = _floor(top, sine, cells.bounds, cell), counts[cell]
            for k in range(8):
                chosen = at(scores, 8 * cell + k) >= floor
                count = _append(lists[cell], count, chosen, 16 * start + (k & 4) + k)
            counts[cell] = count


@kernel(_nrt=False)
def choose_pieces(
    points: Array,
    codes: Array,
    tops: Array,
    best: Array,
    centre: Array,
    nodes: Array,
    bounds: Array,
    lists: Array,
    counts: Array,
    scratch: Array,
) -> None:
    """Share a cell's candidates out among its pieces, negating those that face away from it."""
    n, known = len(codes), scratch[len(counts) * WIDTH :]
    counts[:] = 0
    for j in range(n):
        i = u(np.int32(codes[j]) >> 4)
        known[j] = max(tops[i], np.float32(1) - np.float32(0.5) * best[u(8) * i])
    known[n : n + WIDTH] = 1  # beyond the reach of the zeros that fill the last vector
    for start in range(0, n, WIDTH):
        x, top = load_points(points, start), load(known, start)
        flip = where(dot(x, wide_row(centre, 0)) < 0, 2, 0)
        x = minus(x, flip, x)
        store(known, start, load(codes, start) + 2 * flip)
        for piece in range(len(counts)):
            score = dot(x, wide_row(nodes, NODES * piece))
            for k in range(1, NODES):
                score = max(score, dot(x, wide_row(nodes, NODES * piece + k)))
            store(scratch, WIDTH * piece, score)
            top = max(top, score)
        sine = np.sqrt(max(1 - top * top, 0))
        for piece in range(len(counts)):
            chosen = at(scratch, piece) >= _floor(top, sine, bounds, piece)
            counts[piece] = _append(lists[piece], counts[piece], chosen, 16 * start)
    for piece in range(len(counts)):
        for j in range(counts[piece]):
            lists[piece, j] = known[u(np.int32(lists[piece, j]) >> 4)]


@inline
def _floor(cos: Lanes, sine: Lanes, bounds: Array, k: int) -> Lanes:
    """What a node of triangle k must score, if an edge there is to be nearer than this."""
    return cos * at(bounds, 2 * k) - sine * at(bounds, 2 * k + 1)


@inline
def _append(codes: Array, count: int, chosen: Lanes, first: int) -> int:
    """List `first` plus 16 times each chosen lane's number. It may write 8 places too far."""
    for lane in range(0, WIDTH, 8):
        byte = u(flags(chosen) >> lane & 255)
        store(codes, count, load_eight(_PLACES, 8 * byte) + (first + 16 * lane))
        count += _ONES[byte]
    return count
