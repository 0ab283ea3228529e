"""Published against measured, for every row of a validation."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from natstats.harness.claim import Verdict
from natstats.papers import plots
from natstats.papers.plots import Source
from natstats.report import validation as tables
from natstats.report.views import Document

PAPERS = {"lpm": "Lee, Pedersen and Mumford (2003)", "zw": "Zoran and Weiss (2009)"}
#: Shapes say all that the colours do.
_STYLES = {
    Verdict.REPRODUCED: (plots.BLUE, "o"),
    Verdict.ERRATUM: (plots.RED, "X"),
    Verdict.DIFFERS: (plots.RED, "s"),
    Verdict.INCONCLUSIVE: ("#555555", "^"),
    Verdict.STAND_IN: (plots.PINK, "*"),
    Verdict.NOT_RUN: (plots.GREY, "|"),
}
_BAND, _SIZE, _LINE = "#cfe3f1", 7.5, 0.148


def scaled(claim: Document) -> tuple[float, float, float, float, float]:
    """The value, its interval and the band, as distances from the paper's figure in [-1, 1].

    Rows share no unit and a bound has no tolerance, so each is stretched to fill its line.
    """
    low, high = claim["interval"]
    ends = [claim["measured"], -np.inf if low is None else low, np.inf if high is None else high]
    shifts = np.array(ends) - claim["published"]
    scale = 1.1 * max(*abs(shifts[np.isfinite(shifts)]), claim["tolerance"], 1e-6)
    half = claim["tolerance"] / scale
    band = {"=": (-half, half), "<": (-1, 0), ">": (0, 1)}[claim["relation"]]
    value, low, high = np.clip(shifts / scale, -1, 1)
    return value, low, high, *band


def _lines(claims: list[Document]) -> list[Document | str]:
    lines: list[Document | str] = []
    for prefix, paper in PAPERS.items():
        if found := [claim for claim in claims if claim["id"].startswith(prefix)]:
            lines += [paper, *found]
    return lines


def _column(ax: Axes, lines: list[Document | str], length: int, repeated: set[str]) -> None:
    ax.set(xlim=(-6.6, 2.15), ylim=(length - 0.5, -1.7))
    ax.set_axis_off()

    def write(x: float, y: float, text: str, align: str, **style: object) -> None:
        ax.text(x, y, text, style, ha=align, va="center_baseline", size=_SIZE)

    write(-1.1, -1.1, "published, or threshold", "right", color=plots.GREY)
    write(1.1, -1.1, "measured", "left", color=plots.GREY)
    rows = {y: line for y, line in enumerate(lines) if not isinstance(line, str)}
    for y, line in enumerate(lines):
        if isinstance(line, str):
            write(-6.55, y, line, "left", weight="bold")
            continue
        name = line["id"].partition(".")[2] + f", {line['dataset']}" * (line["id"] in repeated)
        verdict = line["verdict"]
        colour = "#b04a00" if verdict in (Verdict.ERRATUM, Verdict.DIFFERS) else "black"
        write(-6.55, y, name, "left", color=colour)
        write(-1.1, y, tables.published(line), "right", color=colour)
        judged = verdict not in (Verdict.STAND_IN, Verdict.NOT_RUN)
        value = tables.measured(line["measured"], line["interval"]).partition(" [")[0]
        write(1.1, y, value if judged else verdict, "left", color=colour)
    ys, verdicts = np.array(list(rows)), np.array([row["verdict"] for row in rows.values()])
    value, low, high, start, stop = np.transpose([scaled(row) for row in rows.values()])
    ax.hlines(ys[ys % 2 == 1], -6.6, 2.15, color="#f5f5f5", lw=72 * _LINE, zorder=0)
    ax.hlines(ys, start, stop, color=_BAND, lw=56 * _LINE, zorder=1)
    ax.vlines(0 * ys, ys - 0.5, ys + 0.5, color="black", lw=0.7, zorder=2)
    for verdict, (colour, marker) in _STYLES.items():
        mine = verdicts == verdict
        estimates = np.column_stack([value, low, high])[mine]
        plots.dots(ax, ys[mine], estimates, colour, marker=marker, ms=4.5)


def overview(figure: Figure, sources: list[Source]) -> None:
    claims = sources[0].data["claims"]
    lines, ids = _lines(claims), [claim["id"] for claim in claims]
    columns = 1 if len(lines) <= 30 else 2
    length = -(-len(lines) // columns)
    length -= isinstance(lines[length - 1], str)  # a heading stays with its rows
    parts = [lines[:length], lines[length:]][:columns]
    longest = max(map(len, parts))
    axes = plots.panels(figure, 1, columns, _LINE * (longest + 1.2) + 0.4 + 0.2 * (columns == 1))
    figure.set_figwidth(5.4 * columns)
    for ax, part in zip(axes, parts, strict=True):
        _column(ax, part, longest, {name for name in ids if ids.count(name) > 1})
    verdicts = [claim["verdict"] for claim in claims]
    keys = [
        Line2D([], [], color=colour, marker=marker, ms=5, label=f"{verdicts.count(v)} {v}")
        for v, (colour, marker) in _STYLES.items()
        if v in verdicts
    ]
    band = Patch(color=_BAND, label="what would agree; each row has its own scale")
    figure.legend(
        handles=[*keys, band],
        loc="outside lower center",
        ncols=2 if columns == 1 else 7,
        fontsize=plots.SMALL,
        frameon=False,
        columnspacing=1.2,
    )
