"""The nearest point of the edge manifold itself, where the paper uses a mesh (Eq. 19).

Bounds rule out most cells of the manifold, and then most pieces of the others. On each piece that
is left, Newton's method runs for as long as it could still beat the point's best. A point's
candidates take their steps together, so its result does not depend on the other points of a call.
"""

import math
import threading
from typing import Any

import numpy as np
from numpy import uint64 as u  # an unsigned index needs no test for counting from the end
from numpy.typing import ArrayLike

from natstats._base import Array
from natstats._fast.edge_pieces import NODES, Triangles, line, refine, triangles
from natstats._fast.jit import WIDTH, inline, kernel, part
from natstats._fast.lanes import (
    Lanes,
    Vector,
    arcsine,
    at,
    convert,
    dot,
    flags,
    load,
    load_eight,
    load_points,
    minus,
    row,
    store,
    trailing_zeros,
    where,
    wide_row,
)
from natstats._fast.searches import search
from natstats.reference.edges import NearestEdge
from natstats.reference.sphere import SYMMETRIES

# A candidate is a point seen through one of the symmetries. Its code is 16 times the point's number
# plus the symmetry's, as in `images`. Codes are floats, so that lanes can hold them.

#: How many points are worked on together, while they stay in the cache.
BATCH = 2048

_SIGNS = np.tile(SYMMETRIES[:8].sum(axis=2), (2, 1)).astype(np.float32)
#: What each bit of a cell's marks stands for: by group of eight points, symmetry and point.
MARKED = 16 * np.arange(BATCH).reshape(-1, 1, 8) + np.c_[[0, 1, 2, 3, 8, 9, 10, 11]]
MARKED = MARKED.ravel().astype(np.float32)


#: A row of bits for each triangle, one bit a candidate, as words and as bytes; then room for
#: listing them, and how many candidates each triangle has on its list.
Marks = tuple[Array, Array, Array, Array]


def _marks(triangles: int) -> Marks:
    words = np.empty((triangles, BATCH // 8), np.int64)
    places, counts = np.empty(BATCH // 8, np.int32), np.empty(triangles, np.int64)
    return words, words.view(np.uint8), places, counts


@part(_nrt=False)
def _write_units(points: Array, unit: Array, scales: Array) -> None:
    """Write each point as a unit vector, followed by its transpose."""
    for i in range(0, len(points), 8):
        x = load_points(points, i)
        store(scales, i, 1 / np.sqrt(dot(x, x)))
    for i in range(len(points)):
        store(unit, 16 * i, convert(load(points, 8 * i) * scales[i]))
        for j, value in enumerate(transpose(row(unit, u(2 * i)))):
            unit[u(2 * i + 1), j] = value


@part(_nrt=False)
def gather(unit: Array, codes: Array, points: Array) -> None:
    """Write each candidate's coordinates. Zeros fill the last vector."""
    for j in range(len(codes)):
        code = np.int32(codes[j])
        store(points, 8 * j, load_eight(unit, code & ~7) * load_eight(_SIGNS, 8 * (code & 15)))
    for k in range(8):
        store(points, 8 * len(codes) + WIDTH * k, 0 * at(unit, 0))


@part(_nrt=False)
def choose_cells(unit: Array, cells: Triangles, tops: Array, marks: Array, scores: Array) -> None:
    """Mark each cell's candidates, up to negation. `tops` gets the best cosines."""
    n_cells = len(marks)
    for start in range(0, len(tops), WIDTH):
        for i in range(WIDTH):
            store(scores, 8 * i, load_eight(unit, 16 * (start + i)))
        x = load_points(scores, 0)
        top = 0 * x[0]
        for turn in range(2):
            for cell in range(n_cells):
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
        for cell in range(n_cells):
            floor = _floor(top, sine, cells.bounds, cell)
            for k in range(8):
                _mark(marks, cell, start + k, 8, at(scores, 8 * cell + k) >= floor)


@part(_nrt=False)
def choose_pieces(
    points: Array,
    codes: Array,
    tops: Array,
    best: Array,
    centre: Array,
    nodes: Array,
    bounds: Array,
    marks: Array,
    scratch: Array,
) -> None:
    """Share a cell's candidates out among its pieces, negating those that face away from it."""
    n, n_pieces = len(codes), len(nodes)
    known = scratch[n_pieces * WIDTH :]
    for piece in range(n_pieces):
        for j in range(n // 64 * 8, (n + 63) // 64 * 8):  # the last word is only partly written
            marks[piece, j] = 0
    for j in range(n):
        i = u(np.int32(codes[j]) >> 4)
        reached = np.float32(1) - np.float32(0.5) * best[u(8) * i]
        known[j] = reached if reached > tops[i] else tops[i]
    store(known, n, 0 * at(nodes, 0) + 1)  # beyond the reach of the zeros that fill the last vector
    for start in range(0, n, WIDTH):
        x = load_points(points, start)
        flip = where(dot(x, wide_row(centre, 0)) < 0, 2, 0)
        for k, value in enumerate(minus(x, flip, x)):
            store(points, 8 * start + WIDTH * k, value)
        store(codes, start, load(codes, start) + 2 * flip)
    for start in range(0, n, WIDTH):
        x, top = wide_row(points[8 * start :], 0), load(known, start)
        for piece in range(n_pieces):
            score = dot(x, wide_row(nodes, NODES * piece))
            for k in range(1, NODES):
                score = max(score, dot(x, wide_row(nodes, NODES * piece + k)))
            store(scratch, WIDTH * piece, score)
            top = max(top, score)
        sine = np.sqrt(max(1 - top * top, 0))
        for piece in range(n_pieces):
            chosen = at(scratch, piece) >= _floor(top, sine, bounds, piece)
            _mark(marks, piece, start >> 3, 1, chosen)


@inline
def transpose(x: Vector) -> Vector:
    return x[1], x[0], x[3], x[2], x[4], x[6], x[5], x[7]


@inline
def mirror_scores(x: Vector, site: Vector) -> Vector:
    """The dot products with the images 0 to 3. Images 4 to 7 have their negatives.

    Mirrors only flip the signs of four groups of coordinates, so four partial sums serve all.
    """
    even = x[2] * site[2] + x[3] * site[3] + x[7] * site[7]
    rows, columns = x[0] * site[0] + x[5] * site[5], x[1] * site[1] + x[6] * site[6]
    a, b, c, d = even + x[4] * site[4], rows + columns, even - x[4] * site[4], rows - columns
    return a + b, c + d, c - d, a - b


@inline
def _floor(cos: Lanes, sine: Lanes, bounds: Array, k: int) -> Lanes:
    """What a node of triangle k must score, if an edge there is to be nearer than this."""
    return cos * at(bounds, 2 * k) - sine * at(bounds, 2 * k + 1)


@inline
def _mark(marks: Array, row_of: int, first: int, stride: int, chosen: Lanes) -> None:
    for k in range(WIDTH // 8):
        marks[u(row_of), u(first + stride * k)] = flags(chosen) >> 8 * k


@part(_nrt=False)
def list_marked(marks: Marks, rows: int, n_bits: int, codes: Array, lists: Array) -> None:
    """List the codes of each row's set bits, and count them.

    Each pass takes one bit from every word that has any left. A loop over one word's bits would
    end at a place that the processor cannot predict.
    """
    all_words, _, places, counts = marks
    for k in range(rows):
        words, listed, n = all_words[k], lists[k], 0
        counts[k] = 0
        for j in range((n_bits + 63) // 64):
            word = words[j]
            words[u(n)], places[u(n)] = word, 64 * j
            n += word != 0
        while n:
            kept, count = 0, counts[k]
            for j in range(n):
                word, place = words[j], places[j]
                listed[u(count + j)] = codes[u(place + trailing_zeros(word))]
                word &= word - 1
                words[u(kept)], places[u(kept)] = word, place
                kept += word != 0
            n, counts[k] = kept, count + n


#: A label is a code plus this many times a piece's number. Float32 has room for 256 pieces.
_CODES = 16 * BATCH
_MOST_STEPS = 24


_threads = threading.local()


def _room(firsts: Array) -> tuple[Any, ...]:
    """A thread's working memory. numba takes seconds longer to compile a kernel that allocates."""
    if not hasattr(_threads, "room"):
        n_cells, n_pieces = len(firsts) - 1, np.diff(firsts).max()
        most = 8 * BATCH + 16  # candidates of one cell, and a vector to spare
        _threads.room = (
            np.empty(BATCH),  # scales: one over each point's length
            _aligned(2 * BATCH, 8),  # unit: each point, and its transpose
            _aligned(BATCH),  # tops: each point's best cosine with a node
            _aligned(8 * BATCH + 8),  # best: each point's best state
            _aligned(8 * most),  # turned: the coordinates of candidates
            _aligned(8 * most),  # states
            _aligned(2 * most),  # scratch
            _aligned(n_cells, most),  # by_cell: lists of candidates
            _aligned(n_pieces, most),  # by_piece
            _marks(n_cells),
            _marks(n_pieces),
        )
    return _threads.room


def _aligned(*shape: int) -> Array:
    """Float32 memory that starts on a cache line, where vectors load twice as fast."""
    size = math.prod(shape)
    memory = np.empty(size + 16, np.float32)
    skip = -memory.ctypes.data % 64 // memory.itemsize
    return memory[skip : skip + size].reshape(shape)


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
    room: tuple[Any, ...],
    distance: Array,
    angle: Array,
    offset: Array,
) -> None:
    scales, unit, tops, best, turned, states, scratch, by_cell, by_piece, in_cell, in_piece = room
    n_cells = len(firsts) - 1
    (_, cell_marks, _, cell_counts), (_, marks, _, counts) = in_cell, in_piece
    for first in range(0, len(points), BATCH):
        batch = slice(first, first + BATCH)
        size = len(points[batch])
        _write_units(points[batch], unit, scales)
        for i in range(8 * size):
            best[i] = 4  # the longest squared chord
        choose_cells(unit, cells, tops[:size], cell_marks, scratch)
        list_marked(in_cell, n_cells, 8 * size, marked, by_cell)
        for cell in range(n_cells):
            a, b = firsts[cell], firsts[cell + 1]
            centre, nodes, bounds = cells.centres[cell], pieces.nodes[a:b], pieces.bounds[a:b]
            codes = by_cell[cell][: cell_counts[cell]]
            gather(unit, codes, turned)
            choose_pieces(turned, codes, tops, best, centre, nodes, bounds, marks, scratch)
            list_marked(in_piece, b - a, len(codes), codes, by_piece)
            for k in range(a, b):
                codes = by_piece[k - a][: counts[k - a]]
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
