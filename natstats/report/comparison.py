"""How a Comparison is shown."""

from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from natstats.harness.plot import Plot
from natstats.papers import plots as drawing
from natstats.reference.binary import as_text, class_patches
from natstats.report import analysis
from natstats.report.document import interval_of, remarks_of
from natstats.report.tables import Block, Table, measured, remarks
from natstats.report.views import Document
from natstats.stats.comparison import LEVEL, Comparison, why_undecidable
from natstats.stats.permutation import Difference

if TYPE_CHECKING:
    from matplotlib.figure import Figure

TITLE = "Two sets of images, compared"


def _difference(difference: Difference) -> Document:
    a, b, value, _, _, p_value = difference
    return {"a": a, "b": b, "value": value, "interval": interval_of(difference), "p_value": p_value}


def body(result: Comparison) -> Document:
    patterns = [as_text(patch) for patch in class_patches()]
    return {
        "command": "compare",
        "different": result.different,
        "p_value": result.p_value,
        "decidable": result.decidable,
        "paired": result.paired,
        "note": result._basis if result.decidable else why_undecidable(result),
        "statistics": {name: _difference(d) for name, d in result.statistics.items()},
        "classes": [
            {"class": k, "pattern": patterns[k], **_difference(d)}
            for k, d in enumerate(result.classes)
        ],
        "a": analysis.body(result.a),
        "b": analysis.body(result.b),
        "skipped": remarks_of(result.a, result.b)["skipped"],
        "doubts": [doubt._asdict() for log in (result, result.a, result.b) for doubt in log.doubts],
    }


def _differences(title: str, named: dict[str, Document], main: bool = False) -> Table:
    rows = [
        [
            name,
            f"{d['a']:z.2f}",
            f"{d['b']:z.2f}",
            measured(d["value"], d["interval"]),
            f"{d['p_value']:.3f}",
        ]
        for name, d in named.items()
    ]
    return Table([title, "A", "B", "B - A [95%]", "p"], rows, main)


def _outcome(content: Document) -> str:
    sizes = content["a"]["images"], content["b"]["images"]
    basis = f"{sizes[0]} pairs" if content["paired"] else "{} and {} images".format(*sizes)
    if not content["decidable"]:
        return f"Too few images to decide, with {basis}: {content['note']}."
    verdict = "The sets differ" if content["different"] else "No difference was found"
    return f"{verdict}: p = {content['p_value']:.4f}, from {basis}. {content['note']}".rstrip()


def blocks(content: Document) -> list[Block]:
    moved = sorted(content["classes"], key=lambda d: (d["p_value"], -abs(d["value"])))[:6]
    return [
        _outcome(content),
        analysis.statistics_table(A=content["a"], B=content["b"]),
        _differences("feature (%, mean of images)", content["statistics"], main=True),
        "e1 and e2 are the gradients, e3 and e4 the bars, and e5 to e8 finer patterns. "
        "Each p-value is corrected for testing all these features and the 50 binary patterns.",
        _differences(
            "binary pattern with the clearest change (%)", {d["pattern"]: d for d in moved}
        ),
        *(
            f"{side.upper()}: {line}"
            for side in "ab"
            for line in analysis.description(content[side])
        ),
        *remarks(content),
    ]


def plots(result: Comparison) -> dict[str, Plot]:
    of_sets = analysis.plots_of_sets({"A": result.a, "B": result.b})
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
