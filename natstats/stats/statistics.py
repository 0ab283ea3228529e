"""The statistics of the 2003 paper, from histograms: divergence, shares and power laws."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.special import digamma, exp1, gammainc, gammaln, xlogy

from natstats._base import Array
from natstats.reference.binary import binary_classes
from natstats.reference.e8 import cell_shares
from natstats.reference.sphere import cap_share
from natstats.stats.estimate import Estimate, jackknife

# The rates that a cell may have, and the chances of 0, 1, ... 11 and "12 or more" points at each.
_RATES = np.geomspace(1e-3, 40, 48)
_FEW = np.arange(12)[:, None]
_CHANCES = np.vstack(
    [np.exp(xlogy(_FEW, _RATES) - _RATES - gammaln(_FEW + 1)), gammainc(12, _RATES)]
)


def plug_in_kl(cells: Array) -> float:
    """Eq. 15 as printed, in bits. It reads high by about 12,600 / n."""
    p = cells / cells.sum()
    return float(xlogy(p, p / cell_shares()).sum() / np.log(2))


def kl_bits(cells: Array, shares: Array | None = None) -> float:
    """The divergence of the distribution that the counts were drawn from.

    For a Poisson count n of rate r, Grassberger's n G(n) has the mean r log r + r E1(2r). The
    last term is removed by its mean over a distribution of rates, fitted to the counts by EM.
    `shares` are the cells' fractions of the sphere, if they are not those of the E8 cells.
    """
    return float(_kl_of_each([cells], cell_shares() if shares is None else shares)[0])


def _kl_of_each(samples: Iterable[Array], shares: Array) -> Array:
    """`kl_bits` for several sets of counts, whose EM runs side by side."""
    log_shares, sums, seen = np.log(shares), [], []
    for cells in samples:
        cells_with = np.bincount(cells, minlength=13)
        size = np.flatnonzero(cells_with[1:]) + 1
        grassberger = cells_with[size] @ (size * (digamma(size // 2 + 0.5) + np.log(2)))
        sums.append([cells.sum(), grassberger - (cells * log_shares).sum()])
        seen.append(np.append(cells_with[:12], cells_with[12:].sum()) / len(cells))
    frequencies, mixture = np.array(seen), np.full((len(seen), len(_RATES)), 1 / len(_RATES))
    for _ in range(300):
        mixture *= (frequencies / (mixture @ _CHANCES.T + 1e-300)) @ _CHANCES
    (n, total), excess = np.transpose(sums), len(shares) * mixture @ (_RATES * exp1(2 * _RATES))
    return ((total - excess) / n - np.log(n)) / np.log(2)


#: On known populations, `kl_bits` of n points was off by less than this many bits divided by n,
#: for every n from the second number on. Below that, statistics of the cells are not given.
_REMAINING_BIAS, _LEAST_FOR_CELLS = 750, 5000


def kl_estimate(groups: Array) -> Estimate:
    """The interval carries the bias that `kl_bits` keeps."""
    total = groups.sum(axis=0)
    rest = _kl_of_each((total - g for g in groups), cell_shares()) if len(groups) > 1 else [0.0]
    return Estimate.from_jackknife(kl_bits(total), rest).widen(_REMAINING_BIAS / total.sum())


def concentration(cells: Array, *, held_out: bool) -> tuple[Array, Array]:
    """The volume and the share of points, both in percent, in the densest cells (Fig. 5-6).

    Ranking and counting the same points flatters the cells that were lucky. With `held_out`,
    each point counts only if its cell would rank high enough without it.
    """
    share = cell_shares()
    sizes, kind = [share.min(), share.max()], share == share.max()
    levels = []
    for size, members in zip(sizes, (~kind, kind), strict=True):
        cells_with = np.bincount(cells[members])
        count = np.flatnonzero(cells_with)
        levels.append(np.column_stack([count, cells_with[count], np.full(len(count), size)]))
    count, number, size = np.vstack(levels).T
    density, density_then = count / size, (count - held_out) / size
    cut = np.unique(np.concatenate([density, density_then]))[::-1]
    volume = _sum_above(density, number * size, cut)
    points = _sum_above(density_then, number * count / cells.sum(), cut)
    return 100 * np.append(0, volume), 100 * np.append(0, points)


def _sum_above(keys: Array, weights: Array, cuts: Array) -> Array:
    return np.cumsum(np.bincount(np.searchsorted(-cuts, -keys), weights, len(cuts)))


def half_volume(cells: Array, *, held_out: bool = True) -> float:
    volume, points = concentration(cells, held_out=held_out)
    return float(np.interp(50, points, volume))


def half_volume_estimate(groups: Array) -> Estimate:
    """The held-out figure is an upper bound on the truth, and the naive one a lower bound."""
    naive = jackknife(lambda cells: half_volume(cells, held_out=False), groups)
    return jackknife(half_volume, groups).envelope([naive]).clip(0, 100)


def densest_cells(cells: Array) -> Array:
    """The 25 cells of Fig. 7-8."""
    density = cells / cell_shares()
    contenders = np.flatnonzero(density >= np.partition(density, -25)[-25])
    return contenders[np.argsort(-density[contenders], kind="stable")[:25]]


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


class Statistic(NamedTuple):
    label: str
    histogram: str
    measure: Callable[[Array], Estimate]
    #: Whether the total histogram is enough, and the same in words.
    enough: Callable[[Array], bool]
    needs: str
    #: The claim of the 2003 paper that gives its published value, by kind of image.
    claims: dict[str, str]

    def estimate(self, groups: Array) -> Estimate | None:
        if not self.enough(groups.sum(axis=0)):
            return None
        return self.measure(groups if len(groups) > 1 else _dealt(groups[0]))


def _dealt(histogram: Array) -> Array:
    """One image's patches in 20 random groups. The interval is then about that image alone."""
    return np.random.default_rng(0).multinomial(histogram, np.full(20, 1 / 20)).T


#: With fewer patches, the standard error of a share near a half is over 3.5 points.
_LEAST_PATCHES = 200


def _share(label: str, histogram: str, degrees: float, **claims: str) -> Statistic:
    measure = partial(share_estimate, degrees=degrees)
    return Statistic(
        label,
        histogram,
        measure,
        lambda total: total.sum() >= _LEAST_PATCHES,
        f"{_LEAST_PATCHES} patches",
        claims,
    )


def _slope(label: str, histogram: str, law: PowerLaw, **claims: str) -> Statistic:
    def enough(total: Array) -> bool:
        found = law.bins(total)[1]
        return found.sum() >= _LEAST_PATCHES and found.min() > 0

    needs = f"{_LEAST_PATCHES} patches within 10 degrees, and some in every half degree"
    return Statistic(label, histogram, law.over_widths, enough, needs, claims)


def _ranks_are_stable(cells: Array) -> bool:
    """If the upper bound on the volume is twice the lower, luck still ranks the cells."""
    return cells.sum() >= _LEAST_FOR_CELLS and half_volume(cells) < 2 * half_volume(
        cells, held_out=False
    )


STATISTICS = {
    "kl_bits": Statistic(
        "KL divergence from uniform (bits)",
        "cell",
        kl_estimate,
        lambda cells: cells.sum() >= _LEAST_FOR_CELLS,
        f"{_LEAST_FOR_CELLS:,} patches",
        {"optical": "optical.kl", "range": "range.kl"},
    ),
    "half_volume": Statistic(
        "volume that holds half the patches (%)",
        "cell",
        half_volume_estimate,
        _ranks_are_stable,
        f"{_LEAST_FOR_CELLS:,} patches, and more if they are spread out",
        {"optical": "optical.half_volume", "range": "range.half_volume"},
    ),
    "within_26_of_edge": _share(
        "within 26 degrees of an edge (%)", "edge", 26, optical="optical.within_26"
    ),
    "edge_density_slope": _slope(
        "exponent of density near edges", "edge", EDGE_DENSITY, optical="optical.density_slope"
    ),
    "within_30_of_binary": _share(
        "within 30 degrees of a binary patch (%)", "binary", 30, range="range.within_30"
    ),
    "binary_density_slope": _slope(
        "exponent of density near binary patches",
        "binary",
        BINARY_DENSITY,
        range="range.density_slope",
    ),
}
