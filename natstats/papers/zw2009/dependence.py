"""The dependence that ICA and ISA leave behind, and the tree model's account of it."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from natstats._base import Array
from natstats.harness import (
    Dataset,
    Estimate,
    Measurement,
    Run,
)
from natstats.papers import plots
from natstats.papers.datasets import HELSINKI
from natstats.papers.zw2009.evidence import (
    ICA,
    ISA,
    TREE,
    Model,
    blocks,
    drawn,
    fitted,
    paper,
    patches,
)
from natstats.reference.tree import Density
from natstats.stats.estimate import jackknife

if TYPE_CHECKING:
    from matplotlib.figure import Figure

paper.topic(
    "The dependence that ICA and ISA leave behind, and the tree model's account of it",
    "Filter outputs are uncorrelated but not independent: when one is large, the others spread "
    "more widely.",
)
SMALL, LARGE = 0.5, 2.0


def widening(given: Array, other: Array, labels: Array) -> Estimate:
    """The RMS of `other` where `given` is large over that where it is small, on (n, pairs)."""
    sums = [
        np.bincount(labels, np.sum(where * weight, axis=1))
        for where in (np.abs(given) > LARGE, np.abs(given) < SMALL)
        for weight in (other**2, 1)
    ]
    return jackknife(lambda s: np.sqrt(s[0] / s[1] * s[3] / s[2]), np.column_stack(sums))


def in_twos(outputs: Array) -> tuple[Array, Array]:
    """Columns paired as they come. Their order is an accident of the random start."""
    return outputs[:, :-1:2], outputs[:, 1::2]


def responses(run: Run, model: Model, vectors: Array) -> tuple[Array, Array]:
    """Two sets of ICA's outputs or of ISA's amplitudes, or the tree's parents and children."""
    estimator = fitted(run, model).model
    outputs = estimator.transform(vectors)
    if model == TREE:
        parent, child = estimator.edges_.T
        return outputs[:, parent], outputs[:, child]
    return in_twos(np.hypot(*in_twos(outputs)) / np.sqrt(2) if model == ISA else outputs)


def in_patches(run: Run, model: Model) -> Estimate:
    return widening(*responses(run, model, patches(run).test), patches(run).labels)


def in_samples(run: Run, model: Model) -> Estimate:
    return widening(*responses(run, model, drawn(run, model)), blocks(len(drawn(run, model))))


@paper.claim(
    "bowtie.ica",
    where="Slides: problems with ICA",
    statement="One ICA output spreads more widely when another is large than when it is small",
    published="1.25",
    relation=">",
    unit="ratio",
    kind="qualitative",
    data=[HELSINKI],
    control="samples from the fitted ICA model, whose outputs are independent",
    drift=0.1,
)
def ica_bowtie(run: Run, dataset: Dataset) -> Measurement:
    return Measurement(in_patches(run, ICA), in_samples(run, ICA))


@paper.claim(
    "isa_dependence",
    where="Slides: dependencies between subspace energies",
    statement="One ISA subspace has more amplitude when another's is large than when it is small",
    published="1.25",
    relation=">",
    unit="ratio",
    kind="qualitative",
    data=[HELSINKI],
    control="samples from the fitted ISA model, whose subspaces are independent",
    drift=0.25,
)
def isa_dependence(run: Run, dataset: Dataset) -> Measurement:
    return Measurement(in_patches(run, ISA), in_samples(run, ISA))


@paper.claim(
    "bowtie.model",
    where="Slides: conclusions",
    statement="Under the learned conditional, a child spreads more widely when its parent is large",
    published="1.25",
    relation=">",
    unit="ratio",
    kind="qualitative",
    data=[HELSINKI],
    control="the same marginal and edges with beta = 0",
    drift=0.1,
)
def tree_bowtie(run: Run, dataset: Dataset) -> Measurement:
    tree, shape = fitted(run, TREE).model, drawn(run, TREE).shape
    unlinked = tree._density._replace(beta=0 * tree.beta_).sample(*shape, run.rng("zw.bowtie"))
    parent, child = tree.edges_.T
    return Measurement(
        in_samples(run, TREE),
        widening(unlinked[:, parent], unlinked[:, child], blocks(len(unlinked))),
        note=f"Real patches give {in_patches(run, TREE).value:.2f} along the same edges.",
    )


@paper.figure(
    "bowties",
    caption="The histogram of one response for each value of another, in standard deviations. A "
    "bow-tie or a rising band is dependence. A model that captures it shows it in its samples too.",
)
def draw_bowties(figure: Figure, run: Run) -> None:
    axis_labels = {
        ICA: ("one output", "another output"),
        ISA: ("one pair's amplitude", "another's amplitude"),
        TREE: ("parent's output", "child's output"),
    }
    axes, real = plots.panels(figure, 2, 3, 2.5), "real" if run.reaches(HELSINKI) else "stand-in"
    for k, (model, (x, y)) in enumerate(axis_labels.items()):
        bins = np.linspace(0 if model == ISA else -4, 4, 42)
        shown = {f"{real} patches": patches(run).test[:10_000], "its samples": drawn(run, model)}
        for ax, (name, vectors) in zip(axes[k::3], shown.items(), strict=True):
            given, other = responses(run, model, vectors)
            counts = np.histogram2d(other.ravel(), given.ravel(), (bins, bins))[0]
            columns = counts / np.maximum(counts.max(axis=0), 1)
            image = plots.heat(ax, columns, np.tile(bins[[0, -1]], 2), aspect=1, vmin=0)
            plots.title(ax, f"{model.label}: {name}")
            ax.set(xlabel=f"{x} (s.d.)", ylabel=f"{y} (s.d.)")
    plots.colour_bar(figure, image, axes, "frequency, over the column's largest", aspect=35)


@paper.figure(
    "pair_density",
    caption="The density of a joined pair, from independent (beta = 0) to isotropic (beta = 1).",
)
def draw_pair_density(figure: Figure, run: Run) -> None:
    axis, betas = np.linspace(-4, 4, 81), np.array([0, 0.25, 0.5, 0.75, 1])
    grid, mixture = (
        np.stack(np.meshgrid(axis, axis), axis=-1).reshape(-1, 2),
        fitted(run, TREE).model._density.mixture,
    )
    pairs = [Density(mixture, np.array([[0, 1]]), beta) for beta in betas[:, None]]
    surfaces = np.reshape([pair.log_density(grid) for pair in pairs], (-1, len(axis), len(axis)))
    axes = plots.panels(figure, 1, len(betas), 2.1, sharey=True)
    levels = np.arange(-12, np.ceil(surfaces.max()) + 1)
    for ax, beta, surface in zip(axes, betas, surfaces, strict=True):
        image = ax.contourf(axis, axis, surface, levels, extend="min")
        plots.title(ax, f"beta = {beta:g}")
        ax.set(xlabel="parent (s.d.)", aspect=1, xticks=[-3, 0, 3], yticks=[-3, 0, 3])
    axes[0].set_ylabel("child (s.d.)")
    plots.colour_bar(figure, image, axes, "log density (nats)", shrink=0.7, pad=0.02, aspect=12)
