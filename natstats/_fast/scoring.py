"""The exact log density, with the sum over the mixture's components in one pass."""

import math

import numpy as np

from natstats._base import Array
from natstats._fast.jit import kernel
from natstats._fast.lanes import Lanes, load, power_of_two, store
from natstats._fast.search import inline
from natstats.reference._arrays import in_chunks
from natstats.reference.mixture import Mixture
from natstats.reference.tree import Density

_TAYLOR = np.array([1 / math.factorial(k) for k in range(12)])


class _SummedMixture(Mixture):
    def terms(self, energy: Array, dim: int) -> Array:
        """The reference's terms, already summed over their first axis."""
        precisions = 1 / self.variances
        heights = np.log(self.weights) + dim / 2 * np.log(precisions / (2 * np.pi))
        flat = np.append(energy, np.zeros(-energy.size % 8))
        sums = _sum_of_exponentials(flat, heights, (precisions.min() - precisions) / 2)
        return sums[: energy.size].reshape(1, *energy.shape)


def log_density(density: Density, y: Array) -> Array:
    """`density.log_density(y)`, to 13 digits."""
    summed = density._replace(mixture=_SummedMixture(*density.mixture))
    return in_chunks(summed._log_density, y, max(1, 32768 // y.shape[1]))


@inline
def _exp(x: Lanes) -> Lanes:
    """For x from -600 to 600: a power of two, times a series for the remainder."""
    octaves = np.rint(x * (1 / math.log(2)))
    r = x - octaves * math.log(2)
    square, series = r * r, 0 * r
    for k in range(10, -1, -2):
        series = series * square + (_TAYLOR[k] + _TAYLOR[k + 1] * r)
    return series * power_of_two(octaves)


@kernel
def _sum_of_exponentials(energy: Array, heights: Array, rates: Array) -> Array:
    sums = np.empty(len(energy))
    for i in range(0, len(energy), 8):
        x = load(energy, i)
        total = 0 * x
        for k in range(len(heights)):
            total += _exp(max(heights[k] + rates[k] * x, -600))
        store(sums, i, total)
    return sums
