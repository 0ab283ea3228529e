"""A coarse net over the curved part of the edge manifold, with a bound on what it can miss."""

from functools import cache

import numpy as np

from natstats._base import Array
from natstats.geometry import edge_fan as fan
from natstats.geometry.edges import edge_points
from natstats.geometry.symmetry import SYMMETRIES

NODES = 160


@cache
def net() -> tuple[Array, Array]:
    """Nodes followed by their transposes, and the q, d, gap and bend of each.

    If the nearest edge lies at an angle theta from a point, the node that stands for that edge
    scores at most gap + bend sin(theta) less. `gap` is the distance to the node, as 1 - cosine,
    and `bend` is how far the node lies off the edge's tangent plane.
    """
    q, d = np.mgrid[0:1:241j, 0:3:121j]
    inside = (q * (1 + d) <= 1) & (3 * q * (d - 1) <= 1)  # to 45 degrees, and the centre
    q, d = np.clip(q[inside], fan.LEAST_Q, fan.MOST_Q), np.maximum(d[inside], fan.LEAST_D)

    def place(q: Array, d: Array) -> Array:
        m, c = fan.line.py_func(q, d)
        return edge_points(np.degrees(np.arctan(m)), c / np.hypot(1, m))

    points = place(q, d)
    tangents = np.stack([points, place(q + 1e-5, d) - points, place(q, d + 1e-5) - points], axis=2)
    planes = np.linalg.qr(tangents).Q
    planes[d == d.min(), :, 2] = 0  # on the border, only the border's own direction is tangent

    def slack(k: int) -> Array:
        along = points[k] @ planes
        return np.column_stack([1 - points @ points[k], np.sqrt(abs(1 - (along**2).sum(axis=1)))])

    # Start at the cone point, facing three ways, and at the corner pixel. Then serve the worst.
    chosen = [0, 60, 120, int(np.argmax(q))]
    slacks = [slack(k) for k in chosen]
    loss = np.sum(slacks, axis=2).min(axis=0)
    while len(chosen) < NODES:
        chosen.append(int(np.argmax(loss.round(7))))
        slacks.append(slack(chosen[-1]))
        loss = np.minimum(loss, slacks[-1].sum(axis=1))
    serves = np.sum(slacks, axis=2) <= loss
    worst = np.max(slacks, axis=1, where=serves[..., None], initial=0)
    worst += [1e-5, 0.15 * loss.max()]  # for rounding, and for the edges between those tried
    nodes = np.vstack([points[chosen], points[chosen] @ SYMMETRIES[8]])
    facts = np.column_stack([q[chosen], d[chosen], worst])
    return nodes.astype(np.float32), np.tile(facts, (2, 1)).astype(np.float32)
