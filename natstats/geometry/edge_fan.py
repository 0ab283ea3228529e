"""Newton's method on the curved part of the edge manifold.

Up to symmetry, an edge that leaves the middle row is a rising line. Measured from the patch's
left side, it enters the top row at x = d and reaches the top at x = 1 / q. In these coordinates
the manifold's border is d = 0, the single corner pixel is q = 1, and the binary horizontal edge,
a cone point, opens out into the side q = 0. Pixel areas grow as d^2 and (1 - q)^2 from the first
two, so the steps are taken in those squares, where the map is not singular.
"""

from natstats.geometry.lanes import Lanes, magnitude, root, where
from natstats.geometry.search import Vector, dot, inline, minus
from natstats.geometry.sphere import ANALYSIS

#: These stop short of the singular sides by less than 0.01 degrees.
LEAST_Q, MOST_Q, LEAST_D = 1e-5, 0.99, 0.002

_SCALE = tuple(ANALYSIS[0].tolist())  # all eight cosine patterns are 1 in the first pixel


@inline
def _clip(value: Lanes, low: Lanes, high: Lanes) -> Lanes:
    return min(max(value, low), high)


@inline
def _strip(level: int, z: Lanes, dz: int, q: Lanes) -> Vector:
    """The integral of max(level + q (z - x), 0) over 0 < x < 1, where z grows as dz times d.

    Returns it and its derivatives by q, d, qq, qd and dd.
    """
    reach = z + level * (1 / q) if level else z
    width = _clip(reach, 0, 1)
    by_q, lag = width * (z - 0.5 * width), where(width == reach, z - width, 0)
    value = level * width + q * by_q if level else q * by_q
    by_qq, zero = lag * lag * (1 / q), where(q < 0, 0, 0)
    if not dz:
        return value, by_q, zero, by_qq, zero, zero
    by_dd = where(width == reach, dz * dz * q, 0)
    return value, by_q, dz * q * width, by_qq if level else zero, dz * (width + lag), by_dd


@inline
def _column(j: int, q: Lanes, d: Lanes, k: int) -> Vector:
    """Derivative k of the cosine transform of pixel column j, up to a common factor."""
    # The areas between the line and the top side of each row.
    top = _strip(1, where(q < 0, -j, -j), 0, q)[k]
    middle = _strip(0, d - j, 1, q)[k]
    bottom = _strip(-1, 2 * d - j, 2, q)[k]
    return top, top - middle - bottom, top - 3 * (middle - bottom)


@inline
def _cosines(a: Lanes, b: Lanes, c: Lanes) -> Vector:
    return a + b + c, a - c, a + c - 2 * b


@inline
def _edge(q: Lanes, d: Lanes, k: int) -> Vector:
    """Derivative k, counted as in `_strip`, of the edge's coordinates e1..e8."""
    a, b, c = _column(0, q, d, k), _column(1, q, d, k), _column(2, q, d, k)
    _, e2, e4 = _cosines(a[0], b[0], c[0])
    e1, e5, e6 = _cosines(a[1], b[1], c[1])
    e3, e7, e8 = _cosines(a[2], b[2], c[2])
    w = _SCALE
    return e1 * w[0], e2 * w[1], e3 * w[2], e4 * w[3], e5 * w[4], e6 * w[5], e7 * w[6], e8 * w[7]


@inline
def _newton(x: Vector, q: Lanes, d: Lanes) -> Vector:
    """The squared chord from x to this edge, the next q and d, and what that step should gain."""
    v, vq, vd = _edge(q, d, 0), _edge(q, d, 1), _edge(q, d, 2)
    scale = 1 / root(dot(v, v))
    cos = dot(x, v) * scale
    rest = minus(x, cos * scale, v)
    # The gradient g of the cosine and its negated Hessian h, both divided by `scale`.
    gq, gd = dot(rest, vq), dot(rest, vd)
    uq, ud = dot(v, vq) * scale, dot(v, vd) * scale
    hqq = (cos * (dot(vq, vq) - uq * uq) + 2 * gq * uq) * scale - dot(rest, _edge(q, d, 3))
    hqd = (cos * (dot(vq, vd) - uq * ud) + gq * ud + gd * uq) * scale - dot(rest, _edge(q, d, 4))
    hdd = (cos * (dot(vd, vd) - ud * ud) + 2 * gd * ud) * scale - dot(rest, _edge(q, d, 5))

    # A step (a, b) changes (1 - q)^2 by -2 (1 - q) a, and d^2 by 2 d b.
    w = 1 - q
    hqq, hdd = max(hqq - gq * (1 / w), 1e-3 * w * w), max(hdd + gd * (1 / d), 1e-4 * q * d * d)
    limit = 0.999 * root(hqq * hdd)
    hqd = _clip(hqd, 0 - limit, limit)
    low_w, high_w = max(w - 0.3 * (q + 0.3), 1 - MOST_Q), min(w + 0.2, 1)
    low_d, high_d = max(d - 0.7, LEAST_D), min(d + 0.7, 3)
    low_a, high_a = 0.5 * (w - high_w * high_w * (1 / w)), 0.5 * (w - low_w * low_w * (1 / w))
    low_b, high_b = 0.5 * (low_d * low_d * (1 / d) - d), 0.5 * (high_d * high_d * (1 / d) - d)
    a = _clip((hdd * gq - hqd * gd) / (hqq * hdd - hqd * hqd), low_a, high_a)
    b = _clip((gd - hqd * a) / hdd, low_b, high_b)
    a = _clip((gq - hqd * b) / hqq, low_a, high_a)

    next_q = _clip(1 - root(magnitude(w * (w - 2 * a))), LEAST_Q, MOST_Q)
    next_d = max(root(magnitude(d * (d + 2 * b))), LEAST_D)
    chord2 = dot(rest, rest) + (1 - cos) * (1 - cos)
    return chord2, next_q, next_d, (gq * a + gd * b) * scale


@inline
def step(x: Vector, state: Vector) -> Vector:
    """Score a candidate where it stands, and move it on.

    The state is the place to try next (q, d), the best so far (q, d), that one's squared chord,
    and what stepping from it should gain.
    """
    q, d, best_q, best_d, best, best_gain = state
    chord2, next_q, next_d, gain = _newton(x, q, d)
    # A step that lost ground is halved. The slack keeps rounding errors from counting.
    worse = chord2 > best * (1 + 1e-6)
    q, next_q = where(worse, best_q, q), where(worse, 0.5 * (q + best_q), next_q)
    d, next_d = where(worse, best_d, d), where(worse, 0.5 * (d + best_d), next_d)
    next_d = min(next_d, (2 / 3) / next_q)  # or the line would leave through the patch's bottom
    return next_q, next_d, q, d, where(worse, best, chord2), where(worse, best_gain, gain)


@inline
def line(q: Lanes, d: Lanes) -> Vector:
    """The slope m and intercept c of the line y = c + m x, with the patch's centre as origin."""
    m = q / (1 - q * d)
    return m, 0.5 + m * (1.5 - d)
