import numpy as np
import pytest
from scipy.stats import multivariate_normal

from natstats._base import InputError
from natstats.stats.likelihood import Scores, default_models, score_models, whiten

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


def test_whitening_sees_only_the_training_patches():
    data = whiten(TRAIN, TEST, 5)
    np.testing.assert_allclose(np.cov(data.train.T), np.eye(5), atol=1e-5)
    np.testing.assert_allclose(data.test, (TEST - TRAIN.mean(axis=0)) @ data.filters.T, atol=1e-5)
    np.testing.assert_allclose(data.filters @ data.features.T, np.eye(5), atol=1e-12)
    leading = np.linalg.eigvalsh(np.cov(TRAIN.T))[::-1][:5]
    np.testing.assert_allclose(np.sum(data.features**2, axis=1), leading)


def test_any_model_fits_the_training_set_and_scores_the_test_set():
    models = {name: Fixed(lambda x: x[:, 0]) for name in "ab"}
    scores, data = score_models(TRAIN, TEST, LABELS, models, n_components=5), whiten(TRAIN, TEST, 5)
    np.testing.assert_array_equal(models["b"].seen, data.train)
    np.testing.assert_array_equal(scores.by_model["b"], data.test[:, 0])


@pytest.mark.parametrize("n_components", [1, 3])
def test_default_models(n_components):
    scores = score_models(TRAIN, TEST, LABELS, default_models(), n_components=n_components)
    assert list(scores.by_model) == ["gaussian", "pca", "ica", "isa", "tree"]
    standard = multivariate_normal(np.zeros(n_components))
    expected = standard.logpdf(whiten(TRAIN, TEST, n_components).test).mean()
    assert scores.estimate("gaussian").value == pytest.approx(expected, rel=1e-3)
    assert scores.difference("tree", "gaussian").low > 0


def test_intervals_resample_images_and_differences_are_paired():
    by_image = np.array([0.0, 10, 20, 30, 40, 50])
    scores = Scores({"a": by_image[LABELS] + 1, "b": by_image[LABELS]}, LABELS)
    student = 2.5706 * by_image.std(ddof=1) / np.sqrt(6)
    assert scores.estimate("b") == pytest.approx((25, 25 - student, 25 + student), abs=1e-3)
    assert scores.difference("a", "b") == pytest.approx((1, 1, 1))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"labels": np.zeros(600, int)}, "at least two images"),
        ({"n_components": 9}, "allow 1 to 8"),
        ({"train": np.zeros((100, 9))}, "only 0 directions"),
        ({"train": TRAIN[:, :3] @ MIXING[:3]}, "only 3 directions"),
        ({"models": {"own": Fixed(lambda x: x)}}, r"shape \(600, 5\)"),
        ({"models": {"own": Fixed(lambda x: x[:, 0] * np.nan)}}, "600 non-finite"),
    ],
)
def test_bad_input(change, message):
    arguments = {"train": TRAIN, "test": TEST, "labels": LABELS, "models": {}, "n_components": 5}
    with pytest.raises(InputError, match=message):
        score_models(**arguments | change)
