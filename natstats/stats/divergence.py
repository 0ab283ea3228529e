"""The KL divergence of the counts in the cells from uniform, corrected for small samples."""

from collections.abc import Iterable

import numpy as np
from scipy.special import digamma, exp1, gammainc, gammaln, xlogy

from natstats._base import Array
from natstats.reference.e8 import cell_shares
from natstats.stats.estimate import Estimate

#: Counts of this many points or more are pooled, since the bias that they leave is negligible.
_MANY = 12
#: By then the mixture of rates has settled.
_EM_STEPS = 300
# The rates that a cell may have, and the chances of each count below _MANY, and of the rest.
_RATES = np.geomspace(1e-3, 40, 48)
_FEW = np.arange(_MANY)[:, None]
_CHANCES = np.vstack(
    [np.exp(xlogy(_FEW, _RATES) - _RATES - gammaln(_FEW + 1)), gammainc(_MANY, _RATES)]
)


def kl_bits(cells: Array, shares: Array | None = None) -> float:
    """The divergence of the distribution that the counts were drawn from.

    For a Poisson count n of rate r, Grassberger's n G(n) has the mean r log r + r E1(2r). The
    last term is removed by its mean over a distribution of rates, fitted to the counts by EM.
    `shares` are the cells' fractions of the sphere, if they are not those of the E8 cells.
    """
    return float(kl_of_each([cells], shares)[0])


def kl_with_each_left_out(groups: Array) -> Array:
    """`kl_bits` of all the groups' counts but one, for each in turn, as a jackknife needs."""
    total = groups.sum(axis=0)
    if len(groups) == 1:
        return np.zeros(1)
    return kl_of_each(total - group for group in groups)


def kl_of_each(samples: Iterable[Array], shares: Array | None = None) -> Array:
    """`kl_bits` for several sets of counts, whose EM runs side by side."""
    shares = cell_shares() if shares is None else shares
    log_shares, sums, seen = np.log(shares), [], []
    for cells in samples:
        cells_with = np.bincount(cells, minlength=_MANY + 1)
        size = np.flatnonzero(cells_with[1:]) + 1
        grassberger = cells_with[size] @ (size * (digamma(size // 2 + 0.5) + np.log(2)))
        sums.append([cells.sum(), grassberger - cells @ log_shares])
        seen.append(np.append(cells_with[:_MANY], cells_with[_MANY:].sum()) / len(cells))
    frequencies, mixture = np.array(seen), np.full((len(seen), len(_RATES)), 1 / len(_RATES))
    for _ in range(_EM_STEPS):
        mixture *= (frequencies / (mixture @ _CHANCES.T + 1e-300)) @ _CHANCES
    (n, total), excess = np.transpose(sums), len(shares) * mixture @ (_RATES * exp1(2 * _RATES))
    return ((total - excess) / n - np.log(n)) / np.log(2)


#: On known populations, `kl_bits` of n points was off by less than this many bits divided by n,
#: for every n from the second number on. Below that, statistics of the cells are not given.
_REMAINING_BIAS, LEAST_FOR_CELLS = 750, 5000


def kl_estimate(groups: Array) -> Estimate:
    """The interval carries the bias that `kl_bits` keeps."""
    total = groups.sum(axis=0)
    rest = kl_with_each_left_out(groups)
    return Estimate.from_jackknife(kl_bits(total), rest).widen(_REMAINING_BIAS / total.sum())
