"""Newton's method for the nearest point of one quadratic triangle.

A candidate's state is a row of eight: its best squared chord so far, the (s, t) of that, its
label, the (s, t) to try next, what that step should gain, and the squared chord it can hope for.
"""

import numpy as np

from natstats._base import Array
from natstats._fast.edge_pieces import Triangles
from natstats._fast.jit import part
from natstats._fast.lanes import (
    WIDTH,
    Lanes,
    at,
    load,
    load_points,
    store,
    store_points,
    where,
    wide_row,
)
from natstats._fast.search import Vector, dot, inline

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
