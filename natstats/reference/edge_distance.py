"""The nearest point of the edge manifold (Sec. 5.2, Eq. 19).

The paper takes the nearest centre of a mesh. That overestimates the distance by up to 3.5 degrees
on the manifold itself, and by much less far from it. Here a mesh only gives starting places, from
which Newton's method climbs to the nearest edge itself.

By symmetry we search only a sixteenth of the manifold: angles from 0 to 45 degrees, and offsets
from 0 to the border of Fig. 10. Each of a point's 16 symmetric copies is compared with that part,
and the best edge is mapped back.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from natstats._base import Array
from natstats.reference._arrays import as_points, built_once, in_chunks
from natstats.reference.edges import edge_points
from natstats.reference.sphere import angle_between, normalise
from natstats.reference.symmetry import SYMMETRIES, edge_before

#: Each sector has NODES x NODES nodes. A node can start a climb only if its cosine with the point
#: is within SLACK of the best node's.
NODES, SLACK = 28, 0.004
#: The step of the finite differences, and the move below which a climb ends.
STEP = 1e-4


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
    """Climb from every start, keep each point's nearest result, and undo its symmetry."""
    copies = (normalise(points) @ SYMMETRIES).swapaxes(0, 1)
    point, g, sector, place = _starts(copies)
    angle, offset = _edge_at(sector, _climb(copies[point, g], sector, place))
    distance = angle_between(copies[point, g], edge_points(angle, offset))
    by_distance = np.argsort(distance, kind="stable")
    best = by_distance[np.unique(point[by_distance], return_index=True)[1]]
    return np.column_stack([distance[best], *edge_before(g[best], angle[best], offset[best])])


def _edge_at(sector: Array, place: Array) -> tuple[Array, Array]:
    """The angle and offset at a place: a radius and a turn around the apex, each from 0 to 1.

    The apex is the binary edge at angle 0 and offset 0.5. There the manifold comes to a point like
    a cone, so we use polar coordinates around it. Two sectors cover the sixteenth. At radius 1,
    sector 0 has offset 0 and sector 1 has angle 45. At turn 0, sector 0 has angle 0 and sector 1
    follows the border. They meet at turn 1.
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


@built_once
def _mesh() -> tuple[Array, Array]:
    """The nodes' places, denser near the apex and where edges change fast, and their points."""
    steps = np.linspace(0, 1, NODES)
    radii, turns = np.sin(steps * np.pi / 2) ** 2, 1 - (1 - steps) ** 1.4
    places = np.stack(np.meshgrid(radii, turns, indexing="ij"), axis=-1)
    sectors = np.arange(2)[:, None, None]
    return places, edge_points(*_edge_at(sectors, places)).reshape(-1, 8).T.copy()


def _starts(copies: Array) -> tuple[Array, Array, Array, Array]:
    """Find the mesh's local maxima of the cosine that are within SLACK of the best.

    For each, return the point's row, the symmetry g, the sector, and the place (radius, turn).
    """
    places, nodes = _mesh()
    tops = in_chunks(lambda rows: (rows @ nodes).max(axis=1), copies.reshape(-1, 8), 20)
    floor = tops.reshape(-1, 16).max(axis=1) - SLACK
    point, g = np.nonzero(tops.reshape(-1, 16) > floor[:, None])
    cosines = in_chunks(lambda rows: rows @ nodes, copies[point, g], 20)
    cosines = cosines.reshape(-1, 2, NODES, NODES)
    is_start = cosines > floor[point, None, None, None]
    for values, keep in ((cosines, is_start), (cosines.mT, is_start.mT)):
        rises = values[..., 1:] > values[..., :-1]
        keep[..., 1:] &= rises
        keep[..., :-1] &= ~rises
    k, sector, row, column = np.nonzero(is_start)
    return point[k], g[k], sector, places[row, column]


_STENCIL = np.array([[0, 0], [1, 0], [-1, 0], [0, 1], [0, -1], [1, 1]])


def _climb(points: Array, sector: Array, start: Array) -> Array:
    """Maximise the cosine between each point and its edge, by Newton's method in a trust region.

    Its half-width `reach` doubles after a gain and shrinks after a failure.
    """

    def cosines(rows: Array, places: Array) -> Array:
        edges = edge_points(*_edge_at(sector[rows], places))
        return np.einsum("nj,...nj->...n", points[rows], edges)

    place, rows = start.copy(), np.arange(len(start))
    best, reach = cosines(rows, place), np.full(len(start), 1 / NODES)
    for _ in range(40):
        centre = np.clip(place[rows], STEP, 1 - STEP)
        around = cosines(rows, centre + STEP * _STENCIL[:, None])
        low, high = (np.clip(place[rows] + side * reach[rows, None], 0, 1) for side in (-1, 1))
        shift = STEP * _peak(around, (low - centre) / STEP, (high - centre) / STEP)
        tried = np.clip(centre + shift, low, high)
        score, move = cosines(rows, tried), abs(tried - place[rows]).max(axis=1)
        better = score > best[rows]
        place[rows[better]], best[rows[better]] = tried[better], score[better]
        reach[rows] = np.where(better, np.minimum(2 * reach[rows], 0.1), move / 3)
        rows = rows[move > STEP]
        if not len(rows):
            break
    return place


def _peak(around: Array, low: Array, high: Array) -> Array:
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
