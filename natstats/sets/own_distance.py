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
from natstats.sets.image_set import ImageSet, Pair, map_pairs
from natstats.sets.jensen_shannon import divergence, plug_in
from natstats.sets.tiles import TILE
from natstats.stats.estimate import Estimate
from natstats.stats.histograms import Counted, Histograms

#: The tiles are dealt into so many folds. A frame with fewer tiles is too small to judge alone.
_FOLDS = 24
#: The chance that any pair of a set is wrongly found to be above the limit.
_CHANCE = 0.025


def surely_above(a: ImageSet, b: ImageSet, pairs: list[Pair], limit: float) -> list[FailedFrame]:
    """The pairs whose own distance has its whole interval above the limit."""

    def may_be_above(pair: Pair) -> bool:
        tiles = (pair.copy.shape[0] // TILE) * (pair.copy.shape[1] // TILE)
        # The plain value reads high, and needs no second reading of the images.
        return tiles >= _FOLDS and plug_in(*(_cells(b.spool[m.counted]) for m in pair)) > limit

    suspects = list(filter(may_be_above, pairs))
    distances = map_pairs(a, b, partial(_distance, _CHANCE / len(pairs)), suspects)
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


def _cells(counted: Counted) -> Array:
    counts = np.bincount(counted.columns[BINS:] - BINS, counted.amounts[BINS:], CELLS)
    return counts / counts.sum()


def _distance(
    tail: float, reader_a: Reader, first: Source, reader_b: Reader, second: Source
) -> Estimate | None:
    images = read_pair(reader_a, first, reader_b, second)
    try:
        counts = np.array([_by_fold(image, reader_a.kind) for image in images])
    except Blank:  # the picture test reports a copy that has nothing left
        return None
    counts = counts[..., counts.any(axis=(0, 1))]  # empty cells only cost time
    a, b = (Histograms({"cell": x * _FOLDS / x.sum()}, np.ones(_FOLDS, int)) for x in counts)
    return divergence(a, b, "cell", paired=True, tail=tail).estimate


def _by_fold(image: LinearImage, kind: str) -> Array:
    contrast, _, places, cells, weights = survey(image, kind)
    rows, columns = np.divmod(places, contrast.shape[1])
    # A step of 5 from row to row spreads each fold over the frame.
    folds = (5 * (rows // TILE) + columns // TILE) % _FOLDS
    return np.bincount(folds * CELLS + cells, weights, _FOLDS * CELLS).reshape(_FOLDS, CELLS)
