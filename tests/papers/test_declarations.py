"""What holds for every built-in paper."""

from dataclasses import replace
from pathlib import Path

import pytest

from natstats.harness import Run, Verdict
from natstats.harness.baseline import Baseline
from natstats.harness.validation import rows_of
from natstats.papers.datasets import DOWNLOADABLE, VAN_HATEREN
from natstats.papers.planning import BUILT_IN, load_papers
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


@pytest.mark.parametrize(
    ("files", "leading"),
    [(4166, {"van-hateren-4x4", "van-hateren"}), (4167, {"van-hateren"})],
)
def test_the_users_whole_collection_alone_gives_the_headlines(files, leading):
    run = Run(own_copies={VAN_HATEREN: [Path("image.iml")] * files})
    rows = [
        replace(row, own_files=files if row.dataset is VAN_HATEREN else 0)
        for row in rows_of(load_papers("lpm2003"), run)
    ]
    found = {row.dataset.name for row in rows if row.headline and row.dataset}
    assert found == leading | {"lpm-range"}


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
