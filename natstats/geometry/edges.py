"""The manifold of blurred step edges (Sec. 5.1): its patches, its metric and the paper's mesh."""

from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from threadpoolctl import threadpool_limits

from natstats._base import Array, InputError
from natstats.geometry.sphere import angle_between, coordinates, normalise

#: The bins of Fig. 12 and 16: 3.75 degrees by 1/16 pixel.
ANGLE_EDGES = np.linspace(0, 360, 97)
OFFSET_EDGES = np.linspace(-1.5, 1.5, 49)


def edge_patches(angle: ArrayLike, offset: ArrayLike) -> Array:
    """Ideal step edges: each pixel's area on the bright side of a line (Eq. 16-18).

    Parameters
    ----------
    angle : array
        The paper's alpha, in degrees. At 0 the top is bright, and at 90 the left.
    offset : array
        The paper's l, in pixels: how far the line lies from the centre, toward the bright side.

    Returns
    -------
    (..., 3, 3) array
        Areas between 0 and 1, for the broadcast shape of the arguments.
    """
    if not (np.isfinite(angle).all() and np.isfinite(offset).all()):
        raise InputError("angle and offset must be finite")
    alpha = np.radians(np.asarray(angle, dtype=float))[..., None, None]
    sin, cos = np.sin(alpha), np.cos(alpha)
    y, x = np.mgrid[1:-2:-1, -1:2]
    height = y * cos - x * sin - np.asarray(offset)[..., None, None]
    # Along the normal, a pixel's area is spread as a trapezium: two ramps and a flat top.
    wide, narrow = np.maximum(abs(sin), abs(cos)), np.minimum(abs(sin), abs(cos))
    beyond = np.maximum((wide + narrow) / 2 - abs(height), 0)
    ramp = np.minimum(beyond, narrow)
    minor = (ramp**2 / (2 * np.maximum(narrow, 1e-300)) + beyond - ramp) / wide
    return np.where(height > 0, 1 - minor, minor)


def edge_points(angle: ArrayLike, offset: ArrayLike) -> Array:
    return normalise(coordinates(edge_patches(angle, offset)))


def offset_limit(angle: ArrayLike) -> Array:
    """The border of Fig. 10: edges with a larger |offset| only repeat the patches on it."""
    sin, cos = abs(np.sin(np.radians(angle))), abs(np.cos(np.radians(angle)))
    return 1.5 * np.minimum(sin, cos) + 0.5 * np.maximum(sin, cos)


def position_bins(angle: Array, offset: Array) -> Array:
    # Many real edges are exactly level. Rounding puts each of those in a fixed bin.
    column = (angle.round(2) / 3.75).astype(np.intp) % 96
    return column * 48 + ((offset.round(4) + 1.5) * 16).astype(np.intp)


def jacobian(angle: Array, offset: Array, step: float = 1e-6) -> Array:
    """The derivatives of `edge_points` per radian and per pixel, in the shape (..., 8, 2)."""
    turn = np.degrees(step)
    by_angle = edge_points(angle + turn, offset) - edge_points(angle - turn, offset)
    by_offset = edge_points(angle, offset + step) - edge_points(angle, offset - step)
    return np.stack([by_angle, by_offset], axis=-1) / (2 * step)


def area_element(angle: Array, offset: Array) -> Array:
    """The metric f of Fig. 12: area on the sphere per radian and pixel."""
    return np.linalg.svd(jacobian(angle, offset), compute_uv=False).prod(axis=-1)


@cache
def bin_metric() -> Array:
    """The mean of f in each bin, in the shape (96, 48)."""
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


class Mesh(NamedTuple):
    corners: Array  # (triangles, 3, 2): angle and offset
    points: Array  # (triangles, 3, 8)

    def sides(self) -> Array:
        """In degrees. Side k joins the corners k and k + 1."""
        return angle_between(self.points, np.roll(self.points, -1, axis=1))

    def centres(self) -> Array:
        """The edges at the triangles' centres, to which the paper measures distance (Eq. 19)."""
        return edge_points(*self.corners.mean(axis=1).T)

    def bins(self) -> Array:
        """Each triangle's flat index in the (96, 48) bins."""
        return position_bins(*self.corners.mean(axis=1).T)

    def areas(self) -> Array:
        """The spherical excess (note 6), by L'Huilier's formula."""
        sides = np.radians(self.sides())
        half = sides.sum(axis=1) / 2
        product = np.tan(half / 2) * np.tan((half[:, None] - sides) / 2).prod(axis=1)
        return 4 * np.arctan(np.sqrt(np.maximum(product, 0)))


REFINEMENTS = ("quarter", "halve", "quarter the bin")


@cache
def paper_mesh(refinement: str = "quarter") -> Mesh:
    """Four triangles for each bin that is not wholly degenerate, refined to sides under 8 degrees.

    The paper does not say how it refines. Here a long triangle is quartered at the middles of its
    sides, or halved across its longest side, or quartered along with all the others in its bin.
    """
    grid = np.stack(np.meshgrid(ANGLE_EDGES, OFFSET_EDGES, indexing="ij"), axis=-1)
    bins = np.stack([grid[:-1, :-1], grid[1:, :-1], grid[1:, 1:], grid[:-1, 1:]], axis=2)
    bins = bins[(abs(bins[..., 1]) < offset_limit(bins[..., 0]) - 1e-9).any(axis=2)]
    middle = np.broadcast_to(bins.mean(axis=1, keepdims=True), bins.shape)
    corners = np.stack([bins, np.roll(bins, -1, axis=1), middle], axis=2).reshape(-1, 3, 2)
    while len(corners) < 100_000:
        mesh = Mesh(corners, edge_points(corners[..., 0], corners[..., 1]))
        sides = mesh.sides().round(9)  # so that rounding errors never choose among equal sides
        long = sides.max(axis=1) >= 8
        if not long.any():
            return mesh
        if refinement == "quarter the bin":
            long = np.isin(mesh.bins(), mesh.bins()[long])
        order = (sides[long].argmax(axis=1)[:, None] + np.arange(3)) % 3
        a, b, c = np.take_along_axis(corners[long], order[..., None], axis=1).swapaxes(0, 1)
        ab, bc, ca = (a + b) / 2, (b + c) / 2, (c + a) / 2
        halves = [(a, ab, c), (ab, b, c)]
        quarters = [(a, ab, ca), (ab, b, bc), (ca, bc, c), (ab, bc, ca)]
        split = [np.stack(t, axis=1) for t in (halves if refinement == "halve" else quarters)]
        corners = np.concatenate([corners[~long], *split])
    raise RuntimeError("the mesh never gets fine, so the edge patches are not continuous")


def mesh_distance(points: Array) -> Array:
    """Eq. 19, in degrees: the paper's stand-in for the distance to the manifold."""
    centres = paper_mesh().centres()
    narrow = centres.T.astype(np.float32)
    blocks = np.array_split(points.astype(np.float32), len(points) // 64 + 1)
    with threadpool_limits(1):  # blocks that fit the cache are too small to share
        nearest = np.concatenate([(block @ narrow).argmax(axis=1) for block in blocks])
    return angle_between(points, centres[nearest])
