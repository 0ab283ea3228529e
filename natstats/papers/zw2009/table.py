"""The likelihood table, and the order of its rows."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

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
from natstats.papers.zw2009 import protocols
from natstats.papers.zw2009.evidence import (
    GAUSSIAN,
    ICA,
    ISA,
    PCA,
    TREE,
    Model,
    blocks,
    drawn,
    fitted,
    paper,
    patches,
)
from natstats.stats.estimate import grouped_mean

if TYPE_CHECKING:
    from matplotlib.figure import Figure

paper.topic(
    "The likelihood table, and the order of its rows",
    "The four models are compared by the mean log-likelihood of whitened patches that they were "
    "not fitted to.",
)
_TABLE: dict[str, Any] = {
    "where": "Slides: likelihood comparison",
    "unit": "nats",
    "data": [HELSINKI],
}
_SCORE: dict[str, Any] = _TABLE | {
    "headline": True,
    "precision": 1,
    "control": "Gaussian patches with the data's second moments",
}
_ORDER: dict[str, Any] = _TABLE | {"published": "0", "relation": ">"}
_CONCLUSIONS = {
    PCA: "The paper's conclusion survives, since PCA stays the worst of the four models.",
    ICA: "The paper's conclusion survives, since ICA still leads PCA and trails the tree.",
    ISA: "The paper's conclusion, that the tree is best, survives with about half the margin.",
}


def on_these_images(run: Run, scores: Array) -> Estimate:
    """The mean score, with the error of drawing patches anew from the very same images.

    The paper's figure is about these images, so they are not resampled. Training patches add
    error through the whitening, whose log determinant moves by half of each one's squared norm.
    """
    data = patches(run)
    influence = np.square(data.train).sum(axis=1, dtype=float) / 2
    variance = sum(
        np.var(values - (np.bincount(image, values) / np.bincount(image))[image]) / len(values)
        for values, image in ((scores, data.labels), (influence, data.train_labels))
    )
    return Estimate.from_error(scores.mean(), np.sqrt(variance), len(scores))


def likelihood(model: Model, run: Run, dataset: Dataset) -> Measurement:
    (estimator, scores), data = fitted(run, model), patches(run)
    estimate, noise = (
        on_these_images(run, scores),
        run.rng("zw.noise").standard_normal((2000, data.test.shape[1])),
    )
    gaussian = fitted(run, GAUSSIAN).scores
    compared = protocols.MODELS if model == TREE else (model,)
    return Measurement(
        estimate,
        grouped_mean(estimator.score_samples(noise), blocks(len(noise))),
        # The paper drew as many patches, so its figure is as uncertain as ours.
        band={"paper's sampling error": estimate.half_width},
        note="Resampling the images would give an interval of "
        f"±{data.mean(scores).half_width:.0f}. A Gaussian scores {gaussian.mean():.1f}, and one "
        f"spherical scale mixture {protocols.spherical(run).mean():.1f}.",
        alternatives=protocols.alternatives(run, compared, _CONCLUSIONS.get(model, "")),
    )


paper.claim(
    "loglik.pca",
    statement="The held-out log-likelihood of marginal PCA",
    published="-162.5",
    drift=0.005,
    expected=Verdict.DIFFERS,
    explanation="This model has no solver, so the gap lies in the data or in an unstated step. "
    "Standardised or log images, other test images and a marginal for each component do not "
    f"close it. {_CONCLUSIONS[PCA]}",
    **_SCORE,
)(partial(likelihood, PCA))
paper.claim(
    "loglik.ica",
    statement="The held-out log-likelihood of marginal ICA",
    published="-157",
    drift=0.3,
    expected=Verdict.DIFFERS,
    explanation="FastICA's filters do no better, and refitting the marginal gains about a nat. Log "
    f"images come near this published figure, but not those of PCA or ISA. {_CONCLUSIONS[ICA]}",
    **_SCORE,
)(partial(likelihood, ICA))
paper.claim(
    "loglik.isa",
    statement="The held-out log-likelihood of ISA with pairs",
    published="-159.4",
    drift=0.5,
    expected=Verdict.DIFFERS,
    explanation="The published figure is below what ISA reaches here under every scaling. The "
    "paper's solver passes through it when stopped early, so under-training could explain it, "
    f"though ICA stopped at the same point is far below its own figure. {_CONCLUSIONS[ISA]}",
    **_SCORE,
)(partial(likelihood, ISA))
paper.claim(
    "loglik.tree",
    statement="The held-out log-likelihood of the tree model",
    published="-144.8",
    drift=0.5,
    **_SCORE,
)(partial(likelihood, TREE))


def lead(run: Run, model: Model, *rivals: Model) -> Measurement:
    """The paired lead over the best of the rivals. On that rival's own samples it must lose."""
    rival = max(rivals, key=lambda other: fitted(run, other).scores.mean())
    ours, theirs = fitted(run, model), fitted(run, rival)
    made = drawn(run, rival)
    control = ours.model.score_samples(made) - theirs.model.score_samples(made)
    return Measurement(
        patches(run).mean(ours.scores - theirs.scores),
        grouped_mean(control, blocks(len(made))),
    )


@paper.claim(
    "order.tree_best",
    statement="The tree model leads the best of the other three",
    headline=True,
    control="samples from the best of the other three",
    drift=0.7,
    **_ORDER,
)
def tree_is_best(run: Run, dataset: Dataset) -> Measurement:
    return lead(run, TREE, PCA, ICA, ISA)


@paper.claim(
    "order.ica_over_pca",
    statement="Marginal ICA leads marginal PCA",
    control="samples from the PCA model",
    drift=0.3,
    **_ORDER,
)
def ica_over_pca(run: Run, dataset: Dataset) -> Measurement:
    return lead(run, ICA, PCA)


@paper.claim(
    "order.ica_over_isa",
    statement="Marginal ICA leads ISA",
    headline=True,
    control="samples from the ISA model",
    expected=Verdict.DIFFERS,
    explanation="ISA leads under every scaling, solver and training length tried, as it should: "
    "its pairs capture some of the dependence that the paper shows ICA to leave. "
    f"{_CONCLUSIONS[ISA]}",
    drift=0.6,
    **_ORDER,
)
def ica_over_isa(run: Run, dataset: Dataset) -> Measurement:
    alternatives = protocols.alternatives(run, (ICA, ISA), _CONCLUSIONS[ISA])
    return replace(lead(run, ICA, ISA), alternatives=alternatives)


def published_likelihoods() -> dict[str, float]:
    return {
        model.name: paper._claims[f"zw.loglik.{model.name}"].value
        for model in (PCA, ICA, ISA, TREE)
    }


@paper.figure(
    "likelihood",
    caption="The likelihood table; higher is better. Bars are 95% intervals. The first two rows "
    "are baselines that the paper does not have.",
)
def draw_likelihoods(figure: Figure, run: Run) -> None:
    (ax,) = plots.panels(figure, 1, 1, 3.9)
    scores = {"spherical mixture": protocols.spherical(run)}
    scores |= {model.label: fitted(run, model).scores for model in protocols.MODELS}
    estimates = [on_these_images(run, each) for each in scores.values()]
    label = "measured on helsinki" if run.reaches(HELSINKI) else "measured on the STAND-IN"
    plots.dots(ax, range(len(estimates)), estimates, label=label)
    for row, (value, _, _) in enumerate(estimates):
        ax.text(value, row - 0.17, f"{value:.1f}", ha="center", size=plots.SMALL, color=plots.BLUE)
    printed = list(published_likelihoods().values())
    plots.mark(ax, printed, range(2, 6), "paper")
    for row, value in enumerate(printed, 2):
        ax.text(value, row + 0.17, f"{value:g}", ha="center", va="top", size=plots.SMALL)
    plots.name_rows(ax, list(scores))
    ax.set_xlabel("held-out log-likelihood (nats per patch)")
    plots.legend_below(figure, ax)
