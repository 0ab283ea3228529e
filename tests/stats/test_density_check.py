import numpy as np
import pytest
from scipy.stats import laplace, multivariate_normal, norm
from sklearn.mixture import GaussianMixture

from natstats._base import InputError
from natstats.images.sampling import Windows
from natstats.models import PatchMixture, TreeComponents
from natstats.stats.density_check import judge, proposal
from natstats.stats.likelihood import whiten


class Normal:
    def __init__(self, scale):
        self.scale = scale

    def sample(self, n, *, random_state):
        return random_state.normal(0, self.scale, (n, 4))

    def score_samples(self, x):
        return norm.logpdf(x, scale=self.scale).sum(axis=1)


@pytest.mark.parametrize("constant", [-30, -np.log(8), -0.3, 0, 0.3, np.log(8)])
def test_measures_a_constant_and_suspects_an_excess_or_a_large_lack(constant, rng):
    draws, densities = proposal([Normal(0.7), Normal(2.5)], [15_000, 5000], rng)
    result = judge(laplace.logpdf(draws).sum(axis=1) + constant - densities)
    assert result.log_normaliser == pytest.approx(constant, abs=0.05)
    assert result.status == {0: "verified", -0.3: "not verified"}.get(constant, "suspect")


@pytest.mark.parametrize(("spread", "constant"), [(2, 0), (2, 0.2), (1, -0.1), (0, -0.9)])
def test_no_model_is_verified_against_its_own_interval(spread, constant, rng):
    results = [judge(rng.normal(constant - spread**2 / 2, spread, 20_000)) for _ in range(40)]
    results = [result for result in results if result.interval]
    verified = [result.interval for result in results if result.status == "verified"]
    assert all(-0.45 < low <= 0.05 and -0.05 <= high < 0.45 for low, high in verified)
    assert (len(verified) > 0.9 * len(results)) == (constant == 0)


def test_a_lucky_or_unlucky_draw_does_not_convict_an_honest_model(rng):
    """These ratios have a mean of 1, and a tail so heavy that estimates of ln 8 do occur."""
    results = [judge(rng.normal(-(3.5**2) / 2, 3.5, 500)) for _ in range(300)]
    estimates = [result.log_normaliser for result in results]
    assert min(estimates) < -np.log(8) < np.log(8) < max(estimates)
    assert not any(result.suspect for result in results)


def test_a_model_may_give_no_mass_to_some_draws(rng):
    draws, densities = proposal([Normal(1)], [20_000], rng)
    inside = (abs(draws) < 1).all(axis=1)
    result = judge(np.where(inside, -4 * np.log(2), -np.inf) - densities)
    assert result[:3] == (pytest.approx(0, abs=0.05), False, "")


@pytest.fixture(scope="module")
def data():
    rng = np.random.default_rng(0)
    patches = rng.laplace(size=(2, 3000, 9)) * rng.lognormal(0, 0.5, (2, 3000, 1))
    return whiten(*(Windows(x, np.arange(3000) % 9) for x in patches), 8)


class Gaussian:
    """A standard normal of the rows as `change` leaves them."""

    def __init__(self, change, log_jacobian=0):
        self.change, self.log_jacobian = change, log_jacobian

    def fit(self, x):
        pass

    def score_samples(self, x):
        return multivariate_normal(np.zeros(8)).logpdf(self.change(x)) + self.log_jacobian


@pytest.mark.parametrize(
    "model",
    [
        Gaussian(lambda x: x / 2, -8 * np.log(2)),
        Gaussian(np.float32),
        GaussianMixture(4, random_state=0),
        TreeComponents(random_state=0),
        PatchMixture(3, heavy_tails=True, n_iter=5, random_state=0),
    ],
)
def test_honest_models_pass(model, data):
    assert data.check(data.fit(model), seed=0)[:3] == (pytest.approx(0, abs=0.1), False, "")


@pytest.mark.parametrize("scale", [0.5, 2])
def test_a_missing_jacobian_is_found_either_way(scale, data):
    found = data.check(data.fit(Gaussian(lambda x: x / scale)), seed=0)
    assert found[:2] == (pytest.approx(8 * np.log(scale), abs=0.1), True)


def test_a_model_that_the_draws_miss_is_neither_passed_nor_convicted(data):
    found = data.check(data.fit(Gaussian(lambda x: x - 20)), seed=0)
    assert (found.status, found.interval) == ("not verified", None)


def test_a_few_draws_verify_nothing(rng):
    """In 128 dimensions the draws seldom reach a model, even one that is 10 nats too high."""
    draws = rng.standard_normal((5000, 128))
    too_high = norm.logpdf(draws, scale=0.6).sum(axis=1) + 10
    found = judge(too_high - norm.logpdf(draws).sum(axis=1))
    assert found.effective_draws < 10
    assert (found.status, found.interval) == ("not verified", None)


def test_the_interval_covers_a_known_normaliser(rng):
    low, high = np.transpose([judge(rng.normal(-0.5, 1, 1000)).interval for _ in range(200)])
    assert 0.9 < np.mean((low < 0) & (high > 0)) < 0.99


@pytest.mark.parametrize(
    "change",
    [
        lambda x: x / x.std(axis=0),
        lambda x: np.vstack([b - b.mean(axis=0) for b in np.split(x, range(64, len(x), 64))]),
        lambda x: x - 0.1 * np.roll(x, 1, axis=0),
    ],
)
def test_rows_that_depend_on_their_neighbours_are_refused(change, data):
    with pytest.raises(InputError, match="depends on the rows beside it"):
        data.check(data.fit(Gaussian(change)), seed=0)
