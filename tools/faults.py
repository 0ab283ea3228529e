"""Plant each fault in a copy of the source, and report what catches it."""

import argparse
import os
import re
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from queue import SimpleQueue
from typing import NamedTuple

from tools.fault_list import FAULTS

ROOT = Path(__file__).parents[1]
ONE_THREAD = dict.fromkeys(["NUMBA_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS"], "1")


def copy_of_project(number):
    """The folder is reused, since numba's cache belongs to a path."""
    folder = ROOT / "build" / "faults" / str(number)
    folder.mkdir(parents=True, exist_ok=True)
    code = "natstats", "tests", "validation", "tools", "benchmarks", "examples"
    for name in (*code, "docs", "datasets"):
        shutil.rmtree(folder / name, ignore_errors=True)
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, folder)
    return folder


def failures(folder, *arguments, offline):
    """The name of each test that fails, and the start of its message."""
    settings = {"PYTHONDONTWRITEBYTECODE": "1", "NUMBA_CACHE_DIR": str(folder / "kernels")}
    settings |= {"PYTHONPATH": str(folder), "COLUMNS": "500"}
    if offline:
        settings["NATSTATS_CACHE"] = str(folder / "no-data")
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", "--tb=no", "-p", "no:cacheprovider", *arguments],
        cwd=folder,
        env=os.environ | ONE_THREAD | settings,
        capture_output=True,
        text=True,
    )
    failed = dict(re.findall(r"^FAILED \S+::(\S+)(.*)", done.stdout, re.MULTILINE))
    if done.returncode and not failed:  # a run that cannot start has caught nothing
        raise SystemExit(f"pytest {' '.join(arguments)} failed:\n{done.stdout}{done.stderr}")
    return failed


class Catch(NamedTuple):
    """What failed. A new implementation has no baseline, so drift is counted apart."""

    verdicts: list[str]
    drift: list[str]
    tests: list[str]


def check(folder, fault, everything):
    rows = {}
    if fault.rows or everything:
        options = ["--offline" if fault.offline else "--require-data"]
        options += ["--paper", fault.paper] if fault.paper else []
        options += [] if everything else ["-k", fault.rows]
        rows = failures(folder, "validation", *options, offline=fault.offline)
    tests = failures(folder, "-x", "tests" if everything else fault.tests, offline=True)
    drift = [name for name, message in rows.items() if "DRIFT:" in message]
    return Catch([name for name in rows if name not in drift], drift, list(tests))


def planted(folder, fault, everything):
    path = folder / "natstats" / fault.file
    source = path.read_text(encoding="utf-8")
    try:
        path.write_text(source.replace(fault.old, fault.new), encoding="utf-8")
        return check(folder, fault, everything)
    finally:
        path.write_text(source, encoding="utf-8")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-k", default="", help="only the faults whose name or file matches this")
    parser.add_argument("--everything", action="store_true", help="run all rows and tests on each")
    options, folders = parser.parse_args(), SimpleQueue()
    faults = [fault for fault in FAULTS if re.search(options.k, f"{fault.name} {fault.file}")]
    for fault in faults:
        if (ROOT / "natstats" / fault.file).read_text(encoding="utf-8").count(fault.old) != 1:
            raise SystemExit(f"{fault.name}: {fault.file} no longer holds {fault.old!r} just once")
    for number in range(workers := min(os.cpu_count(), 4)):
        folders.put(copy_of_project(number))

    def run(fault):
        folder = folders.get()
        try:
            return planted(folder, fault, options.everything)
        finally:
            folders.put(folder)

    with ThreadPoolExecutor(workers) as pool:
        # A failure counts only if the same rows and tests pass with no fault planted.
        unplanted = pool.submit(clean_failures, folders, faults)
        catches = []
        for fault, catch in zip(faults, pool.map(run, faults), strict=True):
            catches.append(catch)
            found = ", ".join(f"{len(names)} by {by}" for by, names in catch._asdict().items())
            print(f"{'caught' if any(catch) else 'MISSED'}: {fault.name} ({found})", flush=True)
    if unplanted.result():
        raise SystemExit(f"These fail with no fault planted: {', '.join(unplanted.result())}")
    print(
        f"Of {len(faults)} faults, a verdict or a test caught "
        f"{sum(bool(c.verdicts or c.tests) for c in catches)}, and only the drift gate "
        f"{sum(bool(c.drift and not c.verdicts and not c.tests) for c in catches)}. "
        f"Rows were run for {sum(bool(fault.rows) for fault in faults)} of them: a verdict caught "
        f"{sum(bool(c.verdicts) for c in catches)}, and otherwise the drift gate "
        f"{sum(bool(c.drift and not c.verdicts) for c in catches)}."
    )
    return not all(map(any, catches))


def clean_failures(folders, faults):
    folder, found = folders.get(), {}
    try:
        for offline, paper in {(f.offline, f.paper) for f in faults if f.rows}:
            rows = " or ".join(
                f.rows for f in faults if f.rows and (f.offline, f.paper) == (offline, paper)
            )
            options = [
                "--offline" if offline else "--require-data",
                *(["--paper", paper] if paper else []),
            ]
            found |= failures(folder, "validation", *options, "-k", rows, offline=offline)
        return found | failures(folder, *sorted({fault.tests for fault in faults}), offline=True)
    finally:
        folders.put(folder)


if __name__ == "__main__":
    sys.exit(main())
