"""Which cells, and then which pieces, could hold a point's nearest edge.

A candidate is a point seen through one of the symmetries. Its code is 16 times the point's number
plus the symmetry's, whose bits mean: transposed (8), then negated (4) and mirrored (2 and 1).
Codes are floats, so that lanes can hold them.
"""

from typing import NamedTuple

import numpy as np
from numpy import uint64 as u  # an unsigned index needs no test for counting from the end

from natstats._base import Array
from natstats._fast.edge_pieces import NODES, Triangles
from natstats._fast.jit import part
from natstats._fast.lanes import (
    WIDTH,
    Lanes,
    at,
    convert,
    flags,
    load,
    load_eight,
    load_points,
    store,
    trailing_zeros,
    where,
    wide_row,
)
from natstats._fast.search import Vector, dot, inline, minus, row
from natstats.reference.symmetry import SYMMETRIES

#: How many points are worked on together, while they stay in the cache.
BATCH = 2048

_SIGNS = np.tile(SYMMETRIES[:8].sum(axis=2), (2, 1)).astype(np.float32)
#: What each bit of a cell's marks stands for: by group of eight points, symmetry and point.
MARKED = 16 * np.arange(BATCH).reshape(-1, 1, 8) + np.c_[[0, 1, 2, 3, 8, 9, 10, 11]]
MARKED = MARKED.ravel().astype(np.float32)


class Marks(NamedTuple):
    """Room for a row of bits for each triangle, one bit a candidate, and for listing them."""

    words: Array  # (triangles, words)
    octets: Array  # the same memory, as bytes
    places: Array
    counts: Array  # how many candidates each triangle has on its list

    @classmethod
    def empty(cls, triangles: int, bits: int) -> "Marks":
        words = np.empty((triangles, bits // 64), np.int64)
        places, counts = np.empty(bits // 64, np.int32), np.empty(triangles, np.int64)
        return cls(words, words.view(np.uint8), places, counts)


@part(_nrt=False)
def normalise(points: Array, unit: Array, scales: Array) -> None:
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
    counts, places = marks.counts, marks.places
    for k in range(rows):
        words, listed, n = marks.words[k], lists[k], 0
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
