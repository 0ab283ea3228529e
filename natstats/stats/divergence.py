"""How far counts in the E8 cells are from uniform (Sec. 4), with few points to a cell."""

from collections.abc import Iterable

import numpy as np
from scipy.special import digamma, exp1, gammainc, gammaln, xlogy

from natstats._base import Array
from natstats.reference.e8 import cell_shares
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


def kl_estimate(groups: Array) -> Estimate:
    """The interval carries the bias that `kl_bits` keeps: under 750 / n bits, from n = 5,000 on."""
    total = groups.sum(axis=0)
    rest = _kl_of_each((total - g for g in groups), cell_shares()) if len(groups) > 1 else [0.0]
    return Estimate.from_jackknife(kl_bits(total), rest).widen(750 / total.sum())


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
