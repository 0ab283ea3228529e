import numpy as np
import pytest
from scipy.stats import multivariate_normal

from natstats._base import InputError
from natstats.images.sampling import Windows
from natstats.stats.likelihood import default_models, whiten

RNG = np.random.default_rng(0)
MIXING = RNG.standard_normal((9, 9))
TRAIN = RNG.laplace(size=(3000, 9)) @ MIXING
#: Twice the contrast, so that any use of the test set in fitting shows.
TEST = 2 * RNG.laplace(size=(600, 9)) @ MIXING + 0.1
LABELS = np.arange(600) % 6


class Fixed:
    def __init__(self, answer):
        self.answer = answer

    def fit(self, x):
        self.seen = x.copy()
        x[:] = np.nan

    def score_samples(self, x):
        return self.answer(x)


def whitened(n_components=5, train=TRAIN):
    return whiten(Windows(train, np.zeros(len(train), int)), Windows(TEST, LABELS), n_components)


def test_whitening_sees_only_the_training_patches():
    data = whitened()
    np.testing.assert_allclose(np.cov(data.train.T), np.eye(5), atol=1e-5)
    np.testing.assert_allclose(data.test, (TEST - TRAIN.mean(axis=0)) @ data.filters.T, atol=1e-5)
    np.testing.assert_allclose(data.filters @ data.features.T, np.eye(5), atol=1e-12)
    leading = np.linalg.eigvalsh(np.cov(TRAIN.T))[::-1][:5]
    np.testing.assert_allclose(np.sum(data.features**2, axis=1), leading)


def test_any_model_fits_the_training_set_and_scores_the_test_set():
    data = whitened()
    for _ in range(2):  # the first has written to its input
        model, scores = data.fit(Fixed(lambda x: x[:, 0]))
        np.testing.assert_array_equal(model.seen, whitened().train)
        np.testing.assert_array_equal(scores, data.test[:, 0])


@pytest.mark.parametrize("n_components", [1, 3])
def test_default_models(n_components):
    data = whitened(n_components)
    fits = {name: data.fit(model) for name, model in default_models().items()}
    scores = {name: fit.scores for name, fit in fits.items()}
    for name, fit in fits.items():
        np.testing.assert_allclose(scores[name], fit.model.score_samples(data.test), atol=1e-4)
    assert list(scores) == ["gaussian", "pca", "ica", "isa", "tree"]
    expected = multivariate_normal(np.zeros(n_components)).logpdf(data.test).mean()
    assert data.mean(scores["gaussian"]).value == pytest.approx(expected, rel=1e-3)
    assert data.mean(scores["tree"] - scores["gaussian"]).low > 0


def test_intervals_resample_images():
    by_image = np.array([0.0, 10, 20, 30, 40, 50])
    student = 2.5706 * by_image.std(ddof=1) / np.sqrt(6)
    found = whitened().mean(by_image[LABELS])
    assert found == pytest.approx((25, 25 - student, 25 + student), abs=1e-3)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"n_components": 9}, "allow 1 to 8"),
        ({"train": np.zeros((100, 9))}, "only 0 directions"),
        ({"train": TRAIN[:, :3] @ MIXING[:3]}, "only 3 directions"),
    ],
)
def test_patches_that_cannot_be_whitened(change, message):
    with pytest.raises(InputError, match=message):
        whitened(**change)


@pytest.mark.parametrize(
    ("answer", "message"),
    [(lambda x: x, r"shape \(600, 5\)"), (lambda x: x[:, 0] * np.nan, "600 of its 600")],
)
def test_scores_that_are_no_log_densities(answer, message):
    with pytest.raises(InputError, match=message):
        whitened().fit(Fixed(answer))
