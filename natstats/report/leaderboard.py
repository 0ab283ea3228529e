"""How a Leaderboard is shown."""

from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from natstats._base import printable
from natstats.harness.paper import Plot
from natstats.papers import plots as drawing
from natstats.papers.bsds300.leaderboard import Entry, Leaderboard
from natstats.papers.bsds300.patches import PUBLISHED
from natstats.report.content import Block, Json, Report, Table
from natstats.report.density_check import normaliser_json, normaliser_text
from natstats.report.json_output import estimate_of, interval_of
from natstats.report.wording import Measured, cell, protocol_table

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


def report(result: Leaderboard) -> Report:
    json = {
        "command": "leaderboard",
        "models": {name: _model(entry) for name, entry in result.models.items()},
        "failures": result.failures,
        "cautions": result.cautions,
        "published": [
            {
                "name": name,
                "value": float(printed),
                "source": source,
                "second_hand": quoted,
                "rerun": False,
            }
            for name, printed, source, quoted in PUBLISHED
        ],
        "protocol": result.protocol,
    }
    protocol = result.protocol
    size = "A quick run, with smaller fits than the full one's. " if protocol["quick"] else ""
    paired = [
        [name, *map(cell, (entry.over_images, entry.over_gaussian, entry.over_mixture))]
        for name, entry in result.models.items()
    ]
    blocks: list[Block] = [
        f"{size}The mean log density of {protocol['test_patches']:,} test patches of 63 pixels, "
        "with intervals over patches as in the literature.",
        _ranking(result),
        "(*) We took this score from another paper's quotation, and not from the source itself.",
        *(f"{name} has no score: {cause}" for name, cause in result.failures.items()),
        *result.cautions,
        "The log normaliser, given with its 95% interval, is 0 for a normalised model. The check "
        "uses samples of the built-in models, and misses any mass that lies far from them. So it "
        "cannot prove a model right, and it does not test the built-in models themselves.",
        f"Other images would give other scores. These intervals are over the "
        f"{protocol['test_images']} test images, and the differences are paired by patch.",
        Table(["model", "nats [95%]", "less the Gaussian [95%]", "less the mixture [95%]"], paired),
        protocol_table(protocol),
    ]
    caption = (
        "Test score against the time to fit; higher is better. The published scores have no time, "
        "and were not rerun. The intervals over patches are about as small as the marks."
    )
    plots = {"leaderboard": Plot(partial(_draw, result), caption)}
    return Report("The BSDS300 leaderboard", json, blocks, plots.copy, warnings=result.cautions)


def _ranking(result: Leaderboard) -> Table:
    """The ranked models among the published scores, and below them those that have no rank."""
    ranked, apart = [], []
    for name, entry in result.models.items():
        seconds = entry.seconds
        source = "given scores" if seconds is None else "built in" if entry.built_in else "yours"
        cells = [
            name,
            cell(entry.score),
            "-" if seconds is None else f"{seconds:.1f}",
            normaliser_text(entry.normalisation),
            source,
            str(entry.rank or _status(entry)),
        ]
        if entry.rank:
            ranked.append((entry.score.value, cells))
        else:
            apart.append(cells)
    for score in PUBLISHED:
        value = float(score.printed)
        source = f"{score.source} (*)" if score.second_hand else score.source
        printed = Measured(score.printed, value, None, None)
        ranked.append((value, [score.name, printed, "-", "-", f"not rerun: {source}", "-"]))
    rows = [cells for _, cells in sorted(ranked, key=lambda row: -row[0])] + apart
    return Table(["model", "nats [95%]", "seconds", "log normaliser", "source", "rank"], rows)


def _status(entry: Entry) -> str:
    return "SUSPECT" if entry.suspect else "" if entry.rank else "unverified"


def _model(entry: Entry) -> Json:
    return {
        **estimate_of(entry.score),
        "interval_over_images": interval_of(entry.over_images),
        "over_gaussian": estimate_of(entry.over_gaussian),
        "over_mixture": estimate_of(entry.over_mixture),
        "seconds": entry.seconds,
        **normaliser_json(entry.normalisation),
        "rank": entry.rank,
        "built_in": entry.built_in,
    }


class _Mark(NamedTuple):
    value: float
    x: float
    label: str
    colour: str


def _draw(result: Leaderboard, figure: "Figure") -> None:
    left, right = drawing.panels(figure, 1, 2, 5.2, sharey=True, width_ratios=[3, 2])
    timed, untimed = [], [_Mark(float(s.printed), 0.03, s.name, "black") for s in PUBLISHED]
    for name, entry in result.models.items():
        colour = drawing.RED if entry.suspect else drawing.BLUE if entry.built_in else drawing.GREEN
        label = printable(name)[-32:]
        if entry.rank is None:
            label += f" ({_status(entry).lower()})"
        if entry.seconds is None:
            untimed.append(_Mark(entry.score.value, 0.03, label, colour))
        else:
            timed.append(_Mark(entry.score.value, max(entry.seconds, 0.01), label, colour))
    gap = np.ptp([mark.value for mark in timed + untimed]) / 28
    _draw_marks(left, timed, gap, marker="o", ms=5)
    _draw_marks(right, untimed, gap, marker="D", ms=4, mfc="none")
    drawing.logarithmic(left, "x", (1, 3))
    left.set_xlim(right=5 * left.get_xlim()[1])
    left.set(xlabel="time to fit (seconds)", ylabel="test log-likelihood (nats per patch)")
    left.grid(axis="y", color=drawing.PALE, lw=0.5)
    right.set_xlim(0, 1)
    right.set_axis_off()
    drawing.title(left, "Fitted here")
    drawing.title(right, "Not rerun")


def _draw_marks(ax: "Axes", marks: list[_Mark], gap: float, **style: Any) -> None:
    """From the top down, with each label at least `gap` nats below the last."""
    line = {"arrowstyle": "-", "color": drawing.GREY, "lw": 0.5, "relpos": (0, 0.5)}
    height = np.inf
    for value, x, label, colour in sorted(marks, reverse=True):
        height = min(value, height - gap)
        ax.plot(x, value, color=colour, **style)
        ax.annotate(
            f"{label}, {value:.1f}" if abs(value) < 1e6 else label,
            (x, value),
            (18, height),
            textcoords=("offset points", "data"),
            arrowprops=line,
            color=colour,
            size=drawing.SMALL,
            va="center",
            **drawing.PLAIN,
        )
