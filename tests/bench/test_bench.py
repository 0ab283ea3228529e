"""The whole command. No test depends on real times: each module moves its process's clock."""

import json
import re
import sys
from pathlib import Path

import numpy as np
import pytest

from natstats.bench import benchmark, peers, workloads
from natstats.bench.race import Effort
from natstats.cli import main

MODULE = """
import numpy as np
from natstats import reference
from natstats.implementations import stopwatch

CLOCK, SEEN, CALLS = [0.0], set(), []
stopwatch.perf_counter = lambda: CLOCK[0]

def work(patches, cost=1e-5):
    CLOCK[0] += cost * len(patches) + 1e-9
    CALLS.append(len(patches))
    return reference.to_sphere(patches)

class Later:
    def __init__(self, patches):
        self.patches = patches

    def __array__(self, dtype=None, copy=None):
        return work(self.patches, 3e-5)

def remembering(patches):
    new = set(map(np.ndarray.tobytes, patches)) - SEEN
    SEEN.update(new)
    return work(patches, 3e-5 * len(new) / max(len(patches), 1))

def to_sphere(patches):
    return {}
"""
BODIES = {
    "base": "work(patches)",
    "lazy": "Later(patches)",
    "remembers": "remembering(patches)",
    "tires": "work(patches) * (len(CALLS) < 20)",
    "errs_once": "work(patches) + np.eye(len(patches), 8, -992) * (len(patches) == 1000)",
}


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(workloads, "sizes", lambda function: (100, 1000))
    monkeypatch.setattr(benchmark, "QUICK", Effort(1e9, 0, 1))
    for name, body in BODIES.items():
        Path(f"{name}.py").write_text(MODULE.format(body))
    Path("other.py").write_text("from natstats.reference import chow_liu")

    def run(*arguments):
        status = main(["bench", "--quick", "--json=out.json", *arguments])
        return status, json.loads(Path("out.json").read_text()) if Path("out.json").exists() else {}

    return run


def test_only_work_that_was_done_and_was_right_is_timed(run, capsys):
    modules = ["base.py", *(f"{name}.py" for name in BODIES)]
    status, content = run(*modules, "--fail-slower=10", "--function=to_sphere")
    results = content["functions"]["to_sphere"]
    assert (status, content["ok"], content["points"]) == (1, False, {"to_sphere": 1000})
    assert results["base.py"]["seconds"]["value"] == pytest.approx(0.01)
    assert np.allclose(results["base.py"]["scaling"], [[100, 0.001], [1000, 0.01]])
    for name, ratio in {"base.py (again)": 1, "lazy.py": 3, "remembers.py": 3}.items():
        assert results[name]["ratio"]["interval"] == pytest.approx([ratio] * 2)
        assert content["gate"]["to_sphere"][name][-1]["fails"] == (ratio > 1)
    for name in ("tires.py", "errs_once.py"):
        assert not any(results[name][key] for key in ("right", "seconds", "peak_bytes", "scaling"))
        assert f"{name} is wrong: to_sphere fails on a timed call" in " ".join(
            content["regressions"]
        )
    assert capsys.readouterr().out.startswith("FAIL: lazy.py takes 3.00 times as long as base.py")


def test_a_module_that_lacks_a_function_of_the_first_is_no_pass(run):
    ticking = "\ndef chow_liu(*x):\n    CLOCK[0] += 1\n    return reference.chow_liu(*x)"
    Path("both.py").write_text(Path("base.py").read_text() + ticking)
    status, content = run("both.py", "base.py", "--fail-slower=10")
    assert (status, content["undecided"]) == (2, ["base.py does not offer chow_liu."])


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux can reset its record of the peak")
def test_the_report_has_the_memory_and_the_profile_of_the_users_own_call(run, capsys):
    own = "\ndef hungry():\n    sum(k * k for k in range(9999))\n    return np.ones(5_000_000)[0]"
    Path("mine.py").write_text(MODULE.format("work(patches) * hungry()") + own)
    results = run("mine.py")[1]["functions"]["to_sphere"]
    assert results["mine.py"]["peak_bytes"] == pytest.approx(40e6, rel=0.2)
    spots = " ".join(spot["function"] for spot in results["mine.py"]["hotspots"])
    assert ("mine.py" in spots, "thread" in spots, results["fast"]["hotspots"]) == (True, False, [])
    text = capsys.readouterr().out
    assert text.startswith("to_sphere: mine.py takes")
    assert "one call spends its time in" in text


def test_bench_and_check_agree_on_errors_and_on_tables(run):
    Path("rough.py").write_text(MODULE.format("work(patches).astype('f4')"))
    Path("table.py").write_text(MODULE.format("work(patches)") + "D = 2 * reference.D")
    status, content = run("rough.py", "table.py")
    assert main(["check", "rough.py", "--quick", "--json=check.json"]) == 0
    worst = json.loads(Path("check.json").read_text())["functions"]["to_sphere"]["worst"]
    assert content["functions"]["to_sphere"]["rough.py"]["error"] == worst > 0
    assert (status, content["regressions"][0][:29]) == (1, "table.py is wrong: D is wrong")


def test_the_history_grows_and_the_page_shows_names_as_text(run):
    Path("base.py").rename(odd := "_$x^$&lt;.py")
    Path("h.json").write_bytes(Path(__file__).with_name("history-f265fcb.json").read_bytes())
    assert run(odd, "--history=h.json", "--html=page.html")[0] == 0
    stored, page = json.loads(Path("h.json").read_text()), Path("page.html").read_text("utf-8")
    assert list(stored["runs"][1]["ratios"]["to_sphere"]) == [odd, "fast"]
    assert 'id="figure-history"' in page
    assert "_$x^$&amp;lt;.py" in page


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("base.py --fail-slower=10", "two modules"),
        ("base.py lazy.py --fail-slower=nan", "percentage"),
        ("base.py --timeout=0", "seconds above 0"),
        ("base.py --function=nearest_edge", "on offer are to_sphere"),
        ("other.py base.py --fail-slower=10 --function=to_sphere", "none of the functions"),
        ("base.py other.py --function=to_sphere", "other.py: it offers none"),
        ("base.py --html=base.py", "base.py"),
        ("base.py --history=out.json", "out.json"),
    ],
)
def test_bad_arguments_are_refused(arguments, message, run, capsys):
    assert run(*arguments.split()) == (2, {})
    assert message in capsys.readouterr().err


def test_a_wrong_peer_is_found(rng):
    (points,) = workloads.draw("nearest_binary", 1000, rng).arguments
    index = peers.run_peer("NumPy", "nearest_binary", points)
    assert peers.check_search("nearest_binary", points, index) == (True, pytest.approx(0, abs=1e-3))
    assert not peers.check_search("nearest_binary", points, index // 2)[0]


def test_the_examples_of_the_manual_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(benchmark, "QUICK", Effort(0, 0, 1))
    # One peer of each kind will do, since each needs a process. benchmarks/ runs them all.
    monkeypatch.delitem(peers.LEARNER_PEERS, "Picard")
    monkeypatch.setattr(peers, "SEARCH_PEERS", {"NumPy": peers.SEARCH_PEERS["NumPy"]})
    page = (Path(__file__).parents[2] / "docs" / "your-code.md").read_text("utf-8")
    blocks = re.findall(r"```(?:sh|python)\n(.*?)```", page, re.DOTALL)
    for name, code, commands in zip(
        ["mine.py", "my_tree.py"], blocks[::2], blocks[1::2], strict=True
    ):
        Path(name).write_text(code)
        for command in commands.splitlines():
            status = main([*command.split()[1:], *([] if "--json" in command else ["--json=o"])])
            if "--fail-slower" in command:  # its status depends on real times
                results = json.loads(Path("o").read_text())["functions"]
                assert list(results) == ["nearest_binary"]
                assert results["nearest_binary"]["mine.py"]["right"]
            else:
                assert status == 0, command
            Path("o").unlink(missing_ok=True)
    results = json.loads(Path("tree.json").read_text())["functions"]["fit_tree"]
    assert (
        results["my_tree.py"]["log_likelihood"]["value"]
        > results["FastICA"]["log_likelihood"]["value"]
    )
    assert results["FastICA"]["clearly_worse"]
