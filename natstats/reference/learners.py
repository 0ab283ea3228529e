"""The three models that rotate, each learned from (n, d) white data z ("Learning details").

They alternate as `paper_solver` does, between gradient steps and a new density. But its batches of
10 are mostly noise, and with 128 filters it is still far from the optimum after 50 rounds. So
these take larger batches, and steps that shrink. Like any learner that natstats checks, they
return parameters alone.
"""

from collections.abc import Callable
from itertools import islice

import numpy as np

from natstats._base import Array
from natstats.reference.learning import gradient_step, learn_tree, mini_batches, orthonormalise
from natstats.reference.mixture import Mixture
from natstats.reference.numerics import pooled
from natstats.reference.tree import Density

#: Patches in a batch, batches in a round, and the patches to which each round's density is fitted.
_BATCH, _BATCHES_A_ROUND, _SAMPLE = 500, 100, 5000
#: For each round, the length of a step for one filter, and the smoothing of the density.
_ROUNDS = np.geomspace([0.4, 0.1], [0.04, 0.003], 16)


def fit_ica(z: Array, rng: np.random.Generator) -> Array:
    """The (d, d) rotation whose rows are the filters of ICA, which has no edges.

    >>> rng = np.random.default_rng(0)
    >>> filters = orthonormalise(rng.standard_normal((3, 3)))
    >>> rotation = fit_ica(rng.laplace(0, 0.5**0.5, (4000, 3)) @ filters, rng)
    >>> bool(abs(rotation @ filters.T).max(axis=1).min() > 0.99)  # up to order and sign
    True
    """
    return _learn(z, rng, lambda y, mixture: Density(mixture))[0]


def fit_isa(z: Array, rng: np.random.Generator) -> Array:
    """The same for ISA, in which the rows 2k and 2k + 1 are a pair with beta = 1.

    >>> rng = np.random.default_rng(0)
    >>> z = rng.standard_normal((4000, 4)) * rng.exponential(1, (4000, 2)).repeat(2, axis=1) ** 0.5
    >>> np.sort((fit_isa(z, rng)[:, :2] ** 2).sum(axis=1)).round().tolist()  # two rows span each
    [0.0, 0.0, 1.0, 1.0]
    """
    pairs = isa_pairs(z.shape[1])
    return _learn(z, rng, lambda y, mixture: Density(mixture, pairs, np.ones(len(pairs))))[0]


def fit_tree(z: Array, rng: np.random.Generator) -> tuple[Array, Array, Array]:
    """The tree model's rotation, its (d - 1, 2) edges, and their betas.

    >>> rng = np.random.default_rng(0)
    >>> rotation, edges, beta = fit_tree(rng.laplace(0, 0.5**0.5, (4000, 3)), rng)
    >>> edges.shape, bool(beta.max() < 0.3)  # these sources are independent
    ((2, 2), True)
    """
    rotation, density = _learn(z, rng, learn_tree, learns_beta=True)
    return rotation, density.edges, density.beta


def isa_pairs(n_filters: int) -> Array:
    """The edges of ISA. An odd last filter stands alone."""
    return np.arange(n_filters - n_filters % 2).reshape(-1, 2)


def _learn(
    z: Array,
    rng: np.random.Generator,
    fit_structure: Callable[[Array, Mixture], Density],
    *,
    learns_beta: bool = False,
) -> tuple[Array, Density]:
    def fit_density(y: Array) -> Density:
        return fit_structure(y, Mixture.fit(*pooled(y * y), n_scales=16))

    z = rng.permutation(z)
    batches, d = mini_batches(z, _BATCH, rng), z.shape[1]
    rotation = orthonormalise(rng.standard_normal((d, d)))
    for step, smoothing in _ROUNDS:
        (weights, variances), edges, beta = fit_density(z[:_SAMPLE] @ rotation.T)
        # The marginal's sharp peak makes the gradient noisy, and gives it many poor optima.
        blunt = Mixture(weights, variances + smoothing)
        # At beta = 1 a pair looks the same however it is turned, and could never come apart.
        density = Density(blunt, edges, beta * (1 - smoothing) if learns_beta else beta)
        for batch in islice(batches, _BATCHES_A_ROUND):
            rotation = gradient_step(rotation, density, batch, step * np.sqrt(d))
    return rotation, fit_density(z @ rotation.T)
