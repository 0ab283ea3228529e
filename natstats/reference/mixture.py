"""The Gaussian scale mixture that every filter shares, and its EM.

Slides: "Joint pairwise density function (cont.)". With dim=1 it is the marginal of one output,
and with dim=2 the dependent part of a pair's density.
"""

from typing import NamedTuple

import numpy as np

from natstats._base import Array

#: Flat patches all whiten to one point, onto which a component would otherwise collapse.
MIN_VARIANCE = 1e-4
#: EM divides by each component's share, so neither its weight nor its density may reach 0.
MIN_WEIGHT, _LOG_FLOOR = 1e-12, -600
#: Neighbouring scales overlap, so EM needs many steps to settle.
EM_STEPS = 500


class Mixture(NamedTuple):
    """Zero-mean isotropic Gaussians. The density depends on the energy, the sum of squares.

    >>> normal = Mixture(weights=np.ones(1), variances=np.ones(1))
    >>> np.exp(normal.log_density(energy=np.array([0, 1]))).round(3).tolist()
    [0.399, 0.242]
    """

    weights: Array
    variances: Array

    @classmethod
    def fit(cls, energy: Array, counts: Array, *, n_scales: int, dim: int = 1) -> "Mixture":
        """The likeliest mixture for energies that were each seen `counts` times."""
        start = cls.start(energy, counts, n_scales=n_scales, dim=dim)
        return start.em(energy, counts, steps=EM_STEPS, dim=dim)

    @classmethod
    def start(cls, energy: Array, counts: Array, *, n_scales: int, dim: int = 1) -> "Mixture":
        """Where EM begins: equal weights, and variances that span those of whitened images."""
        variances = np.average(energy, weights=counts) / dim * np.geomspace(1e-3, 30, n_scales)
        return cls(np.full(n_scales, 1 / n_scales), np.maximum(variances, MIN_VARIANCE))

    def scaled_components(self, energy: Array, dim: int) -> Array:
        """Each weights[k] N(y; 0, variances[k] I), along a new first axis, times a common factor.

        The factor is exp(energy / (2 v)), for the largest variance v. It undoes the decay of the
        widest Gaussian, so that the sum never underflows. It cancels in the ratio of a pair's
        density to its marginals.
        """
        along_first_axis = (-1, *[1] * np.ndim(energy))
        weight = self.weights.reshape(along_first_axis)
        precision = 1 / self.variances.reshape(along_first_axis)
        log_height = np.log(weight) + dim / 2 * np.log(precision / (2 * np.pi))
        decay = (precision - precision.min()) / 2  # a Gaussian's own, less the widest one's
        return np.exp(np.maximum(log_height - decay * energy, _LOG_FLOOR))

    def log_density(self, energy: Array, dim: int = 1) -> Array:
        """The logarithm of sum_k weights[k] N(y; 0, variances[k] I), where |y|^2 = energy."""
        return np.log(self.scaled_components(energy, dim).sum(axis=0)) - energy / (
            2 * self.variances.max()
        )

    def posterior(self, energy: Array, dim: int = 1) -> Array:
        """The probability of each component, along a new first axis."""
        components = self.scaled_components(energy, dim)
        return components / components.sum(axis=0)

    def density_and_precision(self, energy: Array, dim: int) -> tuple[Array, Array]:
        """The sum of those, and the posterior mean m of 1 / variance: d log p / dy = -m y."""
        components = self.scaled_components(energy, dim)
        density = components.sum(axis=0)
        return density, np.einsum("k,k...", 1 / self.variances, components) / density

    def em(self, energy: Array, counts: Array, *, steps: int, dim: int = 1) -> "Mixture":
        """Take steps of EM on energies that were each seen `counts` times."""
        mixture = self
        for _ in range(steps):
            posterior = mixture.posterior(energy, dim)  # the E step
            mass = posterior @ counts  # the M step, from here on
            variances = posterior @ (counts * energy) / (dim * mass)
            weights = np.maximum(mass / mass.sum(), MIN_WEIGHT)
            mixture = Mixture(weights / weights.sum(), np.maximum(variances, MIN_VARIANCE))
        return mixture
