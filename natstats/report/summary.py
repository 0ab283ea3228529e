"""How a Summary is shown."""

from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING

from natstats._base import counted
from natstats.harness.paper import Plot
from natstats.papers import plots as drawing
from natstats.papers.lpm2003.drawing import SUMMARY_FIGURES, published, summary_plots
from natstats.report.content import Json, Report, Table
from natstats.report.frames import short
from natstats.report.json_output import estimate_of, remarks_of
from natstats.report.wording import (
    assumptions,
    cell,
    missing_pixels,
    remarks,
)
from natstats.sets.summary import Summary
from natstats.stats import Estimate
from natstats.stats.summary_statistics import STATISTICS

if TYPE_CHECKING:
    from matplotlib.figure import Figure


_SOURCES = "Published values: Lee, Pedersen and Mumford (2003), and Zoran and Weiss (2009)."
#: The statistics of each set, by its label.
Measurements = Mapping[str, Mapping[str, Estimate | None]]


def summary_report(result: Summary) -> Report:
    found = result.statistics()
    table = statistics_table(result.kind, {"measured [95%]": found})
    return Report(
        "Your images beside the published statistics",
        summary_json(result, found),
        [table, *description(result, found), *remarks(result)],
        lambda: plots_of_sets({"your images": result}),
        warnings=result.warnings(),
        provenance=provenance({"the images": result.digest()}),
    )


def provenance(digests: dict[str, str]) -> list[str]:
    return [_SOURCES, *(f"SHA-256 of what was drawn from {k}: {v}" for k, v in digests.items())]


def _too_few(name: str) -> str:
    return f"there are too few patches, since it needs {STATISTICS[name].needs}"


def summary_json(result: Summary, found: Mapping[str, Estimate | None]) -> Json:
    claims = published(result.kind)
    return {
        "command": "analyze",
        "seed": result.seeds[0] if len(result.seeds) == 1 else result.seeds,
        "protocol": result.protocol._asdict(),
        "images": result.images,
        "patches": result.patches,
        "missing_percent": result.missing,
        "data": {"sha256": result.digest() if result.patches else None},
        "statistics": {
            name: {
                **estimate_of(estimate),
                "published": claims[name].value if name in claims else None,
                "relation": claims[name].relation if name in claims else None,
                "note": "" if estimate else _too_few(name),
            }
            for name, estimate in found.items()
        },
        "assumed": dict(result.assumed),
        **remarks_of(result),
    }


def statistics_table(kind: str, sides: Measurements) -> Table:
    printed = {name: claim.printed for name, claim in published(kind).items()}
    rows = [
        [statistic.label, *(cell(found[name]) for found in sides.values()), printed.get(name, "-")]
        for name, statistic in STATISTICS.items()
    ]
    return Table(["statistic", *sides, f"paper ({kind if kind == 'optical' else 'range'})"], rows)


def description(result: Summary, found: Mapping[str, Estimate | None]) -> list[str]:
    resampled = "images" if result.images > 1 else "patches, and so describe this one image only"
    return [
        f"{result.patches:,} patches from {counted(result.images, 'image')} ({result.protocol}). "
        f"Intervals are 95%, and resample {resampled}.",
        missing_pixels(result.missing),
        *assumptions(result.assumed),
        *(f"{name}: {_too_few(name)}." for name, estimate in found.items() if not estimate),
    ]


def set_figures(compared: bool = False) -> list[str]:
    """The name of every figure that a summary, or a comparison, may have."""
    of_comparison = ["differences", "class_differences", "frames"] if compared else []
    return ["statistics", *SUMMARY_FIGURES, *of_comparison]


def plots_of_sets(summaries: Mapping[str, Summary]) -> dict[str, Plot]:
    """The figures of one or two summaries, by their labels."""
    caption = (
        "Each statistic with its 95% interval, and the paper's value. A triangle is an upper bound."
    )
    return {
        "statistics": Plot(partial(_draw_statistics, summaries), caption),
        **summary_plots(_for_legends(summaries), next(iter(summaries.values())).kind),
    }


def _for_legends(summaries: Mapping[str, Summary]) -> dict[str, Summary]:
    """matplotlib takes dollar signs for mathematics, and drops a label that starts with "_"."""
    labelled: dict[str, Summary] = {}
    for name, summary in summaries.items():
        label = short(name).replace("$", r"\$")
        is_unfit = label.startswith("_") or label in labelled
        labelled[f" {label}" if is_unfit else label] = summary
    return labelled


def _draw_statistics(summaries: Mapping[str, Summary], figure: "Figure") -> None:
    kind = "optical" if next(iter(summaries.values())).kind == "optical" else "range"
    claims, found = published(kind), [summary.statistics() for summary in summaries.values()]
    axes = drawing.panels(figure, 3, 2, 1 + 0.2 * len(found))
    for ax, (name, statistic) in zip(axes, STATISTICS.items(), strict=True):
        blanks = {} if name in claims else {len(found): "not reported"}
        for row, estimates in enumerate(found):
            if estimates[name]:
                drawing.dots(ax, [row], [estimates[name]], drawing.COLOURS[row])
            else:
                blanks[row] = "too few patches"
        if claim := claims.get(name):
            marker = "<" if claim.relation == "<" else "D"
            ax.plot(claim.value, len(found), **{**drawing.PAPER, "marker": marker})
        for row, text in blanks.items():
            style = {"color": drawing.GREY, "size": drawing.SMALL, "backgroundcolor": "white"}
            ax.text(
                0.5, row, text, style, ha="center", va="center", transform=ax.get_yaxis_transform()
            )
        drawing.name_rows(ax, [*summaries, f"paper, {kind}"])
        ax.margins(x=0.15)
        ax.locator_params(axis="x", nbins=5)
        if not ax.lines:
            ax.set_xticks([])
        drawing.title(ax, statistic.label)
