"""Haar coefficients of 2x2 blocks (note 1), and the cusps of their distribution (Fig. 1-2)."""

from itertools import product

import numpy as np

from natstats._base import Array

#: The six directions along the axes, and the eight along the diagonals.
CUSPS = np.vstack([np.eye(3), -np.eye(3), np.array(list(product((1, -1), repeat=3))) / np.sqrt(3)])


def haar(blocks: Array) -> Array:
    """Eq. 40: the horizontal, vertical and diagonal coefficients of (..., 2, 2) blocks."""
    a, b, c, d = blocks[..., 0, 0], blocks[..., 0, 1], blocks[..., 1, 0], blocks[..., 1, 1]
    return np.stack([(a - c) + (b - d), (a - b) + (c - d), (a - b) - (c - d)], axis=-1) / 2


def cusp_distance(coefficients: Array) -> Array:
    """The angle, in degrees, from non-zero coefficients to the nearest cusp."""
    cosine = (coefficients @ CUSPS.T).max(axis=-1) / np.linalg.norm(coefficients, axis=-1)
    return np.degrees(np.arccos(np.minimum(cosine, 1)))
