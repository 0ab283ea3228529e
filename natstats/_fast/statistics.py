"""The reference's `high_contrast` and `kl_divergence`, in less time."""

from functools import reduce

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike

from natstats._base import Array
from natstats._fast.dispatch import voronoi_cell
from natstats.reference.e8 import cell_shares
from natstats.reference.sphere import d_norm


def complete_patches(missing: Array, size: int, step: int = 1) -> Array:
    """Whether the patch at each place of a grid has all its pixels."""
    rows, columns = (max(side - size + 1, 0) for side in missing.shape)
    down = reduce(np.logical_or, (missing[k : k + rows : step] for k in range(size)))
    return ~reduce(np.logical_or, (down[:, k : k + columns : step] for k in range(size)))


def high_contrast(
    log_image: Array, rng: np.random.Generator, drawn: int = 5000, kept: float = 0.2
) -> Array:
    """It lists the places of complete patches only if some pixel is missing."""
    windows, is_finite = sliding_window_view(log_image, (3, 3)), np.isfinite(log_image)
    rows, columns = windows.shape[:2]
    places = rows * columns if is_finite.all() else np.flatnonzero(complete_patches(~is_finite, 3))
    count = places if isinstance(places, int) else len(places)
    patches = windows[np.divmod(rng.choice(places, min(drawn, count), replace=False), columns)]
    contrast = d_norm(patches)
    highest = np.argsort(-contrast)[: round(kept * len(patches))]
    return patches[highest[contrast[highest] > 0]]


def plug_in_kl(cells: Array) -> float:
    """Eq. 15 as printed, in bits, from the cells' counts. It reads high by about 12,600 / n."""
    p = cells / cells.sum()
    return float(p[p > 0] @ np.log2(p[p > 0] / cell_shares()[p > 0]))


def kl_divergence(points: ArrayLike) -> float:
    return plug_in_kl(np.bincount(voronoi_cell(points), minlength=len(cell_shares())))
