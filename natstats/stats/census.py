"""Histograms of every patch of each image, where a Summary draws a sample."""

import hashlib
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import IO, Any, NamedTuple

import numpy as np

from natstats._base import Array, InputError
from natstats._fast import contrast_everywhere, histogram, points_at, voronoi_cell
from natstats.images import Copies, ReadLog
from natstats.images.batch import Batch
from natstats.images.linear import LinearImage
from natstats.images.sampling import Protocol
from natstats.images.stored import Source, Stored
from natstats.reference.numerics import in_chunks
from natstats.stats.histograms import CONTRAST_EDGES, SHAPES, Histograms
from natstats.stats.summarize import is_summary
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
