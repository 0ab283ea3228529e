"""No test here depends on real times: the modules move a clock of their own."""

import json
import re
import sys
from itertools import count
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from natstats.bench import race as bench
from natstats.bench import timing, workloads
from natstats.cli import main

MODULE = """
import natstats
from natstats.bench import timing

def nearest_binary(points):
    timing.time.spend({cost} * len(points))
    found = natstats.nearest_binary(points)
    {fault}
    return found
"""


@pytest.fixture
def clock(monkeypatch):
    """Each reading takes a millisecond, and any other time passes only when it is spent."""
    ticks, spent = count(), [0.0]
    clock = SimpleNamespace(
        perf_counter=lambda: spent[0] + next(ticks) * 1e-3,
        process_time=lambda: 0,
        spend=lambda seconds: spent.append(spent.pop() + seconds),
    )
    monkeypatch.setattr(timing, "time", clock)
    monkeypatch.setattr(timing, "_SCHEDULER", "")
    return clock


@pytest.fixture
def run(clock, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(bench, "SIZES", (100, 1000, 10_000))
    monkeypatch.setattr(bench, "MANY", 401)
    for name, cost, fault in [
        ("base", 4e-5, ""),
        ("slow", 8e-5, "print('working')"),
        ("nimble", 1e-6, ""),
        ("slow_when_large", 1e-6, "timing.time.spend(0.05 * (len(points) > 2000))"),
        ("wrong", 1e-6, "found.distance[:] *= 0.99"),
        ("wrong_when_large", 1e-6, "found.distance[7777:7778] += 1"),
        ("fails_when_large", 1e-6, "assert len(points) < 5000"),
    ]:
        Path(f"{name}.py").write_text(MODULE.format(cost=cost, fault=fault))
    Path("other.py").write_text("from natstats import to_sphere")

    def run(*arguments):
        status = main(["bench", "--quick", "--json=out.json", *arguments])
        return status, json.loads(Path("out.json").read_text()) if Path("out.json").exists() else {}

    return run


def test_modules_are_timed_beside_fast_and_the_peers(run, capsys, monkeypatch):
    monkeypatch.setitem(sys.modules, "faiss", None)
    status, content = run("slow.py", "base.py")
    results, printed = content["functions"]["nearest_binary"], capsys.readouterr().out
    assert (status, content["ok"], content["absent_peers"]) == (0, True, ["faiss"])
    assert list(results) == ["slow.py", "base.py", "fast", "cKDTree", "NumPy"]
    base = results["base.py"]
    assert base["seconds"]["value"] == pytest.approx(0.042)  # 1,000 rows and two readings
    assert base["ratio"]["interval"] == pytest.approx([0.042 / 0.082] * 2)
    assert np.array(base["scaling"]) == pytest.approx(np.array([[100, 0.005], [1000, 0.041]]))
    assert base["peak_bytes"] > 8000
    assert base["error"] < 1e-9
    assert base["hotspots"]
    assert printed.startswith("nearest_binary: base.py is fastest, at 1.95 ")
    assert "faiss is not installed" in printed
    assert "working" not in printed


@pytest.mark.parametrize("name", ["wrong.py", "wrong_when_large.py", "fails_when_large.py"])
def test_a_wrong_answer_has_no_time(name, run, capsys):
    status, content = run("base.py", name)
    found = content["functions"]["nearest_binary"][name]
    assert (status, content["ok"], found["right"]) == (1, False, False)
    assert not any(found[key] for key in ("seconds", "ratio", "peak_bytes", "scaling", "hotspots"))
    assert capsys.readouterr().out.startswith(f"FAIL: {name} is wrong: nearest_binary fails on")


@pytest.mark.parametrize(
    ("later", "status", "line"),
    [
        ("base.py", 0, "PASS"),
        ("slow.py", 1, "FAIL: slow.py takes 1.95 times as long as base.py on nearest_binary"),
        ("other.py", 2, "UNDECIDED: other.py does not offer nearest_binary"),
    ],
)
def test_the_gate(later, status, line, run, capsys):
    assert run("base.py", later, "--fail-slower=10", "--function=nearest_binary")[0] == status
    assert capsys.readouterr().out.startswith(line)


def test_a_module_that_is_slow_only_on_large_inputs_fails_the_gate(run):
    status, content = run("nimble.py", "slow_when_large.py", "--fail-slower=10")
    assert (status, content["points"]) == (1, {"nearest_binary": 10_000})


@pytest.mark.parametrize(("cpu", "expected"), [(0, 3), (10, 5), (99, 7)])
def test_a_wait_for_a_core_does_not_count(cpu, expected, clock, monkeypatch):
    monkeypatch.setenv("NUMBA_NUM_THREADS", "2")
    monkeypatch.setattr(timing, "_waiting", lambda _, waits=[5, 1]: waits.pop())
    clock.process_time = iter([0, cpu]).__next__
    assert timing.seconds_of(lambda _: clock.spend(7), np.ones(1)) == pytest.approx(expected, 1e-3)


def noisy(clock, rng, cost, noise):
    def timer():
        clock.spend(seconds := cost * rng.lognormal(0, noise) + 0.02 * (rng.random() < 0.2))
        return seconds

    return timer


@pytest.mark.parametrize(("factor", "expected"), [(1, False), (1.25, True), (1.1, None)])
def test_the_gate_takes_more_turns_until_noise_allows_a_verdict(factor, expected, clock, rng):
    verdicts, lengths = [], []
    for _ in range(20):
        timers = {"a": noisy(clock, rng, 0.01, 0.1), "b": noisy(clock, rng, 0.01 * factor, 0.1)}
        verdicts.append(timing.gate(timers, 10, 1, turns := {})["b"])
        lengths.append(len(turns["a"]))
    assert verdicts.count(expected) >= 18
    assert max(lengths) > 60  # a spell holds about 35


@pytest.mark.parametrize("n", [8, 30])
def test_the_interval_holds_the_median_95_times_in_100(n, rng):
    intervals = np.array([timing.median(rng.lognormal(0, 2, n)) for _ in range(1000)])
    assert 0.94 < np.mean((intervals[:, 1] < 1) & (intervals[:, 2] > 1)) < 0.999


def test_the_history_grows_and_the_page_shows_names_as_text(run):
    Path("base.py").rename(odd := "_$x^$&lt;.py")
    for _ in range(2):
        assert run(odd, "--history=h.json", "--html=page.html")[0] == 0
    stored, page = json.loads(Path("h.json").read_text()), Path("page.html").read_text("utf-8")
    assert (stored["format"], len(stored["runs"])) == (1, 2)
    assert stored["runs"][1]["ratios"]["nearest_binary"][odd] == pytest.approx([21] * 3)
    assert 'id="figure-history"' in page
    assert "_$x^$&amp;lt;.py" in page


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("notes", "no history"),
        ('{"format": 2}', "upgrade"),
        ('{"format": 1, "runs": [1]}', "no hi"),
    ],
)
def test_another_file_is_not_taken_for_a_history(text, message, run, capsys):
    Path("h.json").write_text(text)
    assert run("base.py", "--history=h.json") == (2, {})
    assert message in capsys.readouterr().err
    assert Path("h.json").read_text() == text


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("base.py --fail-slower=10", "two modules"),
        ("base.py slow.py --fail-slower=nan", "percentage"),
        ("base.py --function=nearest_edge", "on offer are nearest_binary"),
        ("other.py base.py --fail-slower=10 --function=nearest_binary", "none of the functions"),
        ("base.py --html=base.py", "base.py"),
        ("base.py --history=out.json", "out.json"),
    ],
)
def test_bad_arguments_are_refused(arguments, message, run, capsys):
    assert run(*arguments.split()) == (2, {})
    assert message in capsys.readouterr().err


def test_a_wrong_peer_is_found():
    search = workloads.peers("nearest_binary")["NumPy"]
    assert workloads.check_peer("nearest_binary", search, 0) == (True, pytest.approx(0, abs=1e-3))
    assert not workloads.check_peer("nearest_binary", lambda x: search(x) // 2, 0)[0]


def test_the_examples_of_the_manual_run(run, monkeypatch):
    monkeypatch.setattr(bench, "SIZES", (100, 1000))
    page = (Path(__file__).parents[2] / "docs" / "your-code.md").read_text("utf-8")
    code, commands = re.findall(r"```(?:sh|python)\n(.*?)```", page, re.DOTALL)
    Path("mine.py").write_text(code)
    for command in commands.splitlines():
        assert main(command.split()[1:]) == 0, command
