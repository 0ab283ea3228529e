"""Square patches with their mean removed, as Zoran and Weiss draw them."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from natstats._base import Array, InputError


class Windows(NamedTuple):
    """Patches, and the image that each came from."""

    #: (n, size * size) float32, each patch row by row.
    values: Array
    #: (n,) indices into the images.
    labels: Array


def draw_windows(
    images: Sequence[Array], counts: Sequence[int], *, size: int, rng: np.random.Generator
) -> list[Windows]:
    """Draw sets of mean-removed patches, no two of them from the same place.

    Parameters
    ----------
    images : sequence of (rows, columns) arrays
        A pixel that is not finite is missing, and no patch touches it.
    counts : sequence of int
        The number of patches in each set, such as a training and a test set.
    size : int
        The side of a patch in pixels.
    rng : numpy.random.Generator

    Returns
    -------
    list of Windows
        One for each count, in random order. Each image gives a fixed share of each set, in
        proportion to its usable area, from places drawn uniformly. Patches may overlap.
    """
    if size < 2:
        raise InputError(f"size: a patch needs a side of at least 2 pixels, not {size}")
    usable = np.array([np.count_nonzero(complete_places(image, size)) for image in images], int)
    total, wanted = usable.sum(), sum(counts)
    if total < wanted:
        raise InputError(
            f"the images hold {total} complete {size}x{size} patches and {wanted} are needed: "
            "add images, or ask for fewer or smaller patches"
        )
    quotas: list[Array] = []
    for count in counts:
        left = np.cumsum([0, *(usable - np.sum(quotas, axis=0, dtype=int))])
        quotas.append(np.diff(left * count // max(left[-1], 1)))
    indices = np.arange(len(images))
    sets = [
        Windows(np.empty((count, size * size), np.float32), rng.permutation(np.repeat(indices, n)))
        for count, n in zip(counts, quotas, strict=True)
    ]
    for label, image in enumerate(images):
        cuts = np.cumsum([quota[label] for quota in quotas])
        if cuts[-1] == 0:
            continue
        complete = complete_places(image, size)
        corners = rng.choice(np.flatnonzero(complete), cuts[-1], replace=False)
        patches = sliding_window_view(image, (size, size))[np.divmod(corners, complete.shape[1])]
        patches = patches.reshape(-1, size * size).astype(float)
        patches -= patches.mean(axis=1, keepdims=True)
        for (values, labels), part in zip(sets, np.split(patches, cuts[:-1]), strict=True):
            values[labels == label] = part
    return sets


def complete_places(image: Array, size: int) -> Array:
    """Whether the patch at each top left corner has all its pixels."""
    if np.ndim(image) != 2:
        raise InputError(f"an image must be a 2-D array, not one of shape {np.shape(image)}")
    present: Any = np.isfinite(image)
    if min(present.shape) < size:
        return np.zeros((0, 0), bool)
    for axis in (0, 1):
        present = sliding_window_view(present, size, axis=axis).all(axis=-1)
    return present
