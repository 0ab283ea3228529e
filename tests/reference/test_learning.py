import numpy as np
import pytest
from scipy.optimize import minimize_scalar
from scipy.stats import ortho_group

from natstats.images.builtin import photographs
from natstats.images.sampling import draw_windows
from natstats.implementations import fast
from natstats.reference import Density, Mixture, fit_ica, fit_tree, learn_tree, paper_solver
from natstats.reference.learning import dependence, fit_beta
from natstats.reference.numerics import pooled
from natstats.stats.likelihood import CLEARLY_WORSE, held_out_score, whiten

MIXTURE = Mixture(np.array([0.5, 0.3, 0.2]), np.array([0.05, 0.75, 3.75]))
TREE = Density(MIXTURE, np.array([[0, 1], [1, 2], [1, 3]]), np.array([1.0, 0.8, 0.5]))


@pytest.mark.parametrize("counts", [[30, 40, 30], [60, 25, 15], [1, 9, 90], [90, 9, 1]])
def test_beta_is_the_most_likely(counts):
    ratios = np.array([0.2, 1.1, 6.0])
    best = minimize_scalar(lambda beta: -np.log(beta * ratios + 1 - beta) @ counts, bounds=(0, 1))
    assert fit_beta(ratios, np.array(counts) / 100) == pytest.approx(best.x, abs=1e-3)


def test_pooling_keeps_the_count_and_the_sum(rng):
    values = np.append(np.exp(rng.normal(0, 9, 5000)), 0)
    means, counts = pooled(values)
    np.testing.assert_allclose(np.repeat(means, counts.astype(int)), np.sort(values), rtol=1 / 32)
    assert means @ counts == pytest.approx(values.sum())


def test_a_planted_tree_is_found_and_its_information_is_its_gain(rng):
    y = TREE.sample(20_000, 4, rng)
    found = learn_tree(y, MIXTURE)
    np.testing.assert_array_equal(found.edges, TREE.edges)
    np.testing.assert_allclose(found.beta, TREE.beta, atol=0.05)
    gain = (found.log_density(y) - Density(MIXTURE).log_density(y)).mean()
    assert dependence(y, found.edges, MIXTURE)[1].sum() == pytest.approx(gain, abs=1e-3)


def test_the_papers_solver_finds_planted_filters(rng):
    filters = ortho_group.rvs(3, random_state=0)
    z = Density(MIXTURE).sample(4000, 3, rng) @ filters
    rotation, _ = paper_solver(z, 3, rng)
    assert abs(rotation @ filters.T).max(axis=1).min() > 0.95


def test_a_learner_reaches_the_fast_solvers_optimum_on_photographs(rng):
    images = [light ** (1 / 2.2) for light in photographs().values()]
    z = whiten(*draw_windows(images, [10_000, 100], size=12, rng=rng), 48).train.astype(float)
    no_edges = np.zeros((0, 2), int), np.zeros(0)
    ours, fasts = (held_out_score(fit(z, rng), *no_edges, z, z) for fit in (fit_ica, fast.fit_ica))
    assert ours > fasts - 48 * CLEARLY_WORSE


@pytest.mark.parametrize("seed", range(3))
def test_the_tree_learner_parts_independent_sources(seed):
    """Two that are mixed look like a pair with beta = 1, which is a poor optimum."""
    rng = np.random.default_rng(seed)
    rotation, _, beta = fit_tree(Density(MIXTURE).sample(10_000, 8, rng), rng)
    assert abs(rotation).max(axis=1).min() > 0.99
    assert beta.max() < 0.15
