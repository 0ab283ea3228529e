"""The windows of highest contrast in (images, patches, 4, 4) logarithms."""

from collections.abc import Callable, Iterable

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from natstats._base import Array
from natstats.images.high_contrast import keep_highest
from natstats.images.sampling import KEPT_SHARE, contrast_of


def top_places(
    patches: Array,
    shares: Iterable[float],
    size: int = 3,
    contrast: Callable[[Array], Array] = contrast_of,
) -> tuple[Array, list[Array]]:
    """All the windows of the patches, and for each share the indices of each image's top."""
    windows = sliding_window_view(patches, (size, size), (2, 3)).reshape(-1, size, size)
    found = contrast(windows).reshape(len(patches), -1)
    by_share = (keep_highest(found, share, ties="first") for share in shares)
    return windows, [image * found.shape[1] + place for image, place, _ in by_share]


def top_windows(
    patches: Array,
    kept: float = KEPT_SHARE,
    size: int = 3,
    contrast: Callable[[Array], Array] = contrast_of,
) -> list[Array]:
    """For each image, this fraction of its windows, of highest contrast."""
    windows, (places,) = top_places(patches, [kept], size, contrast)
    counts = np.bincount(places // (len(windows) // len(patches)), minlength=len(patches))
    return np.split(windows[places], counts.cumsum()[:-1])
