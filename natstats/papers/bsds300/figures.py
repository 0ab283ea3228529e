"""Pictures of fitted models. None shows a pixel of the photographs."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from natstats.papers import plots
from natstats.papers.bsds300.patches import PIXELS, whole_patches

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_COLUMNS = 24
SAMPLES = (
    "Samples of each model, in order of contrast. Each patch has its own grey scale, with zero at "
    "mid-grey."
)
EIGENVECTORS = (
    "The leading eigenvectors of some of the mixture's components, one component a row. The rows "
    "are evenly spaced in the order of total variance, from the flattest down."
)


def draw_samples(figure: Figure, models: Mapping[str, Any], rng: np.random.Generator) -> None:
    axes = plots.panels(figure, len(models), 1, 1.3)
    for ax, (name, model) in zip(axes, models.items(), strict=True):
        patches = whole_patches(model.sample(3 * _COLUMNS, random_state=rng))
        patches = patches[patches.std(axis=(1, 2)).argsort()]
        plots.mosaic(ax, plots.stretched(patches, signed=True), _COLUMNS)
        plots.title(ax, name)


def draw_eigenvectors(figure: Figure, mixture: Any) -> None:
    (ax,) = plots.panels(figure, 1, 1, 4.1)
    completion = whole_patches(np.eye(PIXELS)).reshape(PIXELS, -1)
    covariances = completion.T @ mixture.covariances_ @ completion
    order = np.trace(covariances, axis1=1, axis2=2).argsort()
    shown = order[np.linspace(0, len(order) - 1, min(12, len(order))).astype(int)]
    leading = np.linalg.eigh(covariances[shown])[1][:, :, : -_COLUMNS - 1 : -1]
    patches = whole_patches(leading.swapaxes(1, 2)[:, :, :-1].reshape(-1, PIXELS))
    plots.mosaic(ax, plots.stretched(patches, signed=True), _COLUMNS)
