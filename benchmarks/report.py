"""The benchmarks' results, as text and as one self-contained page."""

import base64
import html
import io
import platform
from importlib.metadata import version

import numpy as np
from llvmlite import binding
from matplotlib.figure import Figure
from tabulate import tabulate
from threadpoolctl import threadpool_info

from natstats._base import atomic_write, thread_count

METHOD = (
    "Seconds are the median of the turns, with their range in brackets. The ratio is that time "
    "over ours in the same turn, so above 1 means that ours is faster. The target is the least "
    "ratio that the project accepts, and its goal. Slow rivals do part of the work, and their "
    "time is scaled up."
)
STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; max-width: 70rem; margin: 2rem auto; padding: 0 1rem }
table { border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { border-bottom: 1px solid #ddd; padding: 0.25rem 0.75rem; text-align: left }
img { max-width: 100% }
"""


def blas_kernels():
    pools = [pool for pool in threadpool_info() if pool["user_api"] == "blas"]
    return sorted({f"{pool['prefix']} {pool.get('architecture', '')}" for pool in pools})


def machine():
    features = binding.get_host_cpu_features()
    simd = next(
        (name for name in ("avx512f", "avx2", "neon") if features.get(name)), "no wide SIMD"
    )
    packages = ("natstats", "numpy", "numba", "scikit-learn", "faiss-cpu")
    return [
        f"{platform.system()} on {platform.machine()} ({binding.get_host_cpu_name()}, {simd}), "
        f"with {thread_count()} threads. BLAS: {', '.join(blas_kernels())}.",
        f"Python {platform.python_version()}, " + ", ".join(f"{p} {version(p)}" for p in packages),
    ]


def spread(values):
    middle, low, high = (f"{float(f'{x:.3g}'):g}" for x in np.quantile(values, [0.5, 0, 1]))
    return middle if len(values) == 1 else f"{middle} ({low}-{high})"


def race_rows(result):
    """A row for ours, and one for each rival."""
    ours = np.array(result["seconds"]["ours"])
    for name, seconds in result["seconds"].items():
        ratios = np.array(seconds) / ours  # a rival that is too slow for turns has one time
        target = ""
        if name in result.get("targets", {}):
            least, goal = result["targets"][name]
            target = f"{least} / {goal}" + (", MISSED" if np.median(ratios) < least else "")
        work, ratio = (result["work"], "") if name == "ours" else ("", spread(ratios))
        yield [work, name, spread(seconds), ratio, target, result["accuracy"].get(name, "")]


def table(results, style):
    rows = [row for result in results if "seconds" in result for row in race_rows(result)]
    headers = ["work", "by", "seconds", "ratio", "target", "accuracy"]
    return tabulate(rows, headers, style, disable_numparse=True) if rows else ""


def notes(results, failed):
    failures = [f"{name} failed its checks, and has no figures here." for name in failed]
    return failures + [result["note"] for result in results if "note" in result]


def text(results, failed):
    return "\n".join(["", table(results, "simple"), "", *notes(results, failed), *machine()])


def write_page(results, failed, path):
    def paragraphs(lines):
        return [f"<p>{html.escape(line)}</p>" for line in lines]

    parts = [
        '<!doctype html><html lang="en"><meta charset="utf-8"><title>natstats benchmarks</title>',
        f"<style>{STYLE}</style><h1>natstats benchmarks</h1>",
        *paragraphs(machine()),
        "<h2>Against the reference and the peers</h2>",
        *paragraphs([METHOD]),
        table(results, "html"),
        "<h2>Scaling, threads and start-up</h2>",
        *paragraphs(notes(results, failed)),
        *(f'<img alt="{name}" src="data:image/png;base64,{png}">' for name, png in plots(results)),
    ]
    with atomic_write(path) as file:
        file.write("\n".join(parts).encode())


def plots(results):
    """Draw the `lines` that benchmarks gave: each has a plot, two axis labels, a name, x and y."""
    lines = [line for result in results for line in result.get("lines", [])]
    for plot in dict.fromkeys(line["plot"] for line in lines):
        mine = [line for line in lines if line["plot"] == plot]
        labels = list(dict.fromkeys(tuple(line["axes"]) for line in mine))
        figure = Figure((5.5 * len(labels), 4), layout="constrained")
        panels = figure.subplots(1, len(labels), squeeze=False)[0]
        for axes, (x, y) in zip(panels, labels, strict=True):
            for line in mine:
                if tuple(line["axes"]) == (x, y):
                    axes.plot(line["x"], line["y"], "o-", markersize=3, label=line["name"])
            scale = "linear" if plot == "likelihood" else "log"
            axes.set(xlabel=x, ylabel=y, xscale="log", yscale=scale)
            axes.legend()
        figure.savefig(png := io.BytesIO(), format="png")
        yield plot, base64.b64encode(png.getvalue()).decode()
