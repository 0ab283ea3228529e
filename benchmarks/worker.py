"""A workload's process, seen from outside."""

import os
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parents[1]


class Answer(NamedTuple):
    seconds: float
    megabytes: float  # the process's peak so far
    digest: str  # of the result


@contextmanager
def worker(source=ROOT, **environment):
    """Yield a function from a workload's name and scale to its Answer."""
    with subprocess.Popen(
        [sys.executable, ROOT / "benchmarks" / "workloads.py"],
        env={**os.environ, "PYTHONPATH": str(source), **environment},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    ) as process:

        def run(name, scale):
            print(name, scale, file=process.stdin, flush=True)
            if not (answer := process.stdout.readline()):
                raise RuntimeError(f"{name} failed on the code in {source}")
            seconds, megabytes, digest = answer.split()
            return Answer(float(seconds), float(megabytes), digest)

        yield run
