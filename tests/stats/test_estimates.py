import numpy as np
import pytest

from natstats._fast.statistics import plug_in_kl
from natstats.reference.e8 import cell_shares
from natstats.reference.sphere import cap_share
from natstats.stats import Estimate, bootstrap, grouped_mean, jackknife
from natstats.stats.dense_cells import half_volume
from natstats.stats.distances import STEP, distance_histogram, share_within
from natstats.stats.divergence import kl_bits, kl_estimate
from natstats.stats.power_laws import BINARY_DENSITY, EDGE_COUNT, EDGE_DENSITY, EDGE_VOLUME


def test_the_jackknife_of_a_mean_is_students_interval(rng):
    from scipy.stats import ttest_1samp

    values = rng.normal(size=9)
    found = grouped_mean(np.repeat(values, 5), np.repeat(np.arange(9), 5))
    np.testing.assert_allclose(
        found, [values.mean(), *ttest_1samp(values, 0).confidence_interval()]
    )


def test_the_bootstrap_agrees_with_it_and_one_group_bounds_nothing(rng):
    groups = rng.normal(5, 1, (200, 1))
    np.testing.assert_allclose(
        Estimate.from_resamples(bootstrap(np.sum, groups, rng)),
        jackknife(np.sum, groups),
        atol=6,
    )
    assert Estimate.from_resamples(bootstrap(np.sum, groups[:1], rng)).half_width == np.inf


@pytest.fixture
def lumpy(rng):
    """Chances of the cells, with a log-normal density."""
    chances = cell_shares() * rng.lognormal(0, 1.5, 17520)
    return chances / chances.sum()


def test_kl_is_in_bits_and_weighs_cells_by_volume():
    shares = cell_shares()
    assert kl_bits(np.rint(1e8 * shares).astype(int)) == pytest.approx(0, abs=1e-3)
    large = shares == shares.max()
    expected = -np.log2(shares[large].sum())
    assert kl_bits(10_000 * large) == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("n", [5_000, 50_000, 500_000])
def test_the_bias_of_kl_is_within_its_allowance(lumpy, rng, n):
    for chances in (lumpy, cell_shares()):
        truth, samples = (
            (chances * np.log2(chances / cell_shares())).sum(),
            rng.multinomial(n, chances, 30),
        )
        errors = np.array([kl_bits(sample) for sample in samples]) - truth
        assert abs(errors.mean()) < 750 / n + 3 * errors.std() / np.sqrt(30)
        assert plug_in_kl(samples[0]) - truth > 5000 / n


def test_the_interval_for_kl_holds_the_truth(lumpy, rng):
    estimate = kl_estimate(rng.multinomial(1000, lumpy, 20))
    assert estimate.low < (lumpy * np.log2(lumpy / cell_shares())).sum() < estimate.high
    assert estimate.half_width < 0.15


def test_the_two_half_volumes_bracket_the_truth(lumpy, rng):
    order = np.argsort(-lumpy / cell_shares())
    truth = 100 * np.interp(0.5, lumpy[order].cumsum(), cell_shares()[order].cumsum())
    few, many = rng.multinomial([20_000, 10**7], lumpy)
    assert half_volume(few, held_out=False) < truth < half_volume(few)
    assert half_volume(many) == pytest.approx(truth, abs=0.05)


def test_shares_count_up_to_the_distance():
    histogram = distance_histogram(np.array([0, 25.95, 26.05, 60]))
    assert share_within(histogram, 26) == 50


def test_slopes_recover_a_power_law():
    edges = STEP * np.arange(901)
    uniform, steep = 1e15 * np.diff(cap_share(edges)), 1e6 * np.diff(edges**3)
    assert BINARY_DENSITY.slope(uniform) == pytest.approx(0, abs=0.01)
    assert EDGE_VOLUME.slope(steep) == pytest.approx(2, abs=0.01)
    assert EDGE_DENSITY.slope(steep) == pytest.approx(-2, abs=0.1)
    assert BINARY_DENSITY.likeliest(steep) == pytest.approx(-4, abs=0.05)


@pytest.mark.parametrize("exponent", [-0.5, 1.4, 4])
def test_the_unbinned_slope_recovers_a_power_law_and_its_interval_covers(rng, exponent):
    def sample():
        return list(30 * rng.power(exponent + 1, (20, 400)) / 3)

    fits = [EDGE_COUNT.unbinned(sample()) for _ in range(100)]
    assert np.mean([fit.value for fit in fits]) == pytest.approx(exponent, abs=0.04)
    assert 0.88 <= np.mean([fit.low <= exponent <= fit.high for fit in fits]) < 1
    assert EDGE_DENSITY.unbinned(sample()).value == pytest.approx(exponent - 4, abs=0.2)
    assert EDGE_COUNT.unbinned([np.array([50.0])] * 3).half_width == np.inf
