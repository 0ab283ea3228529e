"""From an image to the paper's numbers, by the paper's own estimators (Sec. 2, 4, 5.2 and 6.1).

They suit samples as large as the paper's. `natstats.stats` corrects them for smaller ones.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike

from natstats._base import Array, InputError
from natstats.reference.e8 import cell_shares, voronoi_cell
from natstats.reference.sphere import d_norm, uniform_points


def high_contrast(
    log_image: ArrayLike, rng: np.random.Generator, drawn: int = 5000, kept: float = 0.2
) -> Array:
    """The (n, 3, 3) patches of highest D-norm, among those drawn at random (Sec. 2).

    A patch with a missing pixel, which is one that is not finite, is never drawn, and a flat one
    is never kept. If the image has no more than `drawn` patches, all are drawn.

    >>> rng = np.random.default_rng(0)
    >>> high_contrast(rng.standard_normal((100, 100)), rng).shape
    (1000, 3, 3)
    """
    image = np.asarray(log_image, float)
    if image.ndim != 2 or min(image.shape) < 3:
        raise InputError(f"log_image must be 2-D and at least 3 x 3, not of shape {image.shape}")
    if not 0 <= kept <= 1:
        raise InputError(f"kept must be a share from 0 to 1, not {kept}")
    windows = sliding_window_view(image, (3, 3))
    is_complete = sliding_window_view(np.isfinite(image), (3, 3)).all(axis=(2, 3))
    corners = np.argwhere(is_complete)
    rows, columns = rng.choice(corners, min(drawn, len(corners)), replace=False).T
    patches = windows[rows, columns]
    contrast = d_norm(patches)
    highest = np.argsort(-contrast, kind="stable")[: round(kept * len(patches))]
    return patches[highest[contrast[highest] > 0]]


def kl_divergence(points: ArrayLike) -> float:
    """The divergence in bits of (n, 8) points from the uniform distribution (Eq. 13-15).

    It reads high on small samples: n uniform points give about 12,600 / n bits, and not 0.

    >>> round(kl_divergence([[1, 1, 0, 0, 0, 0, 0, 0]]), 2)  # all in one of the large cells
    12.32
    """
    cells = voronoi_cell(points)
    if not len(cells):
        raise InputError("there are no points")
    p = np.bincount(cells, minlength=len(cell_shares())) / len(cells)  # Eq. 13
    uniform, is_occupied = cell_shares(), p > 0  # Eq. 14
    return float(np.sum(p[is_occupied] * np.log2(p[is_occupied] / uniform[is_occupied])))


def fit_exponent(distances: ArrayLike, low: float, high: float, width: float) -> float:
    """The slope of the line through log count against log distance (Fig. 13b).

    The bins have this width and start at 0. Those whose centres lie from `low` to `high` are
    fitted, unless they are empty. For a density's exponent, subtract that of the volume.

    >>> distances = 10 * np.linspace(0, 1, 100_000) ** (1 / 3)  # their count grows as the square
    >>> round(fit_exponent(distances, low=2, high=10, width=0.5), 1)
    2.0
    """
    if not (width > 0 and 0 <= low < high < np.inf):
        raise InputError(
            f"the bins need 0 <= low < high and a width above 0, not {low, high, width}"
        )
    edges = width * np.arange(np.ceil(high / width) + 2)
    counts, centres = np.histogram(distances, edges)[0], (edges[:-1] + width / 2).round(9)
    fitted = (centres >= low) & (centres <= high) & (counts > 0)
    if fitted.sum() < 2:
        raise InputError(f"fewer than two bins from {low:g} to {high:g} hold any distance")
    slope, _ = np.polyfit(np.log(centres[fitted]), np.log(counts[fitted]), 1)
    return float(slope)


def volume_within(
    nearest: Callable[[Array], Any], degrees: float, n: int, rng: np.random.Generator
) -> float:
    """The percentage of the sphere within so many degrees of a set, from n uniform points.

    `nearest` is `nearest_edge` for the tube of Fig. 15, or `nearest_binary` for Fig. 20.

    >>> from natstats.reference import nearest_binary
    >>> round(volume_within(nearest_binary, 30, 20_000, np.random.default_rng(0)))
    42
    """
    return float(100 * np.mean(nearest(uniform_points(n, rng)).distance < degrees))
