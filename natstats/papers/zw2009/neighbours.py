"""Filters joined by an edge agree in orientation, frequency and position, but not in phase."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Literal

import numpy as np

from natstats._base import Array
from natstats.harness import (
    Dataset,
    Estimate,
    Measurement,
    Run,
    Verdict,
)
from natstats.papers import plots
from natstats.papers.datasets import HELSINKI
from natstats.papers.zw2009.evidence import (
    TREE,
    TREES,
    Model,
    fitted,
    gabors,
    magnitude,
    mean_of,
    over_starts,
    paper,
    pixel_filters,
    shuffled_edges,
)
from natstats.papers.zw2009.gabor import Gabor
from natstats.reference.tree import chow_liu

if TYPE_CHECKING:
    from matplotlib.figure import Figure

paper.topic(
    "What the filters joined by an edge have in common",
    "Joined filters agree in orientation, frequency and position, but not in phase.",
)
WHERE = "Slides: correlations between pairs"
Quantity = Literal["orientation", "frequency", "position", "phase"]
SHUFFLED = "the same tree with its filters shuffled"


def distances(fit: Gabor, quantity: Quantity) -> Array:
    """(d, d) squared differences. Angles count modulo 180 degrees, as chords of a circle."""
    turn = np.subtract.outer(fit.orientation, fit.orientation)
    if quantity == "orientation":
        return np.sin(turn) ** 2
    if quantity == "phase":
        # Two phases compare only when both waves are read in the same direction.
        return np.sin(fit.phase[:, None] - np.sign(np.cos(turn)) * fit.phase) ** 2
    values = np.log(fit.frequency) if quantity == "frequency" else fit.x + 1j * fit.y
    return np.abs(np.subtract.outer(values, values)) ** 2


def correlation(squared: Array, edges: Array) -> Estimate:
    """One minus Geary's ratio: Pearson's correlation, in a form that suits angles and places."""
    return mean_of(1 - squared[*edges.T] / squared[np.triu_indices_from(squared, 1)].mean())


def along_edges(run: Run, model: Model, quantity: Quantity) -> Estimate:
    squared = distances(gabors(run, model), quantity)
    return correlation(squared, fitted(run, model).model.edges_)


def agreement(run: Run, quantity: Quantity) -> Measurement:
    tree, rng = fitted(run, TREE).model, run.rng("zw.shuffles")
    shuffled = np.vstack([rng.permutation(tree.n_features_in_)[tree.edges_] for _ in range(10)])
    return Measurement(
        over_starts(run, lambda model: along_edges(run, model, quantity)),
        correlation(distances(gabors(run, TREE), quantity), shuffled),
    )


@paper.claim(
    "neighbours.orientation",
    where=WHERE,
    statement="Orientation is highly correlated along the edges",
    published="0.5",
    relation=">",
    kind="qualitative",
    data=[HELSINKI],
    control=SHUFFLED,
    drift=0.18,
)
def orientation(run: Run, dataset: Dataset) -> Measurement:
    return agreement(run, "orientation")


@paper.claim(
    "neighbours.frequency",
    where=WHERE,
    statement="Frequency is highly correlated along the edges",
    published="0.5",
    relation=">",
    expected=Verdict.INCONCLUSIVE,
    explanation="Most filters lie near the highest frequency that 128 components keep, so the "
    "correlation rests on a dozen low-frequency ones. It is high on a log scale and low by rank, "
    "and the slides name no scale.",
    kind="qualitative",
    data=[HELSINKI],
    control=SHUFFLED,
    drift=0.35,
)
def frequency(run: Run, dataset: Dataset) -> Measurement:
    from scipy.stats import rankdata

    frequencies, edges = gabors(run, TREE).frequency, fitted(run, TREE).model.edges_
    linear, ranked = (
        correlation(np.subtract.outer(values, values) ** 2, edges)
        for values in (frequencies, rankdata(frequencies))
    )
    measurement = agreement(run, "frequency")
    return replace(
        measurement,
        readings=[linear, ranked],
        note=f"The value is for logarithms. Plain frequencies give {linear.value:.2f}, and ranks "
        f"{ranked.value:.2f}.",
    )


@paper.claim(
    "neighbours.position",
    where=WHERE,
    statement="Position is highly correlated along the edges",
    published="0.5",
    relation=">",
    kind="qualitative",
    data=[HELSINKI],
    control=SHUFFLED,
    drift=0.22,
)
def position(run: Run, dataset: Dataset) -> Measurement:
    # Some fitted centres rest on the fit's bounds, so a second reading needs no fit.
    energy, measurement = pixel_filters(run, TREE) ** 2, agreement(run, "position")
    rows, columns = np.indices(energy.shape[1:])
    centres = (energy * (columns + 1j * rows)).sum(axis=(1, 2)) / energy.sum(axis=(1, 2))
    squared = np.abs(np.subtract.outer(centres, centres)) ** 2
    plain = correlation(squared, fitted(run, TREE).model.edges_)
    return replace(
        measurement,
        readings=[plain],
        note=f"The centres of the filters' energy give {plain.value:.2f}.",
    )


@paper.claim(
    "neighbours.phase",
    where=WHERE,
    statement="Phase is uncorrelated along the edges. We measure the size of the correlation",
    published="0.3",
    relation="<",
    kind="qualitative",
    data=[HELSINKI],
    control="the tree that joins the filters closest in phase",
    drift=0.25,
)
def phase(run: Run, dataset: Dataset) -> Measurement:
    squared = distances(gabors(run, TREE), "phase")
    pairs = np.column_stack(np.triu_indices_from(squared, 1))
    alike = pairs[chow_liu(pairs, -squared[*pairs.T], len(squared))]
    # The three trees share their data, so their mean keeps the interval of a single one.
    each = [along_edges(run, model, "phase") for model in TREES]
    signed = Estimate(*np.mean(each, axis=0).tolist())
    return Measurement(
        magnitude(signed),
        magnitude(correlation(squared, alike)),
        note=f"With its sign it is {signed.value:+.2f}; pairs in quadrature would give -1.",
    )


@paper.figure(
    "neighbours",
    caption="Parent against child, by the Gabor functions fitted to their filters. Angles wrap "
    "around at 180 degrees.",
)
def draw_neighbours(figure: Figure, run: Run) -> None:
    fit, edges, axes = (
        gabors(run, TREE),
        fitted(run, TREE).model.edges_,
        plots.panels(figure, 2, 3, 2.8),
    )
    quantities = {
        "Orientation (degrees)": np.degrees(fit.orientation),
        "Frequency (cycles per pixel)": fit.frequency,
        "Phase (degrees)": np.degrees(fit.phase) % 180,
        "Position across (pixels)": fit.x,
        "Position down (pixels)": fit.y,
    }
    for ax, (name, values) in zip(axes, quantities.items(), strict=False):
        shuffled, joined = values[shuffled_edges(run)].T, values[edges].T
        ax.plot(*shuffled, "x", ms=3, mew=0.6, color=plots.GREY, label="shuffled edges")
        ax.plot(*joined, "o", ms=3.5, mew=0, color=plots.BLUE, label="edges of the tree")
        ax.set(xlabel="parent", ylabel="child", box_aspect=1)
        if "degrees" in name:
            ax.set(xticks=range(0, 181, 45), yticks=range(0, 181, 45))
        plots.title(ax, name)
    axes[-1].set_axis_off()
    axes[-1].legend(*axes[0].get_legend_handles_labels(), loc="center", frameon=False)
