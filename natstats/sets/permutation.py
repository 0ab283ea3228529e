"""The permutation test on the features of two sets, and its correction for their number."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from natstats._base import Array
from natstats.stats.estimate import Estimate

_RESAMPLES = 1999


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


def least_p_value(rows_a: int, rows_b: int, paired: bool) -> float:
    """The smallest p-value that sets of these sizes can give."""
    if min(rows_a, rows_b) < 2:
        return 1
    orders = 2**rows_a if paired else math.comb(rows_a + rows_b, rows_a)
    return (2 if rows_a == rows_b else 1) / orders  # exchanging equal sets gives the same statistic


def differences(a: Array, b: Array, paired: bool, seed: int) -> list[Difference]:
    """Test each column of two (rows, features) arrays.

    If the sets do not differ their rows must be exchangeable, and so must stand for equal numbers
    of images.
    """
    fewest = min(len(a), len(b))
    p_values = _p_values(a, b, paired, seed) if fewest > 1 else np.ones(a.shape[1])
    variances = [x.var(axis=0) / max(len(x) - 1, 1) for x in ([b - a] if paired else [a, b])]
    columns = zip(a.mean(axis=0), b.mean(axis=0), np.sqrt(sum(variances)), p_values, strict=True)
    return [
        Difference(float(x), float(y), *Estimate.from_error(y - x, error, fewest), float(p))
        for x, y, error, p in columns
    ]


def _p_values(a: Array, b: Array, paired: bool, seed: int) -> Array:
    from scipy.stats import permutation_test

    t_of = _paired_t(a, b) if paired else _welch_t(a, b)
    rows = np.arange(len(a)), np.arange(len(a), len(a) + len(b))
    largest = permutation_test(
        rows,
        lambda first, second, axis: t_of(first.astype(int)).max(axis=-1),
        permutation_type="samples" if paired else "independent",
        vectorized=True,
        n_resamples=_RESAMPLES,
        batch=100,
        rng=np.random.default_rng(seed),
    ).null_distribution
    sampled = len(largest) == _RESAMPLES  # or else every permutation was tried, this one included
    beaten = (largest[:, None] >= t_of(rows[0]) * (1 - 1e-6) - 1e-9).sum(axis=0)
    return (beaten + sampled) / (len(largest) + sampled)


def _t(difference: Array, variance: Array) -> Array:
    # The features are scaled to about 1. The floor keeps rounding from ranking those that
    # are constant within each set.
    return abs(difference) / np.sqrt(variance + 1e-8)


def _welch_t(a: Array, b: Array) -> Callable[[Array], Array]:
    """Each feature's t, as a function of which rows of the two sets are dealt to the first."""
    both = np.vstack([a, b])
    both = (both - both.mean(axis=0)) / (both.std(axis=0) + 1e-6)
    powers = np.hstack([both, both**2])
    totals = powers.sum(axis=0)

    def mean_and_variance(sums: Array, count: int) -> tuple[Array, Array]:
        mean, square = np.split(sums / count, 2, axis=-1)
        return mean, (square - mean**2) / (count - 1)

    def t_of(first: Array) -> Array:
        chosen = np.zeros((*first.shape[:-1], len(both)))
        np.put_along_axis(chosen, first, 1, axis=-1)
        sums = chosen @ powers
        mean_a, variance_a = mean_and_variance(sums, len(a))
        mean_b, variance_b = mean_and_variance(totals - sums, len(b))
        return _t(mean_b - mean_a, variance_a + variance_b)

    return t_of


def _paired_t(a: Array, b: Array) -> Callable[[Array], Array]:
    """The same for pairs, where dealing a row of the second set to the first swaps that pair."""
    change = (b - a) / (np.sqrt(np.mean((b - a) ** 2, axis=0)) + 1e-6)
    square = np.mean(change**2, axis=0)

    def t_of(first: Array) -> Array:
        mean = np.where(first < len(a), 1.0, -1.0) @ change / len(a)
        return _t(mean, (square - mean**2) / (len(a) - 1))

    return t_of
