"""The nearest point of the edge manifold (Sec. 5.2, Eq. 19).

The paper takes the nearest centre of a mesh, which errs by up to 0.7 degrees. Here a mesh only
gives starting places, from which the search climbs to the nearest edge itself.

By symmetry it is enough to search a sixteenth of the manifold for all 16 images of a point. A
place in that part is a pair of numbers from 0 to 1: the angle as a share of 45 degrees, and the
offset as a share of the way to the border of Fig. 10.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from natstats._base import Array
from natstats.reference._arrays import as_points, built_once, in_chunks
from natstats.reference.edges import edge_points, offset_limit
from natstats.reference.sphere import angle_between, normalise
from natstats.reference.symmetry import SYMMETRIES, edge_before

#: The mesh's nodes along each side, and how far below a point's best cosine a start may score.
NODES, SLACK = 20, 0.003


class NearestEdge(NamedTuple):
    """The distance to the nearest edge, and that edge's arguments for `edge_patches`."""

    distance: Array  # degrees
    angle: Array  # degrees, in [0, 360)
    offset: Array  # pixels, within the non-degenerate region


def nearest_edge(points: ArrayLike) -> NearestEdge:
    """Find the nearest blurred step edge (Eq. 19). If several are equally near, it is any of them.

    Parameters
    ----------
    points : (n, 8) array
        Only their directions matter.

    Returns
    -------
    NearestEdge
        The (n,) arrays `distance` (degrees), `angle` (degrees) and `offset` (pixels).
    """
    return NearestEdge(*in_chunks(_nearest, as_points(points), 512).T)


def _nearest(points: Array) -> Array:
    images = np.einsum("nj,gjk->ngk", normalise(points), SYMMETRIES)
    point, g, place = _starts(images)
    place = _climb(images[point, g], place)
    distance = angle_between(images[point, g], edge_points(*_edge_at(place)))
    by_distance = np.argsort(distance, kind="stable")
    best = by_distance[np.unique(point[by_distance], return_index=True)[1]]
    return np.column_stack([distance[best], *edge_before(g[best], *_edge_at(place[best]))])


def _edge_at(place: Array) -> tuple[Array, Array]:
    angle = 45 * place[..., 0]
    return angle, place[..., 1] * offset_limit(angle)


@built_once
def _mesh() -> tuple[Array, Array]:
    """The places and the points of the nodes."""
    steps = np.linspace(0, 1, NODES)
    places = np.stack(np.meshgrid(steps**1.5, 1 - steps**1.5, indexing="ij"), axis=-1)
    return places, edge_points(*_edge_at(places)).reshape(-1, 8)


def _starts(images: Array) -> tuple[Array, Array, Array]:
    """The nodes that beat their neighbours and come near the best: point, symmetry and place."""
    places, nodes = _mesh()
    cosines = images @ nodes.T
    floor = cosines.max(axis=(1, 2)) - SLACK
    point, g = np.nonzero(cosines.max(axis=2) > floor[:, None])
    grids = cosines[point, g].reshape(-1, NODES, NODES)
    around = np.pad(grids, [(0, 0), (1, 1), (1, 1)], constant_values=-1)
    neighbours = [
        around[:, :-2, 1:-1],
        around[:, 2:, 1:-1],
        around[:, 1:-1, :-2],
        around[:, 1:-1, 2:],
    ]
    k, row, column = np.nonzero(
        (grids >= np.max(neighbours, axis=0)) & (grids > floor[point, None, None])
    )
    return point[k], g[k], places[row, column]


_STENCIL = np.array([[0, 0], [1, 0], [-1, 0], [0, 1], [0, -1], [1, 1], [-1, -1]])


def _climb(points: Array, start: Array) -> Array:
    """Move each place uphill in its cosine with its point, by Newton's method."""

    def cosines(rows: Array, places: Array) -> Array:
        return np.einsum("nj,knj->kn", points[rows], edge_points(*_edge_at(places)))

    place, rows = start.copy(), np.arange(len(start))
    best = cosines(rows, place[None])[0]
    reach = np.full(len(start), 0.5 / NODES)
    for _ in range(40):
        h = reach[rows, None]
        centre = np.clip(place[rows], h, 1 - h)
        stencil = centre + h * _STENCIL[:, None]
        around = cosines(rows, stencil)
        peak = centre + h * _peak(around, -centre / h, (1 - centre) / h)
        tried = np.concatenate([stencil, peak[None]])
        scores = np.concatenate([around, cosines(rows, peak[None])])
        choice = scores.argmax(axis=0), np.arange(len(rows))
        better = scores[choice] > best[rows]
        moved = np.where(better, abs(tried[choice] - place[rows]).max(axis=1), 0)
        place[rows[better]], best[rows[better]] = tried[choice][better], scores[choice][better]
        reach[rows] = np.clip(
            moved * np.where(choice[0] == 7, 0.5, 1.0), reach[rows] / 8, 0.5 / NODES
        )
        rows = rows[reach[rows] > 2e-4]
        if not len(rows):
            break
    return place


def _peak(around: Array, low: Array, high: Array) -> Array:
    """The top of the quadratic through the stencil's values, in its units and within bounds."""
    middle, right, left, up, down, above, below = around
    gx, gy = (right - left) / 2, (up - down) / 2
    xx, yy = 2 * middle - right - left, 2 * middle - up - down
    xy = (2 * middle - above - below - xx - yy) / 2
    xx, yy = np.maximum(xx, abs(gx) / 4 + 1e-18), np.maximum(yy, abs(gy) / 4 + 1e-18)
    xy = np.clip(xy, -0.99 * np.sqrt(xx * yy), 0.99 * np.sqrt(xx * yy))
    x = np.clip((yy * gx - xy * gy) / (xx * yy - xy**2), low[:, 0], high[:, 0])
    y = np.clip((gy - xy * x) / yy, low[:, 1], high[:, 1])
    x = np.clip((gx - xy * y) / xx, low[:, 0], high[:, 0])
    return np.column_stack([x, y])
