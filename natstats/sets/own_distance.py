"""The distance of a single pair, whose parts take the place of a set's scenes."""

from functools import partial

import numpy as np

from natstats._base import Array
from natstats.images.linear import LinearImage
from natstats.images.read import Reader
from natstats.images.stored import Blank, Source
from natstats.sets.census import BINS, CELLS, survey
from natstats.sets.failed_frames import FailedFrame
from natstats.sets.holes import read_pair
from natstats.sets.image_set import ImageSet, Member, Pair, map_pairs
from natstats.sets.jensen_shannon import divergence, plug_in
from natstats.sets.tiles import TILE
from natstats.stats.estimate import Estimate
from natstats.stats.histograms import Histograms

#: The tiles are dealt into so many folds. A frame with fewer tiles is too small to judge alone.
_FOLDS = 24
#: The chance that any pair of a set is wrongly found to be above the limit.
_CHANCE = 0.025


def is_too_small(pair: Pair) -> bool:
    return (pair.copy.shape[0] // TILE) * (pair.copy.shape[1] // TILE) < _FOLDS


def surely_above(a: ImageSet, b: ImageSet, pairs: list[Pair], limit: float) -> list[FailedFrame]:
    """The pairs whose own distance has its whole interval above the limit."""

    def may_be_above(pair: Pair) -> bool:
        # The plain value reads high, and needs no second reading of the images.
        return not is_too_small(pair) and plug_in(*(_shares(m, b) for m in pair)) > limit

    suspects = list(filter(may_be_above, pairs))
    distances = map_pairs(a, b, partial(_distance, _CHANCE / max(len(pairs), 1)), suspects)
    return [
        FailedFrame(
            copy.name,
            "distance",
            f"its own distance from its original is {found.value:.3f} bits, and surely above "
            f"{found.low:.3f}",
            original.name,
        )
        for (original, copy), found in zip(suspects, distances, strict=True)
        if found and found.low > limit
    ]


def _shares(member: Member, images: ImageSet) -> Array:
    columns, amounts, *_ = images.spool[member.counted]
    cells = np.bincount(columns[BINS:] - BINS, amounts[BINS:], CELLS)
    complete = amounts[:BINS].sum() / ((member.shape[0] - 2) * (member.shape[1] - 2))
    return np.append(cells / cells.sum(), [1 - complete, complete])


def _distance(
    tail: float, reader_a: Reader, first: Source, reader_b: Reader, second: Source
) -> Estimate | None:
    images = read_pair(reader_a, first, reader_b, second)
    try:
        counts = np.array([_by_fold(image, reader_a.kind) for image in images])
    except Blank:  # the picture test reports a copy that has nothing left
        return None
    if images[1].missing_share <= images[0].missing_share:  # as for a set, only losses count
        counts = counts[..., :CELLS]
    counts = counts[..., counts.any(axis=(0, 1))]  # empty cells only cost time
    a, b = (Histograms({"cell": _FOLDS * x}, np.ones(_FOLDS, int)) for x in counts)
    return divergence(a, b, "cell", paired=True, tail=tail).estimate


def _by_fold(image: LinearImage, kind: str) -> Array:
    """Each fold's part of the shares of the cells, and of patches with and without a hole."""
    contrast, _, places, cells, weights = survey(image, kind)
    rows, columns = (np.arange(side, dtype=np.int32) // TILE for side in contrast.shape)
    # A step of 5 from row to row spreads each fold over the frame.
    folds = ((5 * rows[:, None] + columns) % _FOLDS).astype(np.uint8)
    in_cells = np.bincount(CELLS * folds.flat[places].astype(int) + cells, weights, _FOLDS * CELLS)
    incomplete = np.bincount(folds[np.isnan(contrast)], minlength=_FOLDS)
    every = np.sum([np.bincount(row, minlength=_FOLDS) for row in folds], axis=0)
    holes = np.column_stack([incomplete, every - incomplete]) / contrast.size
    return np.hstack([in_cells.reshape(_FOLDS, CELLS) / weights.sum(), holes])
