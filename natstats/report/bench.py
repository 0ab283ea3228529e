"""How the result of `natstats bench` is shown."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from natstats._base import number, printable
from natstats.bench.history import PastRun, last_run
from natstats.bench.results import Bench, Lead, Race, Result
from natstats.bench.workloads import DIMENSIONS, KINDS
from natstats.harness.checks import tolerances_in_words
from natstats.harness.paper import Plot
from natstats.implementations import LEARNERS
from natstats.papers import plots as drawing
from natstats.report.check import error_cell
from natstats.report.content import Block, Json, Report, Table
from natstats.report.json_output import estimate_of
from natstats.report.wording import cell
from natstats.stats import Estimate

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def bench_report(result: Bench, history: Sequence[PastRun] = ()) -> Report:
    races = result.races.items()
    json = {
        "command": "bench",
        "ok": not result.status,
        "functions": {
            name: {label: _timing(each) for label, each in race.results.items()}
            for name, race in races
        },
        "points": {name: race.points for name, race in races},
        "fastest": {
            name: race.lead.fastest if race.lead and _is_clear(race.lead) else None
            for name, race in races
        },
        "fail_slower": result.fail_slower,
        "against": result.against,
        "tolerances": result.tolerances,
        "lacking": {name: race.lacking for name, race in races if race.lacking},
        "gate": {name: _gate_json(race) for name, race in races if race.gate},
        "regressions": [line for _, race in races for line in race.regressions],
        "undecided": [line for _, race in races for line in race.undecided],
        "absent_peers": result.absent_peers,
        "machine": result.machine,
    }
    sizes = ", ".join(_size(name, race.points) for name, race in races)
    blocks: list[Block] = [
        *_gate_lines(result),
        *(line for name in result.races for line in _own_code(name, result, history[:-1])),
        *(
            line
            for name, race in races
            for line in _leads(name, race)
            if result.fail_slower is None
        ),
        _table(result),
        "Each time is a median over repeated turns. In a turn, every module gets the same new "
        f"input ({sizes}). The error is the largest that `natstats check` found, in the unit of "
        "that function's tolerance.",
    ]
    has_peers = [name for name, race in races if any(x.peer for x in race.results.values())]
    if "nearest_edge" in has_peers:
        blocks.append("For nearest_edge the peers search the paper's mesh, and so are less exact.")
    if result.races.keys() & LEARNERS:
        peers = " Their peers do plain ICA." if set(has_peers) & set(LEARNERS) else ""
        blocks.append(f"Learners are scored in nats per held-out patch.{peers}")
    blocks += [f"{name} is not installed, and so takes no part." for name in result.absent_peers]
    profile = Table(["function", "module", "one call spends its time in", "share"], [])
    for name, race in races:
        for label, each in race.results.items():
            if result.against is None or label != result.modules[0]:
                profile.rows.extend([name, label, spot, f"{x:.0f}%"] for spot, x in each.hotspots)
    if profile.rows:
        blocks += [profile, "Compiled code and operators count for the function that uses them."]
    blocks.append(f"Machine: {result.machine}. {tolerances_in_words(result.tolerances)}".rstrip())
    return Report("Benchmark", json, blocks, partial(_bench_plots, result, history), width=120)


def _timing(result: Result) -> Json:
    estimates = {key: estimate_of(x) for key, x in vars(result).items() if isinstance(x, Estimate)}
    spots = [{"function": name, "percent": share} for name, share in result.hotspots]
    return vars(result) | estimates | {"hotspots": spots}


def _gate_json(race: Race) -> Json:
    return {
        label: [
            {"points": n, "ratio": estimate_of(finding.ratio), "fails": finding.fails}
            for n, finding in by_size.items()
        ]
        for label, by_size in race.gate.items()
    }


def _size(name: str, n: int) -> str:
    rows = f"{n:,} patches in {DIMENSIONS[n]} dimensions" if name in LEARNERS else f"{n:,} rows"
    return f"{rows} for {name}"


def _gate_lines(result: Bench) -> list[str]:
    lines = [f"FAIL: {line}" for race in result.races.values() for line in race.regressions]
    lines += [f"UNDECIDED: {line}" for race in result.races.values() for line in race.undecided]
    if lines or result.fail_slower is None:
        return lines
    sizes = "; ".join(
        f"{name} at {', '.join(f'{n:,}' for n in next(iter(race.gate.values())))} rows"
        for name, race in result.races.items()
        if race.gate
    )
    first, limit = result.modules[0], result.fail_slower
    later = ", ".join(result.modules[1:])
    if not sizes:
        return [f"PASS: {later} is right, and {first} has none of these functions to time."]
    return [f"PASS: {later} is right, and not {limit:g}% slower than {first} ({sizes})."]


def _own_code(name: str, result: Bench, earlier: Sequence[PastRun]) -> list[str]:
    """Each of the user's modules against the first, against its last run, or else against ours."""
    race, lines = result.races[name], []
    for label in race.lacking:
        is_new = result.against is not None and label == result.modules[0]
        lines.append(
            f"{name} is new since {result.against}."
            if is_new
            else f"{label} does not offer {name}."
        )
    for label in result.modules:
        gate = race.gate.get(label, {})
        if label not in race.results or any(x.fails is not False for x in gate.values()):
            continue  # the lines of the gate have said it, and another size might contradict them
        each, last = race.results[label], last_run(earlier, name, label, result.machine)
        ratio = gate.get(race.points, gate[max(gate)]).ratio if gate else each.ratio
        if ratio and label != result.modules[0]:
            lines.append(f"{name}: {label} takes {_as_long(ratio, result.modules[0])}")
        if each.to_fast and last and last.points[name] == race.points and label != "fast":
            (now, low, high), then = each.to_fast, last.ratios[name][label]
            change = Estimate(now / then.value, low / then.high, high / then.low)
            when = f"in its run of {last.date!s:.10}" + (f" ({last.commit})" if last.commit else "")
            lines.append(f"{name}: {label} takes {_as_long(change, when)}")
        elif each.to_fast and len(result.modules) == 1 and label != "fast":
            lines.append(f"{name}: {label} takes {_as_long(each.to_fast, 'fast')}")
    return lines


def _as_long(ratio: Estimate, other: str) -> str:
    value, low, high = (number(x, 3) for x in ratio)
    side = "beyond" if ratio.low > _SAME_SPEED or ratio.high < 1 / _SAME_SPEED else "within"
    return f"{value} [{low}, {high}] times as long as {other}, which is {side} noise."


#: Two copies of one function can differ by this factor, from where they lie in memory.
_SAME_SPEED = 1.1


def _is_clear(lead: Lead | None) -> bool:
    return lead is not None and (lead.ratio is None or lead.ratio.low > _SAME_SPEED)


def _leads(name: str, race: Race) -> list[str]:
    worse = ", ".join(label for label, result in race.results.items() if result.clearly_worse)
    lines = [f"{name}: {_lead(race.lead)}"] if race.lead else []
    if worse:
        lines.append(f"These are left out, since they learned a clearly worse model: {worse}.")
    return lines


def _times(ratio: Estimate | None, rival: str | None) -> str:
    value, low, high = (number(x, 3) for x in ratio or ())
    return f"{value} [{low}, {high}] times as fast as {rival}"


def _lead(lead: Lead) -> str:
    best, rival, ratio = lead
    if ratio is None:
        return f"{best} has no rival."
    if _is_clear(lead):
        return f"{best} is fastest, at {_times(ratio, rival)}. That is beyond noise."
    return f"no clear winner. {best} is {_times(ratio, rival)}, which is within noise."


def _table(result: Bench) -> Table:
    """It has only those of the columns that some row fills."""
    rows = [
        {"function": name, "module": label, **_cells(each, next(iter(result.modules), "fast"))}
        for name, race in result.races.items()
        for label, each in race.results.items()
    ]
    headers = [header for header in rows[0] if any(row[header] != "-" for row in rows)]
    return Table(headers, [[row[header] for header in headers] for row in rows])


def _cells(result: Result, first: str) -> dict[str, str]:
    real, uniform = (result.by_input.get(kind) for kind in KINDS)
    return {
        "ms [95%]": cell([1000 * x for x in result.seconds]) if result.seconds else "WRONG",
        f"time / {first} [95%]": cell(result.ratio) if result.ratio else "-",
        "real / uniform": f"{real / uniform:.2f}" if real and uniform else "-",
        "error": error_cell(result.error),
        "peak MB": "-" if result.peak_bytes is None else f"{result.peak_bytes / 1e6:.1f}",
        "cores": "-" if result.cores is None else f"{result.cores:.1f}",
        "nats": f"{result.log_likelihood.value:.2f}" if result.log_likelihood else "-",
        "below the best [95%]": cell(result.below_best) if result.below_best else "-",
    }


def _bench_plots(result: Bench, history: Sequence[PastRun]) -> dict[str, Plot]:
    plots = {}
    for name, race in result.races.items():
        quality = "held-out likelihood against time" if name in LEARNERS else "speed against error"
        caption = (
            f"Left: {quality}, where up and to the left is better. "
            "Right: the time of one call against its size. The peers are grey."
        )
        plots[name] = Plot(partial(_draw_race, name, race), caption)
    if history:
        caption = (
            "Each run's times divided by that of fast, with 95% intervals. Lower is better. A line "
            "joins the runs of one size on one machine."
        )
        plots["history"] = Plot(partial(_draw_history, list(history[-30:])), caption)
    return plots


def _draw_race(name: str, race: Race, figure: Figure) -> None:
    left, right = drawing.panels(figure, 1, 2, 3.6)
    lines = {}
    for k, (label, result) in enumerate(race.results.items()):
        if result.seconds:
            style, seconds = _style(k, label, is_peer=result.peer), result.seconds.value
            if result.log_likelihood:
                left.plot(seconds, result.log_likelihood.value, **style)
            else:
                left.plot(max(result.error or 0, 1e-9), race.points / seconds / 1e6, **style)
            (lines[label],) = right.plot(*zip(*result.scaling, strict=True), **style)
    if name in LEARNERS:
        left.set(xscale="log", xlabel="seconds", ylabel="held-out log-likelihood (nats per patch)")
    else:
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
            # A line joins only runs of one size on one machine. Older runs have no size.
            series: dict[object, dict[int, Estimate]] = {}
            for x, run in enumerate(runs):
                if label in run.ratios.get(name, ()):
                    alike = (run.machine, run.points[name]) if name in run.points else x
                    series.setdefault(alike, {})[x] = run.ratios[name][label]
            for seen in series.values():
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
