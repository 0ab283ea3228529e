"""Histograms of every patch of each image, where a Summary draws a sample."""

from collections.abc import Iterable
from functools import partial
from itertools import accumulate, pairwise

import numpy as np

from natstats._base import Array, InputError
from natstats._fast import contrast_everywhere, histogram, points_at, voronoi_cell
from natstats.images.batch import Work
from natstats.images.high_contrast import keep_highest, none_kept
from natstats.images.linear import LinearImage
from natstats.images.sampling import KEPT_SHARE, contrast_in_stack, missing_shares
from natstats.reference.numerics import in_chunks
from natstats.sets.digests import digest_of, hash_of_each, hashes_of
from natstats.sets.image_set import Member
from natstats.sets.spool import Spool
from natstats.sets.summary import Summary
from natstats.stats.histograms import (
    CONTRAST_EDGES,
    SHAPES,
    Counted,
    Histograms,
    contrast_histograms,
)

(CELLS,), (BINS,) = SHAPES["cell"], SHAPES["contrast"]
#: The images are dealt into so many folds. More would cost time, and hardly narrow an interval.
FOLDS = 64


def survey(image: LinearImage, kind: str) -> tuple[Array, Array, Array, Array, Array]:
    """The contrast at each corner and its histogram; the top patches' places, cells and weights."""
    logs = image.whole()
    np.log(logs, out=logs)
    if kind == "disparity":  # range is inverse to disparity
        np.negative(logs, out=logs)
    contrast = contrast_everywhere(logs)
    bins = histogram(contrast, CONTRAST_EDGES)
    _, places, weights = keep_highest(contrast.reshape(1, -1), KEPT_SHARE, ties="shared")
    if not len(places):
        raise none_kept(int(bins.sum()))
    cells = in_chunks(lambda some: voronoi_cell(points_at(logs, some)), places, 16_000)
    return contrast, bins, places, cells, weights


def counting(kind: str) -> Work:
    """How workers get each image's histogram of contrast, and from column BINS on, its cells."""
    return Work(partial(_count_all, kind), stacked=_count_stack)


def _count_all(kind: str, image: LinearImage) -> Counted:
    _, bins, _, cells, weights = survey(image, kind)
    if len(cells) > CELLS:
        cells, weights = np.arange(CELLS), np.bincount(cells, weights, CELLS)
    return _counted(bins, cells, weights, image.missing_share, hashes_of(image))


def _count_stack(images: Array, codes: Array) -> list[Counted | None]:
    """The same for tiny images."""
    logs = np.log(images)
    contrast, (_, rows, columns) = contrast_in_stack(logs), logs.shape
    image, corner, weights = keep_highest(contrast, KEPT_SHARE, ties="shared")
    cells = voronoi_cell(
        points_at(logs.reshape(-1, columns), image * rows * (columns - 2) + corner)
    )
    counts = np.bincount(image, minlength=len(logs))
    ends = pairwise(accumulate(counts.tolist(), initial=0))
    each = contrast_histograms(contrast), ends, missing_shares(images), hash_of_each(codes)
    return [
        _counted(bins, cells[i:j], weights[i:j], missing, hashes) if j > i else None
        for bins, (i, j), missing, hashes in zip(*each, strict=True)
    ]


def _counted(bins: Array, cells: Array, weights: Array, missing: float, hashes: bytes) -> Counted:
    columns = np.concatenate([np.arange(BINS), BINS + cells], dtype=np.int16, casting="unsafe")
    amounts = np.concatenate([bins, weights])
    digest = digest_of(columns.tobytes() + amounts.tobytes(), hashes)
    return Counted(columns, amounts, missing, digest)


def frequencies(images: Iterable[tuple[Member, int]], groups: int, spool: Spool) -> Histograms:
    """Add up images, each with its group. Every image has the same weight, whatever its size."""
    cells, bins = np.zeros((groups, CELLS)), np.zeros((groups, BINS))
    patches, missing, incomplete = np.zeros((3, groups, 2))
    sizes = np.zeros(groups, int)
    for member, group in images:
        columns, amounts, *_ = spool[member.counted]
        every, high = np.add.reduceat(amounts, [0, BINS]).tolist()
        np.add.at(cells[group], columns[BINS:] - BINS, amounts[BINS:] / high)
        bins[group] += amounts[:BINS] / every
        patches[group] += round(high), round(every)
        missing[group] += member.missing, 1 - member.missing
        complete = every / ((member.shape[0] - 2) * (member.shape[1] - 2))
        incomplete[group] += 1 - complete, complete
        sizes[group] += 1
    counts = {"cell": cells, "contrast": bins, "patches": patches}
    return Histograms(counts | {"missing": missing, "incomplete": incomplete}, sizes)


def with_losses(a: Histograms, b: Histograms) -> tuple[Histograms, Histograms]:
    """Both histograms of each set, followed by the shares of its patches with and without a hole.

    Their divergence is then the sum of two. A summary knows only its share of missing pixels.
    """
    holes = "incomplete" if "incomplete" in a.counts else "missing"

    def extended(side: Histograms) -> Histograms:
        counts = {k: np.hstack([side.counts[k], side.counts[holes]]) for k in ("cell", "contrast")}
        return Histograms(counts, side.sizes)

    return extended(a), extended(b)


def frequencies_of(summary: Summary, kind: str) -> Histograms:
    """A summary's random patches have the distribution of all the patches, with more noise."""
    if summary.kind != kind:
        raise InputError(f"cannot rank {kind} data against {summary.kind} data; see --kind")
    if "contrast" not in summary.counts:
        raise InputError(
            "this summary has no histogram of contrast, so it cannot be the reference; "
            "give its images, or summarise them again with this release"
        )
    counts = {k: x for k, x in summary.counts.items() if k in ("cell", "contrast", "missing")}
    patches = np.column_stack([counts[name].sum(axis=1) for name in ("cell", "contrast")])
    scaled = {name: x * (summary.sizes / x.sum(axis=1))[:, None] for name, x in counts.items()}
    return Histograms(scaled | {"patches": patches}, summary.sizes).dealt(FOLDS)
