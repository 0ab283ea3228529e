"""Unjudged company for the likelihood table: a baseline, and the choices the paper leaves open."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from natstats._base import Array
from natstats.harness.run import Run
from natstats.papers.zw2009.evidence import fitted, patches, seed, side_by_side, source
from natstats.stats.likelihood import HeldOut, default_models

MODELS = ("gaussian", "pca", "ica", "isa", "tree")
SCALINGS: dict[str, Callable[[Array], Array]] = {
    "each image standardised": lambda image: image / np.nanstd(image),
    "log images": lambda image: np.log(image + np.nanmax(image) / 255),
}


def spherical(run: Run) -> Array:
    """Test scores of one scale mixture on the whole vector: shared contrast, and nothing else."""
    from natstats.reference.mixture import Mixture

    data = run.once(patches).data
    train, test = (np.square(x).sum(axis=1, dtype=float) for x in (data.train, data.test))
    dim = data.train.shape[1]
    # Means of fifty neighbouring energies do as well as the energies, in far less time.
    pooled = np.sort(train).reshape(-1, 50).mean(axis=1)
    return Mixture.fit(pooled, np.ones(len(pooled)), n_scales=16, dim=dim).log_density(test, dim)


def folds(run: Run) -> list[HeldOut]:
    """Two splits by image, which between them test every image once."""
    images, rng = run.once(source), run.rng("zw.folds")
    half = rng.permutation(len(images.images)) % 2 == 0
    return [images.draw(rng, tested).data for tested in (half, ~half)]


def on_other_images(run: Run, name: str) -> float:
    jobs = [(default_models(seed(run, "zw.models"))[name], data) for data in run.once(folds)]
    return float(np.concatenate(side_by_side(lambda job: job[1].fit(job[0]).scores, jobs)).mean())


def table(run: Run) -> dict[str, list[float]]:
    """Each model's score, as the choices depart from the frozen protocol."""
    from sklearn.exceptions import ConvergenceWarning

    def row(data: HeldOut, **options: Any) -> list[float]:
        models = default_models(seed(run, "zw.models"), **options)
        # The slowest go first, so that the threads finish together.
        scores = side_by_side(lambda name: data.fit(models[name]).scores, MODELS[::-1])
        return [each.mean() for each in scores[::-1]]

    images, raw = run.once(source), run.once(patches).data
    rows = {
        "frozen protocol": [run.once(fitted, name).scores.mean() for name in MODELS],
        "marginal refitted": row(raw, refit_marginal=True),
        "other images": [run.once(on_other_images, name) for name in MODELS],
    }
    for label, scale in SCALINGS.items():
        scaled = images._replace(images=[scale(image) for image in images.images])
        data = scaled.draw(run.rng("zw.patches")).data
        rows[label] = row(data)
        rows[f"{label}, marginal refitted"] = row(data, refit_marginal=True)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        for solver, lengths in (("fast", (1, 3)), ("paper", (10, 50, 500))):
            for rounds in lengths:
                rows[f"{solver} solver, round {rounds}"] = row(raw, solver=solver, max_iter=rounds)
        unrotated = np.eye(images.n_components)
        rows["paper solver from PCA, round 50"] = row(raw, solver="paper", w_init=unrotated)
    return rows


def as_text(run: Run) -> str:
    from tabulate import tabulate

    rows = [[label, *scores] for label, scores in run.once(table).items()]
    return tabulate(rows, ["choice", *MODELS], floatfmt=".1f")


def as_arrays(run: Run) -> dict[str, Array]:
    rows = run.once(table)
    return {
        "choice_labels": np.array(list(rows)),
        "choice_models": np.array(MODELS),
        "choices": np.array(list(rows.values())),
    }
