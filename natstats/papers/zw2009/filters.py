"""The learned filters are edge filters."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from natstats._base import Array
from natstats.harness import (
    Dataset,
    Measurement,
    Run,
)
from natstats.papers import plots
from natstats.papers.datasets import HELSINKI
from natstats.papers.zw2009.evidence import (
    PCA,
    TREE,
    Model,
    fitted,
    gabors,
    mean_of,
    paper,
    pixel_filters,
    pixel_patches,
    source,
)

if TYPE_CHECKING:
    from matplotlib.figure import Figure

paper.topic(
    "The learned filters are edge filters",
    "Although the model expects dependence, it learns the same kind of filters as ICA does.",
)


def edge_like(run: Run, model: Model) -> Array:
    """Whether each filter is well fitted by a localised, band-pass and oriented Gabor function."""
    fit = gabors(run, model)
    localised = np.sqrt(fit.width * fit.length) <= source(run).size / 4
    # The spectrum's peak lies a standard deviation from zero, both radially and sideways.
    tuned = 2 * np.pi * fit.frequency * np.minimum(fit.width, fit.length) >= 1
    return (fit.explained >= 0.7) & localised & tuned


@paper.claim(
    "edge_filters",
    where="Slides: learned edge features",
    statement="The filters are localised, oriented and band-pass. We measure the share that a "
    "Gabor function of that kind fits well",
    published="75",
    relation=">",
    unit="%",
    kind="qualitative",
    data=[HELSINKI],
    control="the principal components",
    drift=18,
)
def edge_filters(run: Run, dataset: Dataset) -> Measurement:
    return Measurement(
        mean_of(100 * edge_like(run, TREE)).clip(0, 100),
        mean_of(100 * edge_like(run, PCA)).clip(0, 100),
        note=f"The median fit explains {np.median(gabors(run, TREE).explained):.0%} of its filter.",
    )


@paper.figure(
    "filters",
    caption="The tree model's filters, and the features that they detect, in the same order.",
)
def draw_filters(figure: Figure, run: Run) -> None:
    features = pixel_patches(run, fitted(run, TREE).model.components_)
    shown = {"Filters": pixel_filters(run, TREE), "Features": features}
    for ax, (name, images) in zip(plots.panels(figure, 2, 1, 3.6), shown.items(), strict=True):
        plots.mosaic(ax, plots.stretched(images, signed=True), 19 if len(images) > 64 else 13)
        plots.title(ax, name)


def layout(edges: Array, n: int) -> Array:
    """Places for a tree's nodes, such that unit squares around them do not overlap."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import shortest_path

    steps = shortest_path(coo_array((np.ones(n - 1), edges.T), (n, n)).toarray(), directed=False)
    squared = steps**2 - np.mean(steps**2, axis=0)
    values, vectors = np.linalg.eigh((squared.mean(axis=1, keepdims=True) - squared) / 2)
    # Classical scaling puts sibling leaves on one spot, so they are shaken apart.
    places = (vectors[:, -2:] * np.sqrt(abs(values[-2:]))) @ [1j, 1]
    places += 0.1 * np.exp(1j * np.arange(n))
    weights = np.divide(1, steps**2, out=np.zeros((n, n)), where=steps > 0)
    solve = np.linalg.pinv(np.diag(weights.sum(axis=1)) - weights)
    for _ in range(150):  # stress majorisation: distances on the page approach those in the tree
        apart = places[:, None] - places
        places = solve @ np.sum(weights * steps * apart / (abs(apart) + 1e-9), axis=1)
    places *= 1.2
    for _ in range(500):
        apart = places[:, None] - places
        gap = np.maximum(abs(apart.real), abs(apart.imag)) + 2 * np.eye(n)
        if gap.min() > 1.2:
            break
        places += np.sum(np.maximum(1.3 - gap, 0) * apart / (abs(apart) + 1e-9), axis=1) / 3
    xy = np.column_stack([places.real, places.imag])
    return xy - xy.min(axis=0)


@paper.figure("tree", caption="The learned tree, with each filter's feature as its node.")
def draw_tree(figure: Figure, run: Run) -> None:
    from matplotlib.collections import LineCollection

    tree = fitted(run, TREE).model
    features = pixel_patches(run, tree.components_)
    n, size, _ = features.shape
    corners = np.rint(size * layout(tree.edges_, n)).astype(int)
    width, height = corners.max(axis=0) + size
    (ax,) = plots.panels(figure, 1, 1, min(plots.WIDTH * height / width, 9) + 0.7)
    lines = LineCollection(list((corners + (size - 1) / 2)[tree.edges_]), linewidths=2, zorder=1)
    lines.set(array=tree.beta_, cmap="viridis_r", clim=(0, 1))
    ax.add_collection(lines)
    plots.paste(ax, plots.stretched(features, signed=True), corners)
    label = "beta of the edge"
    plots.colour_bar(figure, lines, ax, label, location="bottom", shrink=0.4, pad=0.01, aspect=25)
