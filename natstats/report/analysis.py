"""How a Summary is shown."""

from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING

from natstats.harness.plot import Plot
from natstats.harness.wording import number
from natstats.images.sampling import Protocol
from natstats.papers import plots as drawing
from natstats.papers.published import published, summary_plots
from natstats.report.document import estimate_of, remarks_of
from natstats.report.tables import Block, Table, assumptions, measured, remarks
from natstats.report.views import Document
from natstats.stats.statistics import STATISTICS
from natstats.stats.summary import Summary, protocol_of

if TYPE_CHECKING:
    from matplotlib.figure import Figure

TITLE = "Your images beside the published statistics"


def body(result: Summary) -> Document:
    claims, statistics = published(result.kind), {}
    for name, estimate in result.statistics().items():
        claim = claims.get(name)
        statistics[name] = {
            **estimate_of(estimate),
            "published": claim and claim.value,
            "relation": claim and claim.relation,
            "note": ""
            if estimate
            else f"there are too few patches, since it needs {STATISTICS[name].needs}",
        }
    return {
        "command": "analyze",
        "seed": result._seeds[0] if len(result._seeds) == 1 else result._seeds,
        "protocol": protocol_of(result)._asdict(),
        "images": result.images,
        "patches": result.patches,
        "data": {"sha256": result._digest()},
        "statistics": statistics,
        "assumed": dict(result.assumed),
        **remarks_of(result),
    }


def _reference(statistic: Document) -> str:
    if statistic["published"] is None:
        return "-"
    return ("" if statistic["relation"] == "=" else "< ") + number(statistic["published"])


def statistics_table(**sides: Document) -> Table:
    """One or two analyses, beside the published figures."""
    first = next(iter(sides.values()))
    kind = "optical" if first["protocol"]["kind"] == "optical" else "range"
    rows = [
        [
            statistic.label,
            *(
                measured(s["statistics"][name]["value"], s["statistics"][name]["interval"])
                for s in sides.values()
            ),
            _reference(first["statistics"][name]),
        ]
        for name, statistic in STATISTICS.items()
    ]
    return Table(["statistic", *sides, f"paper ({kind})"], rows)


def description(content: Document) -> list[str]:
    n = content["images"]
    resampled = "images" if n > 1 else "patches, and so describe this one image only"
    return [
        f"{content['patches']:,} patches from {n:,} image{'s' * (n > 1)} "
        f"({Protocol(**content['protocol'])}). Intervals are 95%, and resample {resampled}.",
        *assumptions(content),
        *(f"{name}: {s['note']}." for name, s in content["statistics"].items() if s["note"]),
    ]


def blocks(content: Document) -> list[Block]:
    table = statistics_table(**{"measured [95%]": content})
    return [table, *description(content), *remarks(content)]


def plots(result: Summary) -> dict[str, Plot]:
    return plots_of_sets({"your images": result})


def plots_of_sets(summaries: Mapping[str, Summary]) -> dict[str, Plot]:
    """The figures of one or two summaries, by their labels."""
    caption = (
        "Each statistic with its 95% interval, and the paper's value. A triangle is an upper bound."
    )
    return {
        "statistics": Plot(partial(_draw_statistics, summaries), caption),
        **summary_plots(summaries),
    }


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
