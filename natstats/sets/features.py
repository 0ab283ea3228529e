"""The features of one image or group, on which sets are compared."""

from collections.abc import Iterator, Mapping
from functools import cache

import numpy as np

from natstats._base import Array
from natstats.reference.binary import binary_classes
from natstats.reference.e8 import voronoi_sites
from natstats.stats.distances import share_within
from natstats.stats.histograms import (
    Histograms,
)

_SHARES = [("edge", 10), ("edge", 26), ("binary", 10), ("binary", 30)]
#: The features of an image, in percent. The shares of the 50 binary classes follow these.
#: Saved summaries hold them in this order.
FEATURES = [f"within_{degrees}_of_{name}" for name, degrees in _SHARES]
FEATURES += [f"{moment}_e{k}" for moment in ("energy", "mean") for k in range(1, 9)]
#: After the classes comes the share of missing pixels, which is NaN if it was not recorded.
MISSING = len(FEATURES) + 50


def features(histograms: Mapping[str, Array]) -> Array:
    """The features on which sets are compared, of one image or of several together."""
    shares = [share_within(histograms[name], degrees) for name, degrees in _SHARES]
    cells = histograms["cell"]
    occupied, patches = np.flatnonzero(cells > 0), histograms["patch"].sum()
    moments = cells[occupied].astype(float) @ _site_moments().take(occupied, axis=0)
    classes = np.bincount(binary_classes(), histograms["patch"], minlength=50)
    missing = histograms.get("missing", np.array([np.nan]))
    shares_of_patches = 100 * np.append(moments, classes) / patches
    return np.concatenate([shares, shares_of_patches, 100 * missing[:1] / missing.sum()])


def group_features(histograms: Histograms) -> Array:
    return np.array([features(group) for group in each_group(histograms)])


@cache
def _site_moments() -> Array:
    return np.hstack([voronoi_sites() ** 2, voronoi_sites()])


def each_group(histograms: Histograms) -> Iterator[dict[str, Array]]:
    for k in range(len(histograms.sizes)):
        yield {name: counts[k] for name, counts in histograms.counts.items()}
