from itertools import combinations

import numpy as np
import pytest
from scipy.optimize import minimize_scalar

from natstats._fast.training import beta_em
from natstats.models._solvers import fit_density, regroup
from natstats.reference.mixture import Mixture
from natstats.reference.tree import Density, chow_liu, is_forest

MIXTURE = Mixture(np.array([0.5, 0.3, 0.2]), np.array([0.05, 0.75, 3.75]))


@pytest.mark.parametrize("seed", range(5))
def test_chow_liu_matches_exhaustive_search(seed):
    pairs = np.array(list(combinations(range(5), 2)))
    weights = np.random.default_rng(seed).standard_normal(10) * (np.arange(10) != seed)
    trees = [list(t) for t in combinations(range(10), 4) if is_forest(pairs[list(t)], 5)]
    assert len(trees) == 5**3
    assert sorted(chow_liu(pairs, weights, 5)) == max(trees, key=lambda t: weights[t].sum())


@pytest.mark.parametrize("counts", [[30, 40, 30], [60, 25, 15], [1, 9, 90], [90, 9, 1]])
def test_beta_em_climbs_to_the_maximum(counts):
    ratios, counts = np.array([0.2, 1.1, 6.0]), np.array([counts], np.int32)

    def likelihood(beta):
        return counts[0] @ np.log(beta * ratios + 1 - beta)

    path = [0.5] + [beta_em(ratios, counts, steps)[0] for steps in (*range(1, 20), 1000)]
    assert np.diff([likelihood(beta) for beta in path]).min() > -1e-12
    best = minimize_scalar(lambda beta: -likelihood(beta), bounds=(0, 1)).x
    assert path[-1] == pytest.approx(best, abs=1e-3)


@pytest.mark.parametrize("n_filters", [6, 60])
def test_finds_a_planted_tree_and_its_betas(n_filters):
    rng = np.random.default_rng(0)
    edges = np.array([[rng.integers(child), child] for child in range(1, n_filters)])
    planted = Density(MIXTURE, edges, rng.uniform(0.4, 1, n_filters - 1))
    y = planted.sample(20_000, n_filters, rng)
    outputs = np.ascontiguousarray(y.T, np.float32)
    found, likelihood = fit_density(outputs, "tree", Density(MIXTURE), refit_marginal=False)
    by_child = found.edges[:, 1].argsort()
    np.testing.assert_array_equal(found.edges[by_child], edges)
    np.testing.assert_allclose(found.beta[by_child], planted.beta, atol=0.05)
    assert likelihood == pytest.approx(found.log_density(y).mean(), abs=5e-4 * n_filters)


@pytest.mark.parametrize("n_filters", [6, 7])
def test_regrouping_reunites_pairs(n_filters):
    pairs = {6: [[0, 5], [1, 3], [2, 4]], 7: [[0, 5], [1, 3], [4, 6]]}[n_filters]
    y = Density(MIXTURE, np.array(pairs), np.ones(3)).sample(
        5000, n_filters, np.random.default_rng(0)
    )
    order = regroup(y.T)
    assert sorted(order) == list(range(n_filters))
    assert sorted(order[:6].reshape(3, 2).tolist()) == pairs
