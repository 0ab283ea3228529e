"""The likelihood table, and the order of its rows."""

import numpy as np

from natstats._base import Array
from natstats.harness.claim import Claim, Measurement
from natstats.harness.run import Run
from natstats.papers.zw2009 import choices
from natstats.papers.zw2009.evidence import (
    DIFFERS,
    REPRODUCED,
    blocks,
    drawn,
    fitted,
    patches,
)
from natstats.stats.estimate import Estimate, grouped_mean

WHERE = "Slides: likelihood comparison"
GAUSSIAN = "Gaussian patches with the data's second moments"


def on_these_images(run: Run, scores: Array) -> Estimate:
    """The mean score, with the error of drawing patches anew from the very same images.

    The paper's figure is about these images, so they are not resampled. Training patches add
    error through the whitening, whose log determinant moves by half of each one's squared norm.
    """
    data, labels, train_labels = run.once(patches)
    influence = np.square(data.train).sum(axis=1, dtype=float) / 2
    variance = sum(
        np.var(values - (np.bincount(image, values) / np.bincount(image))[image]) / len(values)
        for values, image in ((scores, labels), (influence, train_labels))
    )
    return Estimate.from_error(scores.mean(), np.sqrt(variance), len(scores))


def likelihood(run: Run, name: str) -> Measurement:
    (model, scores), (data, labels, _) = run.once(fitted, name), run.once(patches)
    estimate, by_image = on_these_images(run, scores), grouped_mean(scores, labels)
    noise = run.rng("zw.noise").standard_normal((2000, data.test.shape[1]))
    unseen = run.once(choices.on_other_images, name)
    unseen_lead = unseen - run.once(choices.on_other_images, "gaussian")
    gaussian, spherical = run.once(fitted, "gaussian").scores, run.once(choices.spherical)
    facts = (
        f"Resampling the images gives ±{by_image.half_width:.0f}. A Gaussian scores "
        f"{gaussian.mean():.1f}, and one spherical scale mixture {spherical.mean():.1f}. Trained "
        f"on half of the images and scored on the others it gets {unseen:.1f}, which is "
        f"{unseen_lead:.1f} above the Gaussian there, against {np.mean(scores - gaussian):.1f}."
    )
    figure = {
        name: np.array(estimate),
        f"{name}_by_image": np.array(by_image),
        f"{name}_other_images": np.array(unseen),
        f"{name}_history": model.history_,
        "gaussian": np.array(on_these_images(run, gaussian)),
        "spherical": np.array(on_these_images(run, spherical)),
    }
    if run.full and name == "tree":
        facts += "\n" + choices.as_text(run)
        figure |= choices.as_arrays(run)
    return Measurement(
        estimate,
        grouped_mean(model.score_samples(noise), blocks(len(noise))),
        # The paper drew as many patches, so its figure is as uncertain as ours.
        band={"paper's sampling error": estimate.half_width},
        note=facts,
        figures={"likelihood": figure},
    )


def lead(run: Run, name: str, *rivals: str) -> Measurement:
    """The paired lead over the best of the rivals. On that rival's own samples it must lose."""
    rival = max(rivals, key=lambda other: run.once(fitted, other).scores.mean())
    ours, theirs = run.once(fitted, name), run.once(fitted, rival)
    made = run.once(drawn, rival)
    control = ours.model.score_samples(made) - theirs.model.score_samples(made)
    return Measurement(
        grouped_mean(ours.scores - theirs.scores, run.once(patches).labels),
        grouped_mean(control, blocks(len(made))),
    )


@Claim(
    id="zw.loglik.pca",
    where=WHERE,
    statement="Held-out log-likelihood of marginal PCA",
    published="-162.5",
    unit="nats",
    expected=DIFFERS,
    control=GAUSSIAN,
    precision=1,
    explanation="This row has no solver, so the gap lies in the data or in an unstated step. "
    "Standardised or log images, other test images and a marginal for each component do not "
    "close it. PCA stays the worst of the four, as in the paper.",
    drift=0.005,
)
def _(run: Run, dataset: str) -> Measurement:
    return likelihood(run, "pca")


@Claim(
    id="zw.loglik.ica",
    where=WHERE,
    statement="Held-out log-likelihood of marginal ICA",
    published="-157",
    unit="nats",
    expected=DIFFERS,
    control=GAUSSIAN,
    precision=1,
    explanation="FastICA's filters do no better, and refitting the marginal gains about a nat. "
    "Log images come near the published figure, but not those of PCA or ISA. ICA still leads PCA.",
    drift=0.3,
)
def _(run: Run, dataset: str) -> Measurement:
    return likelihood(run, "ica")


@Claim(
    id="zw.loglik.isa",
    where=WHERE,
    statement="Held-out log-likelihood of ISA with pairs",
    published="-159.4",
    unit="nats",
    expected=DIFFERS,
    control=GAUSSIAN,
    precision=1,
    explanation="The published figure is below what ISA reaches here under every scaling. The "
    "paper's solver passes through it when stopped early, so under-training could explain it, "
    "though ICA stopped at the same point is far below its own figure. The tree still leads.",
    drift=0.5,
)
def _(run: Run, dataset: str) -> Measurement:
    return likelihood(run, "isa")


@Claim(
    id="zw.loglik.tree",
    where=WHERE,
    statement="Held-out log-likelihood of the tree model",
    published="-144.8",
    unit="nats",
    expected=REPRODUCED,
    control=GAUSSIAN,
    precision=1,
    drift=0.5,
)
def _(run: Run, dataset: str) -> Measurement:
    return likelihood(run, "tree")


@Claim(
    id="zw.order.tree_best",
    where=WHERE,
    statement="The tree model leads the best of the other three",
    published="0",
    relation=">",
    unit="nats",
    expected=REPRODUCED,
    control="samples from the best of the other three",
    drift=0.7,
)
def _(run: Run, dataset: str) -> Measurement:
    return lead(run, "tree", "pca", "ica", "isa")


@Claim(
    id="zw.order.ica_over_pca",
    where=WHERE,
    statement="Marginal ICA leads marginal PCA",
    published="0",
    relation=">",
    unit="nats",
    expected=REPRODUCED,
    control="samples from the PCA model",
    drift=0.3,
)
def _(run: Run, dataset: str) -> Measurement:
    return lead(run, "ica", "pca")


@Claim(
    id="zw.order.ica_over_isa",
    where=WHERE,
    statement="Marginal ICA leads ISA",
    published="0",
    relation=">",
    unit="nats",
    expected=DIFFERS,
    control="samples from the ISA model",
    explanation="ISA leads under every scaling, solver and training length tried, as it should: "
    "its pairs capture some of the dependence that the paper shows ICA to leave. The paper's "
    "conclusion, that the tree is best, survives with about half the margin.",
    drift=0.6,
)
def _(run: Run, dataset: str) -> Measurement:
    return lead(run, "ica", "isa")
