"""Samples from the tree model hold longer edges than those from ICA or ISA."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from natstats._base import Array
from natstats.harness import (
    Dataset,
    Estimate,
    Measurement,
    Run,
    Verdict,
    shared,
)
from natstats.papers import plots
from natstats.papers.datasets import HELSINKI
from natstats.papers.zw2009 import protocols
from natstats.papers.zw2009.evidence import (
    GAUSSIAN,
    ICA,
    ISA,
    TREE,
    Model,
    blocks,
    drawn,
    over_starts,
    paper,
    patches,
    pixel_patches,
)
from natstats.stats.estimate import jackknife

if TYPE_CHECKING:
    from matplotlib.figure import Figure

paper.topic(
    "Samples from the models",
    "The slides show that samples from the tree model have more long-range structure than ICA's or "
    "ISA's.",
)
_SHOWN = {model.label: model for model in protocols.MODELS} | {"real patches": None}
#: In pixels. The slides name none, so the interval holds the other two as well.
DISTANCES = (6, 4, 8)


def moments(images: Array) -> Array:
    """By distance and block, sums for the correlation of edge strength along the edge."""
    strength = np.abs(np.diff(np.stack([images, images.mT], axis=1), axis=2))
    labels, found = blocks(len(images)), []
    for distance in DISTANCES:
        a, b = strength[..., :-distance], strength[..., distance:]
        aa, bb, ab = (np.einsum("nijk,nijk->n", x, y) for x, y in ((a, a), (b, b), (a, b)))
        sums = (
            np.array([np.einsum("nijk->n", a) + np.einsum("nijk->n", b), aa + bb, ab]) / a[0].size
        )
        found.append(np.column_stack([np.bincount(labels, weights) for weights in (None, *sums)]))
    return np.array(found)


def sampled(run: Run, model: Model | None) -> Array:
    """Patches from a model, or with None as many real ones."""
    shape = drawn(run, TREE).shape
    if model == GAUSSIAN:
        return pixel_patches(run, run.rng("zw.samples").standard_normal(shape))
    return pixel_patches(run, drawn(run, model) if model else patches(run).test[: shape[0]])


@shared
def sampled_moments(run: Run, model: Model | None) -> Array:
    return moments(sampled(run, model))


def continuity(sums: Array) -> Array:
    count, first, second, cross = sums.T
    mean = first / (2 * count)
    return (cross / count - mean**2) / (second / (2 * count) - mean**2)


@paper.claim(
    "samples",
    where="Slides: samples",
    statement="Edge strength is more correlated 6 pixels along an edge in tree samples than in "
    "ICA's or ISA's",
    published="0.02",
    relation=">",
    expected=Verdict.INCONCLUSIVE,
    kind="qualitative",
    data=[HELSINKI],
    control="Gaussian patches with the data's second moments",
    explanation="The slides give no figure; 0.02 is the least that we count as a visible "
    "difference. The tree does lead, by about that much or less, and real patches have many times "
    "its correlation.",
    drift=0.07,  # the stand-in's lead runs from 0.065 to 0.11, by the optimum that is found
    seed_margin=0.03,
)
def longer_edges(run: Run, dataset: Dataset) -> Measurement:
    def lead(totals: Array) -> float:
        candidate, *rivals = continuity(totals)
        return candidate - max(rivals)

    def over_rivals(candidate: Model) -> Estimate:
        sums = np.stack([sampled_moments(run, model) for model in (candidate, ICA, ISA)], axis=2)
        first, *others = (jackknife(lead, at_distance) for at_distance in sums)
        return first.envelope(others)

    each = ", ".join(
        f"{continuity(sampled_moments(run, model)[0].sum(axis=0)):.3f} for {name}"
        for name, model in _SHOWN.items()
    )
    return Measurement(
        over_starts(run, over_rivals), over_rivals(GAUSSIAN), note=f"The correlation is {each}."
    )


@paper.figure(
    "samples",
    caption="Samples from each model beside patches of the images, each on its own grey scale.",
)
def draw_samples(figure: Figure, run: Run) -> None:
    for ax, (name, model) in zip(plots.panels(figure, 2, 3, 2.85), _SHOWN.items(), strict=True):
        plots.mosaic(ax, plots.stretched(sampled(run, model)[:36], signed=True), 6)
        plots.title(ax, name if run.reaches(HELSINKI) else name.replace("real", "stand-in"))
