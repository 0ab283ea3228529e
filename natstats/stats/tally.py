"""The histograms of one side of a ranking, in a bounded number of groups of images."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from natstats._base import InputError
from natstats.stats.census import BINS, CELLS, Census
from natstats.stats.jensen_shannon import Groups
from natstats.stats.summary import Summary, counts, has_contrast

GROUPS = 64


class Tally(NamedTuple):
    cells: Groups
    bins: Groups
    #: How many patches the cells hold, and how many the contrast bins.
    kept: int
    patches: int

    @property
    def images(self) -> int:
        return int(self.cells.sizes.sum())


def tally(census: Census, numbers: Mapping[int, int], total: int) -> Tally:
    """Count the images at these places. Each one's number, which is below `total`, sets its group.

    Every image has the same weight, whatever its size.
    """
    groups = min(total, GROUPS)
    cells, bins, sizes = np.zeros((groups, CELLS)), np.zeros((groups, BINS)), np.zeros(groups, int)
    kept = patches = 0
    for place, number in numbers.items():
        image, group = census.counts(place), number % groups
        high, every = image.cells.sum(), image.bins.sum()
        cells[group][image.occupied] += image.cells / high
        bins[group] += image.bins / every
        sizes[group] += 1
        kept, patches = kept + round(high), patches + round(every)
    return Tally(Groups(cells, sizes), Groups(bins, sizes), kept, patches)


def tally_of_summary(summary: Summary, kind: str) -> Tally:
    """A summary's random patches have the distribution of all the patches, with more noise."""
    if summary.kind != kind:
        raise InputError(f"cannot rank {kind} data against {summary.kind} data; see --kind")
    if not has_contrast(summary):
        raise InputError(
            "a summary in format 1 has no histogram of contrast, so it cannot be the reference; "
            "give its images, or summarise them again with this release"
        )
    cells, bins = counts(summary, "cell"), counts(summary, "contrast")
    sizes = np.bincount(np.arange(summary.images) % len(cells))
    scaled = (Groups(x * (sizes / x.sum(axis=1))[:, None], sizes) for x in (cells, bins))
    cell_groups, bin_groups = (groups.dealt(min(len(sizes), GROUPS)) for groups in scaled)
    return Tally(cell_groups, bin_groups, int(cells.sum()), int(bins.sum()))
