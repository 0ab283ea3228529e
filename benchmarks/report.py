"""The benchmarks' table and plots."""

import platform

import numpy as np
from matplotlib.figure import Figure
from tabulate import tabulate
from threadpoolctl import threadpool_info

from natstats._base import thread_count


def blas_kernels():
    pools = [pool for pool in threadpool_info() if pool["user_api"] == "blas"]
    return sorted({f"{pool['prefix']} {pool.get('architecture', '')}" for pool in pools})


def text(results):
    rows = [
        [
            r["work"],
            f"{r['ours']:.3g}",
            "\n".join(f"{name} {seconds:.3g}" for name, seconds in r["peers"].items()),
            f"{np.median(r['ratios']):.1f}",
            f"{min(r['ratios']):.1f}-{max(r['ratios']):.1f}",
            "{} / {}".format(*r["targets"]),
            r["accuracy"],
        ]
        for r in results
        if "ratios" in r
    ]
    headers = ["work", "ours (s)", "peers (s)", "ratio", "spread", "least / goal", "accuracy"]
    machine = f"{platform.machine()}, {thread_count()} threads; BLAS: {', '.join(blas_kernels())}"
    notes = [r["note"] for r in results if "note" in r]
    return "\n".join(["", tabulate(rows, headers, disable_numparse=True), "", *notes, machine])


def draw(results, folder):
    """Plot the `lines` that benchmarks gave: each has a plot, two axis labels, a name, x and y."""
    folder.mkdir(exist_ok=True)
    lines = [line for r in results for line in r.get("lines", [])]
    for plot in dict.fromkeys(line["plot"] for line in lines):
        mine = [line for line in lines if line["plot"] == plot]
        labels = list(dict.fromkeys(tuple(line["axes"]) for line in mine))
        figure = Figure((5.5 * len(labels), 4), layout="constrained")
        for axes, (x, y) in zip(
            figure.subplots(1, len(labels), squeeze=False)[0], labels, strict=True
        ):
            for line in mine:
                if tuple(line["axes"]) == (x, y):
                    axes.plot(line["x"], line["y"], "o-", markersize=3, label=line["name"])
            axes.set(
                xlabel=x, ylabel=y, xscale="log", yscale="log" if plot == "scaling" else "linear"
            )
            axes.legend()
        figure.savefig(path := folder / f"bench-{plot}.png")
        yield path
