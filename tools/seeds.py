"""Run every row under several seeds, and list those whose verdict or control is not as expected."""

import argparse
import os
import sys
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import natstats


def surprises(seed, keyword, papers):
    found = {}
    for row in natstats.validate(seed=seed, keyword=keyword, papers=papers).rows:
        if row.expected is None:
            raise SystemExit(f"the data of {row.name} are out of reach")
        shown = "{:.4g} [{:.4g}, {:.4g}]".format
        if row.unexpected:
            found[row.name] = f"{row.verdict}: {shown(*row.measurement.overall)}"
        elif not row.control_is_sound:
            found[row.name] = f"the control gives {shown(*row.measurement.control)}"
    print(f"seed {seed}: {found or 'as expected'}", file=sys.stderr, flush=True)
    return found


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("seeds", nargs="*", type=int, default=range(10))
    parser.add_argument("-k", default="", help="only rows named so")
    parser.add_argument("--paper", action="append", help="as for natstats validate")
    options, flips = parser.parse_args(), defaultdict(list)
    os.environ.update(NUMBA_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1")
    with ProcessPoolExecutor(mp_context=get_context("spawn"), max_tasks_per_child=1) as pool:
        runs = [pool.submit(surprises, seed, options.k, options.paper) for seed in options.seeds]
        for seed, run in zip(options.seeds, runs, strict=True):
            for name, surprise in run.result().items():
                flips[name].append(f"  seed {seed}: {surprise}")
    for name, lines in flips.items():
        print(name, *lines, sep="\n")
    print(f"{len(flips)} rows changed over {len(options.seeds)} seeds.")
    return bool(flips)


if __name__ == "__main__":
    sys.exit(main())
