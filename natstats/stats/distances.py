"""Shares and power laws, from histograms of distance."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from natstats._base import Array
from natstats.reference.binary import binary_classes
from natstats.reference.sphere import cap_share
from natstats.stats.estimate import Estimate, jackknife

#: Distances are counted in bins of this many degrees, from 0.
STEP = 0.1
#: The paper does not give the bins of its regressions, so intervals hold these three widths.
BIN_WIDTHS = (0.2, 0.5, 1.0)


def distance_bins(degrees: Array) -> Array:
    # The nudge keeps a binary patch at exactly 45 degrees from falling either way.
    return (degrees / STEP + 1e-3).astype(np.intp)


def distance_histogram(degrees: Array) -> Array:
    return np.bincount(distance_bins(degrees), minlength=900)


def class_counts(patch_counts: Array) -> Array:
    """From counts of the 510 binary patches, on the last axis, to counts of their 50 classes."""
    return patch_counts @ (binary_classes()[:, None] == np.arange(50)).astype(float)


def share_within(histogram: Array, degrees: float) -> float:
    return float(100 * histogram[: round(degrees / STEP)].sum() / histogram.sum())


def share_estimate(groups: Array, degrees: float) -> Estimate:
    return jackknife(lambda histogram: share_within(histogram, degrees), groups).clip(0, 100)


class PowerLaw(NamedTuple):
    """A straight line through log(count / volume) against log(distance), over some degrees."""

    low: float
    high: float
    #: The volume within a distance, up to a factor. The default gives the slope of the counts.
    volume: Callable[[Array], Array] = np.asarray

    def bins(self, histogram: Array, width: float = 0.5) -> tuple[Array, Array, Array]:
        """The middles, counts and volumes of the bins whose middles are in the range."""
        k = round(width / STEP)
        counts = histogram[: len(histogram) // k * k].reshape(-1, k).sum(axis=1)
        edges = width * np.arange(len(counts) + 1)
        middles = edges[1:] - width / 2
        used = (middles > self.low - 1e-9) & (middles < self.high + 1e-9)
        return middles[used], counts[used], np.diff(self.volume(edges))[used]

    def slope(self, histogram: Array, width: float = 0.5) -> float:
        middles, counts, volumes = self.bins(histogram, width)
        # Adding a half makes the logarithm of a small count nearly unbiased, and finite.
        x, y = np.log(middles), np.log((counts + 0.5) / volumes)
        return float((x - x.mean()) @ y / (len(x) * x.var()))

    def likeliest(self, histogram: Array) -> float:
        """The slope by maximum likelihood, for counts too sparse for a regression."""
        middles, counts, volumes = self.bins(histogram, STEP)
        observed = counts @ np.log(middles) / max(counts.sum(), 1)
        return float(np.interp(observed, _mean_logs(middles, volumes), _SLOPES))

    def estimate(self, groups: Array, width: float = 0.5) -> Estimate:
        return jackknife(lambda histogram: self.slope(histogram, width), groups)

    def over_widths(self, groups: Array) -> Estimate:
        narrow, middle, wide = (self.estimate(groups, width) for width in BIN_WIDTHS)
        return middle.envelope([narrow, wide])

    def logs_in_range(self, distances: Array) -> Array:
        return np.log(distances[(distances >= self.low) & (distances <= self.high)])

    def unbinned(self, groups: list[Array]) -> Estimate:
        """The slope by maximum likelihood for the truncated power law, from groups of distances."""
        edges = np.geomspace(self.low, self.high, 2001)  # for quadrature only
        mean_logs = _mean_logs(np.sqrt(edges[1:] * edges[:-1]), np.diff(self.volume(edges)))
        sums = np.array([[logs.sum(), len(logs)] for logs in map(self.logs_in_range, groups)])
        if np.count_nonzero(sums[:, 1]) < 2:
            return Estimate(np.nan, -np.inf, np.inf)
        return jackknife(
            lambda total: float(np.interp(total[0] / total[1], mean_logs, _SLOPES)), sums
        )


_SLOPES = np.linspace(-12, 12, 241)


def _mean_logs(distances: Array, volumes: Array) -> Array:
    """The mean log distance under each of _SLOPES. The likeliest slope matches the observed one."""
    chances = volumes * distances ** _SLOPES[:, None]
    return chances @ np.log(distances) / chances.sum(axis=1)


def _tube(degrees: Array) -> Array:
    return degrees**5  # a surface in the 7-sphere has five normal directions (note 7)


EDGE_COUNT = PowerLaw(0.5, 7)  # Fig. 13b, top
EDGE_VOLUME = PowerLaw(5, 15)  # Fig. 13b, bottom
EDGE_DENSITY = PowerLaw(0.5, 10, _tube)  # Fig. 14
BINARY_DENSITY = PowerLaw(0.6, 10, cap_share)  # Fig. 19
