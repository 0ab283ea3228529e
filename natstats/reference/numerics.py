"""What goes beyond the papers: checks, chunks, Newton's method and a quadrature.

A first reading can skip this file. It makes results more exact, or keeps memory in bounds.
"""

import threading
from collections.abc import Callable
from functools import cache, wraps
from typing import ParamSpec, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from natstats._base import Array, InputError

P = ParamSpec("P")
T = TypeVar("T")


def as_floats(values: ArrayLike, name: str, shape: tuple[int, ...]) -> Array:
    """Check that `values` holds real numbers in the shape (n, *shape)."""
    array = np.asarray(values)
    if array.dtype.kind not in "biuf":
        raise InputError(f"{name} must be real numbers, not {array.dtype}")
    if array.shape[1:] != shape:
        wanted = ", ".join(map(str, shape))
        raise InputError(f"{name} must have the shape (n, {wanted}), not {array.shape}")
    if np.ma.is_masked(values):
        raise InputError(f"{name} has masked entries; drop those rows first")
    return np.ascontiguousarray(array, dtype=np.float64)


def check_contrast(contrast: Array) -> None:
    """Refuse patches that have no place on the sphere, given any measure of their contrast."""
    for bad, cause in ((~(contrast < 1e150), "not finite"), (contrast < 1e-150, "constant")):
        if bad.any():
            raise InputError(f"patch {bad.argmax()} is {cause} ({bad.sum()} in all); drop those")


def no_direction(row: int) -> InputError:
    return InputError(f"point {row} has no direction: its length is zero or not finite")


def as_points(values: ArrayLike) -> Array:
    """Check that `values` holds (n, 8) points, each of which has a direction."""
    points = as_floats(values, "points", (8,))
    square = np.einsum("ij,ij->i", points, points)
    good = (square > 1e-300) & (square < 1e300)
    if not good.all():
        raise no_direction(int(good.argmin()))
    return points


def in_chunks(function: Callable[[Array], Array], rows: Array, size: int) -> Array:
    """Apply a function to `size` rows at a time, which bounds the memory that it needs."""
    first = function(rows[:size])
    result = np.empty((len(rows), *first.shape[1:]), first.dtype)
    result[:size] = first
    for start in range(size, len(rows), size):
        result[start : start + size] = function(rows[start : start + size])
    return result


def built_once(build: Callable[P, T]) -> Callable[P, T]:
    """Like `functools.cache`, but threads that ask together wait for one result."""
    cached, lock = cache(build), threading.RLock()

    @wraps(build)
    def get(*args: P.args, **kwargs: P.kwargs) -> T:
        with lock:
            return cached(*args, **kwargs)  # type: ignore[arg-type]

    return get


def pooled(values: Array) -> tuple[Array, Array]:
    """Non-negative values in 32 bins an octave: each bin's mean, and its count.

    EM on some hundred bins gives nearly what it gives on millions of values.
    """
    fraction, octave = np.frexp(np.maximum(values.ravel(), 2.0**-127))
    bins = 32 * (octave + 126) + (64 * fraction).astype(int) - 32
    counts, sums = np.bincount(bins), np.bincount(bins, values.ravel())
    return sums[counts > 0] / counts[counts > 0], counts[counts > 0].astype(float)


#: scikit-learn's own whitening can fail on a covariance that is the identity to the last bit, so
#: this share of the data's departure from white is left in them.
_LEFT_OVER = 1e-4


def exactly_white(x: Array) -> Array:
    """The nearest data to (n, d) nearly white ones with mean 0 and covariance I, to five digits."""
    centred = x - x.mean(axis=0, dtype=float)
    variances, axes = np.linalg.eigh(centred.T @ centred / len(x))
    return centred @ (axes / np.sqrt(variances) ** (1 - _LEFT_OVER) @ axes.T)


def edge_at(sector: Array, place: Array) -> tuple[Array, Array]:
    """The angle and offset at a place (radius, turn) in a sector, with both from 0 to 1.

    At the binary edge of angle 0 and offset 0.5 the manifold comes to a point like a cone, so
    Newton's method needs polar coordinates around it. Two sectors cover the angles from 0 to 45 and
    the offsets from 0 to the border. At radius 1, sector 0 has offset 0 and sector 1 has angle 45.
    At turn 0, sector 0 has angle 0 and sector 1 follows the border. They meet at turn 1.
    """
    radius, turn = np.maximum(place[..., 0], 1e-6), place[..., 1]
    # The line enters the top row at p / q from the patch's left side, and leaves it at 1 / q.
    # The border is p = 0, and the apex p = q = 0. The line cuts corners off two pixels, with areas
    # that grow as p^2 and (1 - q)^2, so square roots make equal steps change those areas about
    # equally. rim_p and rim_q are p and q at radius 1.
    rim_p = np.where(sector == 0, (1 + turn) / 3, np.sqrt(turn) * 2 / 3)
    rim_q = np.where(sector == 0, turn / 3, 1 - rim_p)
    p, q = radius * rim_p, 1 - np.sqrt(1 - radius * rim_q * (2 - rim_q))
    slope, intercept = q / (1 - p), 0.5 + (1.5 * q - p) / (1 - p)
    return np.degrees(np.arctan(slope)), intercept / np.sqrt(1 + slope**2)


_STEPS = np.linspace(0, 1, 28)
#: A sector's grid of places. It is denser near the apex, and where edges change fast.
GRID = np.dstack(np.meshgrid(1 - (1 - _STEPS) ** 1.4, np.sin(_STEPS * np.pi / 2) ** 2)[::-1])
#: A grid point whose cosine trails the best by more than this cannot lead to the nearest edge.
SLACK = 0.004
#: The step of the finite differences, and the move below which a climb ends.
STEP = 1e-4
_STENCIL = np.array([[0, 0], [1, 0], [-1, 0], [0, 1], [0, -1], [1, 1]])


def peaks(images: Array, grid: Array) -> tuple[Array, ...]:
    """The local maxima of the cosine between (n, 16, 8) images and an (8, ...) grid of edges.

    For those near a point's best, it gives the indices of the point, the image and the grid.
    """
    tops = in_chunks(lambda v: (v @ grid.reshape(8, -1)).max(axis=1), images.reshape(-1, 8), 32)
    floor = tops.reshape(-1, 16).max(axis=1) - SLACK
    point, g = np.nonzero(tops.reshape(-1, 16) > floor[:, None])
    cosines = np.tensordot(images[point, g], grid, 1)
    is_peak = cosines > floor[point, None, None, None]
    for values, keep in ((cosines, is_peak), (cosines.mT, is_peak.mT)):
        rises = values[..., 1:] > values[..., :-1]
        keep[..., 1:] &= rises
        keep[..., :-1] &= ~rises
    k, *node = np.nonzero(is_peak)
    return point[k], g[k], *node


def polish(height: Callable[[Array, Array], Array], start: Array) -> Array:
    """Climb from (n, 2) places in the unit square, by Newton's method in a trust region.

    `height(rows, places)` is what those of the n climbs maximise. The region's half-width `reach`
    doubles after a gain and shrinks after a failure.
    """
    place, rows = start.copy(), np.arange(len(start))
    best, reach = height(rows, place), np.full(len(start), 1 / len(GRID))
    for _ in range(40):
        centre = np.clip(place[rows], STEP, 1 - STEP)
        around = height(rows, centre + STEP * _STENCIL[:, None])
        low, high = (np.clip(place[rows] + side * reach[rows, None], 0, 1) for side in (-1, 1))
        shift = STEP * _newton_step(around, (low - centre) / STEP, (high - centre) / STEP)
        tried = np.clip(centre + shift, low, high)
        score, move = height(rows, tried), abs(tried - place[rows]).max(axis=1)
        better = score > best[rows]
        place[rows[better]], best[rows[better]] = tried[better], score[better]
        reach[rows] = np.where(better, np.minimum(2 * reach[rows], 0.1), move / 3)
        rows = rows[move > STEP]
        if not len(rows):
            break
    return place


def _newton_step(around: Array, low: Array, high: Array) -> Array:
    """The top of the quadratic through the stencil's values, in its units and within bounds."""
    middle, right, left, up, down, diagonal = around
    gx, gy = (right - left) / 2, (up - down) / 2
    # Minus the second derivatives, made definite so that the move leads uphill.
    xx, yy = abs(2 * middle - right - left) + 1e-16, abs(2 * middle - up - down) + 1e-16
    xy = right + up - middle - diagonal
    xy = np.where(xy**2 < xx * yy, xy, 0)
    # If a bound stops one coordinate, the other takes its best value there.
    x = np.clip((yy * gx - xy * gy) / (xx * yy - xy**2), low[:, 0], high[:, 0])
    y = np.clip((gy - xy * x) / yy, low[:, 1], high[:, 1])
    x = np.clip((gx - xy * y) / xx, low[:, 0], high[:, 0])
    return np.column_stack([x, y])


def large_cell_volume() -> float:
    """The volume of each of the 240 large cells, which Sec. 4 estimates by Monte Carlo."""
    from scipy.special import roots_sh_jacobi

    # A chamber of the reflection group has the weights as corners, and holds two sites:
    # 2 w8 and w2. The wall between their cells cuts the corner w8 off as a simplex.
    simple_roots = np.eye(8, k=-1) - np.eye(8, k=-2)
    simple_roots[0] = np.array([1, -1, -1, -1, -1, -1, -1, 1]) / 2
    simple_roots[1, :2] = 1
    weights = np.linalg.inv(simple_roots).T
    lead = weights @ (2 * weights[7] - weights[1])
    corners = np.vstack([lead[7] * weights[:7] - lead[:7, None] * weights[7], weights[7]])
    corners /= (corners @ weights[7])[:, None]
    # Its solid angle is |det| times the integral of |x|^-8, here by Gauss's rule on a cube.
    nodes, mass = corners[:1], np.ones(1)
    for k in range(1, 8):
        t, w = roots_sh_jacobi(5, k, k)
        nodes = (t[:, None, None] * (nodes - corners[k]) + corners[k]).reshape(-1, 8)
        mass = np.outer(w, mass).ravel()
    solid_angle = abs(np.linalg.det(corners)) * mass @ (nodes**2).sum(axis=1) ** -4
    chambers = np.prod([2, 8, 12, 14, 18, 20, 24, 30])  # the degrees of the group's invariants
    return float(solid_angle * chambers / 240)
