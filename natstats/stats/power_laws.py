"""The exponents of counts and densities near the edges and the binary patches."""

from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from natstats._base import Array
from natstats.reference.sphere import cap_share
from natstats.stats.distances import STEP
from natstats.stats.estimate import Estimate, jackknife

#: The paper does not give the bins of its regressions, so intervals hold these three widths.
BIN_WIDTHS = (0.2, 0.5, 1.0)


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
        used, middles, volumes = _bins_in_range(self, width, len(counts))
        return middles, counts[used], volumes

    def slope(self, histogram: Array, width: float = 0.5) -> float:
        middles, counts, volumes = self.bins(histogram, width)
        # Adding a half makes the logarithm of a small count nearly unbiased, and finite.
        x, y = np.log(middles), np.log((counts + 0.5) / volumes)
        x -= x.sum() / len(x)
        return float(x @ y / (x @ x))

    def likeliest(self, histogram: Array) -> float:
        """The slope by maximum likelihood, for counts too sparse for a regression."""
        middles, counts, _ = self.bins(histogram, STEP)
        observed = counts @ np.log(middles) / max(counts.sum(), 1)
        return float(np.interp(observed, _mean_logs_of_bins(self, len(histogram)), _SLOPES))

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


@lru_cache(64)  # a jackknife asks hundreds of times
def _bins_in_range(law: PowerLaw, width: float, count: int) -> tuple[Array, Array, Array]:
    """Which of so many bins those are, and their middles and volumes."""
    edges = width * np.arange(count + 1)
    middles = edges[1:] - width / 2
    used = (middles > law.low - 1e-9) & (middles < law.high + 1e-9)
    return used, middles[used], np.diff(law.volume(edges))[used]


@lru_cache(64)
def _mean_logs_of_bins(law: PowerLaw, count: int) -> Array:
    return _mean_logs(*_bins_in_range(law, STEP, count)[1:])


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
