"""The Jensen-Shannon divergence between two populations of images, from a sample of each.

The divergence is the sum over bins of (q - p) g(p, q), for a function g that is called the witness
here. Putting the same sample in both factors reads high, since its noise is then multiplied by
itself. So each fold of the images gives q - p, and the other folds give g. If the populations are
the same, the mean of that product is exactly zero, whatever the sizes of the sets and the images.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from natstats._base import Array
from natstats.stats.estimate import Estimate, jackknife_errors, jackknife_variance
from natstats.stats.histograms import Histograms

_TINY = 1e-12


def mean(side: Histograms, name: str) -> Array:
    """Here each image's histograms are scaled to a total of 1, so these are frequencies."""
    return side.total(name) / side.images


def _splits(side: Histograms, name: str) -> Iterator[tuple[Array, Array]]:
    """The mean of each group that has images, and the mean of all the others."""
    total = side.total(name)
    for own, size in zip(side.counts[name], side.sizes, strict=True):
        if size:
            yield own / size, (total - own) / (side.images - size)


def _errors(sums: Array, sizes: Array) -> Array:
    """What each group adds to the error of the mean. Their squares sum to its variance."""
    n, images = np.count_nonzero(sizes), sizes.sum()
    return (sums - np.outer(sizes, sums.sum(axis=0) / images)) * (np.sqrt(n / (n - 1)) / images)


def errors_of_difference(a: Histograms, b: Histograms, name: str, paired: bool) -> Array:
    if paired:
        return _errors(b.counts[name] - a.counts[name], a.sizes)
    return np.vstack([_errors(side.counts[name], side.sizes) for side in (a, b)])


#: Honest samples fall this many lower half-widths below zero about once in a thousand times.
_FAR_BELOW = 1.25


class Divergence(NamedTuple):
    """An estimate in bits, with what is needed to compare it with another on the same reference."""

    estimate: Estimate
    #: The error that each group of the reference adds, or each group of pairs.
    shared_errors: Array
    #: The variance that the candidate's own images add, if they are not paired.
    own_variance: float
    #: The variance that would remain if the two populations were the same.
    null_variance: float
    folds: int

    @property
    def is_far_below_zero(self) -> bool:
        """By more than chance allows, as when one scene is in two folds."""
        value, low, _ = self.estimate
        return value < _FAR_BELOW * (low - value) - 1e-6


def witness(p: Array, q: Array) -> Array:
    """The g for which the divergence is sum((q - p) g). It runs from -1/2 to 1/2."""
    d = ((q - p) / (p + q + _TINY)).clip(_TINY - 1, 1 - _TINY)
    d[d == 0] = _TINY**2
    return ((1 + d) * np.log1p(d) + (1 - d) * np.log1p(-d)) / (4 * np.log(2) * d)


def plug_in(p: Array, q: Array) -> float:
    """The divergence in bits between two known distributions."""
    return float(((q - p) * witness(p, q)).sum())


def divergence(
    a: Histograms, b: Histograms, name: str, *, paired: bool, tail: float = 0.025
) -> Divergence:
    """Estimate it for reference `a` and candidate `b`, which have the same groups.

    A scene that both show must be in one group. If `paired`, every group holds only such scenes.
    A positive estimate has the chance `tail` of a lower end that is too high.
    """
    p, q, folds_a, folds_b = mean(a, name), mean(b, name), a, b
    whole, filled = plug_in(p, q), np.flatnonzero(b.sizes)
    if not paired and len(filled) < len(b.sizes):  # every fold needs images of both sets
        folds = np.arange(len(b.sizes)) % len(filled)
        folds[filled] = np.arange(len(filled))
        folds_a, folds_b = a.pooled(folds), b.pooled(folds)
    used, shared = np.flatnonzero(folds_a.sizes), np.zeros(len(a.sizes))
    if (n := len(used)) < 2:
        return Divergence(Estimate(whole, -np.inf, np.inf), shared, 0, np.inf, n)

    held_out, rest = [], []
    for (p_fold, p_rest), (q_fold, q_rest) in zip(
        _splits(folds_a, name), _splits(folds_b, name), strict=True
    ):
        g = witness(p_rest, q_rest)
        held_out.append(((q_fold - p_fold) * g).sum())
        rest.append(((q_rest - p_rest) * g).sum())
    shares = folds_a.sizes / a.sizes.sum() + folds_b.sizes / b.sizes.sum()
    value = np.average(held_out, weights=shares[used])

    if paired:
        shared[used], own = jackknife_errors(rest), 0.0
    else:
        shared = jackknife_errors([plug_in(p_rest, q) for _, p_rest in _splits(a, name)])
        own = float(jackknife_variance([plug_in(p, q_rest) for _, q_rest in _splits(b, name)]))
    null = _null_variance(errors_of_difference(a, b, name, paired), p, q)
    variance = max((shared**2).sum() + own, null)
    estimate = Estimate.from_error(value, np.sqrt(variance), n)
    if value > 0:
        estimate = estimate._replace(low=_lowest(value, variance, null, stdtrit(n - 1, 1 - tail)))
    # Where bins are seldom filled, a true divergence is read low. The jackknife then reads high.
    corrected = whole + (n - 1) * (whole - np.mean(rest))
    estimate = estimate._replace(high=estimate.high + max(float(corrected - value), 0))
    return Divergence(estimate.clip(-1, 1), shared, own, null, n)


#: At zero, the jackknife gives two to three times the true variance. This share of it guards the
#: quadratic form's own estimate, which is too small when a few images stand out.
_JACKKNIFE_AT_ZERO = 0.4


def _lowest(value: float, variance: float, null: float, t: float) -> float:
    """The least divergence that the value exceeds by no more than t of its standard errors.

    The variance falls with the divergence, along a line from the jackknife's to that at zero.
    """
    null = max(null, _JACKKNIFE_AT_ZERO * variance)
    if value <= t * np.sqrt(null):
        return float(value - t * np.sqrt(null))
    half_slope = t**2 * (variance - null) / value / 2
    return float(value + half_slope - np.sqrt(half_slope**2 + t**2 * variance))


def _null_variance(errors: Array, p: Array, q: Array) -> float:
    """Near zero the divergence is a quadratic form, whose variance the jackknife may miss."""
    gap = np.maximum(abs(q - p), 1e-3 * (p + q) + _TINY)
    noise = errors * np.sqrt(witness((p + q - gap) / 2, (p + q + gap) / 2) / gap)
    products = noise @ noise.T
    np.fill_diagonal(products, 0)
    return float(2 * (products**2).sum())


#: Chance reaches this many standard deviations once in 4,000 times. With n groups the most that
#: can be reached is the root of n, so a share of that must do for a few.
_CORRESPONDING, _SHARE_OF_MOST = 3.5, 0.75


def groups_correspond(a: Histograms, b: Histograms) -> bool:
    """Whether each group of one set is far more like the same group of the other than the rest."""
    used = np.flatnonzero(b.sizes)
    if len(used) < 3:
        return False
    roots = (np.sqrt(x.counts["cell"][used] / x.sizes[used, None]) for x in (a, b))
    first, second = (x - x.mean(axis=0) for x in roots)
    likeness = first @ second.T
    # Shuffling the groups gives the trace a mean of 0, and this variance (Hoeffding, 1951).
    variance = (likeness**2).sum() / (len(used) - 1)
    return bool(
        np.trace(likeness)
        > min(_CORRESPONDING, _SHARE_OF_MOST * np.sqrt(len(used))) * np.sqrt(variance)
    )


def differ(first: Divergence, second: Divergence) -> bool:
    """Whether the 95% interval of the difference of two divergences leaves out zero."""
    shared = ((first.shared_errors - second.shared_errors) ** 2).sum()
    variance = max(
        shared + first.own_variance + second.own_variance,
        first.null_variance + second.null_variance,
    )
    gap = abs(first.estimate.value - second.estimate.value)
    return Estimate.from_error(gap, np.sqrt(variance), min(first.folds, second.folds)).low > 0
