"""What a module does to its own process changes nothing in ours."""

import json
import os
import py_compile
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from natstats.cli import main
from natstats.implementations.process import ModuleProcess

# Windows has no signals to tell of, and gives the signal's number as the exit status.
KILLED = "its process was killed" if os.name == "posix" else "it ended its process"
MODULE = """
import os, signal, time
import natstats

def work(patches):
    return natstats.to_sphere(patches)

def to_sphere(patches):
    {}
    return work(patches)
"""


@pytest.fixture
def check(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def check(line, *options, more=""):
        Path("mine.py").write_text(MODULE.format(line) + more)
        return main(["check", "mine.py", "--quick", *options])

    return check


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("os._exit(0)", "random patches: it ended its process, with the exit status 0"),
        ("len(patches) or os.kill(os.getpid(), signal.SIGTERM)", f"no rows: {KILLED}"),
        ("raise KeyboardInterrupt", "random patches: it raised KeyboardInterrupt"),
    ],
)
def test_an_end_of_the_process_fails_that_function_alone(line, cause, check, capsys):
    assert check(line, "--json=out.json", more="from natstats.reference import chow_liu") == 1
    assert f"to_sphere fails on {cause}" in capsys.readouterr().out
    assert json.loads(Path("out.json").read_text())["functions"]["chow_liu"]["ok"]


def test_a_call_that_never_returns_fails(check, capsys):
    assert check("time.sleep(1000)", "--timeout=0.5") == 1
    assert "to_sphere fails on random patches: it did not return" in capsys.readouterr().out


def test_no_process_outlives_a_killed_natstats(tmp_path):
    """The module has a worker of its own, and never lets go of the GIL."""
    stuck = (
        "import subprocess, sys\n"
        "    subprocess.Popen([sys.executable, '-c', 'import time; time.sleep(1000)'])\n"
        "    print('stuck', flush=True)\n"
        "    sum(range(10**15))"
    )
    (tmp_path / "mine.py").write_text(MODULE.format(stuck))
    command = [sys.executable, "-m", "natstats", "check", tmp_path / "mine.py", "--quick"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as natstats:
        assert natstats.stderr.readline() == "stuck\n"
        started = psutil.Process(natstats.pid).children(recursive=True)
        natstats.kill()
        try:
            natstats.communicate(timeout=100)  # the pipe stays open while any of them lives
        finally:
            for process in started:
                with suppress(psutil.Error):
                    process.kill()


@pytest.mark.skipif(os.name != "posix", reason="needs SIGINT")
@pytest.mark.parametrize(
    "command", [["check"], ["validate", "-k", "binary.count", "--implementation"]]
)
def test_ctrl_c_lets_a_module_clean_up(tmp_path, command):
    """Under validate it hangs only in the row's call, once the check's process has exited."""
    hang = (
        f"if {command == ['check']} or os.path.exists('checked'):\n"
        "        try: print('stuck', flush=True); time.sleep(1000)\n"
        "        finally: open('cleaned', 'w').close()"
    )
    at_exit = "import atexit; atexit.register(lambda: open('checked', 'w').close())"
    (tmp_path / "mine.py").write_text(MODULE.format(hang) + at_exit)
    start = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)\n"
    start += "import natstats.__main__"
    command = [sys.executable, "-c", start, *command, "mine.py"]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as natstats:
        assert natstats.stderr.readline() == "stuck\n"
        natstats.send_signal(signal.SIGINT)
        assert natstats.communicate(timeout=100)[1] == "natstats: interrupted\n"
    assert (natstats.returncode, (tmp_path / "cleaned").exists()) == (130, True)


def test_an_exit_on_import_is_bad_input(check, capsys):
    assert check("pass", more="os._exit(0)") == 2
    assert main(["validate", "-k", "diagonalises", "--implementation", "mine.py"]) == 2
    assert capsys.readouterr().err.count("mine.py: cannot be imported: it ended its process") == 2


def test_what_it_prints_and_where_it_goes_leave_the_outputs_alone(check, capfd):
    Path("elsewhere").mkdir()
    options = "--format=csv", "--json=out.json"
    assert check('os.write(1, b"debug")', *options, more='os.chdir("elsewhere")') == 0
    printed = capfd.readouterr()
    assert ("debug" in printed.out, "debug" in printed.err) == (False, True)
    assert Path("out.json").exists()


def test_validate_resolves_its_paths_before_it_imports_the_module(check, tmp_path):
    Path("elsewhere").mkdir()
    Path("mine.py").write_text(MODULE.format("pass") + 'os.chdir("elsewhere")')
    options = ["--json=out.json", "--baseline=base.json", "--update-baseline"]
    assert main(["validate", "-k", "diagonalises", "--implementation=mine.py", *options]) == 0
    assert sorted(path.name for path in tmp_path.glob("*.json")) == ["base.json", "out.json"]


def test_its_own_workers_can_import_it(tmp_path):
    (tmp_path / "mine.py").write_text(
        MODULE.format(
            "import multiprocessing\n"
            "    with multiprocessing.get_context('spawn').Pool(1) as pool:\n"
            "        return pool.apply(work, [patches])"
        )
    )
    with ModuleProcess(tmp_path / "mine.py") as process:
        assert process.call("to_sphere", [[[0, 1, 2]] * 3]).shape == (1, 8)


@pytest.mark.parametrize("file", ["stale.py", "stale_helper.py"])
def test_the_source_runs_and_not_its_stale_bytecode(file, tmp_path):
    texts = {
        "stale.py": "import natstats, stale_helper\n"
        "def to_sphere(x): return natstats.to_sphere(x) * stale_helper.FACTOR * 1",
        "stale_helper.py": "FACTOR = 1",
    }
    for name, text in texts.items():
        (tmp_path / name).write_text(text)
    py_compile.compile(path := tmp_path / file)
    before = path.stat()
    path.write_text(texts[file][:-1] + "2")
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert main(["check", str(tmp_path / "stale.py"), "--quick"]) == 1


def test_two_checkouts_each_get_their_own_late_imports(tmp_path):
    for version in "12":
        (folder := tmp_path / version).mkdir()
        (folder / "kernels.py").write_text(f"VERSION = {version}")
        (folder / "mine.py").write_text(
            "to_sphere = None\ndef D():\n    import kernels\n    return kernels.VERSION"
        )
    with ModuleProcess(tmp_path / "1/mine.py") as a, ModuleProcess(tmp_path / "2/mine.py") as b:
        assert (a.call("D"), b.call("D")) == (1, 2)


def test_a_script_needs_no_main_guard(tmp_path):
    (tmp_path / "mine.py").write_text(MODULE.format("pass"))
    (tmp_path / "script.py").write_text(
        "from natstats import validate\n"
        "print(validate(keyword='diagonalises', implementation='mine').ok)"
    )
    assert subprocess.check_output([sys.executable, "script.py"], cwd=tmp_path).split() == [b"True"]


def test_function_chooses_what_is_checked(check, capsys):
    more = "from natstats.reference import chow_liu"
    assert check("1 / 0", "--function=chow_liu", more=more) == 0
    assert capsys.readouterr().out.endswith("agrees with the reference on chow_liu.\n")
    assert check("pass", "--function=fit_ica") == 2
