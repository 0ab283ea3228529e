"""Time what people wait for, in a released revision and in the working tree, in turns."""

import argparse
import os
import re
import subprocess
import sys
import tempfile
import time
import tomllib
from functools import partial

import numpy as np
from tabulate import tabulate

from benchmarks.compare import export
from benchmarks.worker import ROOT
from natstats.harness import Run
from natstats.papers import VAN_HATEREN

SUMMARIZE = """
import sys, time, natstats
natstats.summarize(sys.argv[1:] * 6)  # enough points to load every kernel
began = time.perf_counter()
for _ in range(10):
    natstats.summarize(sys.argv[1:])
print(time.perf_counter() - began)
"""


def python(folder, *arguments, **environment):
    """The seconds that a new process takes on the code in this folder, and what it printed."""
    path = os.pathsep.join([str(folder), str(folder / "dependencies")])
    settings = os.environ | {"PYTHONPATH": path} | environment
    began = time.perf_counter()
    done = subprocess.run(
        [sys.executable, *map(str, arguments)],
        cwd=folder,
        env=settings,
        capture_output=True,
        text=True,
    )
    if done.returncode:
        sys.exit(f"{folder}: {arguments[:3]} failed:\n{done.stdout[-2000:]}{done.stderr[-2000:]}")
    return time.perf_counter() - began, done.stdout


def validate(folder):
    return python(folder, "-m", "natstats", "validate", "--require-data")[0]


def first_analyze(files, folder):
    with tempfile.TemporaryDirectory() as cache:
        return python(folder, "-m", "natstats", "analyze", *files, NUMBA_CACHE_DIR=cache)[0]


def summarize(files, folder):
    return float(python(folder, "-c", SUMMARIZE, *files)[1])


def tests(folder):
    """As each side's `make test` runs them."""
    options = re.search(r"pytest tests/(.*)\$\(ARGS\)", (folder / "Makefile").read_text())[1]
    return python(folder, "-m", "pytest", "tests", *options.split())[0]


def install_dropped_dependencies(folder):
    """What the revision needed and the working tree does not, such as OpenCV."""
    then, now = (
        {name.split(">")[0] for name in tomllib.loads(text)["project"]["dependencies"]}
        for text in ((place / "pyproject.toml").read_text() for place in (folder, ROOT))
    )
    if then - now and not (folder / "dependencies").exists():
        install = "-m", "pip", "install", "-q", "--no-deps", "--target", folder / "dependencies"
        python(ROOT, *install, *then - now)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("revision")
    parser.add_argument("-k", default="", help="only the work that is named so")
    parser.add_argument("--rounds", type=int, default=2)
    options, files = parser.parse_args(), Run().files(VAN_HATEREN)
    install_dropped_dependencies(release := export(options.revision))
    work = {
        "validate, warm": validate,
        "first analyze of 44 images, cold": partial(first_analyze, files),
        "summarize 440 images, warm": partial(summarize, files),
        "tests, warm": tests,
    }
    for folder in (release, ROOT):  # these rows load every kernel
        for keyword in ("lpm.range.kl", "zw.synthetic.gaussian"):
            python(folder, "-m", "natstats", "validate", "-k", keyword)
    rows = []
    for name in filter(lambda name: options.k in name, work):
        before, now = np.array(
            [[work[name](release), work[name](ROOT)] for _ in range(options.rounds)]
        ).T
        ratios = ", ".join(f"{ratio:.2f}" for ratio in before / now)
        rows.append([name, np.median(before), np.median(now), ratios])
    print(
        tabulate(
            rows, ["work", f"{options.revision} (s)", "now (s)", "times faster"], floatfmt=".1f"
        )
    )


if __name__ == "__main__":
    main()
