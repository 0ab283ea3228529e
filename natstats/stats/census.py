"""Histograms of every patch of each image, where a Summary draws a sample, and maps of them."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from itertools import takewhile
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np

from natstats._base import Array, InputError, PathLike
from natstats._fast import contrast_everywhere, histogram, points_at, voronoi_cell
from natstats.images import Copies, ReadLog
from natstats.images.batch import Batch
from natstats.images.linear import LinearImage
from natstats.images.pictures import encode_figure
from natstats.images.sampling import Protocol
from natstats.images.stored import Source, Stored
from natstats.reference.numerics import in_chunks
from natstats.stats.histograms import CONTRAST_EDGES, SHAPES, Histograms, contrast_bins
from natstats.stats.summary import Summary, is_summary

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


class Counts(NamedTuple):
    """The histograms of one image. That of the cells lists the occupied ones only."""

    bins: Array
    occupied: Array
    cells: Array

    @classmethod
    def of(cls, kind: str, image: LinearImage) -> "Counts":
        _, bins, _, found, weights = survey(image, kind)
        cells = np.bincount(found, weights)
        occupied = np.flatnonzero(cells > 0)
        return cls(bins.astype(float), occupied, cells[occupied])


@dataclass
class Census(ReadLog):
    """A set of images. Their counts wait in a temporary file, so that memory stays flat."""

    file: IO[bytes]
    #: Every image in turn, usable or not, without its pixels.
    sources: list[Source] = field(default_factory=list)
    #: Where the file holds the counts of each usable image, by its place among `sources`.
    extents: dict[int, tuple[int, int]] = field(default_factory=dict)

    def read(self, items: Iterable[Any], batch: Batch) -> None:
        copies, count = Copies(), partial(Counts.of, batch.reader.kind)
        sources = self._noted(batch.sources(map(_no_summary, items)))
        for name, counts in batch.named_map(count, sources, self, finish=list):
            record = np.concatenate(counts).tobytes()
            self.extents[len(self.extents) + len(self.skipped)] = self.file.tell(), len(record)
            self.file.write(record)
            copies.add(name, hashlib.sha256(record).digest())
        if not self.extents:
            raise self.nothing_usable()
        self.doubts += copies.doubts("which makes the intervals too narrow")

    def _noted(self, sources: Iterable[Source]) -> Iterator[Source]:
        emptied = InputError("its pixels were not kept")
        for source in sources:
            has_pixels = isinstance(source.content, Stored)
            self.sources.append(source._replace(content=emptied) if has_pixels else source)
            yield source

    def counts(self, place: int) -> Counts:
        start, size = self.extents[place]
        self.file.seek(start)
        record = np.frombuffer(self.file.read(size))
        occupied, cells = record[BINS:].reshape(2, -1)
        return Counts(record[:BINS], occupied.astype(np.intp), cells)

    def histograms(self, numbers: Mapping[int, int], total: int) -> Histograms:
        """Count the images at these places. Each one's number, below `total`, sets its group.

        Every image has the same weight, whatever its size.
        """
        groups = min(total, FOLDS)
        cells, bins, patches = (np.zeros((groups, width)) for width in (CELLS, BINS, 2))
        sizes = np.zeros(groups, int)
        for place, number in numbers.items():
            image, group = self.counts(place), number % groups
            high, every = image.cells.sum(), image.bins.sum()
            cells[group][image.occupied] += image.cells / high
            bins[group] += image.bins / every
            patches[group] += round(high), round(every)
            sizes[group] += 1
        return Histograms({"cell": cells, "contrast": bins, "patches": patches}, sizes)


def frequencies_of(summary: Summary, kind: str) -> Histograms:
    """A summary's random patches have the distribution of all the patches, with more noise."""
    if summary.kind != kind:
        raise InputError(f"cannot rank {kind} data against {summary.kind} data; see --kind")
    if "contrast" not in summary.counts:
        raise InputError(
            "a summary in format 1 has no histogram of contrast, so it cannot be the reference; "
            "give its images, or summarise them again with this release"
        )
    counts = {name: summary.counts[name] for name in ("cell", "contrast")}
    patches = np.column_stack([x.sum(axis=1) for x in counts.values()])
    scaled = {name: x * (summary.sizes / x.sum(axis=1))[:, None] for name, x in counts.items()}
    return Histograms(scaled | {"patches": patches}, summary.sizes).dealt(FOLDS)


def _no_summary(item: Any) -> Any:
    if is_summary(item):
        raise InputError(
            "a summary keeps no single images to score, so it can only be the whole reference"
        )
    return item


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


def mean_of_map(counts: Counts, ratios: LogRatios) -> float:
    """The mean of an image's `ratio_map`, from its histograms alone."""
    patches = counts.bins.sum()
    low = np.diff(np.minimum(counts.bins.cumsum(), patches - counts.cells.sum()), prepend=0)
    total = (low * ratios.bins).sum() + (counts.cells * ratios.cells[counts.occupied]).sum()
    return float(total / patches)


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


def as_png(kind: str, ratios: LogRatios, image: LinearImage) -> bytes:
    return encode_figure(painted(image, kind, ratios))


def map_paths(folder: PathLike, images: dict[str, list[str]]) -> dict[str, list[Path]]:
    """FOLDER/CANDIDATE/IMAGE.png for the names of each candidate's images, all different."""
    paths = {}
    for subfolder, (candidate, names) in zip(_file_names(images), images.items(), strict=True):
        stems = map(partial(re.sub, r"\.\w+(?=(\[\d+\])?$)", ""), names)
        paths[candidate] = [Path(folder, subfolder, f"{stem}.png") for stem in _file_names(stems)]
    return paths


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
