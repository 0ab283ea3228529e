"""A workload's process, seen from outside."""

import os
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

ROOT = Path(__file__).parents[1]


@contextmanager
def worker(source=ROOT, **environment):
    """Yield a function from a workload's name and scale to its seconds and the peak MB so far."""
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
            seconds, megabytes = map(float, answer.split())
            return seconds, megabytes

        yield run
