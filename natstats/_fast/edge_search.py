"""The nearest point of the edge manifold itself, where the paper uses a mesh (Eq. 19).

Bounds rule out most cells of the manifold, and then most pieces of the others. On each piece that
is left, Newton's method runs for as long as it could still beat the point's best.
"""

import numpy as np
from numpy import uint64 as u  # an unsigned index needs no test for counting from the end
from numpy.typing import ArrayLike

from natstats._base import Array
from natstats._fast.edge_newton import refine
from natstats._fast.edge_pieces import Triangles, line, triangles
from natstats._fast.edge_shortlist import BATCH, choose_cells, choose_pieces, gather, normalise
from natstats._fast.jit import kernel, part
from natstats._fast.lanes import WIDTH, Lanes, convert, load_eight, load_points, store, where
from natstats._fast.search import aligned, arcsine, inline, search
from natstats.reference.edge_distance import NearestEdge

#: How many of one cell's candidates are worked on together.
_SLAB = 2048
#: A label is a code plus this many times a piece's number. Float32 has room for 128 pieces.
_CODES = 16 * BATCH
_MOST_STEPS = 24


def nearest_edge(points: ArrayLike) -> NearestEdge:
    tables = triangles()
    return NearestEdge(
        *search(lambda chunk, *out: _nearest(chunk, *tables, *out), points, float, float, float)
    )


@kernel
def _nearest(
    points: Array,
    cells: Triangles,
    pieces: Triangles,
    firsts: Array,
    distance: Array,
    angle: Array,
    offset: Array,
) -> None:
    n_cells, room = len(firsts) - 1, _SLAB + 16
    unit, tops = aligned(16 * BATCH, np.float32).reshape(-1, 8), aligned(BATCH, np.float32)
    best, scratch = aligned(8 * BATCH + 8, np.float32), aligned(2 * room, np.float32)
    turned, states = aligned(8 * room, np.float32), aligned(8 * room, np.float32)
    by_cell = np.empty((n_cells, 8 * BATCH + 16), np.float32)
    by_piece = np.empty(((firsts[1:] - firsts[:-1]).max(), room), np.float32)
    for first in range(0, len(points), BATCH):
        batch = slice(first, min(first + BATCH, len(points)))
        size = batch.stop - first
        normalise(points[batch], unit)
        best[: 8 * size] = 4  # the longest squared chord
        in_cell = choose_cells(unit, cells, tops[:size], by_cell, scratch)
        for cell in range(n_cells):
            a, b = firsts[cell], firsts[cell + 1]
            tables = cells.centres[cell], pieces.nodes[a:b], pieces.bounds[a:b]
            for start in range(0, in_cell[cell], _SLAB):
                codes = by_cell[cell, start : min(start + _SLAB, in_cell[cell])]
                gather(unit, codes, turned)
                in_piece = choose_pieces(turned, codes, tops, best, *tables, by_piece, scratch)
                for k in range(a, b):
                    codes = by_piece[k - a, : in_piece[k - a]]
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
    kept = 0
    for j in range(len(codes)):
        code, chord2, hope = codes[j], states[u(8 * j)], states[u(8 * j + 7)]
        i = u(np.int32(code) >> 4 << 3)
        state, least = load_eight(states, 8 * j), best[i]
        # A loser goes to a spare row, since branches and masked stores are both slow.
        store(best, max(i, u(8 * BATCH * (not chord2 < least))), state)
        store(states, 8 * kept, state)
        codes[u(kept)] = code
        kept += hope < min(least, chord2)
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
