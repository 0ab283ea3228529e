"""Counts of where patches lie on the sphere, kept for a bounded number of groups of images."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

import numpy as np

from natstats._base import Array
from natstats._fast import position_bins, round_for_counting
from natstats.implementations import FAST, Implementation
from natstats.stats.distances import distance_bins
from natstats.stats.estimate import Estimate, jackknife

#: Enough groups for a steady jackknife, and few enough to keep a summary small.
GROUPS = 200
#: The histograms of one image or group lie side by side in a row, in this order.
SHAPES = {
    "cell": (17520,),
    "edge": (900,),  # distance to the edge manifold
    "binary": (900,),  # distance to the nearest binary patch
    "patch": (510,),  # which binary patch that is
    "class_binary": (50, 100),  # its class by that distance, below 10 degrees
    "position": (96, 48),  # angle by offset of the nearest edge, within 20 degrees of it
    "contrast": (161,),  # of all patches, high in contrast or not, in the bins of `contrast_bins`
    "missing": (2,),  # the missing pixels and the others, in PARTS of each image
}
PARTS = 10_000
#: Those that follow from the points alone.
OF_POINTS = list(SHAPES)[:6]
_ENDS = list(accumulate(map(math.prod, SHAPES.values()), initial=0))
COLUMNS = {name: slice(*ends) for name, ends in zip(SHAPES, pairwise(_ENDS), strict=True)}
#: A row ends with a spare column, for the points that are too far for some histogram.
_SPARE, WIDTH = _ENDS[-1], _ENDS[-1] + 1
#: Bin k of `contrast_bins` runs from edge k up to edge k + 1.
CONTRAST_EDGES = np.array([0, 1e-300, *2 ** ((np.arange(2, 161) - 129 - 1e-6) / 8), np.inf])


class Counted(NamedTuple):
    """The histograms of one image: it adds each amount to its column of a row."""

    columns: Array
    amounts: Array
    #: The share of its pixels that are missing, from 0 to 1.
    missing: float
    #: The same for two images only if all that was measured in them is.
    digest: bytes


@dataclass(eq=False)
class Histograms:
    """Named counts for each group of images. Intervals resample the groups."""

    #: name -> (groups, *bins)
    counts: dict[str, Array]
    #: The number of images in each group.
    sizes: Array

    @staticmethod
    def of_rows(rows: Array, sizes: Array, names: Iterable[str]) -> "Histograms":
        counts = {name: rows[:, COLUMNS[name]].reshape(-1, *SHAPES[name]) for name in names}
        return Histograms(counts, sizes)

    @staticmethod
    def of_points(groups: Iterable[Array]) -> "Histograms":
        """Count arrays of points, each as one image. Image k goes to group k modulo GROUPS."""
        rows, images = np.zeros((GROUPS, WIDTH), np.int32), 0
        for images, points in enumerate(groups, 1):
            columns = columns_of(points).ravel()
            rows[(images - 1) % GROUPS] += np.bincount(columns, minlength=WIDTH)
        return Histograms.of_rows(rows[:images], group_sizes(images), OF_POINTS)

    @property
    def images(self) -> int:
        return int(self.sizes.sum())

    @property
    def missing(self) -> float | None:
        """The mean percentage of an image's pixels that are missing, if that was counted."""
        if "missing" not in self.counts:
            return None
        return float(100 * self.total("missing")[0] / self.total("missing").sum())

    def total(self, name: str) -> Array:
        return self.counts[name].sum(axis=0)

    def estimate(self, name: str, statistic: Callable[[Array], float]) -> Estimate:
        return jackknife(statistic, self.counts[name])

    def pooled(self, pools: Array) -> "Histograms":
        """Fewer groups: group k goes to the one numbered `pools[k]`."""

        def pool(groups: Array) -> Array:
            return np.array([groups[pools == k].sum(axis=0) for k in range(pools.max() + 1)])

        return Histograms({name: pool(x) for name, x in self.counts.items()}, pool(self.sizes))

    def dealt(self, groups: int) -> "Histograms":
        """At most this many groups: group k goes to k modulo that."""
        n = len(self.sizes)
        return self if n <= groups else self.pooled(np.arange(n) % groups)


def group_sizes(images: int) -> Array:
    return (images + GROUPS - 1 - np.arange(min(images, GROUPS))) // GROUPS


_CLASS_BINS = SHAPES["class_binary"][1]
#: In degrees. Fig. 16 places the patches within this distance on the manifold.
_TUBE = 20


#: The search that each histogram of points needs.
SEARCH_FOR = {"cell": "voronoi_cell", "edge": "nearest_edge", "position": "nearest_edge"}
SEARCH_FOR |= dict.fromkeys(["binary", "patch", "class_binary"], "nearest_binary")


def bins_of(name: str, found: Any) -> Array:
    """Each point's flat bin in a histogram, from what its search found. It is -1 if too far out."""
    match name:
        case "cell":
            return found
        case "edge" | "binary":
            return distance_bins(found.distance)
        case "patch":
            return found.index
        case "position":
            return np.where(found.distance <= _TUBE, position_bins(found.angle, found.offset), -1)
    within = distance_bins(found.distance)
    return np.where(within < _CLASS_BINS, found.symmetry_class * _CLASS_BINS + within, -1)


def histogram_of(name: str, found: Any) -> Array:
    bins, size = bins_of(name, found), math.prod(SHAPES[name])
    return np.bincount(bins + 1, minlength=size + 1)[1:].astype(np.int32).reshape(SHAPES[name])


def columns_of(points: Array) -> Array:
    """The (n, 6) columns of a row in which these points are counted."""
    points = round_for_counting(points)
    found = {search: FAST.call(search, points) for search in dict.fromkeys(SEARCH_FOR.values())}
    bins = {name: bins_of(name, found[SEARCH_FOR[name]]) for name in OF_POINTS}
    return np.column_stack(
        [np.where(x < 0, _SPARE, x + COLUMNS[name].start) for name, x in bins.items()]
    )


def cell_counts(points: Array, implementation: Implementation = FAST) -> Array:
    """How many of the points lie in each E8 cell."""
    cells = implementation.voronoi_cell(round_for_counting(points))
    return np.bincount(cells, minlength=SHAPES["cell"][0])


def contrast_bins(contrast: Array) -> Array:
    """Bin 0 is for flat patches. The others are eighths of an octave, from 2^-16 to 2^4."""
    steps = 8 * np.log2(contrast.clip(2.0**-16, 15.9)) + (129 + 1e-6)
    return steps.astype(np.intp) * (contrast > 0)


def contrast_histograms(contrast: Array) -> Array:
    """The counts in those bins for each row of (images, patches). NaN is not counted."""
    size = SHAPES["contrast"][0] + 1
    with np.errstate(invalid="ignore"):
        bins = np.where(contrast >= 0, contrast_bins(contrast), size - 1)
    bins += size * np.arange(len(bins))[:, None]
    return np.bincount(bins.ravel(), minlength=size * len(bins)).reshape(-1, size)[:, :-1]
