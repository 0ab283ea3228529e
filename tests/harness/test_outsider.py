"""A paper in a file outside the package gets all that the built-in ones get."""

import hashlib
import json
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import natstats
from natstats.cli import main
from natstats.harness import Dataset, Estimate, Measurement, Paper, Run
from natstats.harness.fetch import Fetcher
from natstats.harness.validation import Validation


def claim(body, options=""):
    declaration = f'@paper.claim("other", statement="Other", published="1", {options})'
    return f"{declaration}\ndef other(run, *dataset):\n    {body}\n"


def test_it_is_fetched_judged_and_reported(write_paper, validate, tmp_path):
    figure = (
        '@paper.figure("line", caption="A line.")\ndef line(figure): figure.subplots().plot([1, 2])'
    )
    page = tmp_path / "page.html"
    status, rows, printed = validate("--paper", write_paper(figure), "--html", page)
    found = rows["mine.mean"]
    assert (status, found["verdict"], found["dataset"]) == (0, "reproduced", "my-numbers")
    assert (found["kind"], found["headline"], found["caveat"]) == ("printed", False, False)
    assert validate.content["data"]["my-numbers"]["credit"] == "Made up"
    assert "mine.mean:my-numbers" in printed.out
    assert str(page) in printed.out
    html = page.read_text(encoding="utf-8")
    for part in ('id="figure-line"', "My &lt;b&gt;paper", "Nowhere (2000).", "Made up"):
        assert part in html


def test_it_runs_beside_a_built_in_paper(write_paper, validate):
    path = write_paper(
        claim("return Measurement(Estimate.exact(1))").replace("other", "e8.sites", 1)
    )
    rows = validate("--paper", path, "--paper", "lpm2003", "--paper", path, "-k", "e8.sites")[1]
    assert list(rows) == ["mine.e8.sites", "lpm.e8.sites"]


def test_data_out_of_reach_are_not_run_and_fail_require_data(write_paper, validate, tmp_path):
    figure = '@paper.figure("line")\ndef line(figure, run): run.files(numbers)'
    options = "--paper", write_paper(figure), "--offline"
    status, rows, printed = validate(*options, "--html", tmp_path / "page.html")
    assert (status, rows["mine.mean"]["verdict"], rows["mine.mean"]["measured"]) == (
        0,
        "not run",
        None,
    )
    assert "my-numbers is out of reach" in printed.out
    assert validate(*options, "--require-data")[0] == 1


def test_a_stand_in_is_never_judged_even_if_the_claim_did_not_declare_it(write_paper, validate):
    code = """
from natstats.papers import LPM_OPTICAL, high_contrast_points

@shared
def indirectly(run):
    return high_contrast_points(run, LPM_OPTICAL)
"""
    twice = [claim("indirectly(run); return Measurement(Estimate.exact(1))")] * 2
    path = write_paper(code + twice[0] + twice[1].replace('"other"', '"again"'))
    status, rows, _ = validate("--paper", path, "--require-data")
    assert (status, rows["mine.other"]["verdict"], rows["mine.again"]["verdict"]) == (
        1,
        "stand-in",
        "stand-in",
    )


@pytest.mark.parametrize(
    "estimate", ["float('nan'), 1, 1", "1, float('nan'), 1", "float('inf'), 1, 1", "9, 0.99, 1.01"]
)
def test_a_senseless_estimate_never_passes(write_paper, validate, estimate, tmp_path):
    path = write_paper(claim(f"return Measurement(Estimate({estimate}), FAR)"))
    status, rows, _ = validate("--paper", path, "--html", tmp_path / "page.html")
    assert (status, rows["mine.other"]["verdict"]) == (1, "inconclusive")


@pytest.mark.parametrize(
    ("measurement", "status"),
    [
        ("Estimate(1, 0.5, 1.5), FAR", 0),
        ("Estimate(1, 0.5, 1.5), FAR, fault='your learner is broken'", 1),
        ("Estimate(1, 0.99, 1.01), Estimate(5, 0, 10)", 0),
        ("Estimate(1, 0.99, 1.01)", 1),
        ("Estimate.exact(float('nan')), FAR", 1),
        ("Estimate(1, 0.99, 1.01), Estimate(1, 0.99, 1.01)", 1),
        ("Estimate(1, 0.5, 1.5)", 1),
        ("Estimate(900, float('nan'), float('nan')), FAR", 1),
        ("Estimate(1, 0.99, 1.01), Estimate.exact(float('nan'))", 1),
        ("Estimate(1, 0.99, 1.01), FAR, gaussian=Estimate.exact(float('nan'))", 1),
        ("Estimate(1, 0.99, 1.01), FAR, readings=[Estimate.exact(float('nan'))]", 1),
        ("Estimate.exact(1), FAR, readings=[Estimate.exact(50)]", 1),
    ],
)
def test_quick_excuses_a_wide_interval_and_nothing_else(write_paper, validate, measurement, status):
    path = write_paper(claim(f"return Measurement({measurement})", "control='nines'"))
    assert validate("--paper", path)[0] == 1
    assert validate("--paper", path, "--quick")[0] == status


def test_quick_excuses_the_wide_control_of_a_row_that_is_known_to_be_open(write_paper, validate):
    measurement = "Estimate.exact(1), Estimate(5, 0, 10), readings=[Estimate.exact(50)]"
    options = "control='nines', expected='inconclusive'"
    path = write_paper(claim(f"return Measurement({measurement})", options))
    assert validate("--paper", path)[0] == 1
    assert validate("--paper", path, "--quick")[0] == 0


@pytest.mark.parametrize(
    ("code", "message"),
    [
        (claim("return 1 / 0"), "mine.py, line 18: mine.other raised ZeroDivisionError"),
        (claim("raise SystemExit(0)"), "mine.py, line 18: mine.other raised SystemExit"),
        (claim("import pytest; pytest.skip('no GPU')"), "mine.other raised Skipped: no GPU"),
        ("import pytest; pytest.skip('no GPU')", "cannot be imported: Skipped"),
        (claim("pass").replace('"1"', "1.50"), "published must be in quotes"),
        (claim("return 1"), "mine.other must return a Measurement, not int"),
        (claim("return Measurement(1.0)"), "is not an Estimate"),
        (claim("return Measurement(Estimate(1, 2, 0), FAR)"), "ends swapped"),
        (claim("return Measurement(FAR, band={'x': -1})"), "not negative"),
        (claim("pass", "data=['my-numbers']"), "list of Dataset objects"),
        (claim("pass", "seed_margin=-2"), "must not be negative"),
        (claim("pass", "relation='<='"), "relation must be one of"),
        (claim("pass").replace('"1"', '"about 1"'), "must be one number"),
        (claim("pass").replace("other", "mean", 1), "mine.mean is declared twice"),
        (
            claim("pass", "data=[Dataset('my-numbers', files={'b': '0' * 64})]"),
            "two different data",
        ),
        ("del paper", "declares no Paper"),
        ("def (", "cannot be imported: SyntaxError"),
    ],
)
def test_a_mistake_in_it_is_named(write_paper, validate, code, message):
    status, _, printed = validate("--paper", write_paper(code))
    assert (status, printed.out, len(printed.err.splitlines())) == (2, "", 1)
    assert message in printed.err


def test_an_unknown_paper_lists_the_built_in_ones(validate):
    status, _, printed = validate("--paper", "lpm")
    assert status == 2
    assert "lpm2003, zw2009" in printed.err


@pytest.mark.parametrize(
    "arguments", [{"name": "../up"}, {"files": {"../a": "0" * 64}}, {"files": {"a": "0" * 63}}]
)
def test_a_data_set_stays_in_its_folder_and_has_real_hashes(arguments):
    with pytest.raises(ValueError, match=r"folder|hexadecimal"):
        Dataset(**{"name": "set", **arguments})


def test_a_paper_object_runs_from_python():
    paper = Paper("inline")

    @paper.claim("one", statement="One", published="1", kind="exact")
    def one(run):
        return natstats.harness.Measurement(natstats.harness.Estimate.exact(1))

    assert natstats.validate(papers=[paper]).verdicts == {"inline.one": "reproduced"}


def test_the_gate_records_compares_and_lists_new_rows(write_paper, validate, tmp_path, monkeypatch):
    baseline = tmp_path / "baseline.json"
    options = "--paper", write_paper(), "--baseline", baseline
    assert validate(*options)[0] == 2
    assert validate(*options, "--update-baseline")[0] == 0
    # Another paper's rows share the file.
    assert validate("-k", "e8.sites", "--baseline", baseline, "--update-baseline")[0] == 0
    assert list(json.loads(baseline.read_bytes())["real"]) == [
        "mine.mean:my-numbers",
        "lpm.e8.sites",
    ]
    assert validate(*options)[0] == 0
    assert validate(*options, "--seed", 1)[0] == validate(*options, "--full")[0] == 2
    status, _, printed = validate("-k", "e8.kissing", "--baseline", baseline)
    assert status == 1
    assert "the baseline lacks them: lpm.e8.kissing" in printed.out
    assert "NOTHING WAS GATED" in printed.out
    monkeypatch.setenv("SHIFT", "0.001")
    status, rows, printed = validate(*options)
    assert (status, rows["mine.mean"]["verdict"]) == (1, "reproduced")
    assert (printed.out + printed.err).count("the value moved from 0.312 to 0.313") == 1
    assert printed.out.splitlines()[2].endswith("reproduced")
    assert printed.out.splitlines()[-1] == "FAIL: 1 of 1 row failed."


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"verdict": "differs"}, "it was 0.312 and differs, and is now 0.312 and reproduced"),
        ({"half_width": 0.02}, "half-width moved"),
        ({"measured": None}, "value moved"),
    ],
)
def test_the_gate_sees_verdicts_and_widths(write_paper, validate, tmp_path, change, cause):
    record = {"measured": 0.312, "half_width": 0.01, "verdict": "reproduced"} | change
    stored = {"format": 1, "seed": 0, "real": {"mine.mean:my-numbers": record}, "stand-in": {}}
    (tmp_path / "b.json").write_text(json.dumps(stored), encoding="utf-8-sig")
    status, _, printed = validate("--paper", write_paper(), "--baseline", tmp_path / "b.json")
    assert status == 1
    assert cause in printed.out


@pytest.mark.parametrize(
    "text",
    [
        " ",
        "[]",
        "3",
        '{"format": 1}',
        '{"format": 2}',
        "\0\1",
        '{"format": 1, "seed": 0, "real": {"a": 3}}',
    ],
)
@pytest.mark.parametrize("update", [[], ["--update-baseline"]])
def test_a_file_that_is_no_baseline_is_refused_and_kept(validate, tmp_path, text, update):
    (path := tmp_path / "b.json").write_text(text)
    status, _, printed = validate("-k", "e8.sites", "--baseline", path, *update)
    assert (status, path.read_text()) == (2, text)
    assert "b.json: it is not a" in printed.err


def test_the_gate_names_recorded_rows_that_are_gone(write_paper, validate, tmp_path):
    record = {"measured": 1, "half_width": 0, "verdict": "reproduced"}
    real = dict.fromkeys(["mine.other", "mine.deleted", "theirs.kept"], record)
    (path := tmp_path / "b.json").write_text(
        json.dumps({"format": 1, "seed": 0, "real": real, "stand-in": {}})
    )
    stops = claim("raise NotRun('A library is missing.')")
    status, _, printed = validate("--paper", write_paper(stops), "--baseline", path)
    assert status == 1
    assert "mine.other: DRIFT: it no longer runs" in printed.out
    assert "no longer claimed: mine.deleted." in printed.out


@pytest.mark.parametrize(
    ("body", "message"), [("pass", "line is blank"), ("raise SystemExit", "raised SystemExit")]
)
def test_a_figure_that_fails_is_named_once(write_paper, validate, tmp_path, body, message):
    path = write_paper(f'@paper.figure("line")\ndef line(figure): {body}')
    status, _, printed = validate("--paper", path, "--html", tmp_path / "page.html")
    assert (status, printed.err.count(message)) == (2, 1)


def test_what_a_paper_prints_stays_out_of_the_table(write_paper, validate, tmp_path):
    code = "print('chatter')\n" + claim("print('chatter'); return Measurement(Estimate.exact(1))")
    code += "@paper.figure('line')\ndef line(figure): print('chatter'); figure.subplots()"
    options = "--format", "csv", "--html", tmp_path / "page.html"
    printed = validate("--paper", write_paper(code), *options)[2]
    assert (printed.out.count("chatter"), printed.err.count("chatter")) == (0, 3)


@pytest.mark.parametrize("offline", [True, False])
def test_a_folder_serves_as_base_url_even_offline_or_with_a_mirror(tmp_path, offline):
    (tmp_path / "a.txt").write_bytes(b"1")
    files = {"a.txt": hashlib.sha256(b"1").hexdigest()}
    paths = Fetcher(offline=offline).fetch(Dataset("local", base_url=str(tmp_path), files=files))
    assert [path.read_bytes() for path in paths] == [b"1"]


@pytest.mark.parametrize("name", ["baseline-67ee870.json", "baseline-e6b3cc9.json"])
def test_a_released_baseline_still_gates(validate, name):
    assert validate("-k", "lpm.sphere", "--baseline", Path(__file__).with_name(name))[0] == 0
    assert validate.content["drift"]["compared"] == 3
    assert all(".unbinned" in name for name in validate.content["drift"]["dropped"])


ONE = {"measured": 1, "half_width": 0, "verdict": "reproduced"}
EXACTLY_ONE = claim("return Measurement(Estimate.exact(1))")


def baseline_of(folder, real, **changes):
    stored = {"format": 1, "seed": 0, "real": real, "stand-in": {}} | changes
    (path := folder / "b.json").write_text(json.dumps(stored))
    return path


@pytest.mark.parametrize(
    ("names", "options", "cause"),
    [
        (["theirs.row"], [], "NOTHING WAS GATED"),
        (
            ["mine.other", "old.mean:my-numbers"],
            [],
            "mine.mean:my-numbers: DRIFT: the baseline lacks it",
        ),
        (["mine.other", "mine.mean:my-numbers"], ["--offline"], "my-numbers out of reach"),
    ],
)
def test_a_baseline_passes_only_on_evidence(write_paper, validate, tmp_path, names, options, cause):
    path = baseline_of(tmp_path, dict.fromkeys(names, ONE))
    status, _, printed = validate("--paper", write_paper(EXACTLY_ONE), "--baseline", path, *options)
    assert (status, validate.content["ok"]) == (1, False)
    assert cause in printed.out
    assert printed.out.splitlines()[-1].startswith("FAIL")


def test_a_new_data_set_and_a_deleted_claim_are_listed_and_pass(write_paper, validate, tmp_path):
    more = claim(
        "return Measurement(Estimate.exact(1))", "data=[numbers, replace(numbers, name='new')]"
    )
    mean = {"measured": 0.312, "half_width": 0.01, "verdict": "reproduced"}
    real = {"mine.mean:my-numbers": mean, "mine.other:my-numbers": ONE, "mine.deleted": ONE}
    paper = write_paper(f"from dataclasses import replace\n{more}")
    assert validate("--paper", paper, "--baseline", baseline_of(tmp_path, real))[0] == 0
    assert validate.content["drift"]["dropped"] == ["mine.deleted"]


def test_an_update_deletes_only_its_own_papers_rows_and_names_them(write_paper, validate, tmp_path):
    theirs = {"mine.2020.count": ONE, "mine.count": ONE | {"paper": "another"}}
    ours = {"mine.gone": ONE, "mine.2021.gone": ONE | {"paper": "mine"}}
    path = baseline_of(tmp_path, theirs | ours)
    status, _, printed = validate("--paper", write_paper(), "--baseline", path, "--update-baseline")
    assert (status, set(validate.content["deleted"])) == (0, set(ours))
    assert "no longer claim them: mine.2021.gone, mine.gone." in printed.out
    assert set(json.loads(path.read_bytes())["real"]) == {*theirs, "mine.mean:my-numbers"}


def test_two_runs_that_update_one_baseline_keep_each_others_rows(tmp_path):
    def recording(name):
        paper = Paper(name)
        paper.claim("one", "1", statement="One")(lambda run: Measurement(Estimate.exact(1)))
        return Validation.plan([paper], Run(), tmp_path / "b.json", update=True)

    runs = [recording(f"paper{k}") for k in range(12)]
    with ThreadPoolExecutor(12) as pool:
        assert all(result.ok for result in pool.map(Validation.complete, runs))
    assert len(json.loads((tmp_path / "b.json").read_bytes())["real"]) == 12


def test_nan_never_replaces_a_record(write_paper, validate, tmp_path):
    path = baseline_of(tmp_path, {"mine.other": ONE})
    nan = claim("return Measurement(Estimate.exact('nan'))", "expected=Verdict.INCONCLUSIVE")
    status, _, printed = validate(
        "--paper", write_paper(nan), "--baseline", path, "--update-baseline"
    )
    assert (status, json.loads(path.read_bytes())["real"]["mine.other"]) == (1, ONE)
    assert "its record was kept" in printed.out


def test_a_baseline_that_cannot_be_written_costs_no_other_output(write_paper, validate, tmp_path):
    path = tmp_path / "b.json"
    in_the_way = claim(f"os.mkdir({str(path)!r}); return Measurement(Estimate.exact(1))")
    status, rows, printed = validate(
        "--paper", write_paper(in_the_way), "--baseline", path, "--update-baseline"
    )
    assert (status, len(rows), validate.content["ok"]) == (2, 2, False)
    assert ("b.json" in printed.err, "are recorded" in printed.out) == (True, False)


@pytest.mark.parametrize(
    ("real", "changes", "message"),
    [
        ({"mine.a": ONE | {"measured": "one"}}, {}, "the record of mine.a"),
        ({"mine.a": ONE | {"measured": float("nan")}}, {}, "the record of mine.a"),
        ({"mine.a": ONE | {"verdict": "fine"}}, {}, "the record of mine.a"),
        ({"mine.a": {"measured": 1}}, {}, "the record of mine.a"),
        ({}, {"format": "1"}, "format must be a whole number, not '1'"),
        ({}, {"format": 2}, "upgrade natstats"),
        ({}, {"padding": " " * 16_000_000}, "over the limit of 16 MB"),
    ],
    ids=range(7),
)
def test_a_fault_in_a_baseline_is_named(validate, tmp_path, real, changes, message):
    status, _, printed = validate("--baseline", baseline_of(tmp_path, real, **changes))
    assert (status, message in printed.err) == (2, True)
    assert ("upgrade" in printed.err) == ("upgrade" in message)


@pytest.mark.parametrize("name", ["mine.py", "b.json"])
def test_no_output_replaces_an_input(write_paper, tmp_path, name):
    options = ["--paper", str(write_paper()), "--baseline", str(baseline_of(tmp_path, {}))]
    before = (path := tmp_path / name).read_bytes()
    assert main(["validate", *options, "--json", str(path)]) == 2
    done = run_pytest(tmp_path, "-p", "natstats.pytest_plugin", *options, "--natstats-json", name)
    assert (done.returncode, "would overwrite" in done.stderr) == (4, True)
    assert path.read_bytes() == before


def test_a_control_that_passes_fails_a_row_that_differs(write_paper, validate):
    code = claim("return Measurement(FAR, Estimate.exact(1))", "expected=Verdict.DIFFERS")
    assert validate("--paper", write_paper(code))[0] == 1
    assert "CONTROL" in validate.content["failures"]["mine.other"]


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
    assert list(tmp_path.glob("?.json")) == []  # a report without that row would say ok
    assert run_pytest(tmp_path, *options, "--update-baseline", "-k", "not crash").returncode == 0
    monkeypatch.setenv("SHIFT", "0.001")
    done = run_pytest(tmp_path, *options, "-k", "mean")
    assert (done.returncode, "DRIFT: the value moved" in done.stdout) == (1, True)


def test_a_claim_cannot_skip_itself_out_of_the_gate(write_paper, tmp_path):
    path = write_paper(claim("import pytest; pytest.importorskip('absent_library')"))
    done = run_pytest(tmp_path, "-p", "natstats.pytest_plugin", "--paper", path)
    assert done.returncode == 1
    assert done.stdout.splitlines()[-1].startswith("FAIL: mine.other raised errors")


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
    assert last_line.startswith("INCOMPLETE: some tests were skipped, with van-hateren out of")
    if "kissing" in keyword:
        report = json.loads((tmp_path / "report.json").read_bytes())
        assert (report["complete"], report["outcome"]) == (False, last_line)


def test_the_report_fails_when_a_test_beside_the_rows_does(write_paper, tmp_path):
    (tmp_path / "test_own.py").write_text("def test_own(): assert False", encoding="utf-8")
    options = "--paper", write_paper(), "--natstats-json", "report.json"
    done = run_pytest(tmp_path, "-p", "natstats.pytest_plugin", *options)
    report = json.loads((tmp_path / "report.json").read_bytes())
    assert (done.returncode, report["ok"]) == (1, False)
    assert report["outcome"] == "FAIL: the rows pass, but 1 of the other tests failed."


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


def test_the_plugin_measures_nothing_after_the_first_failure_under_x(write_paper, tmp_path):
    later = claim("open('measured', 'w').close()").replace('"other"', '"later"')
    path = write_paper(claim("return Measurement(FAR)") + later)
    done = run_pytest(tmp_path, "-p", "natstats.pytest_plugin", "--paper", path, "-x")
    assert ("1 failed, 1 passed" in done.stdout, (tmp_path / "measured").exists()) == (True, False)


def test_a_record_belongs_to_the_paper_that_it_names(write_paper, validate, tmp_path):
    path = baseline_of(tmp_path, {"mine.other": ONE | {"paper": "another"}})
    options, before = ("--paper", write_paper(EXACTLY_ONE), "--baseline", path), path.read_text()
    assert validate(*options, "-k", "other")[0] == 1
    assert (validate(*options, "--update-baseline")[0], path.read_text()) == (2, before)


def test_an_empty_file_may_become_a_baseline(write_paper, validate, tmp_path):
    (path := tmp_path / "empty.json").touch()
    assert validate("--paper", write_paper(), "--baseline", path)[0] == 2
    assert validate("--paper", write_paper(), "--baseline", path, "--update-baseline")[0] == 0
    assert "mine.mean" in path.read_text()


def test_a_fault_fails_a_row_whatever_its_verdict(write_paper, validate):
    faulty = claim("return Measurement(FAR, fault='it is weak')", "expected=Verdict.DIFFERS")
    assert validate("--paper", write_paper(faulty))[0] == 1
    assert validate.content["failures"] == {"mine.other": "it is weak"}
