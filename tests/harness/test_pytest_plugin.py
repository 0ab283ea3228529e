"""The rows as tests of pytest, alone and beside other tests."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from natstats.cli import main
from tests.harness.helpers import EXACTLY_ONE, ONE, baseline_of, claim


@pytest.mark.parametrize("name", ["mine.py", "b.json"])
def test_no_output_replaces_an_input(write_paper, tmp_path, name):
    options = ["--paper", str(write_paper()), "--baseline", str(baseline_of(tmp_path, {}))]
    before = (path := tmp_path / name).read_bytes()
    assert main(["validate", *options, "--json", str(path)]) == 2
    done = run_pytest(tmp_path, "-p", "natstats.pytest_plugin", *options, "--natstats-json", name)
    assert (done.returncode, "would overwrite" in done.stderr) == (4, True)
    assert path.read_bytes() == before


def run_pytest(folder, *arguments):
    command = [sys.executable, "-m", "pytest", "-q", *map(str, arguments)]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


def test_the_plugin_makes_a_test_of_each_row(write_paper, tmp_path, monkeypatch):
    differs = claim("return Measurement(FAR)", "expected=Verdict.DIFFERS")
    crashes = claim("return 1 / 0", "expected=Verdict.DIFFERS").replace('"other"', '"crash"')
    options = ["-p", "natstats.pytest_plugin", "--paper", write_paper(differs + crashes)]
    options += ["--baseline", "b.json"]
    done = run_pytest(tmp_path, *options, "--update-baseline", "--natstats-json", "a.json")
    assert "1 failed, 1 passed, 1 xfailed" in done.stdout
    assert "ZeroDivisionError" in done.stdout
    assert (done.returncode, json.loads((tmp_path / "a.json").read_bytes())["ok"]) == (2, False)
    assert run_pytest(tmp_path, *options, "--update-baseline", "-k", "not crash").returncode == 0
    monkeypatch.setenv("SHIFT", "0.001")
    done = run_pytest(tmp_path, *options, "-k", "mean")
    assert (done.returncode, "DRIFT: the value moved" in done.stdout) == (1, True)


def test_a_claim_cannot_skip_itself_out_of_the_gate(write_paper, tmp_path):
    path = write_paper(claim("import pytest; pytest.importorskip('absent_library')"))
    done = run_pytest(tmp_path, "-p", "natstats.pytest_plugin", "--paper", path)
    assert done.returncode == 2
    assert done.stdout.splitlines()[-1].startswith("FAIL: mine.other raised errors")


def run_marked(folder, marker, paper, *options):
    """Run the rows, with the marker on those that have "other" in their name."""
    hook = "import pytest\ndef pytest_itemcollected(item):\n    if 'other' in item.name: "
    (folder / "conftest.py").write_text(f"{hook}item.add_marker(pytest.mark.{marker})")
    return run_pytest(folder, "-p", "natstats.pytest_plugin", "--paper", paper, *options)


def test_a_row_whose_test_is_skipped_is_not_run_wherever_it_stands(write_paper, tmp_path):
    skipped = claim("open('measured', 'w').close()", "headline=True")
    claims = [skipped, EXACTLY_ONE, skipped, EXACTLY_ONE, skipped]
    names = ["other1", "b", "other2", "d", "other3"]
    more = "".join(x.replace('"other"', repr(name)) for x, name in zip(claims, names, strict=True))
    options = write_paper(more), "-k", "not mean", "--natstats-json", "report.json"
    done = run_marked(tmp_path, "skipif(True, reason='slow')", *options)
    assert (done.returncode, (tmp_path / "measured").exists()) == (0, False)
    assert done.stdout.splitlines()[-1].startswith("INCOMPLETE: 3 of 5 rows did not run")
    assert "Its test was skipped" in " ".join(done.stdout.split())
    rows = json.loads((tmp_path / "report.json").read_bytes())["claims"]
    assert [row["verdict"] for row in rows] == ["not run", "reproduced"] * 2 + ["not run"]


@pytest.mark.parametrize(
    ("marker", "body", "said", "last_line"),
    [
        (
            "skip",
            "pass",
            "mine.other: DRIFT: it no longer runs. Its test was skipped",
            "FAIL: 1 of 2 rows",
        ),
        (
            "xfail",
            "return Measurement(FAR)",
            "mine.other: got differs, but EXPECTED reproduced",
            "FAIL: 1 of 2 rows",
        ),
        ("xfail", "return 1 / 0", "raised ZeroDivisionError", "FAIL: mine.other raised errors"),
    ],
)
def test_no_marker_gets_a_row_past_the_gate(write_paper, tmp_path, marker, body, said, last_line):
    mean = {"measured": 0.312, "half_width": 0.01, "verdict": "reproduced"}
    path = baseline_of(tmp_path, {"mine.mean:my-numbers": mean, "mine.other": ONE})
    done = run_marked(tmp_path, marker, write_paper(claim(body)), "--baseline", path)
    assert done.returncode == (2 if "raised" in last_line else 1)
    assert done.stdout.splitlines()[-1].startswith(last_line)
    assert said in " ".join(done.stdout.split())


@pytest.mark.parametrize(
    ("test", "lack"),
    [("mine.other", "1 of 2 rows did not run"), ("test_own", "ended before 1 other test")],
)
def test_a_run_that_pytest_ends_early_is_no_pass(write_paper, tmp_path, test, lack):
    (tmp_path / "test_own.py").write_text("def test_own(): pass")
    (tmp_path / "conftest.py").write_text(f"""
import pytest
def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: item.name == {test!r})
def pytest_runtest_setup(item):
    if item.name == {test!r}:
        pytest.exit("out of time", returncode=0)
""")
    done = run_pytest(tmp_path, "-p", "natstats.pytest_plugin", "--paper", write_paper(EXACTLY_ONE))
    last_line = done.stdout.splitlines()[-1]
    assert (last_line.split(":")[0], lack in last_line) == ("INCOMPLETE", True)


@pytest.mark.skipif(os.name != "posix", reason="needs a signal that can be caught")
@pytest.mark.parametrize("thread_safe", [False, True])
def test_a_timeout_in_one_rows_test_touches_no_other(tmp_path, thread_safe):
    """The first row never ends, and its test is stopped as pytest-timeout would stop it."""
    (tmp_path / "mine.py").write_text(f"""
import os, signal, threading, time, pytest
from natstats.harness import Estimate, Measurement, Paper
paper, released = Paper("mine", thread_safe={thread_safe}), threading.Event()
signal.signal(signal.SIGUSR1, lambda *_: pytest.fail("Timeout"))

@paper.claim("slow", "1")
def slow(run):
    time.sleep(0.2)
    os.kill(os.getpid(), signal.SIGUSR1)
    released.wait()

for name in "ab":
    paper.claim(name, "1")(lambda run: Measurement(Estimate.exact(1)))
""")
    (tmp_path / "conftest.py").write_text(
        "def pytest_unconfigure(): __import__('mine').released.set()"
    )
    done = run_pytest(tmp_path, "-p", "natstats.pytest_plugin", "--paper", "mine.py")
    assert ("1 failed, 2 passed" in done.stdout, done.returncode > 0) == (True, True), done.stdout
    assert done.stdout.splitlines()[-1].startswith("FAIL")


def test_a_project_keeps_its_own_options_and_the_free_names_still_work(write_paper, tmp_path):
    (project := tmp_path / "project").mkdir()
    (project / "conftest.py").write_text("""
def pytest_addoption(parser):
    parser.addoption("--seed", type=int, default=1)
    for name in "--offline", "--quick", "--full", "--baseline":
        parser.addoption(name, action="store_true")
""")
    (project / "test_own.py").write_text(
        "def test(pytestconfig): assert pytestconfig.option.seed == 5"
    )
    options = "--seed", 5, "--quick", "--natstats-seed", 3, "--natstats-json", "a.json"
    done = run_pytest(project, "-p", "natstats.pytest_plugin", "--paper", write_paper(), *options)
    assert (done.returncode, "2 passed" in done.stdout) == (0, True), done.stdout + done.stderr
    report = json.loads((project / "a.json").read_bytes())
    assert (report["seed"], report["quick"]) == (3, False)


def test_the_last_lines_say_what_was_skipped(write_paper, tmp_path):
    vague = claim("return Measurement(Estimate(1, 0, 2), FAR)", "expected='inconclusive'")
    lacking = claim("raise NotRun('No GPU.')").replace('"other"', '"gpu"')
    done = run_pytest(
        tmp_path, "-p", "natstats.pytest_plugin", "--paper", write_paper(vague + lacking)
    )
    assert (
        '"2 skipped": 1 inconclusive row, 1 row that did not run.' in done.stdout.splitlines()[-2]
    )


def test_skipped_rows_alone_make_no_baseline(write_paper, tmp_path):
    options = "-k", "other", "--baseline", "new.json", "--update-baseline"
    done = run_marked(tmp_path, "skip", write_paper(EXACTLY_ONE), *options)
    assert (done.returncode, (tmp_path / "new.json").exists()) == (2, False)


@pytest.mark.parametrize(
    ("options", "status", "last_line"),
    [
        (["--baseline", "old.json"], 1, "FAIL: NOTHING WAS GATED"),
        (["--baseline", "new.json", "--update-baseline"], 2, "FAIL: no row was measured"),
        (["--natstats-json", "new.json"], 0, "No row was measured, so no report was written."),
    ],
)
@pytest.mark.parametrize("test", ["plain(): pass", "timed(benchmark): benchmark.pedantic(list)"])
def test_a_run_without_rows_says_what_it_left_undone(tmp_path, test, options, status, last_line):
    baseline_of(tmp_path, {"mine.other": ONE}).rename(tmp_path / "old.json")
    (tmp_path / "test_plain.py").write_text(f"def test_{test}", encoding="utf-8")
    done = run_pytest(tmp_path, "-p", "natstats.pytest_plugin", "test_plain.py", *options)
    assert (done.returncode, (tmp_path / "new.json").exists()) == (status, False)
    assert done.stdout.splitlines()[-1].startswith(last_line)


@pytest.mark.parametrize("keyword", ["test_filler", "test_filler or lpm.e8.kissing"])
def test_plain_tests_that_lack_their_data_make_the_run_incomplete(tmp_path, keyword):
    folder = Path(__file__).parents[2] / "validation"
    options = "--offline", "-p", "no:cacheprovider", "--natstats-json", "report.json"
    done = run_pytest(tmp_path, folder, "-k", keyword, *options)
    last_line = done.stdout.splitlines()[-1]
    assert done.returncode == 0
    sentence = "INCOMPLETE: van-hateren could not be reached."
    assert last_line.partition(" Otherwise ")[0] == sentence
    if "kissing" in keyword:
        report = json.loads((tmp_path / "report.json").read_bytes())
        assert (report["complete"], report["outcome"]) == (False, last_line)


def test_the_report_fails_when_a_test_beside_the_rows_does(write_paper, tmp_path):
    (tmp_path / "test_own.py").write_text("def test_own(): assert False", encoding="utf-8")
    options = "--paper", write_paper(), "--natstats-json", "report.json"
    done = run_pytest(tmp_path, "-p", "natstats.pytest_plugin", *options)
    report = json.loads((tmp_path / "report.json").read_bytes())
    assert (done.returncode, report["ok"]) == (1, False)
    assert report["outcome"] == "FAIL: no row fails, but 1 test did."


def test_the_plugin_refuses_to_be_split(write_paper, tmp_path):
    done = run_pytest(tmp_path, "-p", "natstats.pytest_plugin", "--paper", write_paper(), "-n", 2)
    assert (done.returncode, "leave out -n" in done.stderr) == (4, True)


def test_a_failed_row_is_rerun_by_its_id_and_by_lf(write_paper, tmp_path, monkeypatch):
    path = baseline_of(tmp_path, {"mine.other": ONE | {"measured": 2}})
    options = (
        "-p",
        "natstats.pytest_plugin",
        "--paper",
        write_paper(EXACTLY_ONE),
        "--baseline",
        path,
    )
    (tmp_path / "test_own.py").write_text("import os\ndef test_own(): assert os.getenv('FIXED')")
    first = run_pytest(tmp_path, *options).stdout
    assert "3 failed" in first
    monkeypatch.setenv("FIXED", "1")
    done = run_pytest(tmp_path, *options, "--lf")
    assert (done.returncode, "2 failed, 1 passed" in done.stdout) == (1, True)
    done = run_pytest(tmp_path, *options, re.search(r"FAILED (\S*mine.other)", first)[1])
    assert (done.returncode, "1 failed in" in done.stdout) == (1, True)
    done = run_pytest(tmp_path, *options[:4], "test_own.py")
    assert (done.returncode, "1 passed in" in done.stdout) == (0, True)


def test_a_row_of_a_file_is_rerun_by_lf(write_paper, tmp_path):
    source = "from natstats.pytest_plugin import RowsOf\ntest_claim = RowsOf(['mine.py'])"
    (tmp_path / "test_rows.py").write_text(source)
    options = (
        "-p",
        "natstats.pytest_plugin",
        "--paper",
        write_paper(claim("return Measurement(FAR)")),
    )
    assert (
        "FAILED test_rows.py::test_claim[mine.other]"
        in run_pytest(tmp_path, *options, "test_rows.py").stdout
    )
    assert "1 failed, 1 deselected" in run_pytest(tmp_path, *options, "test_rows.py", "--lf").stdout


def test_the_plugin_measures_nothing_after_the_first_failure_under_x(write_paper, tmp_path):
    later = claim("open('measured', 'w').close()").replace('"other"', '"later"')
    path = write_paper(claim("return Measurement(FAR)") + later)
    done = run_pytest(tmp_path, "-p", "natstats.pytest_plugin", "--paper", path, "-x")
    assert ("1 failed, 1 passed" in done.stdout, (tmp_path / "measured").exists()) == (True, False)


def test_two_topics_may_import_scikit_learn_at_once(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_NUM_THREADS", "2")
    source = """
import sys
import time
from natstats.harness import Estimate, Measurement, Paper

class SlowDisk:
    def find_spec(name, *_):
        time.sleep(0.3 if name == "sklearn" else 0)  # so that the other thread enters meanwhile

sys.meta_path.insert(0, SlowDisk)
paper = Paper("mine", thread_safe=True)
for name, delay in (("decomposition", 0), ("base", 0.1)):
    paper.topic(name, "")

    @paper.claim(name, statement="It can be imported", published="1")
    def imports(run, name=name, delay=delay):
        time.sleep(delay)
        __import__(f"sklearn.{name}")
        return Measurement(Estimate.exact(1))
"""
    (tmp_path / "mine.py").write_text(source, encoding="utf-8")
    done = run_pytest(tmp_path, "-p", "natstats.pytest_plugin", "--paper", "mine.py")
    assert (done.returncode, "2 passed" in done.stdout) == (0, True), done.stdout
