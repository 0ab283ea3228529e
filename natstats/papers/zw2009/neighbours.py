"""Filters joined by an edge agree in orientation, frequency and position, but not in phase."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from natstats._base import Array
from natstats.harness.claim import Claim, Measurement
from natstats.harness.run import Run
from natstats.papers.zw2009.evidence import (
    INCONCLUSIVE,
    REPRODUCED,
    fitted,
    gabors,
    magnitude,
    mean_of,
    over_starts,
    pixel_filters,
    shuffled_edges,
    trees,
)
from natstats.stats.estimate import Estimate

if TYPE_CHECKING:
    from natstats.papers.zw2009.gabor import Gabor

WHERE = "Slides: correlations between pairs"
SHUFFLED = "the same tree with its filters shuffled"


def distances(fit: "Gabor", quantity: str) -> Array:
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


def figure(run: Run) -> dict[str, dict[str, Array]]:
    fit = run.once(gabors, "tree")
    arrays = {
        "edges": run.once(fitted, "tree").model.edges_,
        "shuffled_edges": shuffled_edges(run),
        "orientation": np.degrees(fit.orientation),
        "frequency": fit.frequency,
        "position": np.column_stack([fit.x, fit.y]),
        "phase": np.degrees(fit.phase) % 180,
    }
    return {"neighbours": arrays}


def along_edges(run: Run, name: str, quantity: str) -> Estimate:
    squared = distances(run.once(gabors, name), quantity)
    return correlation(squared, run.once(fitted, name).model.edges_)


def agreement(run: Run, quantity: str) -> Measurement:
    tree, rng = run.once(fitted, "tree").model, run.rng("zw.shuffles")
    shuffled = np.vstack([rng.permutation(tree.n_features_in_)[tree.edges_] for _ in range(10)])
    return Measurement(
        over_starts(run, lambda name: along_edges(run, name, quantity)),
        correlation(distances(run.once(gabors, "tree"), quantity), shuffled),
        figures=figure(run),
    )


@Claim(
    id="zw.neighbours.orientation",
    where=WHERE,
    statement="Orientation is highly correlated along the edges",
    published="0.5",
    relation=">",
    expected=REPRODUCED,
    control=SHUFFLED,
    drift=0.18,
)
def _(run: Run, dataset: str) -> Measurement:
    return agreement(run, "orientation")


@Claim(
    id="zw.neighbours.frequency",
    where=WHERE,
    statement="Frequency is highly correlated along the edges",
    published="0.5",
    relation=">",
    expected=INCONCLUSIVE,
    explanation="Most filters lie near the highest frequency that 128 components keep, so the "
    "correlation rests on a dozen low-frequency ones. It is high on a log scale and low by rank, "
    "and the slides name no scale.",
    control=SHUFFLED,
    drift=0.35,
)
def _(run: Run, dataset: str) -> Measurement:
    from scipy.stats import rankdata

    frequency, edges = run.once(gabors, "tree").frequency, run.once(fitted, "tree").model.edges_
    linear, ranked = (
        correlation(np.subtract.outer(values, values) ** 2, edges)
        for values in (frequency, rankdata(frequency))
    )
    measurement = agreement(run, "frequency")
    return replace(
        measurement,
        estimate=measurement.estimate.envelope([linear, ranked]),
        note=f"The value is for logarithms. Plain frequencies give {linear.value:.2f}, and ranks "
        f"{ranked.value:.2f}.",
    )


@Claim(
    id="zw.neighbours.position",
    where=WHERE,
    statement="Position is highly correlated along the edges",
    published="0.5",
    relation=">",
    expected=REPRODUCED,
    control=SHUFFLED,
    drift=0.22,
)
def _(run: Run, dataset: str) -> Measurement:
    # Some fitted centres rest on the fit's bounds, so a second reading needs no fit.
    energy, measurement = pixel_filters(run, "tree") ** 2, agreement(run, "position")
    rows, columns = np.indices(energy.shape[1:])
    centres = (energy * (columns + 1j * rows)).sum(axis=(1, 2)) / energy.sum(axis=(1, 2))
    squared = np.abs(np.subtract.outer(centres, centres)) ** 2
    plain = correlation(squared, run.once(fitted, "tree").model.edges_)
    return replace(
        measurement,
        estimate=measurement.estimate.envelope([plain]),
        note=f"By the centres of the filters' energy, {plain.value:.2f}.",
    )


@Claim(
    id="zw.neighbours.phase",
    where=WHERE,
    statement="Phase is uncorrelated along the edges: the size of the correlation",
    published="0.3",
    relation="<",
    expected=REPRODUCED,
    control="the tree that joins the filters closest in phase",
    drift=0.25,
)
def _(run: Run, dataset: str) -> Measurement:
    from natstats.reference.tree import chow_liu

    squared = distances(run.once(gabors, "tree"), "phase")
    pairs = np.column_stack(np.triu_indices_from(squared, 1))
    alike = pairs[chow_liu(pairs, -squared[*pairs.T], len(squared))]
    # The three trees share their data, so their mean keeps the interval of a single one.
    each = [along_edges(run, name, "phase") for name in run.once(trees)]
    signed = Estimate(*np.mean(each, axis=0).tolist())
    return Measurement(
        magnitude(signed),
        magnitude(correlation(squared, alike)),
        note=f"With its sign it is {signed.value:+.2f}; pairs in quadrature would give -1.",
        figures=figure(run),
    )
