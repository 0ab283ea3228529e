"""The drift gate, and the file that it keeps."""

import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from natstats.harness import Estimate, Measurement, Paper
from natstats.harness.validation import Plan
from natstats.papers.planning import Options, prepare
from tests.harness.helpers import EXACTLY_ONE, ONE, baseline_of, claim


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


@pytest.mark.parametrize("name", ["baseline-67ee870.json", "baseline-e6b3cc9.json"])
def test_a_released_baseline_still_gates(validate, name):
    assert validate("-k", "lpm.sphere", "--baseline", Path(__file__).with_name(name))[0] == 0
    assert validate.content["drift"]["compared"] == 3
    assert all(".unbinned" in name for name in validate.content["drift"]["dropped"])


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
        return prepare(Options(papers=paper, baseline=tmp_path / "b.json", update_baseline=True))

    runs = [recording(f"paper{k}") for k in range(12)]
    with ThreadPoolExecutor(12) as pool:
        assert all(result.ok for result in pool.map(Plan.carry_out, runs))
    assert len(json.loads((tmp_path / "b.json").read_bytes())["real"]) == 12


def test_an_update_keeps_the_keys_that_it_does_not_know(write_paper, validate, tmp_path):
    real = {"mine.other": ONE | {"measured": 2, "why": "agreed"}, "theirs.row": ONE | {"by": "me"}}
    path = baseline_of(tmp_path, real, comment="do not edit")
    assert (
        validate("--paper", write_paper(EXACTLY_ONE), "--baseline", path, "--update-baseline")[0]
        == 0
    )
    stored = json.loads(path.read_bytes())
    assert stored["comment"] == "do not edit"
    assert stored["real"]["mine.other"] == ONE | {"why": "agreed", "paper": "mine"}
    assert stored["real"]["theirs.row"] == real["theirs.row"]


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
