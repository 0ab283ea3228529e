"""Coordinates and a grid for a sixteenth of the edge manifold."""

import numpy as np

from natstats._base import Array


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
