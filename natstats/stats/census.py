"""Histograms of every patch of each image, where a Summary draws a sample, and maps of them."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import accumulate, pairwise, takewhile
from pathlib import Path
from typing import NamedTuple

import numpy as np

from natstats._base import Array, InputError, PathLike, naming
from natstats._fast import contrast_everywhere, histogram, points_at, voronoi_cell
from natstats.images.batch import Work
from natstats.images.linear import LinearImage
from natstats.images.pictures import check_is_ours, encode_figure
from natstats.images.read import Reader
from natstats.images.sampling import Protocol, contrast_in_stack
from natstats.images.stored import Source
from natstats.reference.numerics import in_chunks
from natstats.stats.histograms import CONTRAST_EDGES, SHAPES, Counted, Histograms, contrast_bins
from natstats.stats.pairing import Member, Spool
from natstats.stats.summary import Summary

(CELLS,), (BINS,) = SHAPES["cell"], SHAPES["contrast"]
FOLDS = 64


def survey(image: LinearImage, kind: str) -> tuple[Array, Array, Array, Array, Array]:
    """The contrast at each corner and its histogram; the top patches' places, cells and weights."""
    logs = image.whole()
    np.log(logs, out=logs)
    if kind == "disparity":  # range is inverse to disparity
        np.negative(logs, out=logs)
    contrast = contrast_everywhere(logs)
    bins = histogram(contrast, CONTRAST_EDGES)
    complete = int(bins.sum())
    kept = min(round(Protocol.of_paper(kind).kept * complete), complete - bins[0])
    if not kept:
        raise InputError(
            f"it is too small, sparse or flat: of {complete} complete patches, none is kept"
        )
    places, weights = _highest(contrast, bins, kept)
    cells = in_chunks(lambda some: voronoi_cell(points_at(logs, some)), places, 16_000)
    return contrast, bins, places, cells, weights


def _highest(contrast: Array, bins: Array, kept: int) -> tuple[Array, Array]:
    """Patches that tie with the last one kept share the room that is left, wherever they lie."""
    last_bin = np.searchsorted(bins.cumsum(), bins.sum() - kept, side="right")
    places = np.flatnonzero(contrast >= CONTRAST_EDGES[last_bin])
    values, spare = contrast.take(places), len(places) - kept
    lowest = np.partition(values[values < CONTRAST_EDGES[last_bin + 1]], spare)[spare]
    places, is_tied = places[values >= lowest], values[values >= lowest] == lowest
    return places, np.where(is_tied, 1 - (len(places) - kept) / np.count_nonzero(is_tied), 1)


def counting(kind: str) -> Work:
    """How workers get each image's histogram of contrast, and from column BINS on, its cells."""
    return Work(partial(_count_all, kind), stacked=partial(_count_stack, kind))


def _count_all(kind: str, image: LinearImage) -> Counted:
    _, bins, _, cells, weights = survey(image, kind)
    if len(cells) > CELLS:
        cells, weights = np.arange(CELLS), np.bincount(cells, weights, CELLS)
    return _counted(bins, cells, weights, image.missing_share)


def _count_stack(kind: str, images: Array) -> list[Counted | None]:
    """The same for tiny images that lack no pixel."""
    logs = np.log(images)
    contrast, (_, rows, columns) = contrast_in_stack(logs), logs.shape
    kept = round(Protocol.of_paper(kind).kept * contrast.shape[1])
    lowest = np.partition(contrast, -kept, axis=1)[:, -kept, None]
    image, corner = np.nonzero((contrast >= lowest) & (lowest > 0) & (kept > 0))
    cells = voronoi_cell(
        points_at(logs.reshape(-1, columns), image * rows * (columns - 2) + corner)
    )
    counts, is_tied = np.bincount(image, minlength=len(logs)), contrast == lowest
    weights = np.where(
        is_tied[image, corner], (1 - (counts - kept) / is_tied.sum(axis=1))[image], 1
    )
    ends = pairwise(accumulate(counts.tolist(), initial=0))
    return [
        _counted(np.bincount(bins, minlength=BINS), cells[i:j], weights[i:j], 0.0)
        if j > i
        else None
        for bins, (i, j) in zip(contrast_bins(contrast), ends, strict=True)
    ]


def _counted(bins: Array, cells: Array, weights: Array, missing: float) -> Counted:
    columns = np.concatenate([np.arange(BINS), BINS + cells], dtype=np.int16, casting="unsafe")
    amounts = np.concatenate([bins, weights])
    digest = hashlib.sha256(columns.tobytes() + amounts.tobytes()).digest()[:16]
    return Counted(columns, amounts, missing, digest)


def frequencies(
    images: Iterable[tuple[Member, int, float]], groups: int, spool: Spool
) -> Histograms:
    """Add up images, each with its group and the share of its pixels that count as missing.

    Every image has the same weight, whatever its size.
    """
    cells, bins, patches, missing = (np.zeros((groups, width)) for width in (CELLS, BINS, 2, 2))
    sizes = np.zeros(groups, int)
    for member, group, share in images:
        columns, amounts, *_ = spool[member.counted]
        every, high = np.add.reduceat(amounts, [0, BINS]).tolist()
        np.add.at(cells[group], columns[BINS:] - BINS, amounts[BINS:] / high)
        bins[group] += amounts[:BINS] / every
        patches[group] += round(high), round(every)
        missing[group] += share, 1 - share
        sizes[group] += 1
    counts = {"cell": cells, "contrast": bins, "patches": patches, "missing": missing}
    return Histograms(counts, sizes)


def with_missing(side: Histograms) -> Histograms:
    """The same, where the missing pixels have a bin of their own in both histograms."""
    missing, present = np.hsplit(side.counts["missing"], 2)
    scale = present / np.maximum(side.sizes, 1)[:, None]
    counts = {
        name: np.hstack([scale * side.counts[name], missing]) for name in ("cell", "contrast")
    }
    return Histograms(counts, side.sizes)


def frequencies_of(summary: Summary, kind: str) -> Histograms:
    """A summary's random patches have the distribution of all the patches, with more noise."""
    if summary.kind != kind:
        raise InputError(f"cannot rank {kind} data against {summary.kind} data; see --kind")
    if "contrast" not in summary.counts:
        raise InputError(
            "a summary in format 1 has no histogram of contrast, so it cannot be the reference; "
            "give its images, or summarise them again with this release"
        )
    counts = {k: x for k, x in summary.counts.items() if k in ("cell", "contrast", "missing")}
    patches = np.column_stack([counts[name].sum(axis=1) for name in ("cell", "contrast")])
    scaled = {name: x * (summary.sizes / x.sum(axis=1))[:, None] for name, x in counts.items()}
    return Histograms(scaled | {"patches": patches}, summary.sizes).dealt(FOLDS)


#: A log ratio of this many bits, either way, has the full colour.
FULL_COLOUR = 2
#: The colours of a deficit and of an excess, which colour-blind readers can tell apart.
BLUE, RED = (0, 114, 178), (213, 60, 0)
#: A picture shows the mean over squares of this many patches a side.
_SMOOTHING = 5


class LogRatios(NamedTuple):
    """log2 of the candidate's frequency over the reference's, for each cell and contrast bin."""

    cells: Array
    bins: Array


def log_ratio(reference: Array, candidate: Array, patches: float) -> Array:
    """Each bin gets one more of the smaller set's patches, so that an empty one says little."""
    return np.log2((candidate + 1 / patches) / (reference + 1 / patches))


def ratio_map(image: LinearImage, kind: str, ratios: LogRatios) -> Array:
    """The log ratio of each patch's cell or, at low contrast, of its bin. NaN if incomplete."""
    contrast, _, places, cells, weights = survey(image, kind)
    values = ratios.bins[contrast_bins(np.nan_to_num(contrast))]
    values[np.isnan(contrast)] = np.nan
    low = values.flat[places]
    values.flat[places] = low + weights * (ratios.cells[cells] - low)
    return values


def mean_of_map(counted: Counted, ratios: LogRatios) -> float:
    """The mean of an image's `ratio_map`, from its histograms alone."""
    below, weights = counted.amounts[:BINS].cumsum(), counted.amounts[BINS:]
    low = np.minimum(below, below[-1] - weights.sum())
    low[1:] -= low[:-1].copy()
    total = low @ ratios.bins + weights @ ratios.cells[counted.columns[BINS:] - BINS]
    return float(total / below[-1])


def painted(image: LinearImage, kind: str, ratios: LogRatios) -> Array:
    """The image in pale grey under its map, as 8-bit RGB. Missing pixels are black."""
    from scipy.ndimage import uniform_filter

    values = np.pad(np.nan_to_num(ratio_map(image, kind, ratios)), 1, "edge").astype(np.float32)
    values = uniform_filter(values, _SMOOTHING)
    strength = np.minimum(abs(values) / FULL_COLOUR, 1)
    logs = np.log(image.whole()).astype(np.float32)
    low, high = np.nanpercentile(logs, [1, 99])
    grey = 150 + 105 * ((logs - low) / max(high - low, 1e-6)).clip(0, 1)
    channels = (
        np.nan_to_num(grey + strength * (np.where(values > 0, red, blue) - grey)).astype(np.uint8)
        for red, blue in zip(RED, BLUE, strict=True)
    )
    return np.dstack(list(channels))


def as_png(reader: Reader, source: Source, ratios: LogRatios) -> bytes:
    with naming(source.name):
        return encode_figure(painted(reader.read(source), reader.kind, ratios))


def map_folders(folder: PathLike, candidates: Iterable[str]) -> list[Path]:
    """FOLDER/CANDIDATE for each, all different. None may hold a picture that is not ours."""
    folders = [Path(folder, name) for name in _file_names(candidates)]
    for each in folders:
        check_is_ours(each.glob("*.[pP][nN][gG]"))
    return folders


def map_paths(folder: Path, names: Iterable[str]) -> list[Path]:
    """FOLDER/IMAGE.png for the names of a candidate's images, all different."""
    stems = map(partial(re.sub, r"\.\w+(?=(\[\d+\])?$)", ""), names)
    return [folder / f"{stem}.png" for stem in _file_names(stems)]


def _file_names(names: Iterable[str]) -> Iterator[str]:
    """What tells these paths apart, as plain names that lead out of no folder."""
    parts = [Path(name).parts for name in names]
    levels = zip(*(path[:-1] for path in parts), strict=False)
    shared = len(list(takewhile(lambda folders: len(set(folders)) == 1, levels)))
    seen: Counter[str] = Counter()
    for path in parts:
        name = re.sub(r"[^\w.-]+", "_", "_".join(path[shared:]))[-60:].strip("._") or "images"
        seen[name.casefold()] += 1  # some file systems ignore case
        yield name if seen[name.casefold()] == 1 else f"{name}~{seen[name.casefold()]}"
