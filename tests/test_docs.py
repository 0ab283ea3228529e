import re
import shlex
from pathlib import Path

import imagecodecs
import numpy as np
import pytest

import natstats
from natstats.cli import main
from tests.made_up import cases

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
            imagecodecs.imwrite(f"{name}/{k}.{suffix}", (500 * scene).astype(np.uint16))
    examples = re.findall(r"```(sh|python)\n(.*?)```", read(f"docs/{page}.md"), re.DOTALL)
    assert examples
    for language, code in examples:
        if language == "python":
            exec(code, {})
        for command in code.splitlines() if language == "sh" else ():
            assert main(shlex.split(command, comments=True)[1:]) == 0, command


def test_links_and_claim_ids_lead_somewhere():
    ids = {case.claim.id for case in cases().values()}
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
