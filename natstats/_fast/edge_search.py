"""The nearest point of the edge manifold itself, where the paper uses a mesh (Eq. 19).

Bounds rule out most cells of the manifold, and then most pieces of the others. On each piece that
is left, Newton's method runs for as long as it could still beat the point's best. A point's
candidates take their steps together, so its result does not depend on the other points of a call.
"""

import threading
from typing import NamedTuple

import numpy as np
from numpy import uint64 as u  # an unsigned index needs no test for counting from the end
from numpy.typing import ArrayLike

from natstats._base import Array
from natstats._fast.edge_newton import refine
from natstats._fast.edge_pieces import Triangles, line, triangles
from natstats._fast.edge_shortlist import (
    BATCH,
    MARKED,
    Marks,
    choose_cells,
    choose_pieces,
    gather,
    list_marked,
    normalise,
)
from natstats._fast.jit import kernel, part
from natstats._fast.lanes import WIDTH, Lanes, convert, load_eight, load_points, store, where
from natstats._fast.search import aligned, arcsine, inline, search
from natstats.reference.edge_distance import NearestEdge

#: A label is a code plus this many times a piece's number. Float32 has room for 256 pieces.
_CODES = 16 * BATCH
_MOST_STEPS = 24


class _Room(NamedTuple):
    """A thread's working memory. numba takes seconds longer to compile a kernel that allocates."""

    scales: Array
    unit: Array  # each point, and its transpose
    tops: Array  # each point's best cosine with a node
    best: Array  # each point's best state
    turned: Array  # the coordinates of candidates
    states: Array
    scratch: Array
    by_cell: Array  # lists of candidates
    by_piece: Array
    cell_marks: Marks
    piece_marks: Marks


_threads = threading.local()


def _room(firsts: Array) -> _Room:
    if not hasattr(_threads, "room"):
        n_cells, n_pieces = len(firsts) - 1, np.diff(firsts).max()
        most = 8 * BATCH + 16  # candidates of one cell, and a vector to spare
        _threads.room = _Room(
            scales=np.empty(BATCH),
            unit=aligned(2 * BATCH, 8),
            tops=aligned(BATCH),
            best=aligned(8 * BATCH + 8),
            turned=aligned(8 * most),
            states=aligned(8 * most),
            scratch=aligned(2 * most),
            by_cell=aligned(n_cells, most),
            by_piece=aligned(n_pieces, most),
            cell_marks=Marks.empty(n_cells, 8 * BATCH),
            piece_marks=Marks.empty(n_pieces, 8 * BATCH),
        )
    return _threads.room


def nearest_edge(points: ArrayLike) -> NearestEdge:
    cells, pieces, firsts = triangles()

    def work(chunk: Array, *results: Array) -> None:
        _nearest(chunk, cells, pieces, firsts, MARKED, _room(firsts), *results)

    return NearestEdge(*search(work, points, float, float, float))


@kernel(_nrt=False)
def _nearest(
    points: Array,
    cells: Triangles,
    pieces: Triangles,
    firsts: Array,
    marked: Array,
    room: _Room,
    distance: Array,
    angle: Array,
    offset: Array,
) -> None:
    scales, unit, tops, best, turned, states, scratch, by_cell, by_piece, in_cell, in_piece = room
    n_cells, marks = len(firsts) - 1, in_piece.octets
    for first in range(0, len(points), BATCH):
        batch = slice(first, first + BATCH)
        size = len(points[batch])
        normalise(points[batch], unit, scales)
        for i in range(8 * size):
            best[i] = 4  # the longest squared chord
        choose_cells(unit, cells, tops[:size], in_cell.octets, scratch)
        list_marked(in_cell, n_cells, 8 * size, marked, by_cell)
        for cell in range(n_cells):
            a, b = firsts[cell], firsts[cell + 1]
            centre, nodes, bounds = cells.centres[cell], pieces.nodes[a:b], pieces.bounds[a:b]
            codes = by_cell[cell][: in_cell.counts[cell]]
            gather(unit, codes, turned)
            choose_pieces(turned, codes, tops, best, centre, nodes, bounds, marks, scratch)
            list_marked(in_piece, b - a, len(codes), codes, by_piece)
            for k in range(a, b):
                codes = by_piece[k - a][: in_piece.counts[k - a]]
                for age in range(_MOST_STEPS):
                    if len(codes) == 0:
                        break
                    gather(unit, codes, turned)
                    refine(turned, codes, _CODES * k, age == 0, pieces, k, states, scratch)
                    codes = codes[: _record(codes, states, best)]
        _unfold(best, pieces.places, scratch, distance[batch], angle[batch], offset[batch])


@part(_nrt=False)
def _record(codes: Array, states: Array, best: Array) -> int:
    """Keep each point's best state. Move the candidates worth another step to the front."""
    for j in range(len(codes)):
        i, chord2, label = u(np.int32(codes[j]) >> 4 << 3), states[u(8 * j)], states[u(8 * j + 3)]
        wins = (chord2 < best[i]) | ((chord2 == best[i]) & (label < best[i + u(3)]))
        # A loser goes to a spare row, since branches and masked stores are both slow.
        store(best, max(i, u(8 * BATCH * (not wins))), load_eight(states, 8 * j))
    kept = 0
    for j in range(len(codes)):
        code, hope = codes[j], states[u(8 * j + 7)]
        store(states, 8 * kept, load_eight(states, 8 * j))
        codes[u(kept)] = code
        kept += hope < best[u(np.int32(code) >> 4 << 3)]
    return kept


@part(_nrt=False)
def _unfold(
    best: Array, places: Array, scratch: Array, distance: Array, angle: Array, offset: Array
) -> None:
    """Turn each point's best state into the results, undoing its symmetry."""
    for i in range(0, len(distance), WIDTH):
        chord2, s, t, label = load_points(best, i)[:4]
        for j in range(WIDTH):
            piece = u(np.int32(best[u(8 * (i + j) + 3)])) // u(_CODES)
            store(scratch, 8 * j, load_eight(places, u(8) * piece))
        m, c = line(load_points(scratch, 0), s, t)
        cos = 1 / np.sqrt(1 + m * m)
        alpha, shift = arcsine(m * cos), c * cos
        alpha = where(_has(label, 2), 180 - alpha, alpha)
        alpha = where(_has(label, 1), 0 - alpha, alpha)
        alpha = where(_has(label, 4), alpha + 180, alpha)
        alpha = where(_has(label, 8), 90 - alpha, alpha)
        alpha = where(alpha < 0, alpha + 360, alpha)
        store(distance, i, convert(2 * arcsine(0.5 * np.sqrt(chord2))))
        store(angle, i, convert(where(alpha >= 360, alpha - 360, alpha)))
        store(offset, i, convert(where(_has(label, 4), 0 - shift, shift)))


@inline
def _has(label: Lanes, bit: int) -> Lanes:
    turns = (label + 0.5) * (0.5 / bit)
    return np.rint(turns) > turns
