"""Learning the tree model from whitened patches z: the betas, the tree and the filters y = R z."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from natstats._base import Array
from natstats.reference.mixture import Mixture
from natstats.reference.numerics import in_chunks, limit_of_em, pooled
from natstats.reference.tree import Density, chow_liu, rooted

#: Patches in a batch, batches between two fits of the tree, and the Frobenius norm of a step. They
#: are from the NIPS paper; the slides give only the 500.
BATCH, BATCHES_A_ROUND, STEP = 10, 500, 0.1


def fit_beta(ratios: Array, weights: Array) -> float:
    """One pair's beta, at which EM comes to rest (slides: "Joint pairwise density function").

    Each of `ratios` is the pair's isotropic density divided by the product of its marginals.
    `weights` are their relative frequencies, and sum to 1.
    """

    def em_step(beta: float) -> float:
        tied = beta * ratios / (beta * ratios + (1 - beta))  # the E step
        return float(weights @ tied)  # the M step

    return limit_of_em(em_step)


def dependence(
    y: Array, pairs: Array, mixture: Mixture, *, learn_beta: bool = True
) -> tuple[Array, Array]:
    """Each pair's beta and its mutual information (slides: "Learning tree structure").

    `y` has the shape (n, n_filters). The information is the mean log ratio of the pair's density
    to its marginals, which is just what the edge would add to the log-likelihood.
    """

    def density(energy: Array, dim: int) -> Array:
        return in_chunks(
            lambda part: mixture.scaled_components(part, dim).sum(axis=0), energy, 4096
        )

    energy = np.square(y.T, dtype=float)
    single = [density(row, 1) for row in energy]
    beta, information = np.ones(len(pairs)), np.zeros(len(pairs))
    for k, (i, j) in enumerate(pairs):
        ratios, counts = pooled(density(energy[i] + energy[j], 2) / (single[i] * single[j]))
        if learn_beta:
            beta[k] = fit_beta(ratios, counts / len(y))
        information[k] = counts @ np.log(beta[k] * ratios + (1 - beta[k])) / len(y)
    return beta, information


def learn_tree(y: Array, mixture: Mixture) -> Density:
    """The most likely tree and betas for (n, n_filters) outputs ("Learning tree structure").

    >>> mixture = Mixture(np.array([0.8, 0.2]), np.array([0.1, 4.6]))
    >>> chain = Density(mixture, np.array([[0, 2], [2, 1]]), np.ones(2))
    >>> learn_tree(chain.sample(2000, 3, np.random.default_rng(0)), mixture).edges.tolist()
    [[0, 2], [2, 1]]
    """
    n_filters = y.shape[1]
    pairs = np.column_stack(np.triu_indices(n_filters, 1))
    beta, information = dependence(y, pairs, mixture)
    chosen = chow_liu(pairs, information, n_filters)
    edges, order = rooted(pairs[chosen], n_filters)
    return Density(mixture, edges, beta[chosen][order])


def orthonormalise(matrix: Array) -> Array:
    """(R R^T)^(-1/2) R, the nearest orthogonal matrix (slides: "Learning the filter matrix")."""
    left, _, right = np.linalg.svd(matrix)
    return left @ right


def gradient_step(rotation: Array, density: Density, z: Array, step: float = STEP) -> Array:
    """Add the gradient, scaled to `step`, and orthonormalise ("Learning the filter matrix")."""
    gradient = density.gradient(z @ rotation.T).T @ z  # d log p / dR, summed over the batch
    return orthonormalise(rotation + step * gradient / (np.linalg.norm(gradient) + 1e-300))


def mini_batches(z: Array, size: int, rng: np.random.Generator) -> Iterator[Array]:
    """Endless passes over the rows, which should already be shuffled."""
    batches = np.array_split(z, max(1, len(z) // size))
    while True:
        yield from (batches[k] for k in rng.permutation(len(batches)))


def paper_solver(
    z: Array, rounds: int, rng: np.random.Generator, n_scales: int = 16
) -> tuple[Array, Density]:
    """Learn the rotation R and the density of R z from (n, d) white data ("Learning details").

    The mixture is fitted once. `TreeComponents(solver="paper", refit_marginal=False)` takes the
    same steps. It also checks its input, and weighs only the likelier pairs when there are many.

    >>> rng = np.random.default_rng(0)
    >>> filters = orthonormalise(rng.standard_normal((3, 3)))
    >>> y = Density(Mixture(np.array([0.8, 0.2]), np.array([0.1, 4.6]))).sample(4000, 3, rng)
    >>> rotation, _ = paper_solver(y @ filters, rounds=3, rng=rng)
    >>> bool(abs(rotation @ filters.T).max(axis=1).min() > 0.95)  # up to order and sign
    True
    """
    mixture = Mixture.fit(*pooled(z * z), n_scales=n_scales)
    rotation = orthonormalise(rng.standard_normal((z.shape[1], z.shape[1])))
    batches = mini_batches(rng.permutation(z), BATCH, rng)
    for _ in range(rounds):
        density = learn_tree(z @ rotation.T, mixture)
        for batch in islice(batches, BATCHES_A_ROUND):
            rotation = gradient_step(rotation, density, batch)
    return rotation, learn_tree(z @ rotation.T, mixture)
