"""The windows of highest contrast in (images, patches, 4, 4) logarithms."""

from collections.abc import Callable, Iterable
from itertools import product

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from natstats._base import Array
from natstats.images.high_contrast import keep_highest
from natstats.images.sampling import KEPT_SHARE, contrast_of
from natstats.reference.numerics import in_chunks


def top_places(
    patches: Array,
    shares: Iterable[float],
    size: int = 3,
    contrast: Callable[[Array], Array] = contrast_of,
) -> list[Array]:
    """For each share, the places of each image's top windows, among all the patches' windows."""

    def of_windows(some: Array) -> Array:
        some = np.asfortranarray(some)  # so that NumPy's inner loops run over the patches
        corners = product(range(5 - size), repeat=2)
        return np.column_stack([contrast(some[:, i : i + size, j : j + size]) for i, j in corners])

    found = in_chunks(of_windows, patches.reshape(-1, 4, 4)).reshape(len(patches), -1)
    by_share = (keep_highest(found, share, ties="first") for share in shares)
    return [image * found.shape[1] + place for image, place, _ in by_share]


def windows_at(patches: Array, places: Array, size: int = 3) -> tuple[Array, Array]:
    """The (n, size, size) windows at those places, and the image of each."""
    windows = sliding_window_view(patches, (size, size), (2, 3))
    image, *within = np.unravel_index(places, windows.shape[:4])
    return windows[image, *within], image


def top_windows(
    patches: Array, size: int = 3, contrast: Callable[[Array], Array] = contrast_of
) -> Array:
    """The paper's share of each image's windows, image after image."""
    (places,) = top_places(patches, [KEPT_SHARE], size, contrast)
    return windows_at(patches, places, size)[0]


def top_windows_by_image(patches: Array) -> list[Array]:
    (places,) = top_places(patches, [KEPT_SHARE])
    windows, image = windows_at(patches, places)
    return np.split(windows, np.searchsorted(image, range(1, len(patches))))
