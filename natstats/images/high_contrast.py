"""The 2003 paper's rule that keeps each image's patches of highest contrast (Sec. 2)."""

from typing import Literal, NamedTuple

import numpy as np

from natstats._base import Array
from natstats.images.linear import LinearImage
from natstats.images.sampling import Protocol, contrast_of, log_patches
from natstats.images.stored import Blank


class Kept(NamedTuple):
    """The patches that were kept, image by image."""

    image: Array
    #: Each one's place in its image's row of contrasts.
    place: Array
    #: 1, or less for patches that share the last places.
    weight: Array


def keep_highest(contrast: Array, share: float, *, ties: Literal["first", "shared"]) -> Kept:
    """Keep this share of each row of (images, patches) contrasts, but never a flat patch.

    NaN marks an incomplete patch, which does not count. Where patches tie at the cut-off, a random
    draw can keep the "first", and they then come highest first. Patches that are in the image's own
    order must have the last places "shared" among them, or its top rows would be favoured.
    """
    ranked, complete = np.fmax(contrast, 0), np.count_nonzero(contrast >= 0, axis=1)
    counts = np.minimum(np.rint(share * complete).astype(int), np.count_nonzero(ranked, axis=1))
    cut_off = np.full(len(contrast), np.inf)
    if (used := np.flatnonzero(counts)).size:
        if len(ranks := np.unique(counts[used])) == 1:
            ranked.partition(-ranks[0], axis=1)
        else:  # NumPy sorts sooner than it partitions at several ranks
            ranked.sort(axis=1)
        cut_off[used] = ranked[used, -counts[used]]
    del ranked  # it is as large as the image
    width = max(contrast.shape[1], 1)
    image, place = np.divmod(np.flatnonzero(contrast >= cut_off[:, None]), width)
    values, reached = contrast[image, place], np.bincount(image, minlength=len(contrast))
    if ties == "shared":
        is_tied = values == cut_off[image]
        tied = np.bincount(image[is_tied], minlength=len(contrast))
        tied_weight = 1 - (reached - counts) / np.maximum(tied, 1)
        return Kept(image, place, np.where(is_tied, tied_weight[image], 1))
    # Many short rows are sorted sooner than one long list.
    first, rows = reached.cumsum() - reached, np.zeros((len(contrast), reached.max(initial=0)))
    rows[image, np.arange(len(image)) - first[image]] = -values
    order = first[:, None] + rows.argsort(axis=1, kind="stable")
    chosen = order[np.arange(rows.shape[1]) < counts[:, None]]
    return Kept(image[chosen], place[chosen], np.ones(len(chosen)))


def none_kept(complete: int) -> Blank:
    return Blank(f"it is too small, sparse or flat: of {complete} complete patches, none is kept")


class Drawn(NamedTuple):
    #: The high-contrast patches of one image, highest first, and the contrasts of all those drawn.
    patches: Array
    contrast: Array
    #: The share of its pixels that are missing.
    missing: float


def draw_high_contrast(protocol: Protocol, seed: int, image: Array | LinearImage) -> Drawn:
    patches = log_patches(image := LinearImage.of(image), protocol, seed)
    contrast = contrast_of(patches)
    kept = keep_highest(contrast[None], protocol.kept, ties="first").place
    if not len(kept):
        raise none_kept(len(patches))
    return Drawn(np.ascontiguousarray(patches[kept]), contrast, image.missing_share)
