import numpy as np
import pytest
from scipy.stats import laplace, norm

from natstats.stats.normalisation import Proposal


class Normal:
    def __init__(self, scale):
        self.scale = scale

    def sample(self, n, *, random_state):
        return random_state.normal(0, self.scale, (n, 4))

    def score_samples(self, x):
        return norm.logpdf(x, scale=self.scale).sum(axis=1)


@pytest.mark.parametrize("constant", [-3, 0, 0.3, np.log(8)])
def test_measures_a_constant_and_suspects_only_an_excess(constant, rng):
    proposal, _ = Proposal.pool([Normal(0.7), Normal(2.5)], [15_000, 5000], rng)
    result = proposal.check(laplace.logpdf(proposal.draws).sum(axis=1) + constant)
    assert result.log_normaliser == pytest.approx(constant, abs=0.05)
    assert result.suspect is bool(constant > 0)


def test_a_lucky_draw_does_not_convict_an_honest_model(rng):
    """These ratios have a mean of 1, and a tail so heavy that estimates of ln 8 do occur."""
    proposal = Proposal(np.zeros((500, 1)), np.zeros(500))
    results = [proposal.check(rng.normal(-(3.5**2) / 2, 3.5, 500)) for _ in range(300)]
    assert max(result.log_normaliser for result in results) > np.log(8)
    assert not any(result.suspect for result in results)


def test_a_model_may_give_no_mass_to_some_draws(rng):
    proposal, _ = Proposal.pool([Normal(1)], [20_000], rng)
    inside = (abs(proposal.draws) < 1).all(axis=1)
    result = proposal.check(np.where(inside, -4 * np.log(2), -np.inf))
    assert result == (pytest.approx(0, abs=0.05), False)
