"""Optical patches by their place along the edge manifold (Sec. 5.3)."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from natstats._base import Array
from natstats.harness import Dataset, Measurement, Run, Verdict, shared
from natstats.papers import plots
from natstats.papers.lpm2003 import drawing, evidence
from natstats.papers.lpm2003.drawing import (
    Sample,
    summary_figure,
)
from natstats.papers.lpm2003.evidence import (
    GAUSSIAN,
    OPTICAL,
    paper,
)
from natstats.reference import edges
from natstats.stats.estimate import jackknife
from natstats.stats.summary import GROUPS

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def _density_ratio(positions: Array, peak: Array, rest: Array) -> float:
    """Eq. 27 in one region of the bins of Fig. 16, over the same in another."""
    metric = edges.bin_metric()
    high, low = (region & (metric > 0.5) for region in (peak, rest))
    return (
        positions[high].sum() / metric[high].sum() * metric[low].sum() / (positions[low].sum() + 1)
    )


_ANGLE, _OFFSET = np.meshgrid(
    edges.ANGLE_EDGES[1:] - 3.75 / 2, edges.OFFSET_EDGES[1:] - 1 / 32, indexing="ij"
)


def _cardinal_peaks(positions: Array) -> float:
    peaks = [abs((_ANGLE - angle + 180) % 360 - 180) < 7.5 for angle in (0, 90, 180, 270)]
    return min(_density_ratio(positions, peak, ~np.any(peaks, axis=0)) for peak in peaks)


def _border_peak(positions: Array) -> float:
    border = abs(_OFFSET) > edges.offset_limit(_ANGLE) - 1 / 8
    return _density_ratio(positions, border, ~border)


@shared
def _rotated(run: Run, dataset: Dataset) -> list[Array]:
    from scipy.stats import ortho_group

    rotation = ortho_group.rvs(8, random_state=run.rng("rotation"))
    return [points @ rotation for points in evidence.data(run, dataset)[:GROUPS]]


@paper.claim(
    "optical.orientation_peaks",
    where="Fig. 16",
    statement="The density peaks at 0, 90, 180 and 270 degrees. We measure the ratio of the lowest "
    "of the four peaks to the density elsewhere",
    published="1.5",
    relation=">",
    kind="qualitative",
    data=OPTICAL,
    control="the same points under a random rotation",
    expected=Verdict.INCONCLUSIVE,
    explanation="The peaks are there, as in the figure. But linear gradients touch the manifold "
    "only at those four angles and give the same peaks. The peaks therefore do not show that "
    "horizontal and vertical edges are commoner.",
    drift=0.02,
)
def orientation_peaks(run: Run, dataset: Dataset) -> Measurement:
    real, control, gaussian = (
        jackknife(_cardinal_peaks, evidence.groups(run, dataset, "position", source))
        for source in (evidence.data, _rotated, evidence.gaussian)
    )
    return Measurement(real, control, gaussian=gaussian)


@paper.claim(
    "optical.orientation_peaks.border",
    where="Fig. 16",
    statement="The density peaks near the degenerate border. We measure the ratio of the density "
    "within 1/8 pixel of it to the density elsewhere",
    published="1.5",
    relation=">",
    kind="qualitative",
    data=OPTICAL,
    control=GAUSSIAN,
    expected=Verdict.DIFFERS,
    explanation="The paper gives no figure; 1.5 is our reading of its wording. The excess is "
    "modest in the authors' patches, and absent in the 44 photographs. Both are well above the "
    "control, whose density falls toward the border.",
    drift=0.02,
)
def border_peak(run: Run, dataset: Dataset) -> Measurement:
    real, control = (
        jackknife(_border_peak, evidence.groups(run, dataset, "position", source))
        for source in (evidence.data, evidence.gaussian)
    )
    return Measurement(real, control)


@summary_figure(
    "After Fig. 16. The density along the manifold, of patches within 20 degrees of it. For "
    "optical data the paper finds peaks at 0, 90, 180 and 270 degrees, and along the border.",
    needs="within_26_of_edge",
)
def edge_position(figure: Figure, samples: list[Sample]) -> None:
    from matplotlib.colors import LogNorm

    axes, metric = plots.panels(figure, len(samples), 1, 2.6), edges.bin_metric()
    for ax, sample in zip(axes, samples, strict=True):
        found = sample.total("position")
        density = found / max(found.sum(), 1) * metric.sum() / np.maximum(metric, 0.5)
        # An empty bin takes the lowest colour. Only the degenerate ones stay blank.
        shown = np.where(metric > 0.5, np.maximum(density, 0.01), np.nan)
        image = plots.heat(ax, shown.T, drawing.EDGE_PLANE, norm=LogNorm(0.1, 30))
        plots.title(ax, sample.label, stand_in=sample.stand_in)
        drawing.label_edge_plane(ax)
    label = "density (even spread = 1)"
    plots.colour_bar(figure, image, axes, label, extend="both", format="%g", aspect=15 * len(axes))
