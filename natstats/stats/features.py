"""The 70 features of an image, in percent, on which two sets are compared.

Saved summaries hold them in this order, so a change here needs a new format there.
"""

from functools import cache

import numpy as np

from natstats._base import Array
from natstats.reference.binary import binary_classes
from natstats.reference.e8 import voronoi_sites
from natstats.stats.distances import share_within

_SHARES = [("edge", 10), ("edge", 26), ("binary", 10), ("binary", 30)]
#: The shares of the 50 binary classes follow these.
NAMES = [f"within_{degrees}_of_{name}" for name, degrees in _SHARES]
NAMES += [f"{moment}_e{k}" for moment in ("energy", "mean") for k in range(1, 9)]
COUNT = len(NAMES) + 50


@cache
def _site_moments() -> Array:
    return np.hstack([voronoi_sites() ** 2, voronoi_sites()])


def features(histograms: dict[str, Array]) -> Array:
    """The features of one image, or of several together, from a Summary's histograms."""
    shares = [share_within(histograms[name], degrees) for name, degrees in _SHARES]
    cells = histograms["cell"]
    occupied, patches = np.flatnonzero(cells > 0), histograms["patch"].sum()
    moments = cells[occupied].astype(float) @ _site_moments().take(occupied, axis=0)
    classes = np.bincount(binary_classes(), histograms["patch"], minlength=50)
    return np.concatenate([shares, 100 * moments / patches, 100 * classes / patches])
