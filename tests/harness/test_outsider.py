"""A paper in a file outside the package gets all that the built-in ones get."""

import hashlib

import pytest

import natstats
from natstats.harness import Dataset, Paper
from natstats.harness.fetch import Fetcher
from tests.harness.helpers import claim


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
    ("measurement", "start"),
    [
        ("Estimate(1, 0.99, 1.01), FAR", "INCOMPLETE: --quick earns no pass, and left 0 rows"),
        ("Estimate(900, -1000, 2800), FAR", "INCOMPLETE: --quick earns no pass, and left 1 row"),
        ("Estimate(1, 0.99, 1.01), Estimate(5, 0, 10)", "INCOMPLETE"),
        ("Estimate(1, 0.5, 1.5), FAR, fault='your learner is broken'", "FAIL"),
        ("FAR, FAR", "FAIL"),
    ],
)
def test_quick_never_passes_and_fails_no_inconclusive_row(
    write_paper, validate, measurement, start
):
    path = write_paper(claim(f"return Measurement({measurement})", "control='nines'"))
    status, _, printed = validate("--paper", path, "--quick")
    assert (status, validate.content["complete"]) == (int(start == "FAIL"), False)
    assert printed.out.splitlines()[-1].startswith(start)


def test_each_row_says_what_it_rests_on_and_what_its_claim_expects(write_paper, validate):
    stand_in = claim("return Measurement(FAR)", "data=[LPM_RANGE], expected='differs'")
    lacking = claim("raise NotRun('No GPU.')").replace('"other"', '"gpu"')
    path = write_paper(f"from natstats.papers import LPM_RANGE\n{stand_in}{lacking}")
    status, rows, printed = validate("--paper", path)
    assert [(row["basis"], row["expected"]) for row in rows.values()] == [
        ("real", "reproduced"),
        ("stand-in", "differs"),
        ("not run", "reproduced"),
    ]
    assert (status, printed.out.splitlines()[-1].split(":")[0]) == (0, "INCOMPLETE")


def test_a_file_that_appears_during_the_run_is_kept(write_paper, validate, tmp_path):
    page = tmp_path / "page.html"
    body = f"open({str(page)!r}, 'w').close(); os.truncate({str(page)!r}, 1)"
    path = write_paper(claim(f"{body}; return Measurement(Estimate.exact(1))"))
    status, _, printed = validate("--paper", path, "--html", page)
    assert (status, page.read_bytes(), validate.content["ok"]) == (2, b"\0", False)
    assert "--html would overwrite" in printed.out.splitlines()[-1]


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
    assert (status, "Traceback" in printed.err, message in printed.err) == (2, False, True)
    assert not printed.out or printed.out.splitlines()[-1].startswith("FAIL: mine.other raised")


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


def test_a_control_that_passes_fails_a_row_that_differs(write_paper, validate):
    code = claim("return Measurement(FAR, Estimate.exact(1))", "expected=Verdict.DIFFERS")
    assert validate("--paper", write_paper(code))[0] == 1
    assert "CONTROL" in validate.content["failures"]["mine.other"]


def test_a_fault_fails_a_row_whatever_its_verdict(write_paper, validate):
    faulty = claim("return Measurement(FAR, fault='it is weak')", "expected=Verdict.DIFFERS")
    assert validate("--paper", write_paper(faulty))[0] == 1
    assert validate.content["failures"] == {"mine.other": "it is weak"}
