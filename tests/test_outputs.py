"""No output destroys anything, and a fault of the machine is no crash."""

import json
import os
import signal
import stat
import subprocess
import sys
import threading
from itertools import permutations
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.io import loadmat, savemat, whosmat

from natstats import Summary, summarize
from natstats._base import InputError, atomic_write
from natstats.cli import cluster, main, outputs
from natstats.implementations import import_user_module

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs pipes, modes and signals")


def analyze(*arguments):
    return main(["analyze", *map(str, arguments)])


@posix_only
def test_a_pipe_is_written_through(folder, tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    reader = os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)
    assert analyze(folder, "--json", pipe) == 0
    with open(reader, "rb") as stream:
        assert json.loads(stream.read())["images"] == 12
    assert pipe.is_fifo()


@posix_only
def test_redirected_standard_output_keeps_the_json_and_the_table(folder, capfd):
    assert analyze(folder, "--json", "/dev/stdout") == 0
    printed = capfd.readouterr().out
    content, end = json.JSONDecoder().raw_decode(printed)
    assert content["images"] == 12
    assert "KL divergence" in printed[end:]


def test_the_null_device_takes_an_output_and_standard_output_does_not_get_it(folder):
    command = [sys.executable, "-m", "natstats", "analyze", folder, "--json", os.devnull]
    assert b'"command"' not in subprocess.check_output(command)


@pytest.mark.skipif(os.name != "nt", reason="needs drives")
def test_an_absent_drive_is_bad_input(folder, capsys):
    drive = next(f"{letter}:\\" for letter in "QRSTUVW" if not os.path.exists(f"{letter}:\\"))
    assert analyze(folder, "--json", f"{drive}out.json") == 2
    assert f"{drive} is not a writable folder" in capsys.readouterr().err


@posix_only
def test_a_rewritten_file_keeps_its_mode(tmp_path):
    (path := tmp_path / "a").touch(0o600)
    with atomic_write(path) as file:
        file.write(b"new")
    assert (path.read_bytes(), stat.S_IMODE(path.stat().st_mode)) == (b"new", 0o600)


@posix_only
def test_termination_leaves_no_partial_file(tmp_path):
    code = """
import signal, sys
from natstats._base import atomic_write
with atomic_write(sys.argv[1]):
    signal.raise_signal(signal.SIGTERM)"""
    done = subprocess.run([sys.executable, "-c", code, tmp_path / "a"])
    assert (done.returncode, os.listdir(tmp_path)) == (-signal.SIGTERM, [])


@pytest.mark.skipif(sys.platform != "linux", reason="needs a device that is always full")
def test_a_full_standard_output_is_status_2_and_the_files_are_written(folder, tmp_path):
    command = [sys.executable, "-m", "natstats", "analyze", folder, "--save", tmp_path / "s.npz"]
    with open("/dev/full", "w") as full:
        done = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True)
    assert (done.returncode, len(done.stderr.splitlines())) == (2, 1)
    assert Summary.load(tmp_path / "s.npz").images == 12


def test_one_failed_output_spares_the_others(folder, tmp_path, monkeypatch, capsys):
    def fail(*arguments):
        raise InputError("the disk is full")

    monkeypatch.setattr(Summary, "save", fail)
    flags = {"--save": "s.npz", "--points": "p.npy", "--json": "a.json"}
    assert analyze(folder, *(f"{flag}={tmp_path / name}" for flag, name in flags.items())) == 2
    assert {"p.npy", "a.json"} < set(os.listdir(tmp_path))
    assert "KL divergence" in capsys.readouterr().out


@pytest.mark.parametrize("suffix", ["npy", "mat"])
def test_points_replace_points_but_no_image(folder, tmp_path, scenes, suffix):
    for _ in range(2):
        assert analyze(folder / "00.npy", "--points", tmp_path / f"p.{suffix}") == 0
    assert analyze(folder / "00.npy", "--points", folder / "01.npy") == 2
    np.testing.assert_array_equal(np.load(folder / "01.npy"), scenes[1])


OUTPUTS = {"--json": "a.json", "--html": "a.html", "--save": "a.npz", "--points": "a.npy"}


def test_each_output_replaces_an_empty_file_and_its_own_kind_alone(folder, tmp_path):
    paths = {flag: tmp_path / name for flag, name in OUTPUTS.items()}
    for path in paths.values():
        path.touch()
    for _ in range(2):
        assert analyze(folder / "00.npy", *(f"{flag}={path}" for flag, path in paths.items())) == 0
    for flag, other in permutations(paths, 2):
        content = paths[other].read_bytes()
        (target := tmp_path / f"other{paths[flag].suffix}").write_bytes(content)
        assert (analyze(folder, flag, target), target.read_bytes()) == (2, content)


@pytest.mark.parametrize("flag", OUTPUTS)
@pytest.mark.parametrize(
    "content",
    [
        b"\\documentclass{book}",
        b'{"format": 1, "real": {}, "seed": 0, "stand-in": {}}',
        b'{"format": 1, "runs": [{"label": "natstats"}]}',
        b'{"versions": {"natstats": "0.1.0"}}',
        b'{"format": 1, "command": "check", "versions": {"natstats": "0.1.0"}}\nMy notes',
        b'<!doctype html><html lang="en"><head><title>natstats: my notes</title>',
    ],
)
def test_no_output_replaces_a_file_of_the_users(folder, tmp_path, capsys, flag, content):
    (path := tmp_path / OUTPUTS[flag]).write_bytes(content)
    assert analyze(folder, flag, path) == 2
    printed = capsys.readouterr()
    assert (path.read_bytes(), printed.out) == (content, "")
    assert f"{path}: {flag} would overwrite" in printed.err


RELEASED_PAGE = """<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:">
<link rel="icon" href="data:,">
<title>natstats: Your images</title>"""


def test_the_outputs_of_an_earlier_release_are_replaced(folder, tmp_path):
    result = {"format": 1, "versions": {"natstats": "0.1.0"}, "seed": 0, "command": "check"}
    (data := tmp_path / "a.json").write_text(json.dumps(result, sort_keys=True))
    (page := tmp_path / "a.html").write_text(RELEASED_PAGE)
    assert analyze(folder / "00.npy", "--json", data, "--html", page) == 0
    assert json.loads(data.read_text())["command"] == "analyze"
    assert page.read_text().rstrip().endswith("</html>")


@pytest.mark.parametrize("other", ["--html=statistics.png", "--figures=."])
def test_two_outputs_cannot_share_a_file(folder, tmp_path, monkeypatch, capsys, other):
    monkeypatch.chdir(tmp_path)
    assert analyze(folder, "--json=statistics.png", other) == 2
    assert "another output" in capsys.readouterr().err
    assert not os.path.exists("statistics.png")


@posix_only
def test_an_input_is_known_under_any_name(folder, tmp_path):
    os.link(folder / "00.npy", tmp_path / "hard.json")
    (tmp_path / "soft.json").symlink_to(folder / "01.npy")
    assert [analyze(folder, "--json", tmp_path / f"{kind}.json") for kind in ("hard", "soft")] == [
        2,
        2,
    ]


def test_a_python_file_may_have_its_suffix_in_capitals(tmp_path):
    (tmp_path / "MINE.PY").write_text("answer = 42")
    assert import_user_module(tmp_path / "MINE.PY").answer == 42


@pytest.mark.parametrize("arguments", [[""], [".", "--json", ""], [".", "--figures", ""]])
def test_an_empty_path_is_refused(folder, monkeypatch, capsys, arguments):
    monkeypatch.chdir(folder)
    assert analyze(*arguments) == 2
    assert "is empty" in capsys.readouterr().err


@pytest.mark.parametrize(("fault", "word"), [(MemoryError, "memory"), (ImportError, "library")])
def test_a_fault_of_the_machine_is_named(folder, monkeypatch, capsys, fault, word):
    def fail(*arguments):
        raise fault

    monkeypatch.setattr(outputs, "as_text", fail)
    assert analyze(folder) == 2
    assert word in capsys.readouterr().err


def test_the_flags_for_arrays(tmp_path, scenes):
    image = np.array(scenes[:3]) / 64 - 1
    np.save(tmp_path / "a.npy", image)
    flags = "--channel-axis", 0, "--value-range", -1, 1, "--transfer", "srgb"
    assert analyze(tmp_path / "a.npy", *flags, "--save", tmp_path / "s.npz") == 0
    expected = summarize(np.moveaxis(image + 1, 0, 2) / 2, transfer="srgb")
    assert Summary.load(tmp_path / "s.npz") == expected


def test_a_patch_size_past_the_limit_is_refused_before_reading(capsys):
    assert main(["likelihood", "absent", "--patch-size", "33"]) == 2
    assert "the limit is 32" in capsys.readouterr().err


def test_a_cluster_that_loses_its_last_worker_says_so(monkeypatch, capsys):
    workers = {"only": 1}
    watch = cluster.WorkerWatch(SimpleNamespace(nthreads=lambda: workers), "the address")
    watch.check()
    workers.clear()
    monkeypatch.setattr(cluster, "GRACE_SECONDS", -1)
    watch.check()
    assert "no worker is left" in capsys.readouterr().err
    with pytest.raises(InputError, match="no worker is left at the address"):
        watch.check()


@pytest.mark.parametrize("suffix", ["npy", "mat"])
def test_points_do_not_replace_the_same_array_saved_by_the_user(folder, tmp_path, suffix):
    ours, theirs = tmp_path / f"ours.{suffix}", tmp_path / f"theirs.{suffix}"
    assert analyze(folder / "00.npy", "--points", ours) == 0
    if suffix == "npy":
        np.save(theirs, np.load(ours))
        np.testing.assert_array_equal(np.load(ours, mmap_mode="r"), np.load(theirs))
    else:
        assert whosmat(ours) == [("points", (1000, 8), "double")]
        savemat(theirs, {"points": loadmat(ours)["points"]})
    before = theirs.read_bytes()
    assert analyze(folder / "01.npy", "--points", theirs) == 2
    assert theirs.read_bytes() == before


def test_a_file_is_replaced_once_its_reader_has_let_go(tmp_path):
    """Windows refuses until then."""
    (path := tmp_path / "a.json").write_text("old")
    with path.open() as reader:
        (timer := threading.Timer(0.1, reader.close)).start()
        with atomic_write(path) as file:
            file.write(b"new")
        timer.join()
    assert path.read_text() == "new"
