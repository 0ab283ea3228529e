import numpy as np
import pytest
from scipy.special import logsumexp
from scipy.stats import multivariate_normal, multivariate_t
from sklearn.utils.estimator_checks import parametrize_with_checks

from natstats._base import InputError
from natstats.models import MarginalPCA, PatchMixture
from natstats.models._mixture import Elliptical, quadratic_forms

ROOTS = np.random.default_rng(0).standard_normal((3, 8, 8)) * np.reshape([0.01, 1, 1], (3, 1, 1))
WEIGHTS, MATRICES = np.array([0.2, 0.3, 0.5]), ROOTS @ ROOTS.swapaxes(1, 2)
GAUSSIANS = Elliptical(WEIGHTS, MATRICES, np.full(3, np.inf))
STUDENTS = Elliptical(WEIGHTS, MATRICES, np.array([4.0, 4.0, 30.0]))
X = GAUSSIANS.sample(3000, np.random.default_rng(1))


def by_scipy(model, x):
    terms = [
        multivariate_normal(cov=c).logpdf(x)
        if np.isinf(dof)
        else multivariate_t(shape=c, df=dof).logpdf(x)
        for c, dof in zip(model.covariances_, model.degrees_of_freedom_, strict=True)
    ]
    return logsumexp(terms, axis=0, b=model.weights_[:, None])


def mirrored(x, axis):
    patches = np.column_stack([x, -x.sum(axis=1)]).reshape(-1, 3, 3)
    return np.flip(patches, axis).reshape(-1, 9)[:, :-1]


@parametrize_with_checks(
    [PatchMixture(2, n_iter=2)],
    expected_failed_checks=lambda _: {"check_array_api_input": "its data is rank-deficient"},
)
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


@pytest.mark.parametrize("batch_size", [2000, 20_000])
@pytest.mark.parametrize("planted", [GAUSSIANS, STUDENTS], ids=["gaussian", "student"])
def test_recovers_a_planted_mixture(planted, batch_size, rng):
    heavy_tails, test = planted is STUDENTS, planted.sample(5000, rng)
    model = PatchMixture(3, heavy_tails=heavy_tails, n_iter=40, batch_size=batch_size)
    model.set_params(random_state=0).fit(planted.sample(12_000, rng))
    assert model.score(test) == pytest.approx(planted.log_density(test).mean(), abs=0.03)
    order = model.weights_.argsort()
    np.testing.assert_allclose(model.weights_[order], WEIGHTS, atol=0.02)
    np.testing.assert_allclose(1 / model.degrees_of_freedom_[order], 1 / planted.dof, atol=0.05)


@pytest.mark.parametrize("options", [{}, {"heavy_tails": True, "mirrored": True}])
def test_scores_are_exact_even_far_out(options):
    model = PatchMixture(4, n_iter=10, random_state=0, **options).fit(X)
    x = np.vstack([X[:300], 1e4 * X[:5], np.zeros((1, 8))]).astype(np.float32)
    np.testing.assert_allclose(model.score_samples(x), by_scipy(model, x), rtol=1e-8, atol=1e-8)
    assert np.isfinite(model.score_samples(np.full((1, 8), 1e300)))


@pytest.mark.parametrize("planted", [GAUSSIANS, STUDENTS], ids=["gaussian", "student"])
def test_samples_follow_the_density(planted, rng):
    """Another normalised density over this one has a mean of 1 under this one's samples."""
    x, narrower = planted.sample(40_000, rng), planted._replace(matrices=0.7 * MATRICES)
    ratios = np.exp(narrower.log_density(x) - planted.log_density(x))
    assert ratios.mean() == pytest.approx(1, abs=0.015)


def test_forms_of_sign_changes_are_those_of_the_changed_vectors(rng):
    signs, x = rng.choice([-1.0, 1.0], (4, 8)), X[:20]
    expected = np.einsum("gi,ni,kij,gj,nj->gkn", signs, x, MATRICES, signs, x)
    np.testing.assert_allclose(quadratic_forms(MATRICES, signs)(x), expected.reshape(12, 20))


def test_a_mirrored_fit_learns_the_mirror_images_of_one_gaussian(rng):
    one = Elliptical(np.ones(1), MATRICES[1:2] + 0.01 * np.eye(8), np.full(1, np.inf))
    x, test = one.sample(8000, rng), one.sample(2000, rng)
    x[::2] = mirrored(x[::2], 1)
    x[:4000] = mirrored(x[:4000], 2)
    model = PatchMixture(4, mirrored=True, n_iter=40, random_state=0).fit(x)
    images = [test, mirrored(test, 1), mirrored(test, 2), mirrored(test, (1, 2))]
    truth = logsumexp([one.log_density(image) for image in images], axis=0, b=0.25).mean()
    assert [model.score(image) for image in images] == pytest.approx([truth] * 4, abs=0.03)


def test_neither_the_threads_nor_the_units_change_the_fit(monkeypatch):
    x, scores = np.tile(X, (4, 1)), []
    for threads, unit in (("1", 1.0), ("3", 1.0), ("1", 2.0**-30)):
        monkeypatch.setenv("NUMBA_NUM_THREADS", threads)
        model = PatchMixture(3, n_iter=3, random_state=0).fit(x * unit)
        scores.append(model.score(X * unit) + 8 * np.log(unit))
    assert scores == pytest.approx([scores[0]] * 3, abs=1e-9)


def test_repeated_vectors_and_spare_components_leave_a_density():
    x = np.vstack([np.zeros((300, 8)), np.tile(X[0], (300, 1)), X[:100]])
    model = PatchMixture(30, random_state=0).fit(x)
    assert np.isfinite(model.score_samples(X)).all()
    assert model.weights_.sum() == pytest.approx(1)


@pytest.mark.parametrize(
    ("options", "x", "message"),
    [
        ({"n_components": 0}, X, "n_components must be an integer"),
        ({"n_components": 50}, X[:40], "more samples than"),
        ({"n_components": 2000}, X, "the limit is 375 components"),
        ({"n_components": 6, "mirrored": True}, X, "multiple of 4"),
        ({"mirrored": True}, X[:, :7], "square patches"),
        ({}, np.float32(X - X.mean(axis=1, keepdims=True)), "rank 7 in 8 .* drop its last pixel"),
        ({}, X * np.nan, "NaN"),
        ({}, X * 1e200, "rescale"),
    ],
)
def test_refuses_what_it_cannot_fit(options, x, message):
    with pytest.raises(InputError, match=message):
        PatchMixture(**options).fit(x)


def test_a_file_restores_the_model_and_a_tampered_one_is_refused(tmp_path):
    path = tmp_path / "mixture.npz"
    model = PatchMixture(3, heavy_tails=True, n_iter=3, random_state=0).fit(X)
    model.save(path)
    loaded = PatchMixture.load(path)
    assert loaded.get_params() == model.get_params()
    np.testing.assert_array_equal(loaded.score_samples(X), model.score_samples(X))
    np.testing.assert_array_equal(loaded.sample(5), model.sample(5))
    with pytest.raises(InputError, match=r"use PatchMixture\.load"):
        MarginalPCA.load(path)
    arrays = dict(np.load(path))
    for name, factor in (("weights", 8), ("covariances", -1), ("degrees_of_freedom", 0)):
        np.savez(path, **arrays | {name: factor * arrays[name]})
        with pytest.raises(InputError, match="normalised density"):
            PatchMixture.load(path)
