"""Which figures a result has, and the data for each."""

from collections.abc import Mapping
from typing import Any

from natstats.harness.claim import Verdict
from natstats.harness.plot import Plot
from natstats.harness.runner import Validation
from natstats.papers import plots
from natstats.papers.plots import Source
from natstats.report.document import document
from natstats.report.old_figures import yours
from natstats.report.old_figures.catalogue import CATALOGUE
from natstats.stats.summary import Summary

#: A data set keeps its colour from figure to figure.
_COLOURS = {"van-hateren": plots.ORANGE, "lpm-range": plots.GREEN, "brown": plots.PINK}


def of_validation(result: Validation) -> dict[str, list[Source]]:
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


def of_summaries(summaries: Mapping[str, Summary]) -> dict[str, list[Source]]:
    sources: dict[str, list[Source]] = {}
    for (label, summary), colour in zip(
        summaries.items(), (plots.BLUE, plots.ORANGE), strict=False
    ):
        for name, data in yours.curves_of(summary).items():
            sources.setdefault(name, []).append(Source(label, data, colour=colour))
    return sources


def sheets(sources: dict[str, list[Source]]) -> dict[str, Plot]:
    """By name, in the order of the papers."""
    found = {}
    for entry in CATALOGUE:
        name, _, key = entry.needs.partition(".")
        if usable := [source for source in sources.get(name, []) if not key or key in source.data]:
            found[entry.draw.__name__] = Plot(
                lambda f, d=entry.draw, u=usable: d(f, u),
                entry.caption,
                tuple(s.name for s in usable if s.stand_in),
            )  # type: ignore[misc]
    return found
