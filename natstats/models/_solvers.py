"""The two halves of a round of learning: climbing over rotations, and refitting the density."""

from collections.abc import Iterator
from itertools import islice
from typing import Literal

import numpy as np
from scipy.linalg import lapack

from natstats._base import Array
from natstats._fast import dependence, em, energies, slope_function
from natstats._fast.standby import gradient_step
from natstats.reference.learners import isa_pairs
from natstats.reference.learning import BATCHES_A_ROUND, orthonormalise
from natstats.reference.mixture import EM_STEPS, Mixture
from natstats.reference.tree import Density, chow_liu, rooted

Structure = Literal["none", "pairs", "tree"]

#: The fast solver's angle and smoothing. It moves on whenever a round stalls, and ends at the last.
STAGES = ((0.18, 0.1), (0.09, 0.03), (0.04, 0.005), (0.012, 0.0))
#: Enough steps to outweigh the cost of a refit, and enough momentum to average out a batch's noise.
STEPS_A_ROUND, MOMENTUM = 50, 0.7


def paper_round(rotation: Array, density: Density, batches: Iterator[Array]) -> Array:
    """The recipe of Zoran and Weiss, which has a fixed step and a fixed length."""
    for z in islice(batches, BATCHES_A_ROUND):
        rotation = gradient_step(rotation, density, z)
    return rotation


def fast_round(
    rotation: Array, density: Density, batches: Iterator[Array], angle: float, smoothing: float
) -> Array:
    """Cayley steps with momentum, each of which turns a typical filter by `angle` radians.

    The marginal's sharp peak makes the true gradient mostly noise. Adding `smoothing` to every
    variance removes that noise, and many poor optima with it.
    """
    mixture = Mixture(density.mixture.weights, density.mixture.variances + smoothing)
    # At beta = 1 a pair looks the same however it is turned, and could never come apart.
    slopes = slope_function(Density(mixture, density.edges, density.beta * (1 - smoothing)))
    rotation, identity = rotation.astype(np.float32), np.eye(len(rotation), dtype=np.float32)
    velocity, length = np.zeros_like(identity), 0.0
    for batch in islice(batches, STEPS_A_ROUND):
        y = rotation @ batch.T
        gradient = slopes(y) @ y.T
        gradient = gradient - gradient.T
        # A slowly fading maximum, so that steps shrink as the gradient does.
        length = max(0.98 * length, float(np.linalg.norm(gradient)), 1e-12)
        velocity += (1 - MOMENTUM) * (gradient / length - velocity)
        half = velocity * (angle * len(rotation) ** 0.5 / 2)
        rotation = (2 * _inverse(identity - half) - identity) @ rotation  # (I - H)^-1 (I + H)
    return orthonormalise(rotation.astype(float))


def _inverse(matrix: Array) -> Array:
    """In float32, which NumPy would not keep. SciPy's `inv` holds the GIL throughout."""
    factors, pivots, _ = lapack.sgetrf(matrix)
    return lapack.sgetri(factors, pivots, lwork=64 * len(matrix), overwrite_lu=True)[0]


def fit_marginal(y: Array, n_scales: int) -> Mixture:
    """`Mixture.fit`, to all of these outputs."""
    energy, counts = energies(y)
    return em(Mixture.start(energy, counts, n_scales=n_scales), energy, counts, EM_STEPS)


def fit_density(
    y: Array,
    structure: Structure,
    previous: Density,
    *,
    refit_marginal: bool,
) -> tuple[Density, float]:
    """Fit (n_filters, n) float32 outputs. Also return their mean log-likelihood, from bins."""
    n_filters, n = y.shape
    energy, counts = energies(y)
    mixture = em(previous.mixture, energy, counts, 50 if refit_marginal else 0)
    likelihood = mixture.log_density(energy) @ counts / n
    if structure == "none" or n_filters == 1:
        return Density(mixture), likelihood
    if structure == "pairs":
        pairs = isa_pairs(n_filters)
        beta, information = dependence(y, pairs, mixture, learn_beta=False)
        return Density(mixture, pairs, beta), likelihood + information.sum()
    pairs = _candidates(y, previous.edges)
    beta, information = dependence(y, pairs, mixture, learn_beta=True)
    chosen = chow_liu(pairs, information, n_filters)
    edges, order = rooted(pairs[chosen], n_filters)
    return Density(mixture, edges, beta[chosen][order]), likelihood + information[chosen].sum()


#: A swap that raises the pairs' correlations by less may be noise.
_LEAST_GAIN = 0.03


def regroup(y: Array) -> Array:
    """An order of the filters that makes better pairs, by swaps that no small turn could make."""
    n_filters = len(y)
    affinity = np.pad(_affinity(y), (0, n_filters % 2))  # An odd filter's partner is a blank.
    order = np.arange(len(affinity))
    partner = order ^ 1
    while True:
        moved = affinity[np.ix_(order[partner], order)]
        change = moved - moved.diagonal()[:, None]
        gain = change + change.T
        gain[np.arange(len(order)), partner] = 0
        a, b = np.unravel_index(gain.argmax(), gain.shape)
        if gain[a, b] < _LEAST_GAIN:
            break
        order[[a, b]] = order[[b, a]]
    pairs = np.sort(order.reshape(-1, 2), axis=1)
    return pairs[np.argsort(pairs[:, 1] == n_filters, kind="stable")].ravel()[:n_filters]


#: Added to the magnitudes, or those near 0 would rule their logarithms.
_LOG_OFFSET = 0.2
#: About so many partners are listed in all, which is every pair of up to 20 filters.
_SHORTLIST = 400


def _affinity(y: Array) -> Array:
    """The correlations of the log magnitudes: a guide to dependence from one matrix product."""
    size = np.empty_like(y)
    for outputs, row in zip(y, size, strict=True):  # which stay in the cache meanwhile
        np.log(abs(outputs) + _LOG_OFFSET, out=row)
        row -= row.mean()
    covariance = (size @ size.T).astype(float)
    spread = np.sqrt(covariance.diagonal()) + 1e-12
    return covariance / np.outer(spread, spread)


def _candidates(y: Array, edges: Array) -> Array:
    """The pairs worth weighing: all of them up to 20 filters, and beyond that a shortlist.

    The list has each filter's best partners by affinity, the best tree by affinity so that it
    spans, and the present edges so that the new tree is never the worse one.
    """
    n_filters, affinity = len(y), _affinity(y)
    np.fill_diagonal(affinity, -np.inf)
    partners = np.argsort(-affinity, axis=1)[:, : max(3, _SHORTLIST // n_filters)]
    listed = np.zeros((n_filters, n_filters), bool)
    np.put_along_axis(listed, partners, True, axis=1)
    every = np.column_stack(np.triu_indices(n_filters, 1))
    for tree in (edges, every[chow_liu(every, affinity[*every.T], n_filters)]):
        listed[*tree.T] = True
    return every[(listed | listed.T)[*every.T]]
