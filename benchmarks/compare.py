"""Time a revision and the working tree in turns, under the gate of `natstats bench`."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import numpy as np

import natstats

ROOT = Path(__file__).parents[1]
WORK = ["to_sphere", "voronoi_cell", "nearest_edge", "nearest_binary"]
WORK += ["summarize", "MarginalICA", "TreeComponents"]


def serve(folder):
    """Answer each name with its seconds, through public functions, which all revisions have."""
    for line in sys.stdin:
        name, rows = line.strip(), np.load(Path(folder, f"{line.strip()}.npy"))
        work = getattr(natstats, name, None) or getattr(natstats.models, name)(random_state=0).fit
        began = time.perf_counter()
        work(rows)
        print(time.perf_counter() - began, flush=True)


def inputs(name):
    from skimage.data import camera
    from sklearn.decomposition import PCA
    from sklearn.feature_extraction.image import extract_patches_2d

    from natstats.bench import workloads

    if name in WORK[:4]:
        return workloads.draw(name, 100_000, np.random.default_rng(0)).arguments[0]
    photograph = (camera() / 255) ** 2.2 + 1e-3
    if name == "summarize":
        return np.array([np.roll(photograph, 9 * k, axis=0) for k in range(20)])
    x = extract_patches_2d(photograph, (8, 8), max_patches=10_000, random_state=0).reshape(-1, 64)
    return PCA(32, whiten=True).fit_transform(x - x.mean(axis=1, keepdims=True))


def fail(message):
    print(message, file=sys.stderr)
    sys.exit(2)


def worker(source, folder):
    settings = {"PYTHONPATH": str(source), "OPENBLAS_NUM_THREADS": "1"}
    command, pipe = [sys.executable, __file__, "--serve", folder], subprocess.PIPE
    return subprocess.Popen(command, env=os.environ | settings, stdin=pipe, stdout=pipe, text=True)


def ask(process, name):
    print(name, file=process.stdin, flush=True)
    return float(process.stdout.readline() or fail(f"{name} could not be run"))


def main():
    from tabulate import tabulate

    from natstats.bench.gate import gate
    from natstats.bench.turns import Turn
    from natstats.harness.revision import exported
    from natstats.report import cell

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("revision")
    parser.add_argument("--fail-slower", type=float, default=10, metavar="PERCENT")
    options, rows = parser.parse_args(), []
    try:
        sources = {"base": exported(options.revision, ROOT).folder, "now": ROOT}
    except ValueError as error:
        fail(error)
    with ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory())
        sides = {}
        for name in WORK:
            np.save(Path(folder, name), inputs(name))

            def play(order, name=name):
                return {side: Turn(ask(sides[side], name)) for side in order}

            def renew(order, play=play):
                for side in order:
                    if side in sides:
                        sides[side].stdin.close()  # which ends it
                    sides[side] = stack.enter_context(worker(sources[side], folder))
                play(order)  # compiles

            renew(list(sources))
            found = gate(play, renew, list(sources), options.fail_slower, 3)["now"]
            verdict = {True: "SLOWER", False: "ok", None: "UNDECIDED"}[found.fails]
            rows.append([name, cell(found.ratio), verdict])
    print(tabulate(rows, ["work", "time / base [99%]", ""]))
    verdicts = [row[-1] for row in rows]
    return 1 if "SLOWER" in verdicts else 2 if "UNDECIDED" in verdicts else 0


if __name__ == "__main__":
    sys.exit(serve(sys.argv[2]) if sys.argv[1:2] == ["--serve"] else main())
