"""The two published scores that our own models can rerun, and their pictures."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from natstats._base import Array
from natstats.harness import Dataset, Measurement, Paper, Run, shared
from natstats.images.sampling import Windows
from natstats.papers import plots
from natstats.papers.bsds300.leaderboard import FULL, built_in_models, independent_pixels
from natstats.papers.bsds300.patches import (
    GAUSSIAN,
    MIXTURE,
    PIXELS,
    TRAIN_AND_VALIDATION,
    draw,
    over_patches,
    whole_patches,
)
from natstats.papers.datasets import BSDS300
from natstats.stats import grouped_mean

if TYPE_CHECKING:
    from matplotlib.figure import Figure


paper = Paper(
    "bsds300",
    title="The BSDS300 benchmark",
    citation="B. Uria, M.-A. Côté, K. Gregor, I. Murray and H. Larochelle, Neural Autoregressive "
    "Distribution Estimation, JMLR 17, 2016, Sec. 7.3.2.",
)
_COLUMNS = 24
#: These claims are about the 100 test images, so their intervals are over patches.
score = paper.claims(unit="nats", data=[BSDS300], headline=True, precision=1)


@shared
def training_patches(run: Run) -> Array:
    return draw(run.files(BSDS300), TRAIN_AND_VALIDATION, FULL.train, run.seed).values


@shared
def scored_patches(run: Run) -> Windows:
    return draw(run.files(BSDS300), "test", FULL.test, run.seed)


@shared
def fitted(run: Run, name: str) -> Any:
    """The leaderboard's model of this name."""
    return built_in_models(FULL, run.seed)[name].fit(training_patches(run))


def _over_images(run: Run, scores: Array) -> str:
    half_width = grouped_mean(scores, scored_patches(run).labels).half_width
    return f"Resampling the test images would give an interval of ±{half_width:.1f}."


paper.topic(
    "A Gaussian on BSDS300",
    "A Gaussian has no settings, so its score tests the protocol: the images, the noise, the "
    "scale and the 63 pixels.",
)


@score(
    "gaussian",
    GAUSSIAN.printed,
    where=f"{GAUSSIAN.source}, as quoted by others",
    control="a Gaussian of independent pixels",
    drift=0.01,
)
def gaussian(run: Run, dataset: Dataset) -> Measurement:
    """The test log-likelihood of a Gaussian."""
    train, test = training_patches(run), scored_patches(run).values
    scores = fitted(run, "gaussian").score_samples(test)
    return Measurement(
        over_patches(scores),
        over_patches(independent_pixels(train).score_samples(test)),
        band={"paper's sampling error": 0.25},
        note=_over_images(run, scores),
    )


paper.topic(
    "A mixture of Gaussians on BSDS300",
    "Zoran and Weiss followed the tree model with a mixture of 200 Gaussians, which is still the "
    "standard prior for patches. Its published score is a bound for our own fit to reach.",
)


# Another processor's rounding sends EM to another optimum, as another start would: hence the drift.
@score(
    "mixture", f"> {MIXTURE.printed}", where=MIXTURE.source, control="a mixture of one", drift=0.15
)
def mixture(run: Run, dataset: Dataset) -> Measurement:
    """The test log-likelihood of a mixture of 200 Gaussians."""
    from natstats.models import PatchMixture

    test = scored_patches(run).values
    scores = fitted(run, "mixture").score_samples(test)
    single = PatchMixture(1, n_iter=20, random_state=run.seed).fit(training_patches(run))
    return Measurement(
        over_patches(scores),
        over_patches(single.score_samples(test[:100_000])),
        note=_over_images(run, scores),
    )


@paper.figure("samples")
def samples(figure: Figure, run: Run) -> None:
    """Samples of each model, in order of contrast. Each patch has its own grey scale, with zero at
    mid-grey.
    """
    names, rng = ("gaussian", "mixture"), run.rng("bsds300.samples")
    for ax, name in zip(plots.panels(figure, len(names), 1, 1.3), names, strict=True):
        patches = whole_patches(fitted(run, name).sample(3 * _COLUMNS, random_state=rng))
        patches = patches[patches.std(axis=(1, 2)).argsort()]
        plots.mosaic(ax, plots.stretched(patches, signed=True), _COLUMNS)
        plots.title(ax, name)


@paper.figure("eigenvectors")
def eigenvectors(figure: Figure, run: Run) -> None:
    """The leading eigenvectors of some of the mixture's components, one component a row. The rows
    are evenly spaced in the order of total variance, from the flattest down.
    """
    (ax,) = plots.panels(figure, 1, 1, 4.1)
    completion = whole_patches(np.eye(PIXELS)).reshape(PIXELS, -1)
    covariances = completion.T @ fitted(run, "mixture").covariances_ @ completion
    order = np.trace(covariances, axis1=1, axis2=2).argsort()
    shown = order[np.linspace(0, len(order) - 1, min(12, len(order))).astype(int)]
    leading = np.linalg.eigh(covariances[shown])[1][:, :, : -_COLUMNS - 1 : -1]
    patches = whole_patches(leading.swapaxes(1, 2)[:, :, :-1].reshape(-1, PIXELS))
    plots.mosaic(ax, plots.stretched(patches, signed=True), _COLUMNS)
