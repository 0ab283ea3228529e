import numpy as np
import pytest

from natstats._fast import em, jackknifed_betas, training
from natstats.reference.learning import dependence
from natstats.reference.mixture import Mixture
from natstats.reference.numerics import pooled
from natstats.reference.tree import Density


@pytest.mark.parametrize("scale", [0, 1e-3, 1, 100, 1e140])
@pytest.mark.parametrize("n_edges", [0, 4])
def test_the_kernel_gives_the_references_log_density(rng, scale, n_edges):
    mixture = Mixture(rng.dirichlet(np.ones(16)), np.geomspace(1e-4, 30, 16))
    edges = np.array([[0, 1], [1, 2], [1, 3], [3, 4]])[:n_edges]
    density = Density(mixture, edges, np.array([1, 0.5, 0, 0.9])[:n_edges])
    y = scale * rng.laplace(size=(7001, 5))
    np.testing.assert_allclose(
        training.log_density(density, y), density.log_density(y), 1e-12, 1e-12
    )


def test_the_jackknife_of_betas_is_the_references(rng):
    mixture = Mixture(np.array([0.8, 0.2]), np.array([0.1, 4.6]))
    edges = np.array([[0, 1], [1, 2]])
    groups = [
        Density(mixture, edges, np.array([b, 0.5])).sample(2000, 3, rng).T for b in (0.2, 0.9)
    ]
    expected = [dependence(y.T, edges, mixture)[0] for y in (np.hstack(groups), *groups[::-1])]
    np.testing.assert_allclose(jackknifed_betas(groups, edges, mixture), expected, atol=0.01)


def test_em_is_the_references(rng):
    energy, counts = pooled(rng.laplace(size=10_001) ** 2)
    start = Mixture.start(energy, counts, n_scales=16)
    np.testing.assert_allclose(
        em(start, energy, counts, 500), start.em(energy, counts, steps=500), rtol=1e-8
    )
