"""`validate --implementation`: a pass must mean that the user's own functions were measured."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from natstats.implementations import Implementation, load_implementation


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


def test_a_function_counts_once_it_is_called_and_not_when_it_is_looked_up():
    own = Implementation("mine", {"chow_liu": len})
    function = own.offered("chow_liu")
    assert not own.used
    assert (function("ab"), own.used) == (2, {"chow_liu"})


def test_a_users_functions_never_run_at_once(module):
    source = """
import time, natstats
running, most = [], [0]
def to_sphere(patches):
    running.append(1)
    time.sleep(0.01)
    most[0] = max(most[0], len(running))
    running.pop()
    return natstats.to_sphere(patches)
"""
    own = load_implementation(module(source))
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(own.to_sphere, [np.eye(3)[None]] * 4))
    assert sys.modules["own"].most == [1]
