import csv
import hashlib
import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from scipy.stats import multivariate_normal, multivariate_t
from sklearn.mixture import GaussianMixture

import natstats
from natstats._base import InputError
from natstats.cli import main
from natstats.harness import Verdict
from natstats.harness.fetch import Fetcher
from natstats.images import builtin
from natstats.papers import BSDS300
from natstats.papers.bsds300 import leaderboard as entrants
from natstats.papers.bsds300 import patches
from natstats.papers.bsds300.leaderboard import leaderboard
from natstats.papers.bsds300.patches import bsds300, draw, files_of, whole_patches
from natstats.stats.likelihood import Spherical, default_models

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
BUILT_IN = {"gaussian", "pca", "ica", "isa", "tree", "spherical", "mixture"}
TINY = entrants.Effort(3000, 1200, 1000, {"n_components": 3, "n_iter": 8})


@pytest.fixture(scope="module")
def photographs(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("bsds300"), np.random.default_rng(0)
    for k in range(16):
        scene = builtin.dead_leaves(48, rng, leaves=60)
        colour = np.uint8(scene[..., None] / scene.max() * [250, 200, 150])
        Image.fromarray(colour).save(folder / f"{'train' if k < 10 else 'test'}-{k}.jpg")
    return sorted(folder.iterdir())


@pytest.fixture
def tiny(photographs, monkeypatch):
    """The benchmark on made-up photographs, with few patches and short fits."""
    monkeypatch.setattr(Fetcher, "fetch", lambda self, dataset: photographs)
    monkeypatch.setattr(entrants, "FULL", TINY)
    monkeypatch.setattr("natstats.papers.bsds300.claims.FULL", TINY)
    monkeypatch.setattr(entrants, "DRAWS", 2800)
    monkeypatch.setattr(entrants, "QUICK", TINY._replace(test=800))
    monkeypatch.setitem(patches.SIZES, "test", TINY.test)
    monkeypatch.setattr(
        entrants, "default_models", lambda seed, **_: default_models(seed, max_iter=0, n_scales=2)
    )


class Gaussian:
    """An honest model, whose scores then pass through `spoil`."""

    def __init__(self, spoil=lambda scores: scores):
        self.spoil = spoil

    def fit(self, x):
        self.density = multivariate_normal(x.mean(axis=0), np.cov(x.T))
        x[:] = 0

    def score_samples(self, x):
        return self.spoil(self.density.logpdf(x))


def test_the_splits_share_no_photograph(tmp_path):
    files = [tmp_path / name for name in BSDS300.files]
    train, validation, test = (files_of(files[::-1], split) for split in patches.SIZES)
    assert [len(train), len(validation), len(test)] == [180, 20, 100]
    assert {*train, *validation, *test} == set(files)
    assert set(files_of(files, patches.TRAIN_AND_VALIDATION)) == {*train, *validation}
    assert all(file.name.startswith("test-") for file in test)
    assert validation == files_of(files, "validation")


def test_a_patch_follows_the_protocol(tmp_path, rng):
    colour = rng.integers(256, size=(8, 9, 3), dtype=np.uint8)
    Image.fromarray(colour).save(tmp_path / "test-1.png")
    grey = np.round(colour @ [0.299, 0.587, 0.114])
    x = draw([tmp_path / "test-1.png"], "test", 4000, seed=0).values
    assert (x.shape, x.dtype) == ((4000, 63), np.float32)
    errors = [256 * whole_patches(x) - (p - p.mean()) for p in (grey[:, :8], grey[:, 1:])]
    is_left = abs(errors[0]).max(axis=(1, 2)) < 1
    noise = np.where(is_left[:, None, None], *errors)
    assert is_left.mean() == pytest.approx(0.5, abs=0.03)
    assert np.ptp(noise, axis=(1, 2)).max() < 1.001
    assert noise.var() == pytest.approx(63 / 64 / 12, rel=0.01)


def test_a_seed_gives_the_same_bytes_everywhere(tmp_path):
    Image.fromarray(np.uint8(np.arange(600).reshape(20, 30) ** 2 % 251)).save(
        tmp_path / "test-1.png"
    )
    x = draw([tmp_path / "test-1.png"], "test", 100, seed=0).values
    assert hashlib.sha256(x.astype("<f4").tobytes()).hexdigest()[:16] == "86d19a56eeda082f"


def test_a_smaller_draw_is_the_start_of_a_larger_one(tiny):
    larger = bsds300("train", patches=12_000)
    np.testing.assert_array_equal(bsds300("train", patches=10_001), larger[:10_001])
    assert not np.array_equal(bsds300("train", patches=9, seed=1), larger[:9])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: bsds300("val"), "split must be"),
        (lambda: bsds300("test", patches=1e6), "patches must be"),
        (lambda: bsds300("test", seed=-1), "seed must be"),
        (lambda: bsds300("test"), "out of reach"),
        (lambda: leaderboard({}, offline=True), "out of reach"),
        (lambda: bsds300("train", patches=10**23), "to 20,000,000"),
        (lambda: leaderboard(patches=2 * 10**9), "to 20,000,000"),
        (lambda: leaderboard(scores={"a": np.arange(7)}), r"a: .* 1,000,000 patches.*\(7,\)"),
        (lambda: leaderboard(scores={"a": 3}), "a: it must give one"),
        (lambda: leaderboard(scores={"a": np.full(10**6, 200)}), "a: .* all the same"),
        (lambda: leaderboard([Gaussian()]), "must be a dict"),
        (lambda: leaderboard({"a": Gaussian()}, scores={"a": [0]}), "both have this name"),
    ],
)
def test_bad_input_is_refused(call, message):
    with pytest.raises(InputError, match=message):
        call()


def test_whitening_leaves_a_density_on_the_pixels(tiny):
    train, test = (bsds300(split, patches=3000).astype(float) for split in ("train", "test"))
    model = entrants.OnPixels(Spherical(1), len(train)).fit(train)
    direct = multivariate_normal(train.mean(axis=0), np.cov(train.T, bias=True))
    np.testing.assert_allclose(model.score_samples(test), direct.logpdf(test), atol=0.01)
    drawn = model.sample(5000, random_state=np.random.default_rng(0))
    assert direct.logpdf(drawn).mean() == pytest.approx(-direct.entropy(), abs=0.3)


def test_models_are_scored_and_checked_and_one_failure_loses_no_other(tiny):
    class Spy(Gaussian):
        def fit(self, x):
            self.train = x.copy()
            super().fit(x)

    models = {
        "raises": Gaussian(lambda scores: 1 / 0),
        "nan": Gaussian(lambda scores: np.append(scores[1:], np.nan)),
        "vanishes": Gaussian(lambda scores: np.append(scores[1:], -np.inf)),
        "short": Gaussian(lambda scores: scores[1:]),
        "no model": 3,
        "batch": Gaussian(lambda scores: scores - scores.mean() / 9),
        "gaussian": Spy(),
        "inflated": Gaussian(lambda scores: scores + np.log(8)),
        "deflated": Gaussian(lambda scores: scores - 30),
        "diagonal": GaussianMixture(covariance_type="diag"),
        "fussy": Gaussian(lambda scores: scores if len(scores) == TINY.test else None),
    }
    with pytest.warns(UserWarning, match="has no score"):
        result = leaderboard(models)
    causes = ["ZeroDivisionError", "NaN", "infinite", "(1199,)", "no method fit", "rows beside it"]
    assert list(result.failures) == list(models)[:6]
    assert all(cause in text for cause, text in zip(causes, result.failures.values(), strict=True))
    assert set(result.models) == BUILT_IN | {*list(models)[6:], "gaussian (built in)"}
    assert list(result.models)[-3:] == ["fussy", "inflated", "deflated"]
    assert [entry.rank for entry in result.models.values()] == [*range(1, 10), None, None, None]
    values = [entry.score.value for entry in result.models.values()][:9]
    assert values == sorted(values, reverse=True)

    honest, inflated = result.models["gaussian"], result.models["inflated"]
    scores = models["gaussian"].density.logpdf(bsds300("test"))
    assert honest.score.value == pytest.approx(scores.mean())
    assert honest.score.half_width == pytest.approx(1.96 * scores.std() / 1200**0.5, rel=0.01)
    assert honest.over_images.half_width > honest.score.half_width
    assert inflated.over_gaussian == pytest.approx([np.log(8)] * 3, abs=0.02)
    assert [name for name, entry in result.models.items() if entry.suspect] == [
        "inflated",
        "deflated",
    ]
    normalisers = [result.models[name].log_normaliser for name in list(models)[6:]]
    assert normalisers[:4] == pytest.approx([0, np.log(8), -30, 0], abs=0.3)
    assert normalisers[4] is None
    assert [text.split()[0] for text in result.cautions] == ["inflated", "deflated", "fussy"]
    training_files = [file for file in Fetcher().fetch(BSDS300) if "train" in file.name]
    expected = draw(training_files, patches.TRAIN_AND_VALIDATION, TINY.train, 0).values
    np.testing.assert_array_equal(models["gaussian"].train, expected)


def test_the_command_takes_models_and_scores(tiny, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.py").write_text(
        "from sklearn.mixture import GaussianMixture\nmodel = GaussianMixture(verbose=1)\n"
    )
    train, test = (bsds300(split, patches=1200, seed=3) for split in ("train", "test"))
    scores = multivariate_t(shape=np.cov(train.T) / 10, df=2).logpdf(test)
    files = {"good": scores, "shuffled": scores[::-1], "bits": scores / np.log(2), "nll": -scores}
    for name, values in files.items():
        np.save(f"{name}.npy", values)
    given = [f"--scores={name}={name}.npy" for name in files]
    outputs = ["--json=out.json", "--html=out.html", "--format=csv", "--seed=3"]
    assert main(["leaderboard", "--quick", "--model=mine.py:model", *given, *outputs]) == 2
    printed, errors = capsys.readouterr()
    assert re.search("error: bits has no score: .* in bits.*\n.*nll has no .*negated", errors)
    assert re.findall(r"(\w+) is not verified: .* does not rise", errors) == ["shuffled"]
    content = json.loads((tmp_path / "out.json").read_text())
    assert set(content["models"]) == BUILT_IN | {"mine.py:model", "good", "shuffled"}
    good = content["models"]["good"]
    assert good["value"] == pytest.approx(scores[:800].mean())
    assert (good["log_normaliser"], good["seconds"], good["suspect"]) == (None, None, False)
    assert (good["rank"], good["verified"], good["normalisation"]) == (None, False, "not verified")
    low, high = content["models"]["mixture"]["log_normaliser_interval"]
    assert low < content["models"]["mixture"]["log_normaliser"] < high
    rows = list(csv.DictReader(printed.splitlines()))
    assert [row["rank"] for row in rows[-2:]] == ["unverified"] * 2
    assert rows[-1]["log normaliser"] == "not verified"
    assert len(rows) == len(content["models"]) + len(content["published"])
    assert sum("not rerun" in row["source"] for row in rows) == len(content["published"])
    assert "data:image" in (tmp_path / "out.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("flag", "message"),
    [
        ("--model=json", "expected MODULE:OBJECT"),
        ("--model=json:absent", "no object named absent"),
        ("--scores=a.npy", "expected NAME=FILE"),
        ("--scores=mine=absent.npy", "mine: absent.npy cannot be read"),
        (f"--scores=mine={__file__}", "is no .npy file"),
        ("--offline", "out of reach"),
    ],
)
def test_the_command_refuses_bad_arguments_before_any_work(flag, message, capsys):
    assert main(["leaderboard", flag]) == 2
    assert message in capsys.readouterr().err


def test_the_claims_do_not_pass_on_other_photographs(tiny, tmp_path):
    outputs = [f"--json={tmp_path / 'out.json'}", f"--figures={tmp_path}"]
    assert main(["validate", "--paper=bsds300", *outputs]) == 1
    assert len(list(tmp_path.glob("*eigenvectors.png"))) == 1


def test_without_the_photographs_the_claims_are_not_run():
    rows = natstats.validate(papers="bsds300", offline=True).rows
    assert [row.verdict for row in rows] == [Verdict.NOT_RUN] * 2


def test_a_suspect_model_fails_the_command(tiny, tmp_path, capsys):
    (tmp_path / "mine.py").write_text(
        "from sklearn.mixture import GaussianMixture as G\n"
        "class Mine(G):\n    def score_samples(self, x): return G.score_samples(self, x) + 99\n"
        "model = Mine()\n"
    )
    assert main(["leaderboard", f"--model={tmp_path}/mine.py:model", "--format=csv"]) == 1
    assert capsys.readouterr().out.endswith("yours,SUSPECT\n")


def test_the_examples_of_the_manual_run(tiny, photographs, tmp_path, monkeypatch):
    page = (Path(__file__).parents[2] / "docs" / "your-model.md").read_text("utf-8")
    monkeypatch.chdir(tmp_path)
    shutil.copytree(photographs[0].parent, "photos")
    Path("mine.py").write_text("import sklearn.mixture\nmodel = sklearn.mixture.GaussianMixture()")
    np.save("flow.npy", -np.log(bsds300("test").var(axis=1)))
    for language, code in re.findall(r"```(sh|python)\n(.*?)```", page, re.DOTALL):
        assert (main(code.split()[1:]) if language == "sh" else exec(code, {})) in (0, None), code
    assert Path("mixture.npz").exists()
