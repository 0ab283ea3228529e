"""The nearest point of the edge manifold itself, where the paper uses a mesh (Eq. 19).

Edges within the middle row or column form flat pieces, and are found by projection. On the
rest, every node of a coarse net that scores nearly as well as the best is refined.
"""

from typing import NamedTuple

import numpy as np
from numpy import uint64 as u  # an unsigned index needs no test for counting from the end
from numpy.typing import ArrayLike

from natstats._base import Array
from natstats._jit import kernel
from natstats.geometry import edge_fan as fan
from natstats.geometry.edge_net import NODES, net
from natstats.geometry.lanes import (
    Lanes,
    flags,
    load,
    load_points,
    magnitude,
    root,
    store,
    trailing_zeros,
    where,
)
from natstats.geometry.search import Vector, aligned, dot, inline, row, search
from natstats.geometry.sphere import coordinates
from natstats.geometry.symmetry import SYMMETRIES, best_score, mirror_scores


class NearestEdge(NamedTuple):
    """The distance to the nearest edge, and that edge's arguments for `edge_patches`."""

    distance: Array  # degrees
    angle: Array  # degrees, in [0, 360)
    offset: Array  # pixels, within the non-degenerate region


def nearest_edge(points: ArrayLike) -> NearestEdge:
    """Find the nearest blurred step edge, with a distance within 0.02 degrees of the true one.

    Parameters
    ----------
    points : (n, 8) array
        Only their directions matter.

    Returns
    -------
    NearestEdge
        The (n,) arrays `distance` (degrees), `angle` (degrees) and `offset` (pixels).
    """
    nodes = net()

    def work(chunk: Array, distance: Array, angle: Array, offset: Array) -> None:
        lines = np.empty((4, len(chunk) + 1), np.float32)
        _nearest(chunk, *nodes, lines)
        _unfold(lines, offset)
        chord2, sin, cos, _ = lines[:, :-1]
        distance[:] = np.arcsin(np.sqrt(chord2) / 2) * (360 / np.pi)
        angle[:] = np.arctan2(-sin, -cos) * (180 / np.pi) + 180
        angle[(angle < 0) | (angle >= 360)] = 0

    return NearestEdge(*search(work, points, float, float, float))


# Candidates wait in a queue, so that Newton's method always has full vectors. Each has a point,
# turned by one of the symmetries, the six numbers of `fan.step`, and an owner: the number of the
# point, then four bits for its age and four for the symmetry.
_BATCH = 256
_QUEUE = _BATCH + 16 * 8 * NODES + 16
_SIGNS = SYMMETRIES.sum(axis=2).astype(np.float32)
_TRANSPOSE = tuple(SYMMETRIES[8].argmax(axis=1).tolist())


@kernel
def _nearest(points: Array, nodes: Array, facts: Array, lines: Array) -> None:
    """Fill `lines` with each point's squared chord, m, c and symmetry; its last column is spare."""
    turned, state = aligned(8 * _QUEUE, np.float32), aligned(9 * _QUEUE, np.float32)
    owner, hits = np.empty(_QUEUE, np.uint64), np.zeros((2 * NODES + 1, 3), np.int64)
    unit, scores = aligned(32 * 8, np.float32).reshape(32, 8), aligned(32 * NODES, np.float32)
    n = 0
    for start in range(0, len(points), 16):
        _normalise(points, start, unit)
        x = load_points(unit, 0)
        top = _project_on_flats(x, load_points(unit, 16), start, lines)
        count = _find_hits(x, top, nodes, facts, scores, hits)
        # One loop over all the hits' bits, since a branch for each would often be mispredicted.
        hit = 0
        while hit < count:
            k, close, negative = hits[u(hit), 0], hits[u(hit), 1], hits[u(hit), 2]
            bit = trailing_zeros(close)
            i, g = bit & 15, 8 * (k >= NODES) + 4 * (negative >> bit & 1) + (bit >> 4)
            point, signs = row(unit, u(i + 16 * (k >= NODES))), row(_SIGNS, u(g))
            for j in range(8):
                turned[u(8 * n + j)] = point[j] * signs[j]
            state[u(n)], state[u(_QUEUE + n)] = facts[u(k), 0], facts[u(k), 1]
            state[u(4 * _QUEUE + n)], owner[u(n)] = 5, (start + i) << 8 | g
            hits[u(hit), 1] = rest = close & (close - 1)
            n, hit = n + 1, hit + (rest == 0)
        while n > (_BATCH if start + 16 < len(points) else 0):
            n = _refine(turned, state, owner, n, lines)


@inline
def _find_hits(
    x: Vector, top: Lanes, nodes: Array, facts: Array, scores: Array, hits: Array
) -> int:
    """List the nodes whose edges could be the nearest, with a bit for each mirror and point."""
    for k in range(2 * NODES):
        score = best_score(x, row(nodes, k))
        store(scores, 16 * k, score)
        top = max(top, score)
    sine, listed, count = root(magnitude(1 - top * top)), 0, 0
    for k in range(2 * NODES):
        hits[u(listed), 0] = k
        listed += flags(load(scores, 16 * k) - top >= -facts[k, 2] - facts[k, 3] * sine) != 0
    for hit in range(listed):
        node, close, negative = u(hits[hit, 0]), 0, 0
        floor = top - facts[node, 2] - facts[node, 3] * sine
        for mirror, score in enumerate(mirror_scores(x, row(nodes, node))):
            close |= flags(magnitude(score) >= floor) << 16 * mirror
            negative |= flags(score < 0) << 16 * mirror
        hits[u(count), 0], hits[u(count), 1], hits[u(count), 2] = node, close, negative
        count += close != 0
    return count


@inline
def _normalise(points: Array, start: int, unit: Array) -> None:
    """Write 16 points as unit vectors, and below them their transposes."""
    for i in range(16):
        point = row(points, u(start + i))
        scale = 1 / np.sqrt(dot(point, point))
        for j in range(8):
            unit[i, j] = point[j] * scale
        for j in range(8):
            unit[16 + i, j] = unit[i, _TRANSPOSE[j]]


# A line y = c + m x within the middle row gives the patch LEVEL + c RISE + m TILT.
# The three are orthogonal on the sphere.
_LEVEL, _RISE, _TILT = coordinates(
    np.array(
        [
            [[1, 1, 1], [0.5, 0.5, 0.5], [0, 0, 0]],
            [[0, 0, 0], [-1, -1, -1], [0, 0, 0]],
            [[0, 0, 0], [1, 0, -1], [0, 0, 0]],
        ]
    )
)
_TILT2 = _TILT @ _TILT


@inline
def _project_on_flats(x: Vector, transposed: Vector, start: int, lines: Array) -> Lanes:
    """Start each point's best (squared chord, m, c) from the flat pieces. Return its cosine."""
    top = m = c = g = where(x[0] < 0, 0, 0)
    chord2 = top + 4
    for turn, (e1, e2, e3, e4, e5, e6, e7, e8) in ((0, x), (8, transposed)):
        tilt = (e2 * _TILT[1] + e7 * _TILT[6]) * (1 / _TILT2)
        level, rise, askew = (
            e1 * (1 / _LEVEL[0]),
            e3 * (1 / _RISE[2]),
            e2 * _TILT[6] - e7 * _TILT[1],
        )
        sin2 = e4 * e4 + e5 * e5 + e6 * e6 + e8 * e8 + askew * askew * (1 / _TILT2)
        faces = 2 * magnitude(rise) + 3 * magnitude(tilt) < magnitude(level)
        cos = where(faces, root(magnitude(1 - sin2)), 0)
        better, top = cos > top, max(cos, top)
        chord2 = where(better, 2 * sin2 / (1 + cos), chord2)
        m, c = where(better, tilt / level, m), where(better, rise / level, c)
        g = where(better, where(level < 0, turn + 4, turn), g)
    for k, value in enumerate((chord2, m, c, g)):
        store(lines, k * lines.shape[1] + start, value)
    return top


@kernel(_nrt=False)
def _refine(turned: Array, state: Array, owner: Array, n: int, lines: Array) -> int:
    """Step the candidates, and keep those that may still improve on their point's best."""
    w = _QUEUE
    for i in range(0, n, 16):
        x = load_points(turned, i)
        place = load(state, i), load(state, w + i), load(state, 2 * w + i), load(state, 3 * w + i)
        now = place + (load(state, 4 * w + i), load(state, 5 * w + i))  # noqa: RUF005
        for _ in range(3):
            now = fan.step(x, now)
        hope = root(max(now[4] - 4 * now[5], 0)) + 1.5e-4  # the chord that would be worth having
        for k, value in enumerate(now + fan.line(now[2], now[3]) + (hope * hope,)):
            store(state, k * w + i, value)
    for j in range(n):
        i, chord2 = owner[j] >> 8, state[4 * w + j]
        slot = u(max(i, (chord2 >= lines[0, i]) * (lines.shape[1] - 1)))
        lines[0, slot], lines[3, slot] = chord2, owner[j] & 15
        lines[1, slot], lines[2, slot] = state[6 * w + j], state[7 * w + j]
    kept = 0
    for j in range(n):
        if state[8 * w + j] < lines[0, owner[j] >> 8] and not owner[j] & 128:
            owner[u(kept)] = owner[j] + 16
            for k in range(6):
                state[u(k * w + kept)] = state[k * w + j]
            for k in range(8):
                turned[u(8 * kept + k)] = turned[8 * j + k]
            kept += 1
    return kept


@kernel
def _unfold(lines: Array, offset: Array) -> None:
    """Turn image g of each edge y = c + m x into an offset, and a sine and cosine in its place."""
    for i in range(len(offset)):
        m, c, g = lines[1, i], lines[2, i], np.int32(lines[3, i])
        sin, cos = (np.float32(1), m) if g & 8 else (m, np.float32(1))
        sign = 1 - (g >> 1 & 2)
        lines[1, i], lines[2, i] = sign * (1 - 2 * (g & 1)) * sin, sign * (1 - (g & 2)) * cos
        offset[i] = sign * c / np.sqrt(1 + m * m)
