"""How the result of `natstats bench` is shown."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, Any

from natstats._base import number, printable
from natstats.bench.history import PastRun
from natstats.bench.race import Bench, Race, Result
from natstats.bench.workloads import KINDS
from natstats.harness.paper import Plot
from natstats.papers import plots as drawing
from natstats.report.check import error_cell
from natstats.report.content import Block, Json, Report, Table
from natstats.report.json_output import estimate_of
from natstats.report.wording import cell
from natstats.stats import Estimate

if TYPE_CHECKING:
    from matplotlib.figure import Figure


#: Two copies of one function can differ by this factor, from where they lie in memory.
SAME_SPEED = 1.02


def bench_report(result: Bench) -> Report:
    races = result.races.items()
    json = {
        "command": "bench",
        "ok": not result.status,
        "functions": {
            name: {label: _timing(each) for label, each in race.results.items()}
            for name, race in races
        },
        "points": {name: race.points for name, race in races},
        "fail_slower": result.fail_slower,
        "regressions": [line for _, race in races for line in race.regressions],
        "undecided": [line for _, race in races for line in race.undecided],
        "absent_peers": result.absent_peers,
        "machine": result.machine,
    }
    first = next(iter(result.modules), "fast")
    headers = ["function", "module", "ms [95%]", f"time / {first} [95%]", "real / uniform"]
    every = [(name, label, each) for name, race in races for label, each in race.results.items()]
    sizes = ", ".join(f"{race.points:,} for {name}" for name, race in races)
    blocks: list[Block] = [
        *_gate_lines(result),
        *(_lead(name, race) for name, race in races),
        Table([*headers, "error", "peak MB"], [_timing_row(*each) for each in every]),
        f"Times are medians of turns on the same rows ({sizes}), half of them real patches and "
        "half uniform. Errors are in degrees, or for to_sphere in coordinates.",
        "For nearest_edge the peers search the paper's mesh."
        if "nearest_edge" in result.races
        else "",
        *(f"{name} is not installed, and so takes no part." for name in result.absent_peers),
        f"Machine: {result.machine}. BLAS was held to one thread.",
    ]
    profile = Table(["function", "module", "spends its time in", "share"], [])
    for name, label, each in every:
        profile.rows.extend([name, label, spot, f"{share:.0f}%"] for spot, share in each.hotspots)
    page: dict[str, Any] = {"template": "bench.html", "context": {"profile": profile}, "width": 120}
    return Report("Benchmark", json, [*filter(None, blocks)], partial(_bench_plots, result), **page)


def _timing(result: Result) -> Json:
    estimates = {key: estimate_of(x) for key, x in vars(result).items() if isinstance(x, Estimate)}
    spots = [{"function": name, "percent": share} for name, share in result.hotspots]
    return vars(result) | estimates | {"hotspots": spots}


def _gate_lines(result: Bench) -> list[str]:
    lines = [f"FAIL: {line}" for race in result.races.values() for line in race.regressions]
    lines += [f"UNDECIDED: {line}" for race in result.races.values() for line in race.undecided]
    if lines or result.fail_slower is None:
        return lines
    return [f"PASS: no later module is {result.fail_slower:g}% slower than {result.modules[0]}."]


def _lead(name: str, race: Race) -> str:
    if race.lead is None:
        return ""
    best, second, (value, low, high) = race.lead
    times = f"{number(value, 3)} [{number(low, 3)}, {number(high, 3)}] times as fast as {second}"
    if low > SAME_SPEED:
        return f"{name}: {best} is fastest, at {times}. That is beyond noise."
    return f"{name}: no clear winner. {best} is {times}, which is within noise."


def _timing_row(name: str, label: str, result: Result) -> list[str]:
    error = error_cell(result.error)
    if result.seconds is None:
        return [name, label, "WRONG", "-", "-", error, "-"]
    real, uniform = (result.by_input[kind] for kind in KINDS)
    milliseconds = cell([1000 * x for x in result.seconds])
    ratio, megabytes = cell(result.ratio) if result.ratio else "-", (result.peak_bytes or 0) / 1e6
    return [name, label, milliseconds, ratio, f"{real / uniform:.2f}", error, f"{megabytes:.1f}"]


def _bench_plots(result: Bench) -> dict[str, Plot]:
    plots = {}
    for name, race in result.races.items():
        caption = (
            "Left: speed against the largest error, where up and to the left is better. "
            "Right: the time of one call against its size. The peers are grey."
        )
        plots[name] = Plot(partial(_draw_race, name, race), caption)
    if result.history:
        caption = "Each run's times over that of fast, with 95% intervals. Lower is better."
        plots["history"] = Plot(partial(_draw_history, result.history[-30:]), caption)
    return plots


def _draw_race(name: str, race: Race, figure: Figure) -> None:
    left, right = drawing.panels(figure, 1, 2, 3.6)
    lines = {}
    for k, (label, result) in enumerate(race.results.items()):
        if result.seconds and result.error is not None:
            style = _style(k, label, is_peer=result.peer)
            left.plot(max(result.error, 1e-9), race.points / result.seconds.value / 1e6, **style)
            (lines[label],) = right.plot(*zip(*result.scaling, strict=True), **style)
    left.set(xscale="log", xlim=(3e-10, 10), xlabel="largest error (1e-9 or less at the left)")
    left.set(ylabel="million rows a second")
    drawing.logarithmic(left, "y", (1, 3))
    right.set(xscale="log", yscale="log", xlabel="rows in a call", ylabel="seconds")
    drawing.title(left, name)
    _legend(figure, lines)


def _draw_history(runs: list[PastRun], figure: Figure) -> None:
    names = list(dict.fromkeys(name for run in runs for name in run.ratios))
    labels = list(dict.fromkeys(x for run in runs for each in run.ratios.values() for x in each))
    axes, lines = drawing.panels(figure, len(names), 1, 1.8 + 1.4 / len(names), sharex=True), {}
    for ax, name in zip(axes, names, strict=True):
        for k, label in enumerate(labels):
            seen = {
                x: run.ratios[name][label]
                for x, run in enumerate(runs)
                if label in run.ratios.get(name, ())
            }
            if seen:
                values, lows, highs = zip(*seen.values(), strict=True)
                (lines[label],) = ax.plot(list(seen), values, **_style(k, label))
                ax.vlines(list(seen), lows, highs, lines[label].get_color())
        ax.set(ylabel="time / fast")
        drawing.logarithmic(ax, "y", (1, 3))
        ax.set_title(printable(name), loc="left", size=9.5, **drawing.PLAIN)
    ticks = [printable(f"{run.date!s:.16} {run.commit or ''!s:.16}") for run in runs]
    axes[-1].set_xticks(range(len(runs)), ticks, rotation=30, ha="right", **drawing.PLAIN)
    _legend(figure, lines)


def _style(k: int, label: str, is_peer: bool = False) -> dict[str, Any]:
    colour = drawing.GREY if is_peer else "black" if label == "fast" else drawing.COLOURS[k % 5]
    return {"color": colour, "marker": "osD^v<>"[k % 7], "ms": 5, "ls": "--" if is_peer else "-"}


def _legend(figure: Figure, lines: dict[str, Any]) -> None:
    # A dollar sign in a user's name would start mathematics, and an underscore hide it.
    names = [" " + printable(label)[-32:].replace("$", r"\$") for label in lines]
    figure.legend(lines.values(), names, loc="outside lower center", ncols=4, frameon=False)
