"""The reports on sets of images: a summary, a comparison and a table of likelihoods."""

from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from natstats.harness.claim import Plot
from natstats.images import ReadLog
from natstats.papers import plots as drawing
from natstats.papers.lpm2003.drawing import SUMMARY_FIGURES, published, summary_plots
from natstats.papers.zw2009.table import published_likelihoods
from natstats.reference.binary import as_text, class_patches
from natstats.report import (
    Block,
    Json,
    Report,
    Table,
    assumptions,
    cell,
    counted,
    estimate_of,
    missing_pixels,
    protocol_table,
    remarks,
    remarks_of,
)
from natstats.stats import Estimate
from natstats.stats.comparison import LEVEL, Comparison, Difference
from natstats.stats.likelihood_table import LikelihoodTable
from natstats.stats.statistics import STATISTICS
from natstats.stats.summary import Summary

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_SOURCES = "Published values: Lee, Pedersen and Mumford (2003), and Zoran and Weiss (2009)."
#: The statistics of each set, by its label.
Measurements = Mapping[str, Mapping[str, Estimate | None]]


def summary_report(result: Summary) -> Report:
    found = result.statistics()
    table = _statistics_table(result.kind, {"measured [95%]": found})
    return Report(
        "Your images beside the published statistics",
        _summary_json(result, found),
        [table, *_description(result, found), *remarks(result)],
        lambda: _plots_of_sets({"your images": result}),
        warnings=result.warnings(),
        provenance=_provenance({"the images": result.digest()}),
    )


def _provenance(digests: dict[str, str]) -> list[str]:
    return [_SOURCES, *(f"SHA-256 of what was drawn from {k}: {v}" for k, v in digests.items())]


def _too_few(name: str) -> str:
    return f"there are too few patches, since it needs {STATISTICS[name].needs}"


def _summary_json(result: Summary, found: Mapping[str, Estimate | None]) -> Json:
    claims = published(result.kind)
    return {
        "command": "analyze",
        "seed": result.seeds[0] if len(result.seeds) == 1 else result.seeds,
        "protocol": result.protocol._asdict(),
        "images": result.images,
        "patches": result.patches,
        "missing_percent": result.missing,
        "data": {"sha256": result.digest()},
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


def _statistics_table(kind: str, sides: Measurements) -> Table:
    printed = {name: claim.printed for name, claim in published(kind).items()}
    rows = [
        [statistic.label, *(cell(found[name]) for found in sides.values()), printed.get(name, "-")]
        for name, statistic in STATISTICS.items()
    ]
    return Table(["statistic", *sides, f"paper ({kind if kind == 'optical' else 'range'})"], rows)


def _description(result: Summary, found: Mapping[str, Estimate | None]) -> list[str]:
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
    return ["statistics", *SUMMARY_FIGURES, *["differences", "class_differences"] * compared]


def _plots_of_sets(summaries: Mapping[str, Summary]) -> dict[str, Plot]:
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


def comparison_report(result: Comparison, verbose: bool = False) -> Report:
    """It lists the features that differ, or with `verbose` all of them."""
    sides, log = {"A": result.a, "B": result.b}, ReadLog(doubts=list(result.doubts))
    for summary in sides.values():
        log.extend(summary)
    found = {label: summary.statistics() for label, summary in sides.items()}
    patterns = dict(zip(map(as_text, class_patches()), result.classes, strict=True))
    clearest = sorted(patterns.items(), key=lambda item: (item[1].p_value, -abs(item[1].value)))
    features = _differences("feature (%, mean of images)", result.statistics)
    json = {
        "command": "compare",
        "different": result.different,
        "p_value": result.p_value,
        "decidable": result.decidable,
        "paired": result.paired,
        "shared_scenes": result.shared_scenes,
        "note": result.note,
        "statistics": {name: _difference_json(d) for name, d in result.statistics.items()},
        "classes": [
            {"class": k, "pattern": pattern, **_difference_json(d)}
            for k, (pattern, d) in enumerate(patterns.items())
        ],
        **{label.lower(): _summary_json(side, found[label]) for label, side in sides.items()},
        **remarks_of(log),
    }
    shown = {k: d for k, d in result.statistics.items() if verbose or d.p_value <= LEVEL}
    moved = {k: d for k, d in clearest[:6] if verbose or d.p_value <= LEVEL}
    legend = (
        "e1 and e2 are the gradients, e3 and e4 the bars, and e5 to e8 finer patterns. A binary "
        "pattern is written row by row. Each p-value allows for all the 71 features."
    )
    differing: list[Block] = [_differences(features.headers[0], shown | moved), legend]
    blocks: list[Block] = [
        _outcome(result),
        *(differing if shown | moved else []),
        _statistics_table(result.a.kind, found),
        *(f"{k}: {line}" for k, side in sides.items() for line in _description(side, found[k])),
        *remarks(log),
    ]
    return Report(
        "Two sets of images, compared",
        json,
        blocks,
        partial(_comparison_plots, result),
        spreadsheet=features,
        warnings=log.warnings(),
        provenance=_provenance({f"set {label}": side.digest() for label, side in sides.items()}),
    )


def _difference_json(d: Difference) -> Json:
    return {"a": d.a, "b": d.b, **estimate_of((d.value, d.low, d.high)), "p_value": d.p_value}


def _differences(title: str, named: dict[str, Difference]) -> Table:
    rows = [
        [name, f"{d.a:z.2f}", f"{d.b:z.2f}", cell((d.value, d.low, d.high)), f"{d.p_value:.3f}"]
        for name, d in named.items()
    ]
    return Table([title, "A", "B", "B - A [95%]", "p"], rows)


def _outcome(result: Comparison) -> str:
    a, b = result.a.images, result.b.images
    sizes = f"{a} pairs" if result.paired else f"{a} and {b} images"
    if not result.decidable:
        return f"Too few images to decide, with {sizes}. {result.note}"
    verdict = "The sets differ" if result.different else "No difference was found"
    return f"{verdict}: p = {result.p_value:.4f}, from {sizes}. {result.note}".rstrip()


def _comparison_plots(result: Comparison) -> dict[str, Plot]:
    of_sets = _plots_of_sets({"A": result.a, "B": result.b})
    return {
        "statistics": of_sets.pop("statistics"),
        "differences": Plot(
            partial(_draw_differences, result),
            "The features tested beside the binary classes. Each 95% interval is for its feature "
            "alone, while the p-values allow for all of them.",
        ),
        "class_differences": Plot(
            partial(_draw_class_differences, result),
            "The twelve binary classes whose shares moved most, with 95% intervals.",
        ),
        **of_sets,
    }


def _draw_differences(result: Comparison, figure: "Figure") -> None:
    (ax,), found = drawing.panels(figure, 1, 1, 4.6), result.statistics
    estimates = np.array([(d.value, d.low, d.high) for d in found.values()])
    clear = np.array([d.p_value <= LEVEL for d in found.values()])
    ax.axvline(0, color="black", lw=0.8)
    drawing.dots(
        ax, np.flatnonzero(clear), estimates[clear], drawing.RED, marker="s", label=f"p ≤ {LEVEL}"
    )
    drawing.dots(ax, np.flatnonzero(~clear), estimates[~clear], drawing.GREY, label=f"p > {LEVEL}")
    drawing.name_rows(ax, list(found))
    ax.set_xlabel("B - A (percentage points)")
    drawing.legend_below(figure, ax)


def _draw_class_differences(result: Comparison, figure: "Figure") -> None:
    found = result.classes
    moved = sorted(range(len(found)), key=lambda k: -abs(found[k].value))[:12]
    left, ax = drawing.panels(figure, 1, 2, 4.2, width_ratios=[1, 16])
    drawing.mosaic(left, class_patches()[moved], 1)
    left.set(ylim=(4 * len(moved) - 1, -1), aspect=1, anchor="E")
    ax.axvline(0, color="black", lw=0.8)
    drawing.dots(
        ax, range(len(moved)), [(found[k].value, found[k].low, found[k].high) for k in moved]
    )
    drawing.name_rows(ax, [f"{k + 1}'" for k in moved])
    ax.set_xlabel("share of the patches in the class, B - A (percentage points)")


def likelihood_report(result: LikelihoodTable) -> Report:
    models = {name: (score, result.gains[name]) for name, score in result.models.items()}
    json = {
        "command": "likelihood",
        "models": {
            name: {
                **estimate_of(score),
                "gain": estimate_of(gain),
                "suspect": name in result.suspects,
            }
            for name, (score, gain) in models.items()
        },
        "protocol": result.protocol,
        "data": {"sha256": result.digest},
        "assumed": dict(result.assumed),
        **remarks_of(result),
    }
    rows = [
        [f"{name}{' (SUSPECT)' * (name in result.suspects)}", cell(score), cell(gain)]
        for name, (score, gain) in models.items()
    ]
    table = Table(["model", "log-likelihood [95%]", "gain over the Gaussian [95%]"], rows)
    caption = (
        "Log-likelihoods with 95% intervals; higher is better. The paper's are for other images "
        "and settings, so compare the order of the models and not the values."
    )
    return Report(
        "Density models of your images",
        json,
        [table, protocol_table(result.protocol), *assumptions(result.assumed), *remarks(result)],
        lambda: {"likelihood": Plot(partial(_draw_likelihoods, result), caption)},
        warnings=result.warnings(),
        provenance=_provenance({"the images": result.digest}),
    )


def _draw_likelihoods(table: LikelihoodTable, figure: "Figure") -> None:
    printed = published_likelihoods()
    heights = [0.9 + 0.28 * len(rows) for rows in (table.models, table.gains, printed)]
    scores, gains, paper = drawing.panels(figure, 3, 1, heights)
    for ax, estimates in ((scores, table.models), (gains, table.gains)):
        drawing.dots(ax, range(len(estimates)), list(estimates.values()))
        drawing.name_rows(ax, list(estimates))
    drawing.title(scores, "Your images")
    drawing.title(gains, "Your images, paired with the Gaussian patch by patch")
    drawing.mark(paper, list(printed.values()), range(len(printed)), "")
    drawing.name_rows(paper, list(printed))
    drawing.title(paper, "The paper, with its own images and protocol")
    for ax in (scores, paper):
        ax.set_xlabel("held-out log-likelihood (nats per patch)")
    gains.set_xlabel("gain over the Gaussian (nats per patch)")
