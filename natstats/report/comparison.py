"""How a Comparison is shown."""

from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from natstats._base import counted
from natstats.harness.paper import Plot
from natstats.images import ReadLog
from natstats.papers import plots as drawing
from natstats.reference.binary import as_text, class_patches
from natstats.report.content import Block, Json, Report, Table
from natstats.report.frames import frame_plots, frame_sentences, frames_json, short
from natstats.report.json_output import estimate_of, remarks_of
from natstats.report.summary import (
    description,
    plots_of_sets,
    provenance,
    statistics_table,
    summary_json,
)
from natstats.report.wording import assumptions, cell, remarks, what_statistics_see
from natstats.sets.comparison import LEVEL, Comparison
from natstats.sets.permutation import Difference
from natstats.sets.picture_test import TOLERANCE
from natstats.sets.summary import Summary

if TYPE_CHECKING:
    from matplotlib.figure import Figure

ALLOWING_NOISE = (
    f"If the frames hold noise, give --picture-tolerance {TOLERANCE:g}, which was the default "
    "before release 0.5.0"
)


def comparison_report(result: Comparison, verbose: bool = False) -> Report:
    """It lists the features that differ, or with `verbose` all of them."""
    sides, log = _sides(result), ReadLog(doubts=list(result.doubts))
    for summary in sides.values():
        log.extend(summary)
    found = {label: summary.statistics() for label, summary in sides.items()}
    patterns = dict(zip(map(as_text, class_patches()), result.classes, strict=False))
    clearest = sorted(patterns.items(), key=lambda item: (item[1].p_value, -abs(item[1].value)))
    json = {
        "command": "compare",
        "different": result.different,
        "p_value": result.p_value,
        "decidable": result.decidable,
        "paired": result.paired,
        "shared_scenes": result.shared_scenes,
        "pairs": result.pairs,
        "picture_tolerance": result.picture_tolerance,
        "verdict": _outcome(result),
        "note": result.note,
        "frames": frames_json(result.frames),
        "statistics": {name: _difference_json(d) for name, d in result.statistics.items()},
        "classes": [
            {"class": k, "pattern": pattern, **_difference_json(d)}
            for k, (pattern, d) in enumerate(patterns.items())
        ],
        **{
            key: {
                **summary_json(side, found[name]),
                "name": name,
                "scenes": result.scenes and result.scenes[k],
                "effective_scenes": result.effective_scenes and result.effective_scenes[k],
            }
            for k, (key, (name, side)) in enumerate(zip("ab", sides.items(), strict=True))
        },
        **remarks_of(log),
    }
    shown = {k: d for k, d in result.statistics.items() if verbose or d.p_value <= LEVEL}
    moved = {k: d for k, d in clearest[:6] if verbose or d.p_value <= LEVEL}
    legend = (
        "e1 and e2 are the gradients, e3 and e4 the bars, and e5 to e8 finer patterns. A binary "
        "pattern is written row by row. Each p-value is corrected for testing 71 features."
    )
    differing: list[Block] = [_differences(shown | moved, *result.names), legend]
    blocks: list[Block] = [
        f"{_outcome(result)} {result.note}".rstrip(),
        *frame_sentences(result.frames),
        *(differing if shown | moved else []),
    ]
    if result.statistics:
        blocks.append(statistics_table(result.a.kind, found))
    for name, side in sides.items():
        lines = description(side, found[name]) if result.statistics else assumptions(side.assumed)
        blocks += [f"{name}: {line}" for line in lines]
    digests = {label: side.digest() for label, side in sides.items()}
    return Report(
        "Two sets of images, compared",
        json,
        [*blocks, *remarks(log)],
        partial(_comparison_plots, result),
        # Programs read these columns, so their names stay the same from run to run.
        spreadsheet=_differences(result.statistics, "A", "B"),
        warnings=log.warnings(),
        provenance=provenance(digests) if result.statistics else [],
    )


def _difference_json(d: Difference) -> Json:
    return {"a": d.a, "b": d.b, **estimate_of((d.value, d.low, d.high)), "p_value": d.p_value}


def _differences(named: dict[str, Difference], a: str, b: str) -> Table:
    rows = [
        [name, f"{d.a:z.2f}", f"{d.b:z.2f}", cell((d.value, d.low, d.high)), f"{d.p_value:.3f}"]
        for name, d in named.items()
    ]
    return Table(["feature (%, mean of images)", a, b, f"{b} - {a} [95%]", "p"], rows)


def _sides(result: Comparison) -> dict[str, Summary]:
    return dict(zip(result.names, (result.a, result.b), strict=True))


def _outcome(result: Comparison) -> str:
    """The verdict, and what it rests on."""
    sets = " and ".join(result.names)
    if not result.decidable:
        return f"Too few scenes to decide whether {sets} differ, with {_sizes(result)}."
    verdict = (
        f"The sets {sets} differ" if result.different else f"No difference was found between {sets}"
    )
    if result.pairs and not result.picture_tolerance:
        if result.frames:
            unequal = _pairs_are(len(result.frames))
            return f"{verdict}: {unequal} not equal, out of {result.pairs:,}. {ALLOWING_NOISE}."
        if result.paired:
            equal = _pairs_are(result.pairs)
            return f"{verdict}: {equal} equal in every channel of every pixel that is shown."
    if result.pairs and result.paired:
        verdict += f" beyond the noise that --picture-tolerance {result.picture_tolerance:g} allows"
        verdict += "" if result.different else ", which can hide a small change such as a word"
    elif not result.frames:
        verdict += f" in {what_statistics_see(result.a.kind)}"
    return f"{verdict}: p = {result.p_value:.4f}, from {_sizes(result)}."


def _pairs_are(count: int) -> str:
    return f"{counted(count, 'pair')} {'is' if count == 1 else 'are'}"


def _sizes(result: Comparison) -> str:
    if not (result.scenes and result.effective_scenes):
        return counted(result.pairs, "pair")
    first, second = map(_scenes, result.scenes, result.effective_scenes)
    if result.paired:
        return f"{counted(result.a.images, 'pair')} of {first}"
    a, b = (counted(side.images, "image") for side in (result.a, result.b))
    return f"{a} of {first} and {b} of {second}"


def _scenes(scenes: int, effective: float) -> str:
    text = counted(scenes, "scene")
    return (
        text if round(effective) == scenes else f"{text} (worth {effective:,.1f} of equal weight)"
    )


def _change(result: Comparison) -> str:
    first, second = map(short, result.names)
    return f"{second} less {first} (percentage points)"


def _comparison_plots(result: Comparison) -> dict[str, Plot]:
    if not result.statistics:
        return frame_plots(result.previews)
    of_sets = plots_of_sets(_sides(result))
    return {
        **frame_plots(result.previews),
        "statistics": of_sets.pop("statistics"),
        "differences": Plot(
            partial(_draw_differences, result),
            "The tested features other than the binary classes. Each 95% interval is for its "
            "feature alone, while the p-values are corrected for testing all of them.",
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
    ax.set_xlabel(_change(result), **drawing.PLAIN)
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
    ax.set_xlabel(f"share of the patches in the class,\n{_change(result)}", **drawing.PLAIN)
