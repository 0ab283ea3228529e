import re
import shlex
from decimal import Decimal
from pathlib import Path

import cv2
import numpy as np
import pytest

import natstats
from natstats.cli import main
from natstats.papers.published import CLAIMS
from tools import results
from validation import gate

ROOT = Path(__file__).parents[1]


def read(name):
    return (ROOT / name).read_text(encoding="utf-8")


@pytest.mark.filterwarnings("default::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("page", ["your-images", "your-model", "ci", "zoran-weiss"])
def test_the_examples_run(page, scenes, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, suffix in (("photos", "png"), ("renders", "tif"), ("scans", "png")):
        Path(name).mkdir()
        for k, scene in enumerate(scenes):
            cv2.imwrite(f"{name}/{k}.{suffix}", (500 * scene).astype(np.uint16))
    examples = re.findall(r"```(sh|python)\n(.*?)```", read(f"docs/{page}.md"), re.DOTALL)
    assert examples
    for language, code in examples:
        if language == "python":
            exec(code, {})
        for command in code.splitlines() if language == "sh" else ():
            assert main(shlex.split(command, comments=True)[1:]) == 0, command


def table_rows(text):
    return [[cell.strip() for cell in line.split("|")[1:-1]] for line in text.splitlines()]


def assert_agrees(name, shown, verdict):
    recorded, printed = gate.load()["real"][name], Decimal(shown.split()[0].replace(",", ""))
    half_digit = 0.5001 * 10.0 ** printed.as_tuple().exponent
    assert (float(printed), verdict) == (
        pytest.approx(recorded["measured"], abs=half_digit),
        recorded["verdict"],
    ), name


def test_the_results_page_agrees_with_the_baseline():
    rows = [row for row in table_rows(read("docs/results.md")) if row and row[0].startswith("`")]
    assert [row[0].strip("`") for row in rows] == list(gate.load()["real"])
    for name, _, _, shown, _, verdict in rows:
        assert_agrees(name.strip("`"), shown, verdict)


def test_the_readme_agrees_with_the_baseline():
    findings = read("README.md").split("<!-- findings -->")[1]
    rows = {row[0]: row for row in table_rows(findings) if row}
    for name, label in results.HEADLINES.items():
        assert_agrees(name, *rows[label][2:])
    assert results.tables.tally(list(gate.load()["real"].values())) in findings


def test_links_and_claim_ids_lead_somewhere():
    ids = {claim.id for claim in CLAIMS}
    for page in [ROOT / "README.md", *ROOT.glob("d*/*.md")]:
        text = page.read_text(encoding="utf-8")
        for target, anchor in re.findall(r"\]\(([\w./-]*)#?([\w-]*)\)", text):
            linked = page.parent / target if target else page
            assert linked.exists(), f"{page.name}: {target}"
            if anchor:
                assert (
                    f"# {anchor.replace('-', ' ')}\n" in linked.read_text(encoding="utf-8").lower()
                )
        assert set(re.findall(r"`((?:lpm|zw)\.[\w.]+)[`:]", text)) <= ids, page.name


def test_the_reference_names_everything_public():
    assert [name for name in natstats.__all__ if f"`{name}" not in read("docs/reference.md")] == []
