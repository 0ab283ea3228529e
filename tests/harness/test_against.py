"""A repository against its own revision, and a module's project."""

import json
import os
import py_compile
import subprocess
from pathlib import Path

import pytest

from natstats.bench import benchmark, workloads
from natstats.bench.race import Effort
from natstats.cli import main
from tests.harness.test_pytest_plugin import run_pytest

pytestmark = pytest.mark.needs("git")

#: It moves its process's clock, so that no test depends on real times.
SEARCH = """
import itertools
import natstats
from natstats.implementations import stopwatch

CLOCK, TICKS = [0.0], itertools.count()
stopwatch.perf_counter = lambda: CLOCK[0] + 1e-9 * next(TICKS)

def nearest(points):
    CLOCK[0] += 1e-5 * len(points)
    distance, *rest = natstats.nearest_binary(points)
    return distance + 0.0, *rest
"""
PAPER = """
import numpy as np
from natstats.harness import Estimate, Measurement, Paper

paper = Paper("mine", title="Mine", citation="Nowhere.")

@paper.claim("axis", statement="An axis", published="20", kind="exact")
def axis(run):
    return Measurement(Estimate.exact(run.implementation.nearest_binary(np.eye(8)).distance[0]))
"""
BENCH = "bench ci/adapter.py --quick --fail-slower=10 --against"
VALIDATE = "validate --paper ci/paper.py --implementation ci/adapter.py --against"


def git(*arguments):
    command = ["git", "-c", "user.name=natstats", "-c", "user.email=", *map(str, arguments)]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def commit_all():
    git("add", "--all")
    git("commit", "--no-gpg-sign", "--allow-empty", "--message=A change")


def write(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text)


def change(name, old, new):
    assert old in Path(name).read_text()
    write(name, Path(name).read_text().replace(old, new))


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """A repository whose package is on the path, as an editable install would put it."""
    git("init", tmp_path / "repository")
    monkeypatch.chdir(tmp_path / "repository")
    monkeypatch.syspath_prepend(Path("src").absolute())
    monkeypatch.setattr(workloads, "sizes", lambda function: (100, 1000))
    monkeypatch.setattr(benchmark, "QUICK", Effort(1e9, 0, 1))
    write(".gitignore", "__pycache__")
    write("src/theirs/__init__.py", SEARCH)
    write("ci/adapter.py", "from theirs import nearest as nearest_binary\n")
    write("ci/paper.py", PAPER)
    commit_all()

    def run(command):
        (path := tmp_path / "out.json").unlink(missing_ok=True)
        status = main([*command.split(), f"--json={path}"])
        run.json = json.loads(path.read_text()) if path.exists() else None
        return status, " ".join("".join(capsys.readouterr()).split())

    return run


def test_a_slower_package_fails_although_both_sides_have_it_on_their_path(run):
    change("src/theirs/__init__.py", "1e-5", "3e-5")
    write("ci/adapter.py", Path("ci/adapter.py").read_text() + "from natstats import to_sphere\n")
    before = git("status", "--porcelain"), Path(".git/index").read_bytes()
    status, text = run(f"{BENCH} HEAD")
    assert status == 1
    assert "ci/adapter.py takes 3.00 times as long as ci/adapter.py at HEAD" in text
    assert "to_sphere is new since HEAD" in text
    assert Path(".git/index").read_bytes() == before[1]
    assert git("status", "--porcelain") == before[0]


def test_a_known_shortfall_passes_and_a_move_fails_with_both_values(run):
    status, text = run(f"{VALIDATE} HEAD")
    assert (status, list(run.json["drift"]["known_shortfalls"])) == (0, ["mine.axis"])
    assert "measuring HEAD" in text
    assert "PASS: no row has drifted from HEAD, with 1 known shortfall" in text
    change("src/theirs/__init__.py", "+ 0.0,", "+ 0.5,")
    status, text = run(f"{VALIDATE} HEAD --tolerance=nearest_binary=1")
    assert status == 1
    assert "the value moved from" in text
    assert "measuring HEAD" not in text


def test_a_changed_paper_fails_under_pytest(run):
    change("ci/paper.py", "np.eye(8)", "np.eye(8)[::-1]")
    done = run_pytest(
        Path.cwd(), "-p", "natstats.pytest_plugin", "--paper=ci/paper.py", "--against=HEAD"
    )
    assert (done.returncode, "the value moved from" in done.stdout) == (1, True)


def test_a_function_that_is_no_longer_offered_is_no_pass(run):
    write("ci/adapter.py", Path("ci/adapter.py").read_text() + "from natstats import to_sphere\n")
    commit_all()
    change("ci/adapter.py", "from natstats import to_sphere", "")
    status, text = run(f"{VALIDATE} HEAD")
    assert (status, "to_sphere of HEAD is no longer offered" in text) == (2, True)


def test_a_renamed_claim_is_no_pass(run):
    write("ci/paper.py", PAPER + PAPER[PAPER.index("@paper") :].replace("axis", "other"))
    commit_all()
    change("ci/paper.py", '"other"', '"renamed"')
    status, text = run("validate --paper ci/paper.py --against HEAD")
    assert (status, "mine.other of HEAD is no longer offered" in text) == (2, True)


def test_a_paper_that_gets_an_installed_copy_of_its_package_is_refused(run, tmp_path, monkeypatch):
    change("ci/paper.py", "    return", "    import late\n    return")
    for folder in Path("src"), tmp_path / "site-packages":
        write(folder / "late.py", "")
    commit_all()
    monkeypatch.syspath_prepend(tmp_path / "site-packages")
    status, text = run("validate --paper ci/paper.py --against HEAD")
    assert (status, str(Path("site-packages", "late.py")) in text) == (2, True)


@pytest.mark.parametrize("name", ["ours", "built-from-here"])
def test_both_sides_may_not_share_what_was_installed(name, run, tmp_path, monkeypatch):
    write("pyproject.toml", '[project]\nname = "ours"')
    change("ci/adapter.py", "from theirs", "import _core\nfrom theirs")
    commit_all()
    info = tmp_path / "site-packages" / f"{name}-1.dist-info"
    write(info / "RECORD", "_core.pyc,,")
    if name != "ours":
        write(info / "direct_url.json", json.dumps({"url": Path.cwd().as_uri()}))
    py_compile.compile("ci/paper.py", info.with_name("_core.pyc"))
    monkeypatch.syspath_prepend(info.parent)
    status, text = run(f"{BENCH} HEAD")
    assert (status, "_core was imported from" in text) == (2, True)


@pytest.mark.parametrize("command", [BENCH, VALIDATE])
def test_a_revision_that_cannot_be_had_is_refused_with_the_remedy(command, run, tmp_path):
    def refusal(revision):
        status, text = run(f"{command} {revision}")
        assert status == 2
        return text

    assert "Give a branch, a tag or a commit" in refusal("nowhere")
    git("rm", "--cached", "-r", "src")
    git("commit", "--no-gpg-sign", "--message=Without the package")
    assert "only its committed files" in refusal("HEAD")
    git("rm", "--cached", "ci/adapter.py")
    git("commit", "--no-gpg-sign", "--message=Without the adapter")
    assert "has no ci/adapter.py. Commit the file" in refusal("HEAD")
    commit_all()
    git("clone", "--depth=1", Path.cwd().as_uri(), tmp_path / "shallow")
    os.chdir(tmp_path / "shallow")
    assert "git fetch --unshallow" in refusal("HEAD~1")
    Path(".git").rename("git")
    assert "is in no git repository" in refusal("HEAD")


def test_a_package_from_elsewhere_is_named(run, tmp_path):
    write(tmp_path / "elsewhere" / "theirs" / "__init__.py", SEARCH)
    detour = f"import sys\nsys.path.insert(0, {str(tmp_path / 'elsewhere')!r})\n"
    change("ci/adapter.py", "from theirs", detour + "from theirs")
    status, text = run(f"{BENCH} HEAD")
    assert (status, str(Path("elsewhere", "theirs", "__init__.py")) in text) == (2, True)
