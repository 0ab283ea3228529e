"""The density models against FastICA, Picard, the paper's solver and scikit-learn's mixture."""

from functools import cache, partial

import pytest
from sklearn.decomposition import FastICA
from sklearn.mixture import GaussianMixture

import natstats
from natstats.models import MarginalICA, PatchMixture, TreeComponents
from natstats.papers import BSDS300, HELSINKI
from natstats.papers.zw2009.common import patches

# Peers, and fits that are cut short on purpose, warn that they have not converged.
pytestmark = pytest.mark.filterwarnings("ignore:.*[cC]onverge")


@pytest.fixture(scope="module")
def data(run, small):
    if not small and not run.reaches(HELSINKI):
        pytest.skip("the helsinki images are out of reach")
    data = patches(run)
    return (data.train[:3000, :8], data.test[:3000, :8]) if small else (data.train, data.test)


@pytest.fixture(scope="module")
def our_score(data):
    """Getting it also compiles the kernels, before any fit is timed."""
    return cache(lambda model: fit(model, data[0]).score(data[1]))


def fit(model, x, **options):
    return model(refit_marginal=False, random_state=0, **options).fit(x)


def by_picard(x):
    picard = pytest.importorskip("picard").picard
    return picard(x.T.copy(), whiten=False, centering=False, tol=1e-3, random_state=0)[1]


FILTERS = {
    "MarginalICA": lambda x: fit(MarginalICA, x).components_,
    "FastICA": lambda x: FastICA(whiten=False, random_state=0).fit(x).components_,
    "Picard": by_picard,
}


@pytest.mark.benchmark(group="ICA")
@pytest.mark.parametrize("method", FILTERS)
def test_ica(method, data, our_score, benchmark, small):
    """No peer's filters are better than ours, under the same marginal."""
    ours = our_score(MarginalICA)
    filters = benchmark.pedantic(FILTERS[method], data[:1])
    score = fit(MarginalICA, data[0], w_init=filters, max_iter=0).score(data[1])
    benchmark.extra_info["nats"] = score
    assert score <= ours + (0.1 if small else 1e-6)


@pytest.mark.benchmark(group="tree")
@pytest.mark.parametrize("solver", ["fast", "paper"])
def test_tree(solver, data, our_score, benchmark, small):
    """The paper's solver is stopped early, and is then still below ours."""
    ours = our_score(TreeComponents)
    options = {"solver": solver, "max_iter": 2 if small else 20} if solver == "paper" else {}
    score = benchmark.pedantic(partial(fit, TreeComponents, data[0], **options)).score(data[1])
    benchmark.extra_info["nats"] = score
    assert score <= ours + 1e-6
    assert small or ours > -145.2


@pytest.mark.benchmark(group="mixture")
@pytest.mark.parametrize("model", ["PatchMixture", "GaussianMixture"])
def test_mixture(model, run, benchmark, small):
    """A patch counts once for each step of EM that it takes part in."""
    if small or not run.reaches(BSDS300):
        pytest.skip("it needs a full run, and the bsds300 images")
    train = natstats.bsds300("train")
    mixture, visits = PatchMixture(200, random_state=0), 80 * 40_000
    if model == "GaussianMixture":  # it ends with an E step, which counts for it as a whole step
        options = {"max_iter": 4, "tol": 0, "init_params": "random_from_data", "random_state": 0}
        mixture, train, visits = GaussianMixture(200, **options), train[:20_000], 5 * 20_000
    benchmark.pedantic(mixture.fit, (train,))
    benchmark.extra_info["patches"] = visits
    if model == "PatchMixture":
        assert mixture.score(natstats.bsds300("test")) > 152.8
