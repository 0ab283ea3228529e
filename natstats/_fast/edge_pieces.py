"""The edge manifold as quadratic triangles, each with a few nodes that bound how near it can be.

Up to symmetry an edge is a rising line, at 45 degrees or less, above the patch's centre. Measured
from the patch's left side, it enters the top row at x = p / q and reaches the top at x = 1 / q.
While it crosses the same pixels, their areas are exactly quadratic in (q, p), up to a common
factor. That makes 12 cells, which are cut into pieces flat enough for Newton's method.
"""

from typing import Any, NamedTuple

import numpy as np

from natstats._base import Array
from natstats._fast.lanes import WIDTH, Lanes
from natstats._fast.search import Vector, inline
from natstats.reference._arrays import built_once
from natstats.reference.edges import edge_patches
from natstats.reference.sphere import coordinates, normalise

NODES = 4
#: How far a piece's side may bend. From 0.04 on, some points are near two places in one piece.
_SAG = 0.028

# Areas grow as p^2 from the manifold's border, and as (1 - q)^2 from the single corner pixel.
# Cells that touch those have their own coordinates (a, b), in which nothing is singular.
_INNER, _BORDER, _CORNER = (0, 0), (1, 0), (0, 1)
_APEX = 0, 0  # the binary horizontal edge, where the manifold comes to a point

#: Each cell's three corners, its kind of coordinates, and the factor that makes it a polynomial.
_CELLS = [
    ([_APEX, (1 / 6, 1 / 2), (0, 1 / 3), _INNER], np.ones_like),
    ([_APEX, (1 / 3, 0), (1 / 3, 1 / 3), _BORDER], np.ones_like),
    ([(0, 0), (1 / 3, 0), (1 / 3, 1 / 3), _CORNER], lambda q: 1 / (2 - q)),
    ([(1 / 3, 0), (1 / 2, 0), (1 / 3, 1 / 3), _BORDER], abs),
    ([(1 / 2, 1 / 2), (1 / 2, 0), (1 / 3, 1 / 3), _BORDER], abs),
    ([(1 / 2, 1 / 2), (1 / 3, 1 / 3), (1 / 3, 1 / 2), _INNER], abs),
    ([(1 / 3, 2 / 3), (1 / 6, 1 / 2), (1 / 4, 1 / 2), _INNER], abs),
    ([(1 / 3, 2 / 3), (1 / 4, 1 / 2), (1 / 3, 1 / 2), _INNER], abs),
    ([(1 / 3, 2 / 3), (1 / 3, 1 / 2), (1 / 2, 1 / 2), _INNER], abs),
    ([_APEX, (1 / 6, 1 / 2), (1 / 4, 1 / 2), _INNER], abs),
    ([_APEX, (1 / 4, 1 / 2), (1 / 3, 1 / 2), _INNER], abs),
    ([_APEX, (1 / 3, 1 / 2), (1 / 3, 1 / 3), _INNER], abs),
]


class Triangles(NamedTuple):
    """Parts of the manifold, one a row. Each is a function of s, t >= 0, with s + t <= 1.

    All but `places` have a last axis that repeats each number WIDTH times, ready to be loaded.
    """

    places: Array  # (4, 2): as in `_CELLS`
    terms: Array  # (6, 8): the coefficients of 1, s, t, s^2, s t and t^2
    sketch: Array  # (6, 8): the same for a quadratic through six of the unit vectors
    centres: Array  # (1, 8)
    nodes: Array  # (NODES, 8)
    bounds: Array  # (2,): see `_nodes`


@inline
def line(place: Vector, s: Lanes, t: Lanes) -> Vector:
    """The slope m and intercept c of the line y = c + m x, with the patch's centre as origin."""
    a = place[0] * (1 - s - t) + place[2] * s + place[4] * t
    b = place[1] * (1 - s - t) + place[3] * s + place[5] * t
    border, corner = place[6], place[7]
    q = (1 - corner) * a + corner * (1 - np.sqrt(abs(a) / (1 + a)))
    p = (1 - border - corner) * b + np.sqrt(abs(b * (border * a + corner / (1 + a))))
    return q / (1 - p), 0.5 + (1.5 * q - p) / (1 - p)


@built_once
def triangles() -> tuple[Triangles, Triangles, Array]:
    """The cells, the pieces that they are cut into, and the row of each cell's first piece."""
    cells = [_Triangle(np.array(place, float), factor) for place, factor in _CELLS]
    cut = [cell.pieces() for cell in cells]
    pieces = [piece for parts in cut for piece in parts]
    return _table(cells), _table(pieces), np.cumsum([0, *map(len, cut)])


class _Triangle:
    def __init__(self, place: Array, factor: Any) -> None:
        self.place, self.factor = place, factor
        s, t = _grid(2)  # six edges determine a quadratic
        m, c = line.py_func(place.ravel(), s, t)
        scale = 1 / (1.5 + 1.5 * m - c)  # 1 - p
        patches = edge_patches(np.degrees(np.arctan(m)), c / np.hypot(1, m))
        vectors = coordinates(patches) * (scale * factor(m * scale))[:, None]
        self.terms = np.linalg.solve(powers(s, t), vectors)

    def points(self, s: Array, t: Array) -> Array:
        return normalise(powers(s, t) @ self.terms)

    def pieces(self) -> list["_Triangle"]:
        """Halve the side that bends most, until none bends much. Length counts a little too."""
        k = np.linspace(0.01, 0.99, 9)
        sags = {}
        for ends, places in {(0, 1): (k, 0 * k), (1, 2): (1 - k, k), (0, 2): (0 * k, k)}.items():
            side = self.points(*places)
            sag = _height(side, np.linalg.qr(side[[0, -1]].T).Q).max()
            sags[ends] = (sag + 0.1 * (1 - side[0] @ side[-1])).round(6)
        ends = max(sags, key=sags.__getitem__)
        if sags[ends] < _SAG:
            return [self]
        halves = np.array([self.place, self.place])
        halves[[0, 1], ends] = self.place[list(ends)].mean(axis=0)
        return [piece for half in halves for piece in _Triangle(half, self.factor).pieces()]

    def sample(self, n: int) -> tuple[Array, Array]:
        """Points on a grid, and at each a basis of itself and its tangents."""
        s, t = _grid(n)
        if not self.terms[0].any():  # a cone's polynomial vanishes at the apex, so start beside it
            s[0] = t[0] = 1e-3
        v = powers(s, t) @ self.terms
        tangents = [powers(s + ds, t + dt) @ self.terms - v for ds, dt in 1e-7 * np.eye(2)]
        planes = np.linalg.qr(np.stack([v, *tangents], axis=2)).Q
        if self.place[3].any():  # on the border only its own direction counts, and at its ends none
            a, b = (np.column_stack([1 - s - t, s, t]) @ self.place[:3]).T
            planes[b == 0, :, 2] = planes[a == 0, :, 1] = 0
        return normalise(v), planes


def _table(parts: list[_Triangle]) -> Triangles:
    s, t = _grid(2)
    s[0] = t[0] = 1e-6
    rows = [
        (
            part.place,
            part.terms,
            np.linalg.solve(powers(s, t), part.points(s, t)),
            part.points(*np.full((2, 1), 1 / 3)),
            *_nodes(part),
        )
        for part in parts
    ]
    places, *rest = (np.array(column, np.float32) for column in zip(*rows, strict=True))
    return Triangles(places, *(np.repeat(column[..., None], WIDTH, axis=-1) for column in rest))


def _nodes(part: _Triangle) -> tuple[Array, Array]:
    """Nodes spread over a triangle, and its bounds (1 - gap, bend).

    If the nearest edge lies here, at an angle theta from a point, some node scores at least
    (1 - gap) cos(theta) - bend sin(theta). `gap` is the distance from edge to node, as 1 - cosine,
    and `bend` is how far the node lies off the edge's tangent plane. Both are the largest on a
    fine grid, plus a tenth.
    """
    points, planes = part.sample(12)
    # Each node in turn moves to where it best serves the edges that the others serve worst.
    loss = (1 - points @ points.T + _height(points, planes)) ** 4
    chosen = np.linspace(0, len(points) - 1, NODES).astype(int)
    for k in list(range(NODES)) * 6:
        others = loss[:, np.delete(chosen, k)].min(axis=1, keepdims=True)
        chosen[k] = np.minimum(loss, others).sum(axis=0).round(14).argmin()
    nodes, (points, planes) = points[chosen], part.sample(48)
    gap, bend = 1 - points @ nodes.T, _height(nodes, planes)
    serves = np.arange(len(points)), (gap + bend).argmin(axis=1)
    return nodes, np.array([1 - 1.1 * gap[serves].max(), 1.1 * bend[serves].max()])


def _height(points: Array, basis: Array) -> Array:
    return np.sqrt(abs(1 - ((points @ basis) ** 2).sum(axis=-1)))


def _grid(n: int) -> tuple[Array, Array]:
    high, low = np.tril_indices(n + 1)
    return (high - low) / n, low / n


def powers(s: Array, t: Array) -> Array:
    return np.column_stack([np.ones_like(s), s, t, s * s, s * t, t * t])
