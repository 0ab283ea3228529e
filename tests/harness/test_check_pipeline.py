"""What `check` makes of selection, statistics, other conventions, tensors and tolerances."""

import json

import numpy as np
import pytest

import natstats
from natstats import reference
from natstats._base import InputError
from natstats.cli import main
from natstats.harness.checks import check
from natstats.implementations import adapt
from tests.harness.test_check import EDGE, NEAREST, changed, module

SELECT = reference.high_contrast


def fault(name, function):
    return check(module(**{name: function}), quick=True).functions[name].fault


def by_intensities(image, rng, drawn, kept):
    with np.errstate(all="ignore"):
        return np.log(SELECT(np.exp(image), rng, drawn, kept))


def from_the_top(image, rng, drawn, kept):
    return SELECT(image[:130] if drawn < image.size / 2 else image, rng, drawn, kept)


def with_one_repeated(*arguments):
    patches = SELECT(*arguments)
    return np.concatenate([patches[:1], patches[:-1]])


@pytest.mark.parametrize(
    ("name", "function", "cause"),
    [
        ("high_contrast", by_intensities, ""),
        ("high_contrast", from_the_top, ""),
        ("high_contrast", with_one_repeated, "kept twice"),
        ("high_contrast", lambda *x: SELECT(*x)[1:], "it keeps"),
        ("high_contrast", lambda *x: SELECT(*x) + 0.01, "no complete window"),
        ("high_contrast", lambda x, rng, n, kept: SELECT(x, rng, 2 * n, kept / 2), ""),
        ("high_contrast", lambda x, *rest: SELECT(np.where(np.isfinite(x), x, 0), *rest), ""),
        ("kl_divergence", lambda x: reference.kl_divergence(x[: 2000 // 2]), "divergence is off"),
        ("fit_exponent", lambda x, *bins: reference.fit_exponent(x[x < bins[1]], *bins), "is off"),
        ("fit_exponent", lambda x, *bins: reference.fit_exponent(x, *bins[:2], 0.5), "is off"),
    ],
)
def test_a_fault_is_caught(name, function, cause):
    found = fault(name, function)
    assert found
    assert cause in found
    assert "seem" not in found


@pytest.mark.parametrize(
    ("name", "function", "words"),
    [
        ("nearest_binary", changed(NEAREST, "distance", np.radians), "distance seems to be in rad"),
        ("nearest_edge", changed(EDGE, "angle", np.radians), "angle seems to be in radians"),
        ("kl_divergence", lambda x: reference.kl_divergence(x) * np.log(2), "seems to be in nats"),
        ("to_sphere", lambda x: natstats.to_sphere(x.mT), "as transposed"),
        ("to_sphere", lambda x: natstats.to_sphere(x)[:, ::-1], "in another order"),
        ("high_contrast", lambda *x: SELECT(*x).mT, "seem to be transposed"),
    ],
)
def test_another_convention_fails_and_is_named(name, function, words):
    assert words in fault(name, function)


class OnDevice:
    """As CuPy's arrays do, it refuses NumPy, and has `get`."""

    def __init__(self, values):
        self.values = values

    def __array__(self, dtype=None, copy=None):
        raise TypeError("no implicit conversion")


class CuPyArray(OnDevice):
    def get(self):
        return self.values


class Tensor(OnDevice):
    def detach(self):
        return self

    def cpu(self):
        return self.values


@pytest.mark.parametrize("wrap", [CuPyArray, Tensor])
def test_results_on_a_device_are_fetched(wrap):
    assert not fault("to_sphere", lambda x: wrap(natstats.to_sphere(x)))
    assert not fault("nearest_binary", lambda x: tuple(map(wrap, NEAREST(x))))
    assert fault("to_sphere", lambda x: wrap(-natstats.to_sphere(x)))


def test_a_name_imported_from_natstats_hides_no_misspelling():
    with pytest.raises(InputError, match="nearest_edges, but no nearest_edge of its own"):
        adapt(module(nearest_edge=reference.nearest_edge, nearest_edges=lambda x: None))


@pytest.fixture
def rough(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.py").write_text(
        "import natstats\ndef nearest_binary(points):\n"
        "    distance, *rest = natstats.nearest_binary(points)\n    return distance + 0.05, *rest"
    )


@pytest.mark.usefixtures("rough")
@pytest.mark.parametrize(("tolerance", "status"), [("0.1", 0), ("0.01", 1)])
def test_a_tolerance_admits_an_approximate_function_and_is_stated(
    tolerance, status, tmp_path, capsys
):
    option = f"--tolerance=nearest_binary={tolerance}"
    assert main(["check", "mine.py", "--quick", option, "--json=out.json"]) == status
    assert f"set to {tolerance} degrees for nearest_binary" in " ".join(
        capsys.readouterr().out.split()
    )
    stored = json.loads((tmp_path / "out.json").read_text())
    assert stored["tolerances"] == {"nearest_binary": float(tolerance)}


@pytest.mark.usefixtures("rough")
@pytest.mark.parametrize("word", ["nearest_binary", "nearest_binary=inf", "nearest_edge=1"])
def test_a_bad_tolerance_is_refused(word, capsys):
    assert main(["check", "mine.py", "--tolerance", word]) == 2
    assert "--tolerance" in capsys.readouterr().err
