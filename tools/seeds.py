"""Run the rows under several seeds, and list those that fail by the rule of `natstats validate`."""

import argparse
import os
import sys
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import natstats


def failures(seed, keyword, papers):
    result = natstats.validate(seed=seed, keyword=keyword, papers=papers)
    if not result.outcome.is_complete:
        raise SystemExit(result.outcome.last_line)
    shown, rows = "{:.4g} [{:.4g}, {:.4g}]".format, result.measured
    found = {
        name: f"{cause}: {shown(*rows[name].measurement.overall)}"
        for name, cause in result.outcome.failures.items()
    }
    print(f"seed {seed}: {found or 'as expected'}", file=sys.stderr, flush=True)
    return found


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("seeds", nargs="*", type=int, default=range(10))
    parser.add_argument("-k", default="", help="as for natstats validate")
    parser.add_argument("--paper", action="append", help="as for natstats validate")
    options, flips = parser.parse_args(), defaultdict(list)
    # One process a core is quicker than threads. Each keeps its kernels and tables between seeds.
    os.environ.update(NUMBA_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1")
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool:
        runs = [pool.submit(failures, seed, options.k, options.paper) for seed in options.seeds]
        for seed, run in zip(options.seeds, runs, strict=True):
            for name, cause in run.result().items():
                flips[name].append(f"  seed {seed}: {cause}")
    for name, lines in flips.items():
        print(name, *lines, sep="\n")
    print(f"{len(flips)} rows changed over {len(options.seeds)} seeds.")
    return bool(flips)


if __name__ == "__main__":
    sys.exit(main())
