"""Unjudged company for the likelihood table: a baseline, and the choices the paper leaves open."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from natstats._base import Array
from natstats.harness import (
    Alternatives,
    Run,
    shared,
)
from natstats.papers.datasets import HELSINKI
from natstats.papers.zw2009.evidence import (
    GAUSSIAN,
    ICA,
    ISA,
    PCA,
    TREE,
    Model,
    fitted,
    patches,
    scores_if_cut_short,
    side_by_side,
    source,
    unfitted,
)
from natstats.reference.mixture import Mixture
from natstats.stats.likelihood import HeldOut

MODELS = (GAUSSIAN, PCA, ICA, ISA, TREE)
SCALINGS: dict[str, Callable[[Array], Array]] = {
    "each image standardised": lambda image: image / np.nanstd(image),
    "log images": lambda image: np.log(image + np.nanmax(image) / 255),
}


@shared
def spherical(run: Run) -> Array:
    """Test scores of one scale mixture on the whole vector: shared contrast, and nothing else."""
    data = patches(run)
    train, test = (np.square(x).sum(axis=1, dtype=float) for x in (data.train, data.test))
    dim = data.train.shape[1]
    # Means of fifty neighbouring energies do as well as the energies, in far less time.
    pooled = np.sort(train).reshape(-1, 50).mean(axis=1)
    return Mixture.fit(pooled, np.ones(len(pooled)), n_scales=16, dim=dim).log_density(test, dim)


@shared
def folds(run: Run) -> list[HeldOut]:
    """Two splits by image, which between them test every image once."""
    images, rng = source(run), run.rng("zw.folds")
    half = rng.permutation(len(images.images)) % 2 == 0
    return [images.draw(rng, tested) for tested in (half, ~half)]


def on_other_images(run: Run, model: Model) -> float:
    scores = side_by_side(lambda data: data.fit(unfitted(run, model)).scores, folds(run))
    return float(np.concatenate(scores).mean())


@shared
def scores_by_protocol(run: Run) -> dict[str, list[float]]:
    """The score of each of MODELS, as the choices depart from the judged protocol."""

    def row(data: HeldOut, **options: Any) -> list[float]:
        estimators = [unfitted(run, model, **options) for model in MODELS]
        # The slowest go first, so that the threads finish together.
        scores = side_by_side(partial(scores_if_cut_short, data=data), estimators[::-1])
        return [each.mean() for each in scores[::-1]]

    images, raw = source(run), patches(run)
    rows = {
        "as judged": [fitted(run, model).scores.mean() for model in MODELS],
        "marginal refitted": row(raw, refit_marginal=True),
        "other images": [on_other_images(run, model) for model in MODELS],
    }
    for label, scale in SCALINGS.items():
        scaled = images._replace(images=[scale(image) for image in images.images])
        data = scaled.draw(run.rng("zw.patches"))
        rows[label] = row(data)
        rows[f"{label}, marginal refitted"] = row(data, refit_marginal=True)
    for solver, lengths in (("fast", (1, 3)), ("paper", (10, 50, 500))):
        for rounds in lengths:
            rows[f"{solver} solver, round {rounds}"] = row(raw, solver=solver, max_iter=rounds)
    unrotated = np.eye(images.n_components)
    rows["paper solver from PCA, round 50"] = row(raw, solver="paper", w_init=unrotated)
    return rows


def alternatives(run: Run, models: tuple[Model, ...], conclusion: str) -> Alternatives | None:
    """Under --full, these models' scores by protocol. PCA has no solver to vary."""
    if not run.full:
        return None
    rows = {
        label: [scores[MODELS.index(model)] for model in models]
        for label, scores in scores_by_protocol(run).items()
        if models != (PCA,) or "solver" not in label
    }
    headers = ["protocol", *(f"{model.label} (nats)" for model in models)]
    return Alternatives(headers, rows, conclusion if run.reaches(HELSINKI) else "", decimals=1)
