"""Which figures a result has, and the data for each."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine

from natstats._base import InputError
from natstats.harness.claim import Verdict
from natstats.harness.runner import Validation
from natstats.report.document import Result, document
from natstats.report.figures import plots, yours
from natstats.report.figures.catalogue import CATALOGUE, Entry
from natstats.report.figures.plots import Source
from natstats.stats.comparison import Comparison
from natstats.stats.likelihood_table import LikelihoodTable
from natstats.stats.summary import Summary

#: A data set keeps its colour from figure to figure.
_COLOURS = {"van-hateren": plots.ORANGE, "lpm-range": plots.GREEN, "brown": plots.PINK}


class Sheet(NamedTuple):
    """A figure that is ready to be drawn."""

    entry: Entry
    sources: list[Source]

    @property
    def stand_ins(self) -> list[str]:
        return [source.name for source in self.sources if source.stand_in]

    def draw(self) -> Figure:
        figure = Figure(layout=ConstrainedLayoutEngine(h_pad=0.07, w_pad=0.06))
        self.entry.draw(figure, self.sources)
        if self.stand_ins:
            figure.set_figheight(figure.get_figheight() + 0.35)
            figure.suptitle(
                f"STAND-IN DATA in place of {', '.join(self.stand_ins)}",
                size=10,
                weight="bold",
                bbox={"facecolor": "#ffe066", "edgecolor": "black", "pad": 3},
            )
        return figure


def _of_validation(result: Validation) -> dict[str, list[Source]]:
    merged: dict[str, dict[str, dict[str, Any]]] = {}
    for row in result._rows:
        for name, data in row.measurement.figures.items():
            known = merged.setdefault(name, {}).setdefault(row.dataset, {})
            stand_in = (
                row.verdict == Verdict.STAND_IN or known.get("stand_in") or data.get("stand_in")
            )
            known.update(data, stand_in=bool(stand_in))
    sources = {
        name: [
            Source(dataset, data, data["stand_in"], _COLOURS.get(dataset, plots.BLUE))
            for dataset, data in by_dataset.items()
        ]
        for name, by_dataset in merged.items()
    }
    stand_ins = sum(row.verdict == Verdict.STAND_IN for row in result._rows)
    name = f"the data for {stand_ins} of {len(result._rows)} rows"
    return {"overview": [Source(name, document(result), stand_ins > 0)], **sources}


def _of_summaries(summaries: Mapping[str, Summary]) -> dict[str, list[Source]]:
    sources: dict[str, list[Source]] = {}
    for (label, summary), colour in zip(
        summaries.items(), (plots.BLUE, plots.ORANGE), strict=False
    ):
        for name, data in yours.curves_of(summary).items():
            sources.setdefault(name, []).append(Source(label, data, colour=colour))
    return sources


def _sources(result: Result) -> dict[str, list[Source]]:
    match result:
        case Validation():
            return _of_validation(result)
        case Summary():
            return _of_summaries({"your images": result})
        case Comparison():
            both = _of_summaries({"A": result.a, "B": result.b})
            return {"comparison": [Source("", vars(result))], **both}
        case LikelihoodTable():
            return {"likelihood_table": [Source("", {"table": result})]}
    raise InputError(
        "expected what validate, summarize, compare or likelihood_table returns, "
        f"not {type(result).__name__}"
    )


def sheets(result: Result) -> dict[str, Sheet]:
    """By name, in the order of the papers."""
    sources, found = _sources(result), {}
    for entry in CATALOGUE:
        name, _, key = entry.needs.partition(".")
        if usable := [source for source in sources.get(name, []) if not key or key in source.data]:
            found[entry.draw.__name__] = Sheet(entry, usable)
    return found
