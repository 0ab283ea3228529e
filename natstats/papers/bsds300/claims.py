"""The two published scores that natstats's own models can rerun."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from natstats._base import Array
from natstats.harness import Dataset, Measurement, Paper, Run, shared
from natstats.images.windows import Windows
from natstats.papers.bsds300 import entrants, figures, published
from natstats.papers.bsds300.patches import TRAIN_AND_VALIDATION, draw, over_patches
from natstats.papers.datasets import BSDS300
from natstats.stats.estimate import grouped_mean

if TYPE_CHECKING:
    from matplotlib.figure import Figure

paper = Paper(
    "bsds300",
    title="The BSDS300 benchmark",
    citation="B. Uria, M.-A. Côté, K. Gregor, I. Murray and H. Larochelle, Neural Autoregressive "
    "Distribution Estimation, JMLR 17, 2016, Sec. 7.3.2.",
)
#: These claims are about the 100 test images, so their intervals are over patches.
_SCORE: dict[str, Any] = {"unit": "nats", "data": [BSDS300], "headline": True, "precision": 1}


@shared
def training_patches(run: Run) -> Array:
    return draw(run.files(BSDS300), TRAIN_AND_VALIDATION, entrants.FULL.train, run.seed).values


@shared
def scored_patches(run: Run) -> Windows:
    return draw(run.files(BSDS300), "test", entrants.FULL.test, run.seed)


@shared
def fitted(run: Run, name: str) -> Any:
    """The leaderboard's model of this name."""
    return entrants.built_in_models(entrants.FULL, run.seed)[name].fit(training_patches(run))


def _over_images(run: Run, scores: Array) -> str:
    half_width = grouped_mean(scores, scored_patches(run).labels).half_width
    return f"Resampling the test images would give an interval of ±{half_width:.1f}."


paper.topic(
    "A Gaussian on BSDS300",
    "A Gaussian has no settings, so its score tests the protocol: the images, the noise, the "
    "scale and the 63 pixels.",
)


@paper.claim(
    "gaussian",
    where=f"{published.GAUSSIAN.source}, as quoted by others",
    statement="The test log-likelihood of a Gaussian",
    published=published.GAUSSIAN.printed,
    control="a Gaussian of independent pixels",
    drift=0.01,
    **_SCORE,
)
def gaussian(run: Run, dataset: Dataset) -> Measurement:
    train, test = training_patches(run), scored_patches(run).values
    scores = fitted(run, "gaussian").score_samples(test)
    return Measurement(
        over_patches(scores),
        over_patches(entrants.IndependentPixels().fit(train).score_samples(test)),
        band={"paper's sampling error": 0.25},
        note=_over_images(run, scores),
    )


paper.topic(
    "A mixture of Gaussians on BSDS300",
    "Zoran and Weiss followed the tree model with a mixture of 200 Gaussians, which is still the "
    "standard prior for patches. Its published score is a bound for our own fit to reach.",
)


@paper.claim(
    "mixture",
    where=published.MIXTURE.source,
    statement="The test log-likelihood of a mixture of 200 Gaussians",
    published=published.MIXTURE.printed,
    relation=">",
    control="a mixture of one",
    # Another processor's rounding sends EM to another optimum, as another start would.
    drift=0.15,
    **_SCORE,
)
def mixture(run: Run, dataset: Dataset) -> Measurement:
    from natstats.models import PatchMixture

    test = scored_patches(run).values
    scores = fitted(run, "mixture").score_samples(test)
    single = PatchMixture(1, n_iter=20, random_state=run.seed).fit(training_patches(run))
    return Measurement(
        over_patches(scores),
        over_patches(single.score_samples(test[:100_000])),
        note=_over_images(run, scores),
    )


@paper.figure("samples", caption=figures.SAMPLES)
def draw_samples(figure: Figure, run: Run) -> None:
    models = {name: fitted(run, name) for name in ("gaussian", "mixture")}
    figures.draw_samples(figure, models, run.rng("bsds300.samples"))


@paper.figure("eigenvectors", caption=figures.EIGENVECTORS)
def draw_eigenvectors(figure: Figure, run: Run) -> None:
    figures.draw_eigenvectors(figure, fitted(run, "mixture"))
