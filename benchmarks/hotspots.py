"""Show where a workload spends its CPU time. A kernel's time goes to the function that calls it."""

import argparse

import yappi

from benchmarks.workloads import WORKLOADS

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workload", choices=WORKLOADS)
    call = WORKLOADS[parser.parse_args().workload](0.2)
    call()  # compiles
    with yappi.run(builtins=True):  # unlike cProfile, it follows threads
        call()
    yappi.convert2pstats(yappi.get_func_stats()).strip_dirs().sort_stats("tottime").print_stats(15)
