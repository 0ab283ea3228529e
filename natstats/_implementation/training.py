"""The inner loops of training: kernels where they can be had, and otherwise the reference.

Filter outputs have the shape (n_filters, n) here, where the reference has their transpose.
"""

from collections.abc import Callable
from types import ModuleType
from typing import Any

import numpy as np

from natstats._base import Array
from natstats._implementation import kernels
from natstats.reference import learning
from natstats.reference.mixture import Mixture, pooled
from natstats.reference.tree import Density


def slope_function(density: Density) -> Callable[[Array], Array]:
    """A function from outputs to the derivative of the log density by each."""
    if fast := kernels.load("training", _agrees):
        return fast.slope_function(density)
    return lambda y: density.gradient(y.T.astype(float)).T.astype(y.dtype)


def energies(y: Array) -> tuple[Array, Array]:
    """All the squared outputs, pooled into bins 2% wide: each bin's mean, and its count."""
    if fast := kernels.load("training", _agrees):
        return fast.energies(y)
    return pooled(y * y)


def dependence(
    y: Array, pairs: Array, mixture: Mixture, *, learn_beta: bool
) -> tuple[Array, Array]:
    """Each pair's beta, and its mutual information under the pair density."""
    if fast := kernels.load("training", _agrees):
        return fast.dependence(y, pairs, mixture, learn_beta=learn_beta)
    return learning.dependence(y.T, pairs, mixture, learn_beta=learn_beta)


def log_density(density: Density, y: Array) -> Array:
    """The exact log density of (n, n_filters) outputs. A few are not worth loading a kernel for."""
    fast = kernels.load("scoring", _scores_agree) if y.size > 100_000 else None
    return fast.log_density(density, y) if fast else density.log_density(y)


def _probe() -> tuple[Density, Array]:
    mixture = Mixture(np.array([0.5, 0.3, 0.2]), np.array([0.1, 0.75, 3.75]))
    tree = Density(mixture, np.array([[0, 1], [1, 2]]), np.array([0.9, 0.5]))
    return tree, tree.sample(300, 3, np.random.default_rng(0))


def _scores_agree(fast: ModuleType) -> bool:
    tree, y = _probe()
    return np.allclose(fast.log_density(tree, y), tree.log_density(y), rtol=1e-11, atol=0)


def _agrees(fast: ModuleType) -> bool:
    tree, y = _probe()
    mixture, y = tree.mixture, y.astype(np.float32)
    pairs: list[tuple[Any, Any]] = [
        (fast.slope_function(density)(y.T).T, density.gradient(y))
        for density in (tree, Density(mixture))
    ]
    pairs.append((np.hstack(fast.energies(y.T)), np.hstack(pooled(y * y))))
    found = fast.dependence(y.T, tree.edges, mixture, learn_beta=True)
    pairs.append((found, learning.dependence(y, tree.edges, mixture)))
    # The kernels read the density from tables whose entries are 1% to 2% apart.
    return all(np.allclose(ours, expected, rtol=0.02, atol=0.05) for ours, expected in pairs)
