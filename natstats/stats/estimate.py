"""A value with its 95% interval, and the ways of resampling that give one."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import stdtrit

from natstats._base import Array
from natstats.reference.numerics import in_chunks

Z95 = 1.959964


class Estimate(NamedTuple):
    """A measured value and the ends of its 95% interval."""

    value: float
    low: float
    high: float

    @classmethod
    def exact(cls, value: float | np.number) -> "Estimate":
        return cls(float(value), float(value), float(value))

    @classmethod
    def from_error(cls, value: float, standard_error: float, groups: int) -> "Estimate":
        """Student's interval, for a standard error that was estimated from `groups` groups."""
        half = stdtrit(groups - 1, 0.975) * standard_error if groups > 1 else np.inf
        return cls(float(value), float(value - half), float(value + half))

    @classmethod
    def from_jackknife(cls, value: float, rest: Sequence[float] | Array) -> "Estimate":
        """From a statistic of all the groups, and of all but one for each group in turn."""
        return cls.from_error(value, float(np.sqrt(jackknife_variance(rest))), len(rest))

    @classmethod
    def from_resamples(cls, values: Sequence[float] | Array, tail: float = 0.025) -> "Estimate":
        """From the values that `bootstrap` gives."""
        value, *resampled = map(float, values)
        low, high = np.quantile(resampled, [tail, 1 - tail]) if resampled else (-np.inf, np.inf)
        return cls(value, min(float(low), value), max(float(high), value))

    @property
    def half_width(self) -> float:
        return (self.high - self.low) / 2

    def envelope(self, others: Iterable["Estimate"]) -> "Estimate":
        """Keep the value, and widen the interval to hold those that other choices give."""
        everyone = [self, *others]
        return Estimate(self.value, min(e.low for e in everyone), max(e.high for e in everyone))

    def widen(self, margin: float) -> "Estimate":
        return Estimate(self.value, self.low - margin, self.high + margin)

    def clip(self, low: float, high: float) -> "Estimate":
        return Estimate(*(min(max(x, low), high) for x in self))


def jackknife_errors(rest: Sequence[float] | Array) -> Array:
    """What each group adds to a statistic's error, from its values without each group in turn."""
    return (np.mean(rest, axis=0) - np.asarray(rest)) * np.sqrt(1 - 1 / len(rest))


def jackknife_variance(rest: Sequence[float] | Array) -> Array:
    return np.square(jackknife_errors(rest)).sum(axis=0)


def jackknife(statistic: Callable[[Array], float], groups: Array) -> Estimate:
    """Estimate a smooth statistic of `groups.sum(axis=0)` by leaving out one group at a time."""
    total = groups.sum(axis=0)
    rest = [statistic(total - group) for group in groups] if len(groups) > 1 else [0.0]
    return Estimate.from_jackknife(statistic(total), rest)


def bootstrap(
    statistic: Callable[[Array], ArrayLike],
    groups: Array,
    rng: np.random.Generator,
    tail: float = 0.025,
) -> Array:
    """A statistic of the groups' sum, and then of enough resamples to estimate such a tail.

    This serves statistics that jump, such as the place of a peak, where the jackknife fails.
    `groups` has a row for each.
    """
    n, groups = len(groups), groups.astype(float)
    weights = rng.multinomial(n, np.full(n, 1 / n), size=round(10 / tail) if n > 1 else 0)

    def of_totals(some: Array) -> Array:
        return np.array([statistic(total) for total in some @ groups])

    return in_chunks(of_totals, np.vstack([np.ones(n), weights]), 64)


def grouped_mean(values: Array, labels: Array) -> Estimate:
    """The mean of `values`, where those with the same label (an image) are not independent."""
    group = np.unique(labels, return_inverse=True)[1]
    sums = np.column_stack([np.bincount(group, values), np.bincount(group)])
    return jackknife(lambda total: total[0] / total[1], sums)
