from types import SimpleNamespace

import numpy as np
import pytest
from scipy.sparse.csgraph import minimum_spanning_tree
from sklearn.decomposition import FastICA

from natstats import reference
from natstats.harness.checks import check
from natstats.harness.checks import module as checking
from natstats.implementations import fast
from tests.harness.test_check import module

pytestmark = pytest.mark.filterwarnings("ignore:.*[cC]onverge")


def fault(name, function, seed=0):
    return check(module(**{name: function}), quick=True, seed=seed).functions[name].fault


def by_fast_ica(z, rng):
    return FastICA(random_state=rng.integers(1000)).fit(z).components_


def by_picard(z, rng):
    from picard import picard

    return picard(z.T, whiten=False, tol=1e-3, random_state=rng.integers(1000))[1]


@pytest.mark.parametrize("seed", [0, 1])
@pytest.mark.parametrize(
    "learner", [by_fast_ica, pytest.param(by_picard, marks=pytest.mark.needs("picard"))]
)
def test_other_libraries_pass_as_fit_ica(learner, seed):
    assert not fault("fit_ica", learner, seed)


def test_the_references_isa_passes_as_one():
    assert not fault("fit_isa", reference.fit_isa)


def tree_with(**changes):
    def fit_tree(z, rng):
        model = SimpleNamespace()
        model.rotation, model.edges, model.beta = fast.fit_tree(z, rng)
        return tuple(changes.get(name, lambda x: x)(x) for name, x in vars(model).items())

    return fit_tree


def star(edges):
    """Around a leaf of the true tree."""
    others = np.delete(np.arange(len(edges) + 1), edges[-1, 1])
    return np.column_stack([np.full(len(edges), edges[-1, 1]), others])


@pytest.mark.parametrize(
    ("name", "learner", "cause"),
    [
        ("fit_ica", lambda z, rng: np.eye(z.shape[1]), "a filter scores below"),
        ("fit_ica", lambda z, rng: 0.99 * by_fast_ica(z, rng), "must be orthonormal"),
        ("fit_ica", lambda z, rng: by_fast_ica(z, rng).T, "a filter scores below"),
        ("fit_isa", lambda z, rng: np.eye(z.shape[1]), "a filter scores below"),
        ("fit_isa", lambda z, rng: fast.fit_isa(z, rng)[[0, 2, 1, 3]], "a filter scores below"),
        ("fit_isa", fast.fit_ica, ""),
        ("fit_tree", tree_with(rotation=lambda r: np.eye(len(r))), "a filter scores below"),
        ("fit_tree", tree_with(edges=lambda e: np.vstack([e[:-1], e[0, ::-1]])), "a cycle"),
        ("fit_tree", tree_with(edges=lambda e: np.vstack([e[:-1], [1, 1]])), "a cycle"),
        ("fit_tree", tree_with(edges=star), "its tree scores below"),
        ("fit_tree", tree_with(edges=lambda e: e[:-2], beta=lambda b: b[:-2]), "its tree scores"),
        ("fit_tree", tree_with(beta=lambda b: b + 0.1), "from 0 to 1"),
        ("fit_tree", tree_with(beta=np.ones_like), "a beta scores below"),
        ("fit_tree", fast.fit_ica, "must return the tuple (rotation, edges, beta)"),
    ],
)
def test_a_wrong_learner_fails(name, learner, cause, monkeypatch):
    """The first planted model alone must show it, whatever the number of starts."""
    cases = checking._cases
    monkeypatch.setattr(checking, "_cases", lambda *settings: cases(*settings)[:1])
    assert cause in fault(name, learner)


def test_edges_may_come_in_any_order_and_direction():
    assert not fault("fit_tree", tree_with(edges=lambda e: e[::-1, ::-1].tolist(), beta=np.flip))


def by_products(y, weights, variances, edges, beta):
    """Right, but for its densities, which underflow in the tails."""

    def density(energy, dim):
        terms = np.exp(-energy[..., None] / variances / 2) / (2 * np.pi * variances) ** (dim / 2)
        return terms @ weights + 1e-100

    (i, j), marginal = edges.T, density(y * y, 1)
    ratio = density(y[:, i] ** 2 + y[:, j] ** 2, 2) / marginal[:, i] / marginal[:, j]
    return np.log(marginal).sum(axis=1) + np.log(beta * ratio + (1 - beta)).sum(axis=1)


def test_a_density_must_be_right_in_the_tails_and_for_every_beta():
    assert "the far tails" in fault("log_density", by_products)
    assert "is off" in fault("log_density", lambda *x: reference.log_density(*x[:4], x[4] ** 2))


def by_scipy(pairs, weights, n_filters):
    """SciPy takes a weight of 0 for no edge."""
    graph, index = np.zeros((2, n_filters, n_filters))
    graph[*pairs.T], index[*pairs.T] = -weights, np.arange(len(pairs))
    return index[minimum_spanning_tree(graph).nonzero()]


@pytest.mark.parametrize(
    ("function", "cause"),
    [
        (lambda pairs, weights, n: reference.chow_liu(pairs, -weights, n), "lighter"),
        (lambda pairs, weights, n: reference.chow_liu(pairs, abs(weights), n), "lighter"),
        (lambda pairs, weights, n: np.argsort(-weights)[: n - 1], "a cycle"),
        (by_scipy, "must have the shape"),
    ],
)
def test_a_wrong_spanning_tree_fails(function, cause):
    assert cause in fault("chow_liu", function)
