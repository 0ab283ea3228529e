import copy
from pathlib import Path

import numpy as np
import pytest

from natstats._base import InputError
from natstats.models import ISA, MarginalICA, MarginalPCA, PatchMixture, TreeComponents

X = np.random.default_rng(0).laplace(scale=0.5**0.5, size=(500, 3))


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("models") / "tree.npz"
    TreeComponents(random_state=0).fit(X).save(path)
    return path


@pytest.mark.parametrize(
    "model",
    [
        MarginalPCA(n_scales=np.int64(4), random_state=3),
        MarginalICA(w_init=np.eye(3), random_state=3),
        ISA(random_state=np.random.default_rng(0)),
        TreeComponents(refit_marginal=False, random_state=3),
    ],
)
def test_round_trip(model, tmp_path):
    model.fit(X).save(tmp_path / "model")
    loaded = type(model).load(tmp_path / "model")
    np.testing.assert_array_equal(loaded.score_samples(X), model.score_samples(X))
    # A generator is not saved.
    seed = 3 if model.random_state == 3 else None
    np.testing.assert_equal(vars(loaded), vars(model) | {"random_state": seed})


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": 2}, "format 2, not 1"),
        ({"model": "ISA"}, "use ISA.load"),
        ({"components": 2 * np.eye(3)}, "normalised density"),
        ({"weights": np.ones(16)}, "normalised density"),
        ({"beta": [0.5, 1.5]}, "normalised density"),
        ({"edges": [[0, 1], [1, 0]]}, "normalised density"),
        ({"edges": [[0, 1], [1, 7]]}, "cannot be loaded"),
        ({"beta": np.array([{}], object)}, "Object arrays"),
        ({"components": np.eye(3) + 0j}, "normalised density"),
        ({"components": 1.0}, "cannot be loaded"),
        ({"variances": np.full(16, 1e-320)}, "normalised density"),
        ({"edges": [[0, 1], [1, -1]]}, "cannot be loaded"),
        ({"history": []}, "history"),
        ({"feature_names": ["a"]}, "one name for each"),
        ({"parameters": "[" * 100_000}, "cannot be loaded"),
    ],
)
def test_refuses_wrong_contents(saved, tmp_path, change, message):
    with np.load(saved) as arrays:
        np.savez(tmp_path / "bad.npz", **{**arrays, **change})
    with pytest.raises(InputError, match=rf"bad\.npz.*{message}"):
        TreeComponents.load(tmp_path / "bad.npz")


def test_refuses_other_files(saved, tmp_path):
    (tmp_path / "cut").write_bytes(saved.read_bytes()[:900])
    np.savez(tmp_path / "other.npz", x=X)
    cases = {"cut": "cut short", "other.npz": "not a saved model", "absent": "cannot be read"}
    for name, message in cases.items():
        with pytest.raises(InputError, match=message):
            TreeComponents.load(tmp_path / name)


def test_any_damaged_byte_is_refused_or_harmless(saved, tmp_path, rng):
    good, expected, refused = saved.read_bytes(), TreeComponents.load(saved).score(X), 0
    # The directory at the end has the flags, versions and methods that zipfile trips over.
    for place in [*rng.choice(len(good), 200), *range(len(good) - 200, len(good))]:
        damaged = bytearray(good)
        damaged[place] ^= rng.integers(1, 256)
        (tmp_path / "bad.npz").write_bytes(damaged)
        try:
            assert TreeComponents.load(tmp_path / "bad.npz").score(X) == expected
        except InputError:
            refused += 1
    assert refused > 100


@pytest.mark.parametrize(
    ("cls", "score"),
    [
        (ISA, -7.622847386),
        (MarginalICA, -7.467231827),
        (MarginalPCA, -7.479452557),
        (TreeComponents, -7.466802210),
        (PatchMixture, -6.997031588),
    ],
)
def test_released_files_score_as_they_did(cls, score):
    model = cls.load(Path(__file__).with_name("released") / f"{cls.__name__}.npz")
    x = np.sin(np.arange(10 * model.n_features_in_)).reshape(10, -1)
    assert model.score(x) == pytest.approx(score, abs=1e-8)


def test_a_file_that_inflates_past_the_limit_is_refused(saved, tmp_path, monkeypatch):
    monkeypatch.setattr("natstats.models._model.MOST_BYTES", 10**6)
    with np.load(saved) as arrays:
        np.savez_compressed(tmp_path / "bad.npz", **{**arrays, "history": np.zeros(10**6)})
    with pytest.raises(InputError, match=r"bad\.npz.* inflates to 8,0.* the limit is 1,000,000"):
        TreeComponents.load(tmp_path / "bad.npz")


@pytest.mark.parametrize("model", [TreeComponents(random_state=0), PatchMixture(2, n_iter=2)])
@pytest.mark.parametrize("bad", [np.ones((50, 7)), np.full((50, 2), np.nan), X[:2, :2]])
def test_a_failed_refit_leaves_the_model_as_it_was(model, bad):
    before = copy.deepcopy(vars(model.fit(X)))
    with pytest.raises(InputError):
        model.fit(bad)
    np.testing.assert_equal(vars(model), before)
