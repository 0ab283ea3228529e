"""The manifold of blurred step edges (Sec. 5): patches, border, metric, mesh and distance."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from natstats._base import Array, InputError
from natstats.reference.numerics import as_points, built_once, in_chunks
from natstats.reference.numerics.edge_search import nearest_place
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


#: The paper splits triangles until all their sides are shorter than so many degrees.
LONGEST_SIDE = 8


def side_lengths(triangles: Array) -> Array:
    """In degrees, for (n, 3, 2) corners as angle and offset. Side k joins corners k and k + 1."""
    points = edge_points(triangles[..., 0], triangles[..., 1])
    # They are rounded so that rounding errors never choose among equal sides.
    return angle_between(points, np.roll(points, -1, axis=1)).round(9)


def quartered(triangles: Array, is_long: Array) -> Array:
    """Cut each long triangle into four, at the middles of its sides."""
    a, b, c = triangles[is_long].swapaxes(0, 1)
    ab, bc, ca = (a + b) / 2, (b + c) / 2, (c + a) / 2
    quarters = [(a, ab, ca), (ab, b, bc), (ca, bc, c), (ab, bc, ca)]
    return np.concatenate([triangles[~is_long], *(np.stack(x, axis=1) for x in quarters)])


def mesh_triangles(split: Callable[[Array, Array], Array] = quartered) -> Array:
    """The mesh of Sec. 5.1. The paper does not say how it splits a triangle that is too long."""
    grid = np.stack(np.meshgrid(ANGLE_EDGES, OFFSET_EDGES, indexing="ij"), axis=-1)
    corners = np.stack([grid[:-1, :-1], grid[1:, :-1], grid[1:, 1:], grid[:-1, 1:]], axis=2)
    is_inside = abs(corners[..., 1]) < offset_limit(corners[..., 0]) - 1e-9
    corners = corners[is_inside.any(axis=2)]  # of each bin that is not wholly degenerate
    # A bin has four triangles, each from one of its sides to its middle.
    middle = np.broadcast_to(corners.mean(axis=1, keepdims=True), corners.shape)
    triangles = np.stack([corners, np.roll(corners, -1, axis=1), middle], axis=2).reshape(-1, 3, 2)
    while (is_long := side_lengths(triangles).max(axis=1) >= LONGEST_SIDE).any():
        triangles = split(triangles, is_long)
        if len(triangles) > 100_000:  # seven times the paper's number
            raise RuntimeError("the mesh never gets fine, so the edge patches are not continuous")
    return triangles


@built_once
def edge_mesh() -> Array:
    """The (n, 8) edges at the centres of the mesh's triangles."""
    return edge_points(*mesh_triangles().mean(axis=1).T)


def mesh_distance(points: ArrayLike) -> Array:
    """Eq. 19 as printed: the degrees from each of (n, 8) points to the nearest of `edge_mesh()`."""
    v, mesh = normalise(as_points(points)), edge_mesh()
    return angle_between(v, mesh[in_chunks(lambda some: (some @ mesh.T).argmax(axis=1), v, 32)])


class NearestEdge(NamedTuple):
    """The distance to the nearest edge, and that edge's arguments for `edge_patches`."""

    distance: Array  # degrees
    angle: Array  # degrees, in [0, 360)
    offset: Array  # pixels, within the non-degenerate region


def nearest_edge(points: ArrayLike) -> NearestEdge:
    """The nearest edge to each of (n, 8) points. Of several that are equally near, any is right.

    This is Eq. 19 made exact. The mesh puts a point of the manifold itself up to 3.5 degrees away.

    >>> found = nearest_edge(edge_points([30], [0.4]))
    >>> np.round(found, 2).tolist()  # distance, angle and offset
    [[0.0], [30.0], [0.4]]
    """
    v = normalise(as_points(points))
    angle, offset = nearest_place(v, edge_points, SYMMETRIES).T
    return NearestEdge(angle_between(v, edge_points(angle, offset)), angle, offset)
