"""The permutation test on the features of two sets, and its correction for their number."""

import math
from collections.abc import Callable, Iterator
from itertools import combinations, product
from typing import NamedTuple

import numpy as np

from natstats._base import Array
from natstats.sets.scenes import effective_number
from natstats.stats.estimate import Estimate

_RESAMPLES = 1999
#: The deals that are tried at once hold about this many entries.
_BATCH = 2**20


class Rows(NamedTuple):
    """The units that are permuted, such as the scenes of a set."""

    #: (rows, features), each the mean over a unit's images.
    features: Array
    #: How many images each stands for. It keeps that weight wherever it is dealt.
    weights: Array

    @classmethod
    def of_equal_weight(cls, features: Array) -> "Rows":
        return cls(features, np.ones(len(features)))

    @property
    def mean(self) -> Array:
        return self.weights @ self.features / self.weights.sum()

    @property
    def variance_of_mean(self) -> Array:
        errors = self.weights[:, None] * (self.features - self.mean) / self.weights.sum()
        return np.square(errors).sum(axis=0) / _unbiasing(effective_number(self.weights))


def _unbiasing(effective: Array | float) -> Array:
    """Deviations from a sample's own mean have this share of the true variance."""
    return np.maximum(1 - 1 / np.asarray(effective), 1e-9)


class Difference(NamedTuple):
    """One feature's mean over the images of each set, in percent, and b - a with its interval.

    The p-value allows for all the features that were looked at.
    """

    a: float
    b: float
    value: float
    low: float
    high: float
    p_value: float


def _orders(rows_a: int, rows_b: int, paired: bool) -> int:
    """How many deals there are, or some number above a million if there are more."""
    return 2 ** min(rows_a, 20) if paired else math.comb(rows_a + rows_b, min(rows_a, rows_b, 20))


def least_p_value(rows_a: int, rows_b: int, paired: bool) -> float:
    """The smallest p-value that sets of these sizes can give."""
    if min(rows_a, rows_b) < 2:
        return 1
    # Exchanging equal sets gives the same statistic.
    return (2 if rows_a == rows_b else 1) / _orders(rows_a, rows_b, paired)


def differences(a: Rows, b: Rows, paired: bool, seed: int) -> list[Difference]:
    """Test each feature. If the sets do not differ, their rows must be exchangeable."""
    can_permute = min(len(a.weights), len(b.weights)) > 1
    p_values = _p_values(a, b, paired, seed) if can_permute else np.ones(a.features.shape[1])
    sides = [Rows(b.features - a.features, a.weights)] if paired else [a, b]
    fewest = min(round(effective_number(side.weights)) for side in sides)
    errors = np.sqrt(sum(side.variance_of_mean for side in sides))
    return [
        Difference(float(x), float(y), *Estimate.from_error(y - x, error, fewest), float(p))
        for x, y, error, p in zip(a.mean, b.mean, errors, p_values, strict=True)
    ]


def _p_values(a: Rows, b: Rows, paired: bool, seed: int) -> Array:
    t_of = _paired_t(a, b) if paired else _welch_t(a, b)
    rows_a, rows_b = len(a.weights), len(b.weights)
    as_given = np.arange(rows_a if paired else rows_a + rows_b) < rows_a
    if _orders(rows_a, rows_b, paired) <= _RESAMPLES:
        largest = t_of(_every_deal(as_given, paired)).max(axis=-1)
    else:
        deals = _random_deals(as_given, paired, np.random.default_rng(seed))
        # The deal that was given counts as one of them.
        largest = np.concatenate([[np.inf], *(t_of(some).max(axis=-1) for some in deals)])
    return (largest[:, None] >= t_of(as_given[None]) * (1 - 1e-6) - 1e-9).mean(axis=0)


def _every_deal(as_given: Array, paired: bool) -> Array:
    """A deal marks the rows that go to the first set, or the pairs that are not swapped."""
    if paired:
        return np.array(list(product([True, False], repeat=len(as_given))))
    firsts = np.array(list(combinations(range(len(as_given)), as_given.sum())))
    deals = np.zeros((len(firsts), len(as_given)), bool)
    np.put_along_axis(deals, firsts, True, axis=1)
    return deals


def _random_deals(as_given: Array, paired: bool, rng: np.random.Generator) -> Iterator[Array]:
    at_once = max(_BATCH // len(as_given), 1)
    for done in range(0, _RESAMPLES, at_once):
        deals = np.tile(as_given, (min(at_once, _RESAMPLES - done), 1))
        yield rng.random(deals.shape) < 0.5 if paired else rng.permuted(deals, axis=1)


def _t(difference: Array, variance: Array) -> Array:
    # The features are scaled to about 1. The floor keeps rounding from ranking those that
    # are constant within each set.
    return abs(difference) / np.sqrt(np.maximum(variance, 0) + 1e-8)


def _welch_t(a: Rows, b: Rows) -> Callable[[Array], Array]:
    """Each feature's t, as a function of the deals. It is that of `Rows`, from sums."""
    x, w = np.vstack([a.features, b.features]), np.append(a.weights, b.weights)[:, None]
    x = (x - x.mean(axis=0)) / (x.std(axis=0) + 1e-6)
    terms = np.hstack([w * x, w**2 * x, w**2 * x**2, w, w**2])
    totals = terms.sum(axis=0)

    def mean_and_variance(sums: Array) -> tuple[Array, Array]:
        wx, wwx, wwxx = np.hsplit(sums[:, :-2], 3)
        weight, squares = np.hsplit(sums[:, -2:], 2)
        mean = wx / weight
        deviations = wwxx - 2 * mean * wwx + mean**2 * squares
        return mean, deviations / weight**2 / _unbiasing(weight**2 / squares)

    def t_of(deals: Array) -> Array:
        sums = deals.astype(float) @ terms
        mean_a, variance_a = mean_and_variance(sums)
        mean_b, variance_b = mean_and_variance(totals - sums)
        return _t(mean_b - mean_a, variance_a + variance_b)

    return t_of


def _paired_t(a: Rows, b: Rows) -> Callable[[Array], Array]:
    """The same for pairs, where a deal swaps some of them."""
    change, n = a.weights[:, None] * (b.features - a.features), len(a.weights)
    change /= np.sqrt(np.mean(change**2, axis=0)) + 1e-6
    square = np.mean(change**2, axis=0)

    def t_of(deals: Array) -> Array:
        mean = np.where(deals, 1.0, -1.0) @ change / n
        return _t(mean, (square - mean**2) / (n - 1))

    return t_of
