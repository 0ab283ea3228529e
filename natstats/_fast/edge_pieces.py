"""The edge manifold as quadratic triangles, with bounds on each, and Newton's method on one.

Up to symmetry an edge is a rising line, at 45 degrees or less, above the patch's centre. Measured
from the patch's left side, it enters the top row at x = p / q and reaches the top at x = 1 / q.
While it crosses the same pixels, their areas are exactly quadratic in (q, p), up to a common
factor. That makes 12 cells, which are cut into pieces flat enough for Newton's method.
"""

from typing import Any, NamedTuple

import numpy as np

from natstats._base import Array
from natstats._fast.jit import WIDTH, inline, part
from natstats._fast.lanes import (
    Lanes,
    Vector,
    at,
    dot,
    load,
    load_points,
    store,
    store_points,
    unfused_sum,
    where,
    wide_row,
)
from natstats._fast.standby import coordinates
from natstats.reference.edges import edge_patches
from natstats.reference.numerics import built_once
from natstats.reference.sphere import normalise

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
    """The slope m and intercept c of the line y = c + m x, with the patch's centre as origin.

    No product is fused with its sum. On Arm, LLVM would do that in some lanes and not in others,
    and a point's edge would depend on its place in the call.
    """
    plus = unfused_sum
    a = plus(plus(place[0] * (1 - s - t), place[2] * s), place[4] * t)
    b = plus(plus(place[1] * (1 - s - t), place[3] * s), place[5] * t)
    border, corner = place[6], place[7]
    q = plus((1 - corner) * a, corner * (1 - np.sqrt(abs(a) / (1 + a))))
    p = plus((1 - border - corner) * b, np.sqrt(abs(b * plus(border * a, corner / (1 + a)))))
    return q / (1 - p), 0.5 + plus(1.5 * q, 0 - p) / (1 - p)


@built_once
def triangles() -> tuple[Triangles, Triangles, Array]:
    """The cells, the pieces that they are cut into, and the row of each cell's first piece."""
    whole = [(np.array(place, float), factor) for place, factor in _CELLS]
    cells = [(place, _terms(place, factor)) for place, factor in whole]
    cut = [_cut(place, factor) for place, factor in whole]
    pieces = [piece for parts in cut for piece in parts]
    return _table(cells), _table(pieces), np.cumsum([0, *map(len, cut)])


def _terms(place: Array, factor: Any) -> Array:
    """The coefficients of a triangle's polynomial. Six edges determine them."""
    s, t = _grid(2)
    m, c = line.py_func(place.ravel(), s, t)
    scale = 1 / (1.5 + 1.5 * m - c)  # 1 - p
    patches = edge_patches(np.degrees(np.arctan(m)), c / np.hypot(1, m))
    vectors = coordinates(patches) * (scale * factor(m * scale))[:, None]
    return np.linalg.solve(powers(s, t), vectors)


def _cut(place: Array, factor: Any) -> list[tuple[Array, Array]]:
    """Halve the side that bends most, until none bends much. Length counts a little too."""
    terms, k, sags = _terms(place, factor), np.linspace(0.01, 0.99, 9), {}
    for ends, along in {(0, 1): (k, 0 * k), (1, 2): (1 - k, k), (0, 2): (0 * k, k)}.items():
        side = normalise(powers(*along) @ terms)
        sag = _height(side, np.linalg.qr(side[[0, -1]].T).Q).max()
        sags[ends] = (sag + 0.1 * (1 - side[0] @ side[-1])).round(6)
    ends = max(sags, key=sags.__getitem__)
    if sags[ends] < _SAG:
        return [(place, terms)]
    halves = np.array([place, place])
    halves[[0, 1], ends] = place[list(ends)].mean(axis=0)
    return [piece for half in halves for piece in _cut(half, factor)]


def _sample(place: Array, terms: Array, n: int) -> tuple[Array, Array]:
    """Points on a grid, and at each a basis of itself and its tangents."""
    s, t = _grid(n)
    if not terms[0].any():  # a cone's polynomial vanishes at the apex, so start beside it
        s[0] = t[0] = 1e-3
    v = powers(s, t) @ terms
    tangents = [powers(s + ds, t + dt) @ terms - v for ds, dt in 1e-7 * np.eye(2)]
    planes = np.linalg.qr(np.stack([v, *tangents], axis=2)).Q
    if place[3].any():  # on the border only its own direction counts, and at its ends none
        a, b = (np.column_stack([1 - s - t, s, t]) @ place[:3]).T
        planes[b == 0, :, 2] = planes[a == 0, :, 1] = 0
    return normalise(v), planes


def _table(parts: list[tuple[Array, Array]]) -> Triangles:
    s, t = _grid(2)
    s[0] = t[0] = 1e-6
    six, centre, rows = powers(s, t), powers(*np.full((2, 1), 1 / 3)), []
    for place, terms in parts:
        sketch = np.linalg.solve(six, normalise(six @ terms))
        rows.append((place, terms, sketch, normalise(centre @ terms), *_nodes(place, terms)))
    places, *rest = (np.array(column, np.float32) for column in zip(*rows, strict=True))
    return Triangles(places, *(np.repeat(column[..., None], WIDTH, axis=-1) for column in rest))


def _nodes(place: Array, terms: Array) -> tuple[Array, Array]:
    """Nodes spread over a triangle, and its bounds (1 - gap, bend).

    If the nearest edge lies here, at an angle theta from a point, some node scores at least
    (1 - gap) cos(theta) - bend sin(theta). `gap` is the distance from edge to node, as 1 - cosine,
    and `bend` is how far the node lies off the edge's tangent plane. Both are the largest on a
    fine grid, plus a tenth.
    """
    points, planes = _sample(place, terms, 12)
    # Each node in turn moves to where it best serves the edges that the others serve worst.
    loss = (1 - points @ points.T + _height(points, planes)) ** 4
    chosen = np.linspace(0, len(points) - 1, NODES).astype(int)
    for k in list(range(NODES)) * 6:
        others = loss[:, np.delete(chosen, k)].min(axis=1, keepdims=True)
        chosen[k] = np.minimum(loss, others).sum(axis=0).round(14).argmin()
    nodes, (points, planes) = points[chosen], _sample(place, terms, 48)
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


#: A candidate is dropped once this many times its step's promise gains under 0.01 degrees.
_MARGIN, _TOLERANCE = 2.5, 1.75e-4


@part(_nrt=False)
def refine(
    points: Array,
    codes: Array,
    label: int,
    fresh: bool,
    pieces: Triangles,
    piece: int,
    states: Array,
    scratch: Array,
) -> None:
    """Take one step for each candidate, and label it with its code plus `label`.

    A candidate's state is a row of eight: its best squared chord so far, the (s, t) of that, its
    label, the (s, t) to try next, what that step should gain, and the squared chord to hope for.

    Three short loops let the processor overlap their turns, which one long loop would not. They
    hand their results on in `points` and `states`.
    """
    terms, n = pieces.terms[piece], len(codes)
    for i in range(0, n, WIDTH):
        x = load_points(points, i)
        _put(points, i, x)
        if fresh:
            s, t = best_s, best_t = _guess(x, pieces.sketch[piece], terms)
            best = gain = 0 * s + 4
        else:
            best, best_s, best_t, _, s, t, gain, _ = load_points(states, i)
        _put(states, i, (s, t, best_s, best_t, best, gain))
    for i in range(0, n, WIDTH):
        s, t = load(states, 8 * i), load(states, 8 * i + WIDTH)
        _put(points, i, _derivatives(points[8 * i :], terms, s, t, scratch))
    for i in range(0, n, WIDTH):
        local, state = wide_row(points[8 * i :], 0), wide_row(states[8 * i :], 0)
        s, t, best_s, best_t, best, gain = _step(local[:6], state[:6], terms)
        hope = np.sqrt(max(best - _MARGIN * gain, 0)) + _TOLERANCE
        labels = load(codes, i) + label
        store_points(states, i, (best, best_s, best_t, labels, s, t, gain, hope * hope))


@inline
def _put(array: Array, i: int, values: Vector) -> None:
    for k, value in enumerate(values):
        store(array, 8 * i + WIDTH * k, value)


@inline
def _is_cone(terms: Array) -> bool:
    """Whether the polynomial vanishes at s = t = 0, where it then has no direction."""
    return terms[0, 0, 0] == 0


@inline
def _guess(x: Vector, sketch: Array, terms: Array) -> Vector:
    ps, pt = dot(x, wide_row(sketch, 1)), dot(x, wide_row(sketch, 2))
    ss, st = dot(x, wide_row(sketch, 3)), dot(x, wide_row(sketch, 4))
    s, t = _peak(ps, pt, -2 * ss, 0 - st, -2 * dot(x, wide_row(sketch, 5)))
    if _is_cone(terms):
        s, t = where(s + t < 0.01, s + 0.005, s), where(s + t < 0.01, t + 0.005, t)
    return s, t


@inline
def _derivatives(x: Array, terms: Array, s: Lanes, t: Lanes, frame: Array) -> Vector:
    """The squared chord from x to this edge, and the cosine's gradient and negated Hessian."""
    vv = xv = us = ut = zero = 0 * s
    for j in range(8):
        ss, st, tt = at(terms, 24 + j), at(terms, 32 + j), at(terms, 40 + j)
        by_s, by_t = at(terms, 8 + j) + s * ss + t * st, at(terms, 16 + j) + t * tt
        v, vs, vt = at(terms, j) + s * by_s + t * by_t, by_s + s * ss, by_t + t * tt + s * st
        vv, xv, us, ut = vv + v * v, xv + at(x, j) * v, us + v * vs, ut + v * vt
        for k, value in enumerate((v, vs, vt)):
            store(frame, WIDTH * (3 * j + k), value)
    inverse = 1 / vv
    scale, along, us, ut = np.sqrt(inverse), xv * inverse, us * inverse, ut * inverse
    cos = xv * scale
    # The parts of x and of the tangents that are normal to v. Products of these keep their digits.
    rr = gs = gt = mss = mst = mtt = rss = rst = rtt = zero
    for j in range(8):
        v = at(frame, 3 * j)
        vs, vt = at(frame, 3 * j + 1) - us * v, at(frame, 3 * j + 2) - ut * v
        rest = at(x, j) - along * v
        rr, gs, gt = rr + rest * rest, gs + rest * vs, gt + rest * vt
        mss, mst, mtt = mss + vs * vs, mst + vs * vt, mtt + vt * vt
        rss += rest * at(terms, 24 + j)
        rst += rest * at(terms, 32 + j)
        rtt += rest * at(terms, 40 + j)
    # The Hessian is kept definite, so that every step leads uphill.
    mss, mtt = mss * scale, mtt * scale
    hss = max(cos * mss + 2 * (gs * us - rss), 0.02 * mss)
    htt = max(cos * mtt + 2 * (gt * ut - rtt), 0.02 * mtt)
    limit = 0.999 * np.sqrt(hss * htt)
    hst = _clip(along * mst + gs * ut + gt * us - rst, 0 - limit, limit)
    chord2 = rr + (1 - cos) * (1 - cos)
    return chord2, gs * scale, gt * scale, hss * scale, hst * scale, htt * scale


@inline
def _step(local: Vector, state: Vector, terms: Array) -> Vector:
    """Keep the better of the place just tried and the best before it, and choose the next."""
    s, t, best_s, best_t, best, best_gain = state
    chord2, gs, gt, hss, hst, htt = local
    next_s, next_t = _peak(gs + hss * s + hst * t, gt + hst * s + htt * t, hss, hst, htt)
    gain = gs * (next_s - s) + gt * (next_t - t)
    if _is_cone(terms):
        near = next_s + next_t < 0.05 * (s + t)
        next_s, next_t = next_s + where(near, 0.05 * s, 0), next_t + where(near, 0.05 * t, 0)
    # A step that lost ground is halved. The slack keeps rounding errors from counting.
    worse = chord2 > best * (1 + 1e-6)
    s, next_s = where(worse, best_s, s), where(worse, 0.5 * (s + best_s), next_s)
    t, next_t = where(worse, best_t, t), where(worse, 0.5 * (t + best_t), next_t)
    return next_s, next_t, s, t, where(worse, best, chord2), where(worse, best_gain, gain)


@inline
def _peak(ps: Lanes, pt: Lanes, hss: Lanes, hst: Lanes, htt: Lanes) -> Vector:
    """Where in the triangle the concave ps s + pt t - (hss s^2 + 2 hst s t + htt t^2) / 2 peaks."""
    on_s, on_t = _summit(ps, hss), _summit(pt, htt)
    slope, curve = pt - ps + hss - hst, hss - 2 * hst + htt
    across = _summit(slope, curve)
    top_s, top_t = on_s * (ps - 0.5 * hss * on_s), on_t * (pt - 0.5 * htt * on_t)
    top_across = ps - 0.5 * hss + across * (slope - 0.5 * curve * across)
    s, t = where(top_s > top_t, on_s, 0), where(top_s > top_t, 0, on_t)
    far = top_across > max(top_s, top_t)
    s, t = where(far, 1 - across, s), where(far, across, t)
    inverse = 1 / (hss * htt - hst * hst)
    free_s, free_t = (htt * ps - hst * pt) * inverse, (hss * pt - hst * ps) * inverse
    # A singular quadratic gives NaN, which `min` passes on only from its second argument.
    inside = min(min(min(free_s, free_t), min(hss, inverse)), 1 - free_s - free_t) > 0
    return where(inside, free_s, s), where(inside, free_t, t)


@inline
def _summit(slope: Lanes, curve: Lanes) -> Lanes:
    """The same along one side. If that is not concave, it is the higher end."""
    return _clip(0.5 + (slope - 0.5 * curve) / max(curve, 1e-20), 0, 1)


@inline
def _clip(value: Lanes, low: Lanes, high: Lanes) -> Lanes:
    return min(max(value, low), high)
