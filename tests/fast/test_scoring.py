import numpy as np
import pytest

from natstats._fast import training
from natstats.reference.mixture import Mixture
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
