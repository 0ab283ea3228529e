"""Time a revision and the working tree in turns, and fail on a slowdown that is clearly one."""

import argparse
import io
import subprocess
import sys
import zipfile

import numpy as np
from tabulate import tabulate

from benchmarks.worker import ROOT, worker

SCALES = {"voronoi_cell": 1, "nearest_edge": 0.3, "nearest_binary": 1, "summarize": 0.02}
SCALES |= {"MarginalICA": 0.2, "TreeComponents": 0.2}
ROUNDS = 12
#: A workload fails if it is this much slower in three rounds out of four.
LIMIT = 1.25


def git(*arguments):
    done = subprocess.run(["git", *arguments], cwd=ROOT, capture_output=True)
    if done.returncode:
        print(f"git {' '.join(arguments)}: {done.stderr.decode().strip()}", file=sys.stderr)
        sys.exit(2)
    return done.stdout


def export(revision):
    """The revision's files, in a folder that keeps its compiled kernels for the next time."""
    commit = git("rev-parse", "--verify", revision + "^{commit}").decode().strip()
    folder = ROOT / "build" / "revisions" / commit
    if not (done := folder / "complete").exists():
        zipfile.ZipFile(io.BytesIO(git("archive", "--format=zip", commit))).extractall(folder)
        done.touch()
    return folder


def is_slower(ratios):
    return np.quantile(ratios, 0.25) > LIMIT


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("revision")
    rows = []
    with worker(export(parser.parse_args().revision)) as base, worker() as ours:
        for name, scale in SCALES.items():
            times = {base: [], ours: []}
            for turn in range(ROUNDS + 1):
                for side in (base, ours)[:: 1 if turn % 2 else -1]:
                    times[side].append(side(name, scale)[0])
            before, now = (1000 * np.array(times[side][1:]) for side in (base, ours))  # warm ones
            low, middle, high = np.quantile(now / before, [0.25, 0.5, 0.75])
            verdict = "SLOWER" if is_slower(now / before) else "ok"
            rows.append(
                [name, np.median(before), np.median(now), middle, f"{low:.2f}-{high:.2f}", verdict]
            )
    print(tabulate(rows, ["work", "base ms", "now ms", "ratio", "quartiles", ""], floatfmt=".2f"))
    return any(row[-1] == "SLOWER" for row in rows)


if __name__ == "__main__":
    sys.exit(main())
