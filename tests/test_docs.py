import re
import shlex
import shutil
from decimal import Decimal
from pathlib import Path

import imagecodecs
import numpy as np
import pytest

import natstats
from natstats.bench import benchmark
from natstats.bench.race import Effort
from natstats.cli import main
from natstats.harness.baseline import Baseline
from natstats.papers.planning import BUILT_IN
from tests.harness.test_against import change, commit_all, git
from tests.made_up import cases
from tests.papers.test_bsds300 import photographs, tiny  # noqa: F401
from tools.results import IN_THE_README

ROOT = Path(__file__).parents[1]


def read(name):
    return (ROOT / name).read_text(encoding="utf-8")


@pytest.fixture
def folders(scenes, tmp_path, monkeypatch):
    """The folders of images that the docs name, in the working folder."""
    monkeypatch.chdir(tmp_path)
    names = ["photos", "scans", "originals", "blurred", "noisy", "codec-a", "codec-b"]
    for name, suffix in (dict.fromkeys(names, "png") | {"renders": "tif"}).items():
        Path(name).mkdir()
        for k, scene in enumerate(scenes):
            imagecodecs.imwrite(f"{name}/{k}.{suffix}", (500 * scene).astype(np.uint16))


@pytest.mark.usefixtures("folders", "tiny")
@pytest.mark.filterwarnings("default::sklearn.exceptions.ConvergenceWarning")
def test_the_commands_of_the_readme_run(monkeypatch):
    monkeypatch.setattr(benchmark, "QUICK", Effort(0, 0, 1))
    Path("mine.py").write_text(
        "from sklearn.mixture import GaussianMixture\nfrom natstats import to_sphere\n"
        "model = GaussianMixture()"
    )
    shorter = {"validate": ["-k", "lpm.e8.sites"], "bench": ["--quick"]}
    found = re.findall(r"`natstats ([^`]+)`|^natstats (.+?) +#", read("README.md"), re.M)
    commands = ["".join(each) for each in found]
    assert len(commands) >= 6
    for command in map(shlex.split, commands):
        if "--against" not in command:  # the job's test runs those
            assert main(command + shorter.get(command[0], [])) == 0, command


@pytest.mark.needs("git")
def test_the_job_passes_the_example_package_and_fails_a_regression(tmp_path, monkeypatch):
    monkeypatch.setattr(benchmark, "QUICK", Effort(0, 0, 1))
    monkeypatch.chdir(shutil.copytree(ROOT / "examples" / "lab", tmp_path / "lab"))
    git("init")
    commit_all()
    job = re.findall(r"run: natstats (.*) \| tee", read("docs/ci.md").replace("$BASE", "HEAD"))
    validate, bench = map(shlex.split, job)
    validate += ["-k", "lpm.binary.edge_distance.42"]
    # No real time can pass this limit, so the status does not depend on the machine.
    bench += ["--quick", "--function=nearest_binary", "--fail-slower=1e9"]
    assert (main(validate), main(bench)) == (0, 0)
    change("src/lab/geometry.py", "2 * np.arcsin(", "2 * (")
    assert (main(validate), main(bench)) == (1, 1)
    assert len(read("examples/lab/adapter.py").splitlines()) < 30


@pytest.mark.usefixtures("folders")
@pytest.mark.filterwarnings("default::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(
    "page", ["your-images", "image-gates", "ranking", "ci", "zoran-weiss", "findings"]
)
def test_the_examples_run(page):
    """Those of the other pages are run beside the tests of what they show."""
    examples = re.findall(r"```(sh|python)\n(.*?)```", read(f"docs/{page}.md"), re.DOTALL)
    assert examples
    for language, code in examples:
        if language == "python":
            exec(code, {})
        for command in code.splitlines() if language == "sh" else ():
            assert main(shlex.split(command, comments=True)[1:]) == 0, command


def test_the_example_paper_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    code, commands = re.findall(
        r"```(?:sh|python)\n(.*?)```", read("docs/your-paper.md"), re.DOTALL
    )
    Path("mine.py").write_text(code, encoding="utf-8")
    for command in commands.splitlines():
        assert main(shlex.split(command, comments=True)[1:]) == 0, command
    assert "mine.within_10:lpm-optical" in Path("mine.json").read_text()


def test_the_plain_steps_of_the_readme_are_what_make_and_the_workflow_run():
    steps = re.findall(r"```sh\n(.*?)```", read("README.md"), re.DOTALL)[1].splitlines()
    recipes = read("Makefile").replace("$(EXTRAS)", "dev").replace(" $(ARGS)", "")
    assert len(steps) == 3
    for step in steps:
        assert f"\t$(BIN)/{step}\n" in recipes
        assert f"- run: {step}\n" in read(".github/workflows/ci.yml")


def table_rows(text):
    return [[cell.strip() for cell in line.split("|")[1:-1]] for line in text.splitlines()]


def test_the_results_and_the_readme_agree_with_the_baseline():
    """Within the drift that each row is allowed, since the page may come from another machine."""
    every, recorded = (
        cases(*BUILT_IN),
        Baseline.load(ROOT / "validation/baseline.json").sections["real"],
    )
    rows = [row for row in table_rows(read("docs/results.md")) if row and row[0] in every]
    assert [row[0] for row in rows] == list(every)
    for name, _, _, _, shown, verdict in rows:
        printed, (value, _, judged, *_) = Decimal(shown.split()[0].replace(",", "")), recorded[name]
        allowed = (
            every[name].claim.drift or max(1e-3 * abs(value), 1e-6)
        ) + 10.0 ** printed.as_tuple().exponent / 2
        assert (float(printed), verdict.split(":")[0]) == (
            pytest.approx(value, abs=allowed),
            judged,
        ), name
    scorecard = table_rows(read("README.md").split("<!-- scorecard -->")[1])
    shown = [[*row[:3], row[3].split(".")[0]] for row in scorecard if row][2:]
    in_results = {row[0]: [row[2], row[4], row[5].split(":")[0]] for row in rows}
    assert shown == [[words, *in_results[name]] for name, (words, _) in IN_THE_README.items()]


@pytest.mark.parametrize("page", ["findings", "zoran-weiss"])
def test_no_interval_is_typed_by_hand(page):
    text, interval = read(f"docs/{page}.md"), r"\d \[-?\d[\d.]*, -?\d"
    written = re.findall(r"<!-- [\w ]+ -->\n(.*?)<!-- end -->", text, re.DOTALL)
    assert written
    assert all(part.startswith("| ") for part in written)
    assert re.findall(interval, text) == re.findall(interval, "".join(written))


def test_links_and_claim_ids_lead_somewhere():
    ids = {case.claim.id for case in cases().values()}
    for page in [ROOT / "README.md", *ROOT.glob("d*/*.md")]:
        text = page.read_text(encoding="utf-8")
        for target, anchor in re.findall(r"\]\(([\w./-]*)#?([\w-]*)\)", text):
            linked = page.parent / target if target else page
            assert linked.exists(), f"{page.name}: {target}"
            if anchor:
                headings = linked.read_text(encoding="utf-8").lower().replace(" ", "-")
                assert f"#-{anchor}\n" in headings, f"{page.name}: {target}#{anchor}"
        assert set(re.findall(r"`((?:lpm|zw)\.[\w.]+)[`:]", text)) <= ids, page.name


def test_the_reference_names_everything_public():
    assert [name for name in natstats.__all__ if f"`{name}" not in read("docs/reference.md")] == []
