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
    # A few climbs take many moves, and each move has a fixed cost, so the chunks are large.
    return in_chunks(lambda some: _nearest_place(some, manifold, symmetries), points, 16384)


def _nearest_place(points: Array, manifold: Manifold, symmetries: Array) -> Array:
    # The grid covers a sixteenth of the manifold, so it meets all 16 images of a point (Eq. 28).
    images = (points @ symmetries).swapaxes(0, 1)
    point, g, sector, radius, turn = _peaks(images, _grid_points(manifold))
    v = images[point, g]

    def cosine(climbs: Array, places: Array) -> Array:
        def of_some(k: Array) -> Array:
            edges = manifold(*edge_at(sector[climbs[k]], places[..., k, :]))
            return np.einsum("nj,...nj->n...", v[climbs[k]], edges)

        return in_chunks(of_some, np.arange(len(climbs)), 1024).T  # which stay in the cache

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
    rough = grid.reshape(8, -1).astype(np.float32)  # its errors are far below the slack
    rows = images.astype(np.float32, order="C").reshape(-1, 8)
    tops = in_chunks(lambda some: (some @ rough).max(axis=1), rows, 512).reshape(-1, 16)
    floor = tops.max(axis=1) - _SLACK
    point, g = np.nonzero(tops > floor[:, None])
    found = []
    for k in np.array_split(np.arange(len(point)), len(point) // 128 + 1):
        cosines = np.tensordot(images[point[k], g[k]], grid, 1)
        which, *node = _tops_above(cosines, floor[point[k]])
        found.append([k[which], *node])
    k, *node = np.hstack(found)
    return point[k], g[k], *node


def _tops_above(values: Array, floor: Array) -> tuple[Array, ...]:
    """The indices of the local maxima, along the last two axes, that are above their row's floor.

    Such a value is above the one before it on both axes, and not below the one after it.
    """
    flat, side = values.ravel(), values.shape[-1]
    places = np.flatnonzero(values > floor[:, None, None, None])
    for step in (1, side):
        along, here = places // step % side, flat[places]
        before, after = (flat.take(places + move, mode="clip") for move in (-step, step))
        places = places[((along == 0) | (here > before)) & ((along == side - 1) | (here >= after))]
    return np.unravel_index(places, values.shape)


def _undo_symmetry(g: Array, angle: Array, offset: Array) -> tuple[Array, Array]:
    """Undo symmetry g: the angle and offset (Eq. 18) of the edge that g maps to this one."""
    angle = np.where(g & 1, -angle, angle)
    angle = np.where(g & 2, 180 - angle, angle)
    angle, offset = np.where(g & 4, angle + 180, angle), np.where(g & 4, -offset, offset)
    angle = np.where(g & 8, 90 - angle, angle)
    return (angle + 360) % 360, offset
