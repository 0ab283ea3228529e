"""The density's kernels. Scoring is exact. Training is in float32, with tables for exponentials.

The leading bits of a positive float are close to its logarithm, so they index a table that has
the same relative precision everywhere and that no value can overrun. Outputs are laid out as
(filters, samples).
"""

import math
from collections.abc import Callable
from functools import reduce

import numpy as np

from natstats._base import Array
from natstats._fast.jit import inline, kernel, part
from natstats._fast.lanes import Lanes, load, power_of_two, store
from natstats.reference.mixture import MIN_VARIANCE, MIN_WEIGHT, Mixture
from natstats.reference.numerics import in_chunks
from natstats.reference.tree import Density

#: Bits dropped for 64 entries an octave in the tables, and 32 bins an octave in the histograms.
FINE, COARSE = 17, 18
#: Look-ups and arithmetic are separate loops over so many samples, so that the latter vectorises.
_BLOCK = 1024
#: The most steps of EM for one beta. It stops short of its limit only where the likelihood is flat.
_BETA_STEPS = 1000


def centres(shift: int) -> Array:
    """The middle of each cell of non-negative floats whose bits agree above `shift`."""
    bits = (np.arange(1 << (31 - shift), dtype=np.uint32) << shift) + (1 << (shift - 1))
    largest = np.finfo(np.float32).max.view(np.uint32)
    return np.minimum(bits, largest).view(np.float32).astype(float)


def _tables(mixture: Mixture) -> list[Array]:
    """For one output and for an isotropic pair, a row for each cell of energy.

    It holds the density as `scaled_components` scales it (for one output, its reciprocal), and the
    posterior mean precision.
    """
    energy, tables = centres(FINE), []
    # Most cells lie so far from every variance that they repeat the nearest one in this range.
    limits = mixture.variances.min() * 1e-10, mixture.variances.max() * 1e10
    first, last = np.searchsorted(energy, limits).clip(max=len(energy) - 1)
    for dim, power in ((1, -1), (2, 1)):
        density, precision = mixture.density_and_precision(energy[first : last + 1], dim)
        table = np.column_stack([density**power, precision]).astype(np.float32)
        tables.append(np.pad(table, [(first, len(energy) - 1 - last), (0, 0)], mode="edge"))
    return tables


def slope_function(density: Density) -> Callable[[Array], Array]:
    """`density.gradient`, for outputs that are laid out as (filters, samples)."""
    tables, edges = _tables(density.mixture), _as_pairs(density.edges)
    beta = np.array(density.beta, float)
    return lambda y: slopes(_as_outputs(y), edges, beta, *tables)


def energies(y: Array) -> tuple[Array, Array]:
    """`pooled(y * y)`."""
    histogram = energy_histogram(_as_outputs(y))
    seen = histogram[histogram.real > 0]
    return seen.imag / seen.real, seen.real


def dependence(
    y: Array, pairs: Array, mixture: Mixture, *, learn_beta: bool
) -> tuple[Array, Array]:
    """The reference's `dependence`, for outputs that are laid out as (filters, samples)."""
    counts = ratio_histograms(_as_outputs(y), _as_pairs(pairs), *_tables(mixture))
    ratios, counts = _occupied(counts)
    beta = beta_em(ratios, counts, _BETA_STEPS) if learn_beta else np.ones(len(pairs))
    gains = np.log(np.outer(beta, ratios) + (1 - beta[:, None]))
    return beta, (counts * gains).sum(axis=1) / y.shape[1]


def jackknifed_betas(groups: list[Array], pairs: Array, mixture: Mixture) -> Array:
    """The histograms add up, so each group is counted only once."""
    tables, pairs = _tables(mixture), _as_pairs(pairs)
    each = [ratio_histograms(_as_outputs(y), pairs, *tables) for y in groups]
    total = reduce(np.add, each)
    seen, (ratios, counts) = total.any(axis=0), _occupied(total)
    rest = (counts - left_out.compress(seen, axis=1) for left_out in each)
    return np.array([beta_em(ratios, some, _BETA_STEPS) for some in (counts, *rest)])


def _occupied(counts: Array) -> tuple[Array, Array]:
    """The ratios that any pair has had, and their counts."""
    seen = counts.any(axis=0)
    return centres(COARSE)[seen], counts.compress(seen, axis=1)


# Any other type or layout would compile a kernel again, and one that nothing has checked.
def _as_outputs(y: Array) -> Array:
    return np.require(y, np.float32, ["C", "A", "W"])


def _as_pairs(pairs: Array) -> Array:
    return np.array(pairs, np.int64, order="C")


@part(forceinline=True)
def _cell(value: float, shift: int) -> np.uint32:
    return np.uint32((np.float32(value).view(np.uint32) & 0x7FFFFFFF) >> shift)


@kernel(fastmath=True)
def slopes(y: Array, edges: Array, beta: Array, single: Array, double: Array) -> Array:
    """The derivative of the log density by each output."""
    n_filters, n = y.shape
    result = np.empty_like(y)
    if len(edges) == 0:
        for i in range(n_filters):
            for t in range(n):
                result[i, t] = -y[i, t] * single[_cell(y[i, t] * y[i, t], FINE), 1]
        return result
    inverse, precision = np.empty_like(y), np.empty_like(y)
    for i in range(n_filters):
        for t in range(n):
            cell = _cell(y[i, t] * y[i, t], FINE)
            inverse[i, t], precision[i, t] = single[cell, 0], single[cell, 1]
        for t in range(n):
            result[i, t] = -y[i, t] * precision[i, t]
    share, joint = np.empty(n, np.float32), np.empty(n, np.float32)
    for edge in range(len(edges)):
        i, j = edges[edge]
        on, off = np.float32(beta[edge]), np.float32(1 - beta[edge])
        for t in range(n):
            cell = _cell(y[i, t] * y[i, t] + y[j, t] * y[j, t], FINE)
            share[t], joint[t] = double[cell, 0], double[cell, 1]
        for t in range(n):
            dependent = on * share[t] * inverse[i, t] * inverse[j, t]
            share[t] = dependent / (dependent + off)
        for end in (i, j):
            for t in range(n):
                result[end, t] += y[end, t] * share[t] * (precision[end, t] - joint[t])
    return result


@kernel
def energy_histogram(y: Array) -> Array:
    """Each coarse cell's count of squared outputs, with their sum as its imaginary part."""
    histogram, values = np.zeros(1 << (31 - COARSE), np.complex128), y.ravel()
    cells, squares = np.empty(_BLOCK, np.uint32), np.empty(_BLOCK)
    for start in range(0, len(values), _BLOCK):
        block = values[start : start + _BLOCK]
        for t in range(len(block)):
            square = block[t] * block[t]
            cells[t], squares[t] = _cell(square, COARSE), square
        for t in range(len(block)):
            histogram[cells[t]] += complex(1, squares[t])  # one addition updates both
    return histogram


@kernel(fastmath=True)
def ratio_histograms(y: Array, pairs: Array, single: Array, double: Array) -> Array:
    """For each pair, counts by coarse cell of its isotropic over its independent density."""
    n_filters, n = y.shape
    inverse = np.empty_like(y)
    for i in range(n_filters):
        for t in range(n):
            inverse[i, t] = single[_cell(y[i, t] * y[i, t], FINE), 0]
    counts = np.zeros((len(pairs), 1 << (31 - COARSE)), np.int32)
    cells, joint = np.empty(_BLOCK, np.uint32), np.empty(_BLOCK, np.float32)
    for pair in range(len(pairs)):
        i, j = pairs[pair, 0], pairs[pair, 1]
        for start in range(0, n, _BLOCK):
            a, b = y[i][start : start + _BLOCK], y[j][start : start + _BLOCK]
            over_a, over_b = inverse[i][start:], inverse[j][start:]
            for t in range(len(a)):
                cells[t] = _cell(a[t] * a[t] + b[t] * b[t], FINE)
            for t in range(len(a)):
                joint[t] = double[cells[t], 0]
            for t in range(len(a)):
                cells[t] = _cell(joint[t] * over_a[t] * over_b[t], COARSE)
            for t in range(len(a)):
                counts[pair, cells[t]] += 1
    return counts


@kernel(fastmath=True)
def beta_em(ratios: Array, counts: Array, steps: int) -> Array:
    """Each pair's beta by EM from 0.5, given how often it had each ratio."""
    beta = np.full(len(counts), 0.5)
    for pair in range(len(counts)):
        weights = counts[pair] / counts[pair].sum()
        # The likelihood is concave in beta. If it peaks at an end, EM would only creep there.
        if (weights / ratios).sum() <= 1 or (weights * ratios).sum() <= 1:
            beta[pair] = (weights * ratios).sum() > 1
            continue
        for _ in range(steps):
            old, new = beta[pair], 0.0
            for k in range(len(ratios)):
                new += weights[k] * old * ratios[k] / (old * ratios[k] + 1 - old)
            beta[pair] = min(new, 1.0)
            if abs(new - old) < 1e-5:
                break
    return beta


_TAYLOR = np.array([1 / math.factorial(k) for k in range(12)])


def log_density(density: Density, y: Array) -> Array:
    """`density.log_density(y)`, to 13 digits, with each sum over the components in one pass."""
    (weights, variances), (i, j), beta = density.mixture, density.edges.T, density.beta[:, None]
    precisions = 1 / variances

    def summed_terms(energy: Array, dim: int) -> Array:
        heights = np.log(weights) + dim / 2 * np.log(precisions / (2 * np.pi))
        rates = (precisions.min() - precisions) / 2
        return _sum_of_exponentials(energy.ravel(), heights, rates).reshape(energy.shape)

    def score(some: Array) -> Array:
        # With a row for each filter, an edge takes whole rows. The kernel reads them in eights.
        energy = np.zeros((y.shape[1], len(some) + -len(some) % 8))
        np.square(some.T, out=energy[:, : len(some)])
        marginal = summed_terms(energy, 1)
        ratio = summed_terms(energy[i] + energy[j], 2) / (marginal[i] * marginal[j])
        marginals = np.log(marginal).sum(axis=0) - energy.sum(axis=0) / (2 * variances.max())
        return (marginals + np.log(beta * ratio + (1 - beta)).sum(axis=0))[: len(some)]

    return in_chunks(score, y, 8 * (1 + 4096 // y.shape[1]))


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


def em(mixture: Mixture, energy: Array, counts: Array, steps: int) -> Mixture:
    """`mixture.em`, for one dimension."""
    weights, variances = (np.array(each, float) for each in mixture)
    padded = (np.append(each, np.zeros(-len(each) % 8)) for each in (energy, counts))
    _em_in_place(weights, variances, *padded, steps)
    return Mixture(weights, variances)


@kernel(fastmath={"reassoc"})
def _em_in_place(
    weights: Array, variances: Array, energy: Array, counts: Array, steps: int
) -> None:
    components, share = np.empty((len(weights), len(energy))), np.empty(len(energy))
    for _ in range(steps):
        widest = variances.max()
        share[:] = 0
        for k in range(len(weights)):
            height = math.log(weights[k]) - math.log(2 * math.pi * variances[k]) / 2
            rate, row = (1 / widest - 1 / variances[k]) / 2, components[k]
            for i in range(0, len(energy), 8):
                component = _exp(max(height + rate * load(energy, i), -600))
                store(row, i, component)
                store(share, i, load(share, i) + component)
        for i in range(len(energy)):
            share[i] = counts[i] / share[i]
        for k in range(len(weights)):
            mass = moment = 0.0
            for i in range(len(energy)):
                mass += components[k, i] * share[i]
                moment += components[k, i] * share[i] * energy[i]
            weights[k], variances[k] = mass, max(moment / mass, MIN_VARIANCE)
        for least in (MIN_WEIGHT, 0.0):
            total = weights.sum()
            for k in range(len(weights)):
                weights[k] = max(weights[k] / total, least)
