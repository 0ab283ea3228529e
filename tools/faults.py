"""Plant each fault in a copy of the source, and report which claims and tests catch it."""

import argparse
import os
import re
import shutil
import subprocess
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from queue import SimpleQueue

from tools.fault_list import FAULTS

ROOT = Path(__file__).parents[1]
ONE_THREAD = dict.fromkeys(["NUMBA_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS"], "1")


def copy_of_project(number):
    """The folder is reused, since numba's cache belongs to a path."""
    folder = ROOT / "build" / "faults" / str(number)
    folder.mkdir(parents=True, exist_ok=True)
    for name in ("natstats", "tests", "validation", "tools", "benchmarks", "docs"):
        shutil.rmtree(folder / name, ignore_errors=True)
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, folder)
    return folder


def failures(folder, *arguments, offline):
    settings = {"PYTHONDONTWRITEBYTECODE": "1", "NUMBA_CACHE_DIR": str(folder / "kernels")}
    if offline:
        settings["NATSTATS_CACHE"] = str(folder / "no-data")
    done = subprocess.run(
        [
            sys.executable,
            "-m",
            "pytest",
            "-q",
            "--tb=no",
            "-rf",
            "-p",
            "no:cacheprovider",
            *arguments,
        ],
        cwd=folder,
        env={**os.environ, **ONE_THREAD, **settings, "PYTHONPATH": str(folder)},
        capture_output=True,
        text=True,
    )
    if done.returncode not in (0, 1):  # a run that cannot start has caught nothing
        raise SystemExit(f"pytest {' '.join(arguments)} failed:\n{done.stdout}{done.stderr}")
    found = re.findall(r"^FAILED \S+::(?:test_claim\[(\S+)\]|(\w+))", done.stdout, re.MULTILINE)
    return list(dict.fromkeys(row or test for row, test in found))


def check(folder, rows, tests, offline):
    data = "--offline" if offline else "--require-data"
    claims = failures(folder, "validation", data, "-k", rows, offline=offline)
    return claims, failures(folder, *tests, "--ignore=tests/test_docs.py", offline=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-k", default="", help="only the faults named so")
    parser.add_argument("--everything", action="store_true", help="run all rows and tests on each")
    options, folders = parser.parse_args(), SimpleQueue()
    faults = [fault for fault in FAULTS if options.k in fault.name]
    for number in range(workers := min(os.cpu_count(), 4)):
        folders.put(copy_of_project(number))

    def run(fault):
        """With no fault, all that any of them runs, which must pass."""
        folder, scope = folders.get(), [fault] if fault else faults
        offline = bool(fault and fault.offline)
        rows = " or ".join(f.rows for f in scope)
        path = folder / "natstats" / (fault.file if fault else "__init__.py")
        source = path.read_text(encoding="utf-8")
        try:
            path.write_text(
                source.replace(fault.old, fault.new) if fault else source, encoding="utf-8"
            )
            if options.everything:
                return check(folder, "test_claim", ["tests"], offline)
            return check(folder, rows, sorted({f.tests for f in scope}), offline)
        finally:
            path.write_text(source, encoding="utf-8")
            folders.put(folder)

    missed = 0
    with ThreadPoolExecutor(workers) as pool:
        for fault, (claims, tests) in zip(
            [None, *faults], pool.map(run, [None, *faults]), strict=True
        ):
            if not fault:
                if claims or tests:
                    pool.shutdown(cancel_futures=True)
                    raise SystemExit(f"These fail with no fault planted: {claims + tests}")
                continue
            caught = bool(claims and tests)
            missed += not caught
            print(f"{'caught' if caught else 'MISSED'}: {fault.name}", flush=True)
            for label, names in (("claims", claims), ("tests", tests)):
                text = f"    {label}: {', '.join(names) or '-'}"
                print(textwrap.fill(text, 100, subsequent_indent=" " * 8))
    print(f"{len(faults) - missed} of {len(faults)} faults were caught.")
    return bool(missed)


if __name__ == "__main__":
    sys.exit(main())
