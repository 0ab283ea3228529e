"""The manifold of blurred step edges (Sec. 5.1): its patches, its border and its metric."""

import numpy as np
from numpy.typing import ArrayLike

from natstats._base import Array, InputError
from natstats.reference._arrays import built_once
from natstats.reference.sphere import coordinates, normalise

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


def position_bins(angle: Array, offset: Array) -> Array:
    """The bin of Fig. 16 that holds each edge, as a flat index into (96, 48)."""
    # Many real edges are exactly horizontal or vertical, and so lie between two bins. Rounding
    # keeps floating-point error from choosing the bin.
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
