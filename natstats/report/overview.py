"""Published against measured: for the headline rows of a validation, and for all of them."""

from collections import Counter
from functools import partial

import numpy as np

from natstats._base import printable
from natstats.harness.paper import Plot
from natstats.harness.row import Row, by_paper
from natstats.harness.verdict import Verdict
from natstats.papers import plots
from natstats.papers.plots import Axes, Figure
from natstats.report.rows import is_marked, measured

_HOW = (
    "The black line is the published value or the threshold, the band is what would agree with it, "
    "and the bar is the 95% interval. Each row has its own scale. An asterisk marks a pass with a "
    "caveat."
)
#: Shapes say all that the colours do.
_STYLES = {
    Verdict.REPRODUCED: (plots.BLUE, "o"),
    Verdict.ERRATUM: (plots.RED, "X"),
    Verdict.DIFFERS: (plots.RED, "s"),
    Verdict.INCONCLUSIVE: ("#555555", "^"),
    Verdict.STAND_IN: (plots.PINK, "*"),
    Verdict.NOT_RUN: (plots.GREY, "|"),
}
_BAND = "#cfe3f1"
#: A row, or the title of a paper.
Line = Row | str


def scaled(row: Row) -> tuple[float, float, float, float, float]:
    """The value, its interval and the band, as distances from the paper's figure in [-1, 1].

    Rows share no unit and a bound has no tolerance, so each is stretched to fill its line.
    """
    shifts = np.array(row.measurement.overall) - row.claim.value
    shifts[~np.isfinite(shifts)] = np.nan
    scale = 1.1 * max(*abs(shifts[np.isfinite(shifts)]), row.tolerance, 1e-6)
    half = row.tolerance / scale
    band = {"=": (-half, half), "<": (-1, 0), ">": (0, 1)}[row.claim.relation]
    value, low, high = shifts / scale
    if not np.isnan(value):  # an unbounded interval fills the line
        low, high = np.fmax(low, -1), np.fmin(high, 1)
    return value, low, high, *band


def _column(ax: Axes, lines: list[Line], length: int, repeated: set[str], size: float) -> None:
    """Each line is 1.4 times as high as its text, whose size is in points."""
    ax.set(xlim=(-6.6, 2.15), ylim=(length - 0.5, -1.7))
    ax.set_axis_off()

    def write(x: float, y: float, text: str, align: str, **style: object) -> None:
        ax.text(
            x, y, printable(text), style | plots.PLAIN, ha=align, va="center_baseline", size=size
        )

    write(-1.1, -1.1, "published", "right", color=plots.GREY)
    write(1.1, -1.1, "measured", "left", color=plots.GREY)
    claims = {y: line for y, line in enumerate(lines) if not isinstance(line, str)}
    for y, line in enumerate(lines):
        if isinstance(line, str):
            write(-6.55, y, line, "left", weight="bold")
            continue
        name = line.claim.id.removeprefix(f"{line.paper.name}.")
        colour = "#b04a00" if line.verdict in (Verdict.ERRATUM, Verdict.DIFFERS) else "black"
        if line.dataset and line.claim.id in repeated:
            name += f", {line.dataset.name}"
        write(-6.55, y, name, "left", color=colour)
        write(-1.1, y, line.claim.printed, "right", color=colour)
        judged = line.verdict not in (Verdict.STAND_IN, Verdict.NOT_RUN)
        value = measured(line).partition(" [")[0] + ("*" if is_marked(line) else "")
        write(1.1, y, value if judged else line.verdict, "left", color=colour)
    ys, verdicts = np.array(list(claims)), np.array([row.verdict for row in claims.values()])
    value, low, high, start, stop = np.transpose([scaled(row) for row in claims.values()])
    ax.hlines(ys[ys % 2 == 1], -6.6, 2.15, color="#f5f5f5", lw=1.4 * size, zorder=0)
    ax.hlines(ys, start, stop, color=_BAND, lw=1.1 * size, zorder=1)
    ax.vlines(0 * ys, ys - 0.5, ys + 0.5, color="black", lw=0.7, zorder=2)
    for verdict, (colour, marker) in _STYLES.items():
        mine = verdicts == verdict
        estimates = np.column_stack([value, low, high])[mine]
        plots.dots(ax, ys[mine], estimates, colour, marker=marker, ms=0.6 * size)


def _chart(lines: list[Line], size: float, spacing: float, figure: Figure) -> None:
    from matplotlib.lines import Line2D
    from matplotlib.patches import Patch

    claims = [line for line in lines if not isinstance(line, str)]
    ids, verdicts = [row.claim.id for row in claims], {row.verdict for row in claims}
    columns = 1 if len(lines) <= 30 else 2
    length = -(-len(lines) // columns)
    if isinstance(lines[length - 1], str):  # a heading stays with its rows
        length -= 1
    parts = [lines] if columns == 1 else [lines[:length], lines[length:]]
    longest = max(map(len, parts))
    axes = plots.panels(figure, 1, columns, spacing * size / 72 * (longest + 1.2) + 0.6)
    figure.set_figwidth(5.4 * columns)
    repeated = {name for name, count in Counter(ids).items() if count > 1}
    for ax, part in zip(axes, parts, strict=True):
        _column(ax, part, longest, repeated, size)
    keys = [
        Line2D([], [], color=colour, marker=marker, ms=5, label=verdict.value)
        for verdict, (colour, marker) in _STYLES.items()
        if verdict in verdicts
    ]
    handles = [*keys, Patch(color=_BAND, label="what would agree")]
    if any(map(is_marked, claims)):
        handles.append(Patch(color="none", label="* with a caveat"))
    across = 3 if columns == 1 else 7
    figure.legend(handles=handles, loc="outside lower center", ncols=across, **plots.LEGEND)


def overviews(rows: list[Row]) -> dict[str, Plot]:
    on_stand_ins = (row for row in rows if row.verdict == Verdict.STAND_IN)
    stand_ins = tuple(sorted({dataset.name for row in on_stand_ins for dataset in row.unreached}))

    def plot(lead: str, headlines: bool, size: float, spacing: float) -> Plot:
        lines: list[Line] = []
        for paper, mine in by_paper(rows, headlines=headlines).items():
            lines += [paper.title, *mine]
        return Plot(partial(_chart, lines, size, spacing), f"{lead} {_HOW}", stand_ins)

    scorecard = plot("The headline rows.", True, 9, 1.7)
    return {"scorecard": scorecard, "overview": plot("Every row.", False, 7.5, 1.42)}
