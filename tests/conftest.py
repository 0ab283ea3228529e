import os
import shutil
import sys
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings

from natstats.images import builtin

# Progress appears only on slow runs, and no test's output may depend on that.
os.environ["TQDM_DISABLE"] = "1"
settings.register_profile("quick", derandomize=True, max_examples=30, deadline=None, database=None)
settings.load_profile("quick")


def pytest_collection_modifyitems(items):
    """A warning fails a test here, but not in the folders that run other people's code."""
    for item in items:
        if Path(__file__).parent in item.path.parents:
            item.add_marker(pytest.mark.filterwarnings("error"), append=False)


def pytest_runtest_setup(item):
    for mark in item.iter_markers("needs"):
        (name,) = mark.args
        if not (find_spec(name) or shutil.which(name)):
            pytest.skip(f"{name} is not installed")


@pytest.fixture(autouse=True)
def _no_data_sets(monkeypatch, tmp_path_factory):
    """An empty cache and an empty mirror, so that no test can reach a public URL."""
    for name in ("NATSTATS_CACHE", "NATSTATS_MIRROR"):
        monkeypatch.setenv(name, str(tmp_path_factory.mktemp(name.lower())))
    monkeypatch.setenv("no_proxy", "127.0.0.1")


@pytest.fixture(autouse=True)
def _no_modules_of_other_tests(monkeypatch, tmp_path_factory):
    """Many tests write a mine.py, and Python would give each of them the first."""
    monkeypatch.setattr(sys, "path", list(sys.path))
    before = set(sys.modules)
    yield
    for name in sys.modules.keys() - before:
        file = getattr(sys.modules[name], "__dict__", {}).get("__file__") or ""
        if Path(file).is_relative_to(tmp_path_factory.getbasetemp()):
            del sys.modules[name]


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(scope="session")
def scenes():
    """Twelve small images with sharp edges, as linear values."""
    rng = np.random.default_rng(1)
    return [builtin.dead_leaves(96, rng, leaves=200) for _ in range(12)]


@pytest.fixture
def folder(tmp_path, scenes):
    """The same as files."""
    (tmp_path / "scenes").mkdir()
    for k, scene in enumerate(scenes):
        np.save(tmp_path / "scenes" / f"{k:02}.npy", scene)
    return tmp_path / "scenes"
