"""Whatever is wrong with numba or its cache, the answer is right."""

import os
import shutil
import signal
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest

import natstats
from natstats import reference
from natstats._fast import (
    dispatch,
    edge_search,
    jit,
    loading,
    searches,
    slope_function,
    standby,
    training,
)

ROOT = Path(natstats.__file__).parent
EVERYTHING = """
import sys, numpy as np, natstats as n
x = np.random.default_rng(0).laplace(size=(500, 8)) / 2**0.5
assert (n.voronoi_cell(n.voronoi_sites()) == np.arange(17520)).all()
assert n.nearest_binary(np.tile(n.to_sphere(n.binary_patches()), (40, 1))).distance.max() < 1e-4
assert abs(n.nearest_edge(x[:300]).distance.mean() - 39) < 2
assert n.models.TreeComponents(n_scales=3, tol=1).fit(x[:, :3]).converged_
assert not sys.modules.get("numba")
"""


def python(code, cwd=None, **environment):
    command = [sys.executable, "-W", "error", "-c", code]
    return subprocess.check_output(command, cwd=cwd, env=os.environ | environment, text=True)


def copy_of_the_package(folder):
    ignore = shutil.ignore_patterns("__pycache__")
    return shutil.copytree(ROOT, folder / "natstats", ignore=ignore)


def test_everything_runs_without_numba():
    assert python("import sys; sys.modules['numba'] = None" + EVERYTHING) == ""


@pytest.mark.parametrize("absence", ["missing", "disabled"])
def test_without_numba_no_kernel_is_loaded_and_nothing_is_said(absence, monkeypatch):
    monkeypatch.setattr(loading, "_loading", {})
    if absence == "missing":
        monkeypatch.setitem(sys.modules, "numba", None)
    else:
        monkeypatch.setenv("NUMBA_DISABLE_JIT", "1")
    assert loading.load("searches", lambda module: True) is None


def test_a_small_job_for_cells_and_binary_patches_imports_no_numba():
    code = """
import sys, natstats as n
from natstats.reference.e8 import cell_shares
points = n.to_sphere(n.binary_patches())
n.voronoi_cell(points), n.nearest_binary(points), n.binary_classes(), cell_shares()
print("numba" in sys.modules)
"""
    assert python(code) == "False\n"


def test_a_few_dozen_images_compile_the_edge_kernel_alone():
    code = """
import numpy as np, natstats
from natstats._fast import searches
walks = np.random.default_rng(0).normal(size=(44, 80, 80)).cumsum(1).cumsum(2)
natstats.summarize(list(np.exp(walks / walks.std((1, 2), keepdims=True))))
print(searches._cells.signatures + searches._binary.signatures)
"""
    assert python(code) == "[]\n"


@pytest.mark.parametrize(
    ("module", "name"),
    [(searches, "voronoi_cell"), (edge_search, "nearest_edge"), (searches, "nearest_binary")],
)
@pytest.mark.parametrize(("scale", "message"), [(-1, "disagrees"), (None, "cannot be loaded")])
def test_a_bad_kernel_gives_way_to_the_reference(module, name, scale, message, monkeypatch, rng):
    right, points = getattr(standby, name, reference.nearest_edge), rng.standard_normal((20, 8))
    monkeypatch.setattr(loading, "_loading", {})
    monkeypatch.setattr(dispatch, "SMALL_JOB", 0)
    monkeypatch.setattr(module, name, lambda x: right(x * scale))
    with pytest.warns(RuntimeWarning, match=message):
        np.testing.assert_array_equal(getattr(natstats, name)(points), right(points))


def test_a_bad_training_kernel_gives_way_too(monkeypatch, rng):
    monkeypatch.setattr(loading, "_loading", {})
    monkeypatch.setattr(training, "slopes", lambda y, *tables: -y)
    density, y = reference.Density(reference.Mixture(np.ones(1), np.full(1, 2))), rng.random((2, 5))
    with pytest.warns(RuntimeWarning, match="disagrees"):
        np.testing.assert_allclose(slope_function(density)(y), -y / 2)


@pytest.mark.skipif(os.name != "posix", reason="needs pthread_kill")
def test_ctrl_c_never_reaches_the_compiler(monkeypatch):
    monkeypatch.setattr(loading, "_loading", {})
    main, interrupted = threading.get_ident(), threading.Event()

    def compile_and_check(module):
        assert threading.get_ident() != main
        signal.pthread_kill(main, signal.SIGINT)
        return interrupted.wait(5)

    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        loading.load("searches", compile_and_check)
    interrupted.set()
    signal.signal(signal.SIGINT, handler)
    assert loading.load("searches", compile_and_check) is searches


def double(x):
    return 2 * x


@pytest.fixture
def compile_again(tmp_path, monkeypatch):
    """Stands for a new process: whether the kernel, which must be right, came from the cache."""
    monkeypatch.setattr("numba.config.CACHE_DIR", str(tmp_path))

    def from_cache():
        compiled = jit.kernel(double)
        assert compiled(21) == 42
        return bool(compiled.stats.cache_hits)

    return from_cache


@pytest.mark.parametrize(
    "damage", [lambda b: b"", lambda b: b[:-9], lambda b: b[:900] + bytes(64) + b[964:]]
)
def test_a_damaged_cache_is_rebuilt(damage, compile_again, tmp_path):
    assert [compile_again(), compile_again()] == [False, True]
    (path,) = tmp_path.rglob("*.nbc")
    path.write_bytes(damage(path.read_bytes()))
    assert [compile_again(), compile_again()] == [False, True]


def test_a_cache_that_cannot_be_written_is_no_error(compile_again, tmp_path):
    compile_again()
    (path,) = tmp_path.rglob("*.nbc")
    path.unlink()
    path.mkdir()
    assert [compile_again(), compile_again()] == [False, False]


@pytest.mark.parametrize("change", [("WIDTH", 4), ("_source", lambda: b"edited")])
def test_another_width_or_source_has_another_key(change, compile_again, monkeypatch):
    compile_again()
    monkeypatch.setattr(jit, *change)
    assert not compile_again()


def test_kernels_run_where_nothing_can_be_written(tmp_path):
    # A file in the place of each folder blocks it, even for root.
    copy = copy_of_the_package(tmp_path)
    for blocked in (copy / "_fast" / "__pycache__", tmp_path / "file"):
        blocked.touch()
    nowhere = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], str(blocked / "x"))
    code = "import natstats as n; print(n.__file__, n.voronoi_cell(n.voronoi_sites())[7])"
    assert python(code, tmp_path, **nowhere).strip() == f"{copy / '__init__.py'} 7"


@pytest.mark.parametrize("private", ["__init__", "load_overload", "save_overload", "_index_key"])
def test_a_change_in_numbas_cache_costs_only_the_cache(private, compile_again, monkeypatch):
    monkeypatch.setattr(f"numba.core.caching.FunctionCache.{private}", lambda *_: [][0])
    assert [compile_again(), compile_again()] == [False, False]
