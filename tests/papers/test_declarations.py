"""What holds for every built-in paper."""

from dataclasses import replace

from natstats.harness import Verdict
from natstats.harness.baseline import Baseline
from natstats.papers.datasets import DOWNLOADABLE, VAN_HATEREN
from natstats.papers.planning import BUILT_IN, Options, prepare
from tests.made_up import cases


def test_claims_on_data_have_controls_and_those_that_differ_say_why():
    for name, row in cases(*BUILT_IN).items():
        claim, dataset = row.claim, row.dataset
        if dataset and claim.expected_on(dataset) != Verdict.NOT_RUN:
            assert claim.control, name
        if claim.expected_on(dataset) == Verdict.DIFFERS:
            assert claim.explanation, name
        if row.headline and claim.expected_on(dataset) != Verdict.REPRODUCED:
            assert claim.explanation, name


def test_the_users_own_images_alone_give_the_headlines_and_copies_count_once(tmp_path):
    for k, content in enumerate([b"abc", b"abc", b"xbc", b"abc"]):
        (tmp_path / f"{k}.iml").write_bytes(content)
    plan = prepare(Options(papers="lpm2003", van_hateren=tmp_path))
    assert [path.name for path in plan.run.own_copies[VAN_HATEREN]] == ["0.iml", "2.iml"]
    rows = [replace(row, own_files=2 if row.dataset is VAN_HATEREN else 0) for row in plan.rows]
    found = {row.dataset.name for row in rows if row.headline and row.dataset}
    assert found == {"van-hateren", "lpm-range"}


def test_our_baseline_lacks_no_row(pytestconfig):
    sections = Baseline.load(pytestconfig.rootpath / "validation" / "baseline.json").sections
    every = cases(*BUILT_IN)
    assert {name: record.verdict for name, record in sections["real"].items()} == {
        name: case.claim.expected_on(case.dataset) for name, case in every.items()
    }
    with_stand_ins = {
        name for name, case in every.items() if case.dataset and case.dataset.has_stand_in
    }
    assert set(sections["stand-in"]) == with_stand_ins


def test_no_released_row_is_gone(pytestconfig):
    released = Baseline.load(pytestconfig.rootpath / "tests" / "harness" / "baseline-67ee870.json")
    assert len(released.sections["real"]) == 113
    assert set(released.sections["real"]) <= set(cases())


def test_every_file_is_pinned_to_a_commit_and_has_a_card(pytestconfig):
    assert [len(dataset.files) for dataset in DOWNLOADABLE] == [1, 1, 44, 2, 13, 1, 300]
    for dataset in DOWNLOADABLE:
        assert {len(dataset.url(file).split("/")[5]) for file in dataset.files} == {40}
        assert (pytestconfig.rootpath / "datasets" / f"{dataset.name}.md").is_file()
