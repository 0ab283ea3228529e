import numpy as np
import pytest
from scipy.stats import chisquare, norm

from natstats._fast.training import slope_function
from natstats.reference.mixture import Mixture
from natstats.reference.tree import Density, is_forest, rooted

MIXTURE = Mixture(np.array([0.3, 0.5, 0.2]), np.array([0.2, 0.8, 2.7]))
EDGES = np.array([[3, 1], [0, 1], [4, 3], [1, 2]])
TREE = Density(MIXTURE, EDGES, np.array([1.0, 0.6, 0.0, 0.9]))


def marginal(y):
    return norm.pdf(y[:, None], scale=np.sqrt(MIXTURE.variances)) @ MIXTURE.weights


def pair(a, b, beta):
    each = norm.pdf(np.array([a, b])[..., None], scale=np.sqrt(MIXTURE.variances))
    return beta * each.prod(axis=0) @ MIXTURE.weights + (1 - beta) * marginal(a) * marginal(b)


def on_grid(density, axis, dim):
    grid = np.stack(np.meshgrid(*[axis] * dim, indexing="ij"), axis=-1)
    return np.exp(density.log_density(grid.reshape(-1, dim))).reshape(grid.shape[:-1])


@pytest.mark.parametrize("beta", [0, 0.3, 0.8, 1])
@pytest.mark.parametrize(
    ("dim", "edges"), [(2, []), (2, [[0, 1]]), (3, [[0, 1]]), (3, [[0, 1], [1, 2]])]
)
def test_integrates_to_one(dim, edges, beta):
    density = Density(MIXTURE, np.array(edges, int).reshape(-1, 2), np.full(len(edges), beta))
    total = on_grid(density, np.arange(-11, 11, 0.4), dim).sum() * 0.4**dim
    assert total == pytest.approx(1, abs=1e-8)


@pytest.mark.parametrize("root", range(5))
def test_is_the_product_of_conditionals_from_any_root(root):
    y = 2 * np.random.default_rng(0).standard_normal((5, 50))
    expected, reached = marginal(y[root]), {root}
    while len(reached) < 5:
        for edge, beta in zip(EDGES, TREE.beta, strict=True):
            for parent, child in (edge, edge[::-1]):
                if parent in reached and child not in reached:
                    expected *= pair(y[parent], y[child], beta) / marginal(y[parent])
                    reached.add(child)
    np.testing.assert_allclose(TREE.log_density(y.T), np.log(expected), rtol=1e-12)


def test_samples_match_the_density():
    density = Density(MIXTURE, np.array([[2, 1], [0, 2]]), np.array([1.0, 0.5]))
    magnitudes = np.abs(density.sample(200_000, 3, np.random.default_rng(0)))
    cuts = np.array([0, 4, 10, 20, 100])
    counts = np.histogramdd(magnitudes, [cuts / 10] * 3)[0]
    mass = on_grid(density, np.arange(0.05, 10, 0.1), 3)
    for axis in range(3):
        mass = np.add.reduceat(mass, cuts[:-1], axis=axis)
    assert chisquare(counts.ravel(), mass.ravel() / mass.sum() * counts.sum()).pvalue > 0.01


@pytest.mark.parametrize("density", [TREE, Density(MIXTURE)])
def test_slopes_match_finite_differences(density):
    y = np.random.default_rng(0).laplace(size=(200, 5))
    steps = 1e-6 * np.eye(5)
    numeric = [(density.log_density(y + h) - density.log_density(y - h)) / 2e-6 for h in steps]
    np.testing.assert_allclose(density.gradient(y).T, numeric, atol=1e-7)
    np.testing.assert_allclose(slope_function(density)(y.T), numeric, atol=0.02)


@pytest.mark.parametrize("dim", [1, 5])
def test_em_never_lowers_the_likelihood_and_finds_a_planted_mixture(dim):
    rng = np.random.default_rng(0)
    energy = rng.chisquare(dim, 20_000) * rng.choice([0.1, 3], 20_000, p=[0.7, 0.3])
    mixture, history = Mixture(np.array([0.5, 0.5]), np.array([0.9, 1.1])), []
    for _ in range(100):
        history.append(mixture.log_density(energy, dim).mean())
        mixture = mixture.em(energy, np.ones(len(energy)), steps=1, dim=dim)
    assert np.diff(history).min() > -1e-12
    np.testing.assert_allclose(mixture, [[0.7, 0.3], [0.1, 3]], rtol=0.05)


def test_rooting_puts_ancestors_first():
    edges, order = rooted(np.vstack([EDGES, [[6, 5]]]), 8)
    assert edges.tolist() == [[0, 1], [1, 2], [1, 3], [3, 4], [5, 6]]
    assert order.tolist() == [1, 3, 0, 2, 4]


@pytest.mark.parametrize("extra", [[0, 2], [1, 3], [2, 2]])
def test_a_cycle_is_no_forest(extra):
    assert is_forest(EDGES, 6)
    assert not is_forest(np.vstack([EDGES, extra]), 6)
