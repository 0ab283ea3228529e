"""The statistics behind the zw claims, on input whose answer is known, and every row end to end."""

import numpy as np
import pytest

from natstats import reference
from natstats.harness import Estimate, Verdict
from natstats.harness.figures import plots_of
from natstats.harness.measuring import measure
from natstats.implementations import Implementation
from natstats.models import TreeComponents
from natstats.papers.zw2009 import common, dependence, filters, table, variants
from natstats.papers.zw2009.common import GAUSSIAN, ICA, ISA, PCA, TREE, fitted, patches, scores
from natstats.papers.zw2009.gabor import Gabor
from natstats.papers.zw2009.table import on_these_images
from natstats.report.page import draw
from tests.made_up import cases, small_zw_run

CASES = cases("zw2009")
FIGURES = {"bowties", "pair_density", "synthetic", "filters", "tree", "neighbours"}
FIGURES |= {"complex_cells", "likelihood", "samples"}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    run = small_zw_run()
    run.fetcher.cache = tmp_path_factory.mktemp("empty")
    return run


@pytest.fixture(scope="module")
def rows(run):
    return {name: measure(run, case) for name, case in CASES.items()}


@pytest.mark.parametrize("name", CASES)
def test_every_row_has_an_interval_and_a_control(name, rows):
    measurement = rows[name].measurement
    for value, low, high in (measurement.overall, measurement.control):
        assert -np.inf < low <= value <= high < np.inf
    assert rows[name].verdict == (Verdict.REPRODUCED if "synthetic" in name else Verdict.STAND_IN)


def test_every_figure_is_drawn_and_owns_up_to_stand_ins(run, rows):
    plots = plots_of(list(rows.values()), run)
    assert set(plots) == FIGURES
    for name, plot in plots.items():
        figure = draw(plot)
        assert figure.axes
        assert figure.get_suptitle().startswith("STAND-IN DATA") == (name != "synthetic")


def test_the_table_scores_patches_that_nothing_was_fitted_to(run, rows):
    data, tree = patches(run), fitted(run, TREE)
    np.testing.assert_allclose(np.cov(data.train.T), np.eye(9), atol=1e-5)
    ours = TreeComponents(refit_marginal=False, random_state=common.seed_of_models(run))
    np.testing.assert_array_equal(ours.fit(data.train).components_, tree.rotation)
    reported = rows["zw.loglik.tree:helsinki"].measurement.estimate.value
    assert reported == pytest.approx(ours.score(data.test))
    assert reported != pytest.approx(ours.score(data.train))


def test_other_images_are_kept_out_of_training():
    images = [np.random.default_rng(k).standard_normal((40, 40)) * 10**k for k in (0, 1, 0, 1)]
    tested = np.array([False, True, False, True])
    data = common.Experiment(images, 1000, 3, 8).draw(np.random.default_rng(0), tested)
    assert data.test.std() == pytest.approx(10, rel=0.1)


def test_the_tables_interval_matches_the_spread_over_fresh_patches():
    runs = (small_zw_run(seed, n_patches=500) for seed in range(60))
    estimates = [on_these_images(run, scores(run, PCA)) for run in runs]
    spread = np.std([estimate.value for estimate in estimates], ddof=1)
    assert np.mean([e.half_width for e in estimates]) == pytest.approx(1.96 * spread, rel=0.25)


def test_a_single_row_trains_only_what_it_needs():
    measure(run := small_zw_run(), CASES["zw.bowtie.ica:helsinki"])
    assert [arguments for work, _, arguments in run._shared if work is fitted.__wrapped__] == [
        (ICA,)
    ]


def test_the_spherical_mixture_lies_above_the_gaussian(run):
    assert table.spherical(run).mean() > scores(run, GAUSSIAN).mean()


def test_widening():
    given, noise = np.random.default_rng(0).standard_normal((2, 20_000, 4))
    other = noise * np.where(np.abs(given) > 1, 3, 1)
    estimate = dependence.widening(
        lambda x: np.hsplit(x, 2), np.hstack([given, other]), common.blocks(20_000)
    )
    assert estimate.value == pytest.approx(3, rel=0.05)


def test_neighbour_correlation_is_pearsons():
    x = np.random.default_rng(0).multivariate_normal([0, 0], [[1, 0.6], [0.6, 1]], 500).ravel()
    estimate = filters.correlation(np.subtract.outer(x, x) ** 2, np.arange(1000).reshape(-1, 2))
    assert estimate.value == pytest.approx(np.corrcoef(x[::2], x[1::2])[0, 1], abs=0.01)


@pytest.mark.parametrize("quantity", ["orientation", "phase"])
def test_angles_ignore_a_filters_sign_and_the_direction_of_its_wave(quantity):
    orientation, phase = np.array([0, np.pi - 1e-9, 0, np.pi / 2]), np.array([1, -1, 1 - np.pi, 0])
    fit = Gabor(*np.ones((8, 4)))._replace(orientation=orientation, phase=phase)
    squared = filters.distances(fit, quantity)
    np.testing.assert_allclose(squared[:3, :3], 0, atol=1e-12)
    assert squared[0, 3] > 0.7


def test_a_quadrature_pair_is_a_complex_cell_and_one_filter_is_not():
    rows, columns = np.indices((16, 16)) - 7.5
    wave = np.exp(2j * np.pi * 0.25 * rows - (rows**2 + columns**2) / 18)
    cells = filters.tuning(np.array([wave.real, wave.imag]), np.array([[0, 1], [0, 0]]))
    np.testing.assert_allclose(cells.modulation(), [0, 1], atol=1e-3)
    assert filters.FREQUENCIES[cells.frequency[0].argmax()] == 0.25
    assert cells.selectivity().min() > 0.9
    assert cells.leakage().max() < 0.01
    quadrature, single = np.transpose(list(filters.ac_over_dc(cells.phase).values()))
    np.testing.assert_allclose(quadrature, 0, atol=2e-3)
    np.testing.assert_allclose(single, [2, np.pi / 2, 1, np.pi / 4], atol=2e-3)


def test_continuity_tells_stripes_from_noise():
    noise = np.random.default_rng(0).standard_normal((2000, 12, 12))
    of_noise, of_stripes = (
        table.continuity(table.moments(images)[0].sum(axis=0))
        for images in (noise, noise[:, :, :1].repeat(12, axis=2))
    )
    assert of_noise == pytest.approx(0, abs=0.01)
    assert of_stripes == pytest.approx(1)


def test_magnitude():
    assert common.magnitude(Estimate(-1, -3, 2)) == (1, 0, 3)
    assert common.magnitude(Estimate(-2, -3, -1)) == (2, 1, 3)


def test_pairs_come_and_go_as_in_the_isa_model(run):
    isa, test = fitted(run, ISA), patches(run).test  # of 9 filters, so one stands alone
    unpaired = variants.without_pairs(isa)
    assert not len(unpaired.edges)
    np.testing.assert_allclose(
        variants.in_pairs(unpaired, np.arange(9)).scores(test), isa.scores(test), rtol=1e-5
    )


def test_the_variants_stand_beside_their_rows(run, rows):
    def beside(name):
        found = rows[f"zw.{name}:helsinki"].measurement.beside
        return [estimate.value for estimate in found.values()]

    ica = scores(run, ICA).mean()
    assert beside("order.ica_over_isa") == 2 * [pytest.approx(beside("loglik.isa")[0] - ica)]
    assert beside("loglik.tree")[0] > ica


def test_a_variants_line_of_the_protocols_changes_its_own_models_alone(monkeypatch):
    run, default = small_zw_run(), table.estimator

    def brief(name, seed, **options):
        """The lines that vary the solver are slow, and are not what is tested."""
        return default(name, seed, **({"max_iter": 0} if "solver" in options else options))

    monkeypatch.setattr(table, "estimator", brief)
    lines = table.scores_by_protocol(run)
    for line, columns in {table.OTHER_WAY: [1, 2, 3], "tree on ICA's filters": [4]}.items():
        assert np.flatnonzero(np.subtract(lines[line], lines["as judged"])).tolist() == columns


def test_a_users_learner_fits_the_rows_and_must_reach_ours(rows):
    def unlearned(z, rng):
        return np.eye(len(z.T)), np.zeros((0, 2), int), np.zeros(0)

    own = Implementation("mine", {"fit_tree": unlearned})
    run, name = small_zw_run(implementation=own), "zw.loglik.tree:helsinki"
    row = measure(run, CASES[name])
    assert row.used == {"fit_tree", "log_density"}
    assert row.measurement.fault.startswith("your fit_tree scores -12.1 nats, where ours reaches")
    assert not len(fitted(run, TREE).edges)
    assert row.measurement.estimate.high < rows[name].measurement.estimate.low


def test_a_users_spanning_tree_and_density_give_the_figure(rows):
    def lightest(pairs, weights, n_filters):
        return reference.chow_liu(pairs, -weights, n_filters)

    def score(**own):
        run = small_zw_run(implementation=Implementation("mine", own))
        return measure(run, CASES[name]).measurement.estimate.value

    ours = rows[name := "zw.loglik.tree:helsinki"].measurement.estimate.value
    assert score(chow_liu=reference.chow_liu) == pytest.approx(ours, abs=0.01)
    assert score(chow_liu=lightest) < ours - 0.1
    assert score(log_density=lambda *x: reference.log_density(*x) + 1) == pytest.approx(ours + 1)
