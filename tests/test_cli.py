import json
import signal
import subprocess
import sys

import numpy as np
import pytest
from filelock import FileLock, Timeout
from scipy.io import loadmat
from scipy.ndimage import gaussian_filter

import natstats
from natstats.cli import main
from tests.made_up import NO_FILE


@pytest.fixture
def run(tmp_path, capsys):
    """Run a command, and return its status, its JSON, and what it printed."""

    def refuse(constant):
        raise AssertionError(f"{constant} is not JSON")

    def run(*arguments):
        (path := tmp_path / "out.json").unlink(missing_ok=True)
        status = main([*map(str, arguments), "--json", str(path)])
        content = json.loads(path.read_bytes(), parse_constant=refuse) if path.exists() else None
        return status, content, capsys.readouterr()

    return run


def test_help_imports_nothing_heavy():
    code = "import sys, natstats.cli.parser as cli; cli.parser(); print('numpy' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"


def test_analyze_lists_what_it_assumed_and_skipped(run, folder, tmp_path):
    (folder / "notes.txt").write_text("not an image")
    status, _, printed = run("analyze", folder, "--strict")
    assert status == 0, printed.err
    # Windows allows no escape in the name of a file, but does allow its 8-bit form.
    bad = folder / ("bad\x9b2J.png" if sys.platform == "win32" else "bad\x1b[2J.png")
    bad.write_text("not an image")
    status, content, printed = run("analyze", folder, "--points", tmp_path / "p.mat")
    assert status == 0
    assert [skipped["path"] for skipped in content["skipped"]] == [str(bad)]
    assert not {"\x1b", "\x9b"} & set(printed.out + printed.err)
    assert "12 images: float values taken as linear" in printed.out
    assert content["statistics"]["kl_bits"]["published"] == 1.62
    points = loadmat(tmp_path / "p.mat")["points"]
    share = 100 * (natstats.nearest_binary(points).distance < 30).mean()
    assert content["statistics"]["within_30_of_binary"]["value"] == pytest.approx(share, abs=0.02)
    assert run("analyze", folder, "--strict")[:2] == (2, None)


def test_a_saved_summary_gives_the_same_numbers_with_any_workers(run, folder, tmp_path):
    first = run("analyze", folder, "--kind", "range", "--save", tmp_path / "s.npz", "--jobs", 1)[1]
    assert first == run("analyze", tmp_path / "s.npz")[1]
    assert first == run("analyze", folder, "--kind", "range", "--jobs", 3)[1]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("analyze absent.png", f"absent.png: {NO_FILE}"),
        ("analyze scenes --seed -1", "seed"),
        ("analyze scenes --jobs 0", "--jobs"),
        ("analyze scenes --points p.csv", "p.csv"),
        ("analyze scenes --save scenes", "scenes: cannot be written"),
        ("analyze scenes --html scenes/00.npy/page.html", "not a writable folder"),
        ("analyze scenes --save scenes/00.npy", "would overwrite"),
        ("analyze scenes/01.npy --save scenes/00.npy", "would overwrite"),
        ("analyze scenes --points scenes/00.npy", "would overwrite"),
        ("analyze scenes --save out.json", "would overwrite"),
        ("analyze ~nobody-at-all/x", f"x: {NO_FILE}"),
        ("compare scenes absent --paired", f"absent: {NO_FILE}"),
        ("compare scenes/00.npy scenes/01.np? --paired", "none can be paired"),
        ("likelihood scenes/00.npy", "one image is too few"),
        ("likelihood scenes --patch-size 4 --components 16", "components"),
        ("validate -k nonesuch", "no claim"),
        ("validate --brown scenes", "no .bin file"),
    ],
)
def test_bad_input_is_one_line_and_status_2(run, folder, monkeypatch, arguments, message):
    monkeypatch.chdir(folder.parent)
    status, _, printed = run(*arguments.split())
    assert (status, printed.out, len(printed.err.splitlines())) == (2, "", 1)
    assert message in printed.err


def test_a_summary_is_never_counted_twice_or_paired(run, folder):
    for _ in range(2):
        assert run("analyze", folder, "--save", folder / "s.npz", "--seed", 3)[1]["images"] == 12
    assert run("analyze", folder / "s.npz")[1]["seed"] == 3
    assert "no names to pair by" in run("compare", folder / "s.npz", folder, "--paired")[2].err
    assert run("analyze", folder, folder)[1]["images"] == 12


@pytest.mark.parametrize("name", ["p.npy", "p.mat"])
def test_points_may_be_saved_beside_their_images(run, folder, name):
    first, second = (run("analyze", folder, "--strict", "--points", folder / name) for _ in "12")
    assert first[:2] == second[:2]
    assert second[0] == 0


@pytest.mark.parametrize(("option", "name"), [("--save", "s.npz"), ("--points", "p.npy")])
def test_a_file_that_appears_during_the_run_is_kept(run, folder, monkeypatch, option, name):
    from natstats.sets import summarizing

    path, gather = folder.parent / name, summarizing.gather

    def meddle(*arguments):
        path.write_text("mine")
        return gather(*arguments)

    monkeypatch.setattr(summarizing, "gather", meddle)
    status, content, printed = run("analyze", folder, option, path)
    assert (status, content["images"], path.read_text()) == (2, 12, "mine")
    assert f"{option} would overwrite" in printed.err


def test_a_summary_is_locked_from_its_reading_to_its_writing(run, folder, monkeypatch):
    path, found = folder.parent / "all.npz", []

    def watched(function):
        def call(*arguments):
            with pytest.raises(Timeout):
                FileLock(path.with_name(".all.npz.lock")).acquire(blocking=False)
            found.append(function.__name__)
            return function(*arguments)

        return call

    assert run("analyze", folder / "00.npy", "--save", path)[0] == 0
    for name in ("load", "save"):
        monkeypatch.setattr(natstats.Summary, name, watched(getattr(natstats.Summary, name)))
    status, content, _ = run("analyze", path, folder / "01.npy", "--save", path)
    assert (status, content["images"], found) == (0, 2, ["load", "save"])


def test_a_crash_is_not_taken_for_a_failed_gate(run, folder, monkeypatch):
    monkeypatch.setattr("natstats.sets.comparison.if_unchanged", None)
    assert run("compare", folder, folder)[0] == 3


def test_compare_is_a_gate(run, folder, scenes, tmp_path):
    (copies := tmp_path / "copies").mkdir()
    for k, scene in enumerate(scenes):
        np.save(copies / f"{k:02}.npy", gaussian_filter(scene, 1))
    assert run("compare", folder, copies)[0] == 0
    status, content, _ = run("compare", folder, copies, "--paired", "--fail-if-different")
    assert (status, content["different"]) == (1, True)
    assert run("compare", folder, folder, "--fail-if-different")[0] == 2
    assert run("compare", folder / "00.npy", copies / "01.npy", "--fail-if-different")[0] == 2


@pytest.mark.filterwarnings("default::sklearn.exceptions.ConvergenceWarning")
def test_likelihood_prints_its_protocol(run, folder):
    status, content, printed = run("likelihood", folder, "--patch-size", 3, "--components", 6)
    assert (status, list(content["models"])) == (0, ["gaussian", "pca", "ica", "isa", "tree"])
    assert content["models"]["tree"]["value"] > content["models"]["gaussian"]["value"] + 1
    assert content["protocol"]["components"] == 6
    assert "test images" in printed.out


def test_ctrl_c_stops_cleanly_and_writes_nothing(run, folder, monkeypatch):
    from natstats.sets import summarizing

    monkeypatch.setattr(summarizing, "summary_of", lambda *_: signal.raise_signal(signal.SIGINT))
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        status, content, printed = run("analyze", folder)
    finally:
        signal.signal(signal.SIGINT, previous)
    assert (status, content, printed.err) == (130, None, "natstats: interrupted\n")
