"""Eq. 19 made exact: the nearest edges of a grid are the starts of Newton's method."""

from collections.abc import Callable

import numpy as np

from natstats._base import Array
from natstats.reference.numerics.arrays import built_once, in_chunks
from natstats.reference.numerics.edge_grid import GRID, edge_at
from natstats.reference.numerics.newton import climb

#: From angles and offsets to the points of the manifold.
Manifold = Callable[[Array, Array], Array]


def nearest_place(points: Array, manifold: Manifold, symmetries: Array) -> Array:
    """The (n, 2) angles and offsets of the edges that are nearest to unit vectors."""
    # The grid covers a sixteenth of the manifold, so it meets all 16 images of a point (Eq. 28).
    images = (points @ symmetries).swapaxes(0, 1)
    point, g, sector, radius, turn = _peaks(images, _grid_points(manifold))
    v = images[point, g]

    def cosine(climbs: Array, places: Array) -> Array:
        return np.einsum("nj,...nj->...n", v[climbs], manifold(*edge_at(sector[climbs], places)))

    angle, offset = edge_at(sector, climb(cosine, GRID[radius, turn], reach=1 / len(GRID)))
    # A point may have had several peaks. Keep the nearest of each.
    nearest_first = np.argsort(np.linalg.norm(v - manifold(angle, offset), axis=1), kind="stable")
    best = nearest_first[np.unique(point[nearest_first], return_index=True)[1]]
    return np.column_stack(_undo_symmetry(g, angle, offset))[best]


@built_once
def _grid_points(manifold: Manifold) -> Array:
    """The edges at the grid's places, in the shape (8, sectors, radii, turns)."""
    edges = manifold(*edge_at(np.arange(2)[:, None, None], GRID))
    return np.moveaxis(edges, -1, 0).copy()


#: A grid point whose cosine trails the best by more than this cannot lead to the nearest edge.
_SLACK = 0.004


def _peaks(images: Array, grid: Array) -> tuple[Array, ...]:
    """The local maxima of the cosine between (n, 16, 8) images and the grid that are near the best.

    Each is given by five indices: its point, its image, and the sector, radius and turn.
    """
    tops = in_chunks(lambda v: (v @ grid.reshape(8, -1)).max(axis=1), images.reshape(-1, 8), 32)
    tops = tops.reshape(-1, 16)
    floor = tops.max(axis=1) - _SLACK
    point, g = np.nonzero(tops > floor[:, None])
    cosines = np.tensordot(images[point, g], grid, 1)
    is_high = cosines > floor[point, None, None, None]
    k, *node = np.nonzero(is_high & _is_top_of_row(cosines) & _is_top_of_row(cosines.mT).mT)
    return point[k], g[k], *node


def _is_top_of_row(values: Array) -> Array:
    """Whether each value is above its left neighbour, and not below its right one."""
    rises, is_top = values[..., 1:] > values[..., :-1], np.ones(values.shape, bool)
    is_top[..., 1:] &= rises
    is_top[..., :-1] &= ~rises
    return is_top


def _undo_symmetry(g: Array, angle: Array, offset: Array) -> tuple[Array, Array]:
    """Undo symmetry g: the angle and offset (Eq. 18) of the edge that g maps to this one."""
    angle = np.where(g & 1, -angle, angle)
    angle = np.where(g & 2, 180 - angle, angle)
    angle, offset = np.where(g & 4, angle + 180, angle), np.where(g & 4, -offset, offset)
    angle = np.where(g & 8, 90 - angle, angle)
    return (angle + 360) % 360, offset
