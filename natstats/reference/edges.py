"""The manifold of blurred step edges (Sec. 5): its patches, border and metric, and distance."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from natstats._base import Array, InputError
from natstats.reference import numerics
from natstats.reference.numerics import as_points, built_once, in_chunks
from natstats.reference.sphere import SYMMETRIES, angle_between, coordinates, normalise

#: The bins of Fig. 12 and 16: 3.75 degrees by 1/16 pixel.
ANGLE_EDGES = np.linspace(0, 360, 97)
OFFSET_EDGES = np.linspace(-1.5, 1.5, 49)


def edge_patches(angle: ArrayLike, offset: ArrayLike) -> Array:
    """Ideal step edges: each pixel's area on the bright side of a line (Eq. 16-18).

    `angle` is the paper's alpha, in degrees: at 0 the top is bright, and at 90 the left. `offset`
    is its l, in pixels: how far the line lies from the centre, toward the bright side. The result
    has their broadcast shape, followed by (3, 3).

    >>> edge_patches(angle=0, offset=0.25).tolist()
    [[1.0, 1.0, 1.0], [0.25, 0.25, 0.25], [0.0, 0.0, 0.0]]
    """
    if not (np.isfinite(angle).all() and np.isfinite(offset).all()):
        raise InputError("angle and offset must be finite")
    alpha = np.radians(np.asarray(angle, dtype=float))
    sin, cos, offset = np.broadcast_arrays(np.sin(alpha), np.cos(alpha), offset)
    # The pixels' centres (Eq. 16), and the height of each above the line of Eq. 18, which is
    # positive on the bright side.
    y, x = np.mgrid[1:-2:-1, -1:2].astype(float)
    height = np.multiply.outer(y, cos) - np.multiply.outer(x, sin) - offset
    # Eq. 17. Projected on the edge's normal, a pixel is a trapezium of height 1 / wide, with ramps
    # of width `narrow`. `beyond` is how far it extends past the line, and `smaller_part` is the
    # area that is cut off.
    wide, narrow = np.maximum(abs(sin), abs(cos)), np.minimum(abs(sin), abs(cos))
    beyond = np.maximum((wide + narrow) / 2 - abs(height), 0)
    ramp = np.minimum(beyond, narrow)
    smaller_part = (ramp**2 / (2 * np.maximum(narrow, 1e-300)) + beyond - ramp) / wide
    return np.moveaxis(np.where(height > 0, 1 - smaller_part, smaller_part), (0, 1), (-2, -1))


def edge_points(angle: ArrayLike, offset: ArrayLike) -> Array:
    """The points v(alpha, l) that make up the manifold M^2, in the shape (..., 8)."""
    return normalise(coordinates(edge_patches(angle, offset)))


def offset_limit(angle: ArrayLike) -> Array:
    """The border of Fig. 10: edges with a larger |offset| only repeat the patches on it."""
    sin, cos = abs(np.sin(np.radians(angle))), abs(np.cos(np.radians(angle)))
    return 1.5 * np.minimum(sin, cos) + 0.5 * np.maximum(sin, cos)


def jacobian(angle: Array, offset: Array, step: float = 1e-6) -> Array:
    """The derivatives of `edge_points` per radian and per pixel, in the shape (..., 8, 2)."""
    turn = np.degrees(step)
    by_angle = edge_points(angle + turn, offset) - edge_points(angle - turn, offset)
    by_offset = edge_points(angle, offset + step) - edge_points(angle, offset - step)
    return np.stack([by_angle, by_offset], axis=-1) / (2 * step)


def area_element(angle: Array, offset: Array) -> Array:
    """The metric f of Fig. 12: area on the sphere per radian and pixel."""
    return np.linalg.svd(jacobian(angle, offset), compute_uv=False).prod(axis=-1)


@built_once
def bin_metric() -> Array:
    """The mean of f in each bin of Fig. 12, in the shape (96, 48)."""
    # The first eighth of the angles gives the others by symmetry.
    n = 8
    angle, offset = np.meshgrid(
        (np.arange(12 * n) + 0.5) * 45 / (12 * n),
        (np.arange(48 * n) + 0.5) * 3 / (48 * n) - 1.5,
        indexing="ij",
    )
    f = np.where(abs(offset) < offset_limit(angle), area_element(angle, offset), 0)
    eighth = f.reshape(12, n, 48, n).mean(axis=(1, 3))
    return np.tile(np.vstack([eighth, eighth[::-1]]), (4, 1))


class NearestEdge(NamedTuple):
    """The distance to the nearest edge, and that edge's arguments for `edge_patches`."""

    distance: Array  # degrees
    angle: Array  # degrees, in [0, 360)
    offset: Array  # pixels, within the non-degenerate region


def nearest_edge(points: ArrayLike) -> NearestEdge:
    """The nearest edge to each of (n, 8) points (Eq. 19). Of several equally near, any is right.

    The paper takes the nearest centre of a mesh, which on the manifold itself is up to 3.5 degrees
    away. Here the nearest points of a grid are then polished, to reach the nearest edge itself.

    >>> found = nearest_edge(edge_points([30], [0.4]))
    >>> np.round(found, 2).tolist()  # distance, angle and offset
    [[0.0], [30.0], [0.4]]
    """
    return NearestEdge(*in_chunks(_nearest_edge, normalise(as_points(points)), 512).T)


def _nearest_edge(points: Array) -> Array:
    # The grid covers a sixteenth of the manifold, so it meets all 16 images of a point (Eq. 28).
    images = (points @ SYMMETRIES).swapaxes(0, 1)
    point, g, sector, *node = numerics.peaks(images, _grid())  # the best grid points
    v = images[point, g]

    def cosine(k: Array, place: Array) -> Array:
        return np.einsum("nj,...nj->...n", v[k], edge_points(*numerics.edge_at(sector[k], place)))

    angle, offset = numerics.edge_at(sector, numerics.polish(cosine, numerics.GRID[*node]))
    distance = angle_between(v, edge_points(angle, offset))
    # A point may have had several peaks. Keep the nearest of each.
    order = np.argsort(distance, kind="stable")
    best = order[np.unique(point[order], return_index=True)[1]]
    return np.column_stack([distance, *_edge_before(g, angle, offset)])[best]


@built_once
def _grid() -> Array:
    """The edges at the grid's places, in the shape (8, sectors, radii, turns)."""
    edges = edge_points(*numerics.edge_at(np.arange(2)[:, None, None], numerics.GRID))
    return np.moveaxis(edges, -1, 0).copy()


def _edge_before(g: Array, angle: Array, offset: Array) -> tuple[Array, Array]:
    """Undo symmetry g: the angle and offset (Eq. 18) of the edge that g maps to this one."""
    angle = np.where(g & 1, -angle, angle)
    angle = np.where(g & 2, 180 - angle, angle)
    angle, offset = np.where(g & 4, angle + 180, angle), np.where(g & 4, -offset, offset)
    angle = np.where(g & 8, 90 - angle, angle)
    return (angle + 360) % 360, offset
