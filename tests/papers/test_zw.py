"""The statistics behind the zw claims, on input whose answer is known, and every row end to end."""

import numpy as np
import pytest

from natstats.harness.claim import CLAIMS, Verdict
from natstats.harness.run import Run
from natstats.papers.zw2009 import choices, complex_cells, dependence, evidence, neighbours, samples
from natstats.papers.zw2009.gabor import Gabor
from natstats.papers.zw2009.table import on_these_images
from natstats.stats.estimate import Estimate

ROWS = [claim for claim in CLAIMS if claim.id.startswith("zw.")]
FIGURES = {"bowties", "pair_density", "synthetic", "filters", "tree", "neighbours"}
FIGURES |= {"complex_cells", "likelihood", "samples"}


def small_run(seed=0, n_patches=2000):
    """A run on six images of overlapping rectangles, which differ in contrast."""
    rng, images = np.random.default_rng(0), []
    for contrast in range(3, 9):
        image = rng.random((96, 96))
        for row, column, height, width in rng.integers(2, [90, 90, 20, 20], (150, 4)):
            image[row : row + height, column : column + width] += contrast * rng.random()
        images.append(image)
    source = evidence.Source(images, n_patches, 10, 9)
    return Run(seed=seed, _done={(evidence.source, ()): source})


@pytest.fixture(scope="module")
def run():
    return small_run()


@pytest.fixture(scope="module")
def measured(run):
    return {claim.id: claim.measure(run, next(iter(claim.expected))) for claim in ROWS}


@pytest.mark.parametrize("claim", ROWS, ids=lambda claim: claim.id)
def test_every_row_has_an_interval_and_a_control(claim, measured):
    measurement = measured[claim.id]
    assert claim.control
    for value, low, high in (measurement.estimate, measurement.control):
        assert -np.inf < low <= value <= high < np.inf
    if "synthetic" in claim.id:
        assert claim.judge(measurement) is Verdict.REPRODUCED


def test_every_figure_gets_finite_arrays(measured):
    figures = [item for each in measured.values() for item in each.figures.items()]
    assert {name for name, _ in figures} == FIGURES
    assert all(np.isfinite(array).all() for _, arrays in figures for array in arrays.values())


def test_the_table_scores_patches_that_nothing_was_fitted_to(run, measured):
    data, tree = run.once(evidence.patches).data, run.once(evidence.fitted, "tree").model
    np.testing.assert_allclose(np.cov(data.train.T), np.eye(9), atol=1e-5)
    assert tree.history_[-1] == pytest.approx(tree.score(data.train), abs=0.01)
    assert measured["zw.loglik.tree"].estimate.value == pytest.approx(tree.score(data.test))
    assert tree.score(data.test) != pytest.approx(tree.score(data.train))


def test_other_images_are_kept_out_of_training():
    images = [np.random.default_rng(k).standard_normal((40, 40)) * 10**k for k in (0, 1, 0, 1)]
    tested = np.array([False, True, False, True])
    data = evidence.Source(images, 1000, 3, 8).draw(np.random.default_rng(0), tested).data
    assert data.test.std() == pytest.approx(10, rel=0.1)


def test_the_tables_interval_matches_the_spread_over_fresh_patches():
    estimates = []
    for seed in range(60):
        run = small_run(seed, n_patches=500)
        estimates.append(on_these_images(run, run.once(evidence.fitted, "pca").scores))
    spread = np.std([estimate.value for estimate in estimates], ddof=1)
    assert np.mean([e.half_width for e in estimates]) == pytest.approx(1.96 * spread, rel=0.25)


def test_a_single_row_trains_only_what_it_needs():
    run = small_run()
    next(claim for claim in ROWS if claim.id == "zw.bowtie.ica").measure(run, "helsinki")
    assert [args for work, args in run._done if work is evidence.fitted] == [("ica",)]


def test_the_spherical_mixture_lies_above_the_gaussian(run):
    assert run.once(choices.spherical).mean() > run.once(evidence.fitted, "gaussian").scores.mean()


def test_widening():
    given, noise = np.random.default_rng(0).standard_normal((2, 20_000, 4))
    other = noise * np.where(np.abs(given) > 1, 3, 1)
    estimate = dependence.widening(given, other, evidence.blocks(20_000))
    assert estimate.value == pytest.approx(3, rel=0.05)


def test_neighbour_correlation_is_pearsons():
    x = np.random.default_rng(0).multivariate_normal([0, 0], [[1, 0.6], [0.6, 1]], 500).ravel()
    estimate = neighbours.correlation(np.subtract.outer(x, x) ** 2, np.arange(1000).reshape(-1, 2))
    assert estimate.value == pytest.approx(np.corrcoef(x[::2], x[1::2])[0, 1], abs=0.01)


@pytest.mark.parametrize("quantity", ["orientation", "phase"])
def test_angles_ignore_a_filters_sign_and_the_direction_of_its_wave(quantity):
    orientation, phase = np.array([0, np.pi - 1e-9, 0, np.pi / 2]), np.array([1, -1, 1 - np.pi, 0])
    fit = Gabor(*np.ones((8, 4)))._replace(orientation=orientation, phase=phase)
    squared = neighbours.distances(fit, quantity)
    np.testing.assert_allclose(squared[:3, :3], 0, atol=1e-12)
    assert squared[0, 3] > 0.7


def test_a_quadrature_pair_is_a_complex_cell_and_one_filter_is_not():
    rows, columns = np.indices((16, 16)) - 7.5
    wave = np.exp(2j * np.pi * 0.25 * rows - (rows**2 + columns**2) / 18)
    cells = complex_cells.tuning(np.array([wave.real, wave.imag]), np.array([[0, 1], [0, 0]]))
    np.testing.assert_allclose(cells.modulation(), [0, 1], atol=1e-3)
    assert complex_cells.FREQUENCIES[cells.frequency[0].argmax()] == 0.25
    assert cells.selectivity().min() > 0.9
    assert cells.leakage().max() < 0.01


def test_continuity_tells_stripes_from_noise():
    noise = np.random.default_rng(0).standard_normal((2000, 12, 12))
    of_noise, of_stripes = (
        samples.continuity(samples.moments(images).sum(axis=0))
        for images in (noise, noise[:, :, :1].repeat(12, axis=2))
    )
    assert of_noise == pytest.approx(0, abs=0.01)
    assert of_stripes == pytest.approx(1)


def test_magnitude():
    assert evidence.magnitude(Estimate(-1, -3, 2)) == (1, 0, 3)
    assert evidence.magnitude(Estimate(-2, -3, -1)) == (2, 1, 3)
