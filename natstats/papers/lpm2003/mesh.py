"""The triangles by which the paper approximates the edge manifold (Sec. 5.1)."""

from functools import cache
from typing import NamedTuple

import numpy as np

from natstats._base import Array
from natstats._blas import one_blas_thread
from natstats.reference.edges import (
    ANGLE_EDGES,
    OFFSET_EDGES,
    edge_points,
    offset_limit,
    position_bins,
)
from natstats.reference.sphere import angle_between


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
    with one_blas_thread():  # blocks that fit the cache are too small to share
        nearest = np.concatenate([(block @ narrow).argmax(axis=1) for block in blocks])
    return angle_between(points, centres[nearest])
