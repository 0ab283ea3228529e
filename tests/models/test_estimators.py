import subprocess
import sys

import numpy as np
import pytest
from scipy.stats import ortho_group
from sklearn.decomposition import PCA
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks
from threadpoolctl import threadpool_info, threadpool_limits

from natstats._base import InputError, one_blas_thread
from natstats._fast import dispatch
from natstats.models import ISA, MarginalICA, MarginalPCA, TreeComponents
from natstats.reference.mixture import Mixture
from natstats.reference.tree import Density

MIXTURE = Mixture(np.array([0.5, 0.3, 0.2]), np.array([0.05, 0.75, 3.75]))
FILTERS = ortho_group.rvs(5, random_state=0)
PLANTED = {
    MarginalICA: Density(MIXTURE),
    ISA: Density(MIXTURE, np.array([[0, 1], [2, 3]]), np.ones(2)),
    TreeComponents: Density(MIXTURE, np.array([[0, 1], [1, 2], [1, 3], [3, 4]]), np.ones(4)),
}


def draw(cls, n=5000, seed=0):
    return PLANTED[cls].sample(n, 5, np.random.default_rng(seed)) @ FILTERS


X = draw(TreeComponents)


@pytest.fixture(scope="module")
def tree():
    return TreeComponents(random_state=0).fit(X)


@pytest.mark.filterwarnings("ignore:X is far from white", "ignore:.* has not converged")
@parametrize_with_checks(
    [MarginalPCA(n_scales=2), *(cls(n_scales=2, max_iter=1) for cls in PLANTED)],
    expected_failed_checks=lambda _: {"check_array_api_input": "its data is rank-deficient"},
)
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


@pytest.mark.parametrize("cls", PLANTED)
def test_reaches_the_likelihood_of_the_planted_model(cls):
    model, test = cls(random_state=0).fit(draw(cls)), draw(cls, seed=1)
    truth = PLANTED[cls].log_density(test @ FILTERS.T).mean()
    assert model.score(test) == pytest.approx(truth, abs=0.02)
    assert len(model.edges_) == len(PLANTED[cls].edges)
    assert model.history_[-1] == pytest.approx(model.score(draw(cls)), abs=2e-3)
    np.testing.assert_allclose(model.components_ @ model.components_.T, np.eye(5), atol=1e-12)


@pytest.mark.parametrize("cls", PLANTED)
def test_the_reference_trains_as_well_as_the_kernels(cls, monkeypatch):
    x = draw(cls, 2000)
    expected = cls(n_scales=4, random_state=0).fit(x).score(x)
    monkeypatch.setattr(dispatch, "load", lambda *_: None)
    assert cls(n_scales=4, random_state=0).fit(x).score(x) == pytest.approx(expected, abs=0.01)


def test_fits_that_overlap_leave_the_blas_threads_as_they_were():
    def threads():
        return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}

    with threadpool_limits(2, "blas"):
        before, first, second = threads(), one_blas_thread(), one_blas_thread()
        first.__enter__()
        second.__enter__()
        first.__exit__(None, None, None)
        assert threads() <= {1}
        second.__exit__(None, None, None)
        assert threads() == before


@pytest.mark.needs("faiss")
def test_a_blas_that_is_imported_after_the_first_fit_is_limited_too():
    code = """
from threadpoolctl import threadpool_info, threadpool_limits
from natstats._base import one_blas_thread

with one_blas_thread():
    import faiss  # which brings a BLAS of its own
with threadpool_limits(2, "blas"), one_blas_thread():
    print({pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"})
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "{1}\n"


@pytest.mark.parametrize("seed", range(8))
def test_the_tree_does_not_leave_independent_sources_tied(seed):
    model = TreeComponents(random_state=seed).fit(draw(MarginalICA))
    assert np.abs(model.components_ @ FILTERS.T).max(axis=1).min() > 0.99
    assert model.beta_.max() < 0.1


def test_the_papers_solver_climbs_but_no_higher_than_the_fast_one(tree):
    paper = TreeComponents(solver="paper", max_iter=6, tol=0.1, random_state=0).fit(X)
    assert paper.history_[0] + 0.5 < paper.score(X) < tree.score(X)
    assert paper.n_iter_ == 6


def test_a_marginal_fitted_once_is_that_of_pca():
    once, pca = MarginalICA(refit_marginal=False, random_state=0).fit(X), MarginalPCA().fit(X)
    np.testing.assert_array_equal(once.variances_, pca.variances_)
    np.testing.assert_array_equal(pca.transform(X), X)


def test_samples_have_the_models_structure(tree):
    samples = tree.sample(20_000)
    assert tree.score(samples) == pytest.approx(tree.score(X), abs=0.2)
    np.testing.assert_array_equal(samples, tree.sample(20_000, random_state=0))
    assert not np.array_equal(tree.sample(random_state=1), tree.sample())
    np.testing.assert_allclose(tree.inverse_transform(tree.transform(X)), X, atol=1e-12)


def test_follows_pca_in_a_pipeline(tree):
    raw = X @ np.random.default_rng(0).standard_normal((5, 9)) + 100
    pipeline = make_pipeline(PCA(5, whiten=True), TreeComponents(random_state=0)).fit(raw)
    assert pipeline.score(raw) == pytest.approx(tree.score(X), abs=0.1)
    assert pipeline.get_feature_names_out()[-1] == "treecomponents4"


@pytest.mark.parametrize("size", [0, 1e-300, 1e3, 1e30, 1e308])
def test_extreme_input_scores_finitely(tree, size):
    assert np.isfinite(tree.score_samples(size * np.vstack([np.eye(5), -np.ones(5)]))).all()


def test_flat_patches_do_not_collapse_the_mixture():
    model = TreeComponents(random_state=0).fit(np.vstack([X, np.zeros((500, 5))]))
    assert model.score(np.zeros((1, 5))) < 25


@pytest.mark.parametrize("solver", ["fast", "paper"])
def test_warns_when_stopped_early_and_shows_progress(solver, capsys):
    with pytest.warns(ConvergenceWarning, match="raise max_iter"):
        model = ISA(solver=solver, max_iter=1, verbose=True, random_state=0).fit(X)
    assert not model.converged_
    assert f"{model.history_[-1]:.3f} nats" in capsys.readouterr().err


def test_starts_where_it_is_told():
    with pytest.warns(ConvergenceWarning):
        model = TreeComponents(w_init=3 * FILTERS, max_iter=0).fit(X)
    np.testing.assert_allclose(model.components_, FILTERS, atol=1e-12)
    np.testing.assert_array_equal(model.edges_, PLANTED[TreeComponents].edges)


@pytest.mark.parametrize("x", [X * [1, 1, 1, 1, 5], X + 2, X / 10, X * 1e4])
def test_warns_of_input_that_is_not_white(x):
    with pytest.warns(UserWarning, match=r"far from white.*PCA\(whiten=True\)"):
        assert np.isfinite(MarginalPCA().fit(x).score(x))


@pytest.mark.parametrize(
    ("options", "x", "message"),
    [
        ({}, X - X.mean(axis=1, keepdims=True), r"rank 4 in 5 .*n_components=4"),
        ({}, (X - X.mean(axis=1, keepdims=True)).astype(np.float32), "rank 4 in 5"),
        ({}, X[:5], "more samples than features"),
        ({}, X * [1, 1, 1, 1, np.nan], "drop the patches"),
        ({}, X * 1e200, "far from white"),
        ({}, X * 0, "far from white"),
        ({}, X[0], "Expected 2D"),
        ({"solver": "slow"}, X, "'fast' or 'paper'"),
        ({"n_scales": 0}, X, "n_scales must be an integer"),
        ({"n_scales": 10**9}, X, "from 1 to 1,000"),
        ({"max_iter": 1.5}, X, "max_iter must be an integer"),
        ({"tol": np.nan}, X, "tol must be a number"),
        ({"w_init": np.eye(4)}, X, r"finite \(5, 5\)"),
    ],
)
def test_bad_input_says_what_to_do(options, x, message):
    with pytest.raises(InputError, match=message):
        TreeComponents(**options).fit(x)


def test_an_unfitted_model_cannot_sample():
    with pytest.raises(NotFittedError):
        ISA().sample()
