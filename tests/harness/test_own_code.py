"""`validate --implementation`: a pass must mean that the user's own functions were measured."""

import re
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from types import ModuleType

import numpy as np
import pytest

import natstats
from natstats.implementations import adapt


@pytest.fixture
def module(tmp_path):
    def write(source):
        (path := tmp_path / "own.py").write_text(source)
        return path

    return write


def test_a_run_that_never_calls_the_module_is_no_pass(validate, module, pytestconfig):
    path = module("from natstats.reference import chow_liu")
    status, _, printed = validate("-k", "lpm.binary.edge_distance", "--implementation", path)
    assert (status, validate.content["ok"]) == (2, False)
    assert "These rows would call to_sphere, nearest_edge" in " ".join(printed.out.split())
    command = [sys.executable, "-m", "pytest", "validation", "--implementation", path]
    command += ["-k", "lpm.binary.edge_distance"]
    done = subprocess.run(command, cwd=pytestconfig.rootpath, capture_output=True, text=True)
    assert (done.returncode, "no row called" in done.stdout) == (2, True)


def test_each_row_lists_the_functions_that_ran_for_it(validate, module):
    path = module("from natstats import nearest_binary, to_sphere")
    status, rows, printed = validate("-k", "lpm.dct", "--implementation", path)
    calls = [row["calls"] for row in rows.values()]
    assert (status, set(map(tuple, calls))) == (0, {(), ("to_sphere",)})
    assert f"{sum(map(bool, calls))} of {len(calls)} rows" in printed.out.splitlines()[-1]


def test_quick_draws_fewer_points_and_widens_the_interval(validate):
    def width(*options):
        status, rows, _ = validate("-k", "lpm.edge.tube_volume", *options)
        low, high = rows["lpm.edge.tube_volume"]["interval"]
        assert (status, validate.content["quick"]) == (0, bool(options))
        return high - low

    assert width("--quick") / width() == pytest.approx(10**0.5, rel=0.25)


def test_a_row_is_credited_only_to_the_functions_that_its_figure_needs(validate, module):
    path = module("from natstats import nearest_binary, nearest_edge, voronoi_cell")
    for name, calls in ("lpm.edge.tube_volume", "nearest_edge"), ("lpm.range.kl", "voronoi_cell"):
        assert validate("-k", name, "--quick", "--implementation", path)[1][name]["calls"] == [
            calls
        ]
    assert validate("-k", "cell_volume.1", "--quick", "--implementation", path)[0] == 2


LARGE_CALLS = """
import os, natstats, numpy as np
def nearest_binary(points):
    if len(points) > 32_768:
        {}
    return natstats.nearest_binary(points)
"""


@pytest.mark.parametrize(
    ("line", "cause", "basis"),
    [
        ("os._exit(0)", "it ended its process", "not run"),
        ("raise MemoryError", "it raised MemoryError", "not run"),
        ("points[-1] = points[0]", "its patch is further|the distance is off", "real"),
        ("points = points[np.arange(len(points)) % 32_768]", "the distance is off", "real"),
    ],
)
def test_every_call_is_checked(validate, module, line, cause, basis):
    path = module(LARGE_CALLS.format(line))
    status, rows, printed = validate("-k", "lpm.binary.volume", "--implementation", path)
    assert (status, rows["lpm.binary.volume"]["basis"]) == (1, basis)
    last_line = printed.out.splitlines()[-1]
    assert re.search(f"nearest_binary fails on a call of 40,000 rows: ({cause})", last_line)
    assert "it called nearest_binary" in validate.content["failures"]["lpm.binary.volume"]


def test_a_module_object_is_checked_where_it_is():
    exec(LARGE_CALLS.format("points[-1] = points[0]"), vars(own := ModuleType("own")))
    assert not natstats.validate(keyword="lpm.binary.volume", implementation=own).ok


def test_our_process_imports_no_module_and_gets_no_hook(validate, module, write_paper):
    hooks, path = list(sys.meta_path), module("from natstats import to_sphere")
    papers = "--paper", write_paper(), "--paper", "lpm2003"
    assert validate(*papers, "-k", "diagonalises", "--implementation", path)[0] == 0
    assert [hook for hook in sys.meta_path if hook not in hooks and "natstats" in repr(hook)] == []
    assert "own" not in sys.modules


def test_a_users_functions_never_run_at_once():
    running, most, own = [], [], ModuleType("own")

    def to_sphere(patches):
        running.append(1)
        time.sleep(0.01)
        most.append(len(running))
        running.pop()
        return natstats.to_sphere(patches)

    own.to_sphere = to_sphere
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(adapt(own).to_sphere, [np.eye(3)[None]] * 4))
    assert most == [1] * 4
