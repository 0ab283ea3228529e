"""Haar coefficients of 2x2 blocks (Sec. 1)."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from natstats._base import Array
from natstats.harness import Dataset, Estimate, Measurement, Run, Verdict, shared
from natstats.images.sampling import Protocol, generator, log_patches
from natstats.papers import plots
from natstats.papers.datasets import LPM_OPTICAL, VAN_HATEREN
from natstats.papers.lpm2003 import drawing, evidence
from natstats.papers.lpm2003.evidence import (
    GAUSSIAN,
    RANGE,
    paper,
)
from natstats.papers.lpm2003.wavelets import CUSPS, cusp_distance, haar
from natstats.papers.points import (
    dead_leaves,
    each_image,
    gaussian_like,
    is_patch_file,
)
from natstats.reference.sphere import (
    normalise,
    to_patches,
)
from natstats.stats.estimate import jackknife

if TYPE_CHECKING:
    from matplotlib.figure import Figure

paper.topic(
    "Haar coefficients of 2x2 blocks (Sec. 1)",
    "Even the smallest blocks are far from Gaussian: edges and corners give their distribution "
    "cusps.",
)
_PLOT_EDGES = np.linspace(-1.5, 1.5, 62)
#: The sets of blocks that are counted in each image, and where those blocks come from.
_HIGH, _LOW, _LOW_DITHERED = range(3)
_IMAGE, _CONTROL, _GAUSSIAN = range(3)


@paper.claim(
    "haar.cusps",
    where="Fig. 1-2, note 1",
    statement="Edge, checker and corner blocks lie on the 6 axes and 8 diagonals of the Haar "
    "coefficients",
    published="14",
    unit="directions",
    kind="exact",
    rounding=0,
)
def cusp_directions(run: Run) -> Measurement:
    blocks = np.array([[[1, 1], [0, 0]], [[1, 0], [0, 1]], [[1, 0], [0, 0]]])
    turned = np.vstack([s * np.rot90(blocks, k, axes=(1, 2)) for k in range(4) for s in (1, -1)])
    on_cusp = np.isclose(normalise(haar(turned)) @ CUSPS.T, 1)
    return Measurement(Estimate.exact(on_cusp.any(axis=0).sum() - (~on_cusp.any(axis=1)).sum()))


def _near_cusps(coefficients: Array) -> int:
    return int((cusp_distance(coefficients) < 10).sum())


def _dithered(logs: Array, rng: np.random.Generator) -> Array:
    """Spread each value over its step of quantisation."""
    levels, rank = np.unique(logs, return_inverse=True)
    return np.interp(rank + rng.uniform(-0.5, 0.5, logs.shape), np.arange(len(levels)), levels)


def _cusp_counts(image: Any, protocol: Protocol, seed: int) -> Array:
    """How many blocks lie near a cusp, by set of blocks and by source."""
    blocks = log_patches(image, protocol, seed)[:, :2, :2]
    rng, near = generator(image, seed).spawn(1)[0], []
    plain, dithered = haar(blocks), haar(_dithered(blocks, rng))
    for coefficients, low, high in ((plain, 0.8, 1), (plain, 0, 0.5), (dithered, 0, 0.5)):
        length = np.linalg.norm(coefficients, axis=1).round(10)
        ranked = coefficients[np.argsort(length, kind="stable")][(length == 0).sum() :]
        part = ranked[int(low * len(ranked)) : int(high * len(ranked)) + 1]
        normal = [gaussian_like(part, len(part), rng) for _ in range(2)]
        near.append([_near_cusps(c) for c in (part, *normal)])
    return np.array(near)


@shared
def _cusp_counts_by_image(run: Run, dataset: Dataset) -> Array:
    return np.array(each_image(run, dataset, _cusp_counts))


def _excess(near: Array, blocks: int, source: int) -> Estimate:
    return jackknife(lambda total: total[blocks, source] / max(total[blocks, _GAUSSIAN], 1), near)


@paper.claim(
    "optical.haar",
    where="Fig. 1",
    statement="High-contrast blocks crowd the cusps. We measure how many times more of them lie "
    "within 10 degrees of a cusp than under a Gaussian",
    published="1.2",
    relation=">",
    kind="qualitative",
    data=[VAN_HATEREN],
    control=GAUSSIAN,
    expected=Verdict.INCONCLUSIVE,
    explanation="The cusps do hold more than a Gaussian puts there, but only by about our "
    "threshold.",
)
def cusps_at_high_contrast(run: Run, dataset: Dataset) -> Measurement:
    near = _cusp_counts_by_image(run, dataset)
    return Measurement(_excess(near, _HIGH, _IMAGE), _excess(near, _HIGH, _CONTROL))


@paper.claim(
    "optical.haar.low",
    where="Sec. 1, Fig. 1",
    statement="Low-contrast blocks have ellipsoidal contours. For the half of the blocks with "
    "least contrast, we measure how many times more lie within 10 degrees of a cusp than under a "
    "Gaussian",
    published="1.2",
    relation="<",
    kind="qualitative",
    data=[VAN_HATEREN],
    control="the high-contrast blocks of dead-leaves images",
    expected=Verdict.INCONCLUSIVE,
    explanation="At low contrast many pixels tie, which puts blocks exactly on a cusp. The paper's "
    "histogram would smooth that away, so the interval holds both readings.",
)
def cusps_at_low_contrast(run: Run, dataset: Dataset) -> Measurement:
    near, for_leaves = _cusp_counts_by_image(run, dataset), Protocol("optical", 10_000)
    leaves = np.array([_cusp_counts(image, for_leaves, run.seed) for image in dead_leaves(run)])
    dithered = _excess(near, _LOW_DITHERED, _IMAGE)
    return Measurement(
        _excess(near, _LOW, _IMAGE),
        _excess(leaves, _HIGH, _IMAGE),
        readings=[dithered],
        note="With each pixel spread over its step of quantisation, the ratio is "
        f"{dithered.value:.2f}.",
    )


def _cusp_share(groups: list[Array]) -> Estimate:
    """Of each patch's four blocks, the one with most contrast is counted."""
    rows = []
    for points in groups[:1000]:
        blocks = haar(sliding_window_view(to_patches(points), (2, 2), (1, 2))).reshape(-1, 4, 3)
        strongest = (blocks**2).sum(axis=2).round(10).argmax(axis=1)
        rows.append([_near_cusps(blocks[np.arange(len(blocks)), strongest]), len(blocks)])
    return jackknife(lambda total: 100 * total[0] / total[1], np.array(rows))


@paper.claim(
    "optical.haar.range",
    where="Fig. 2",
    statement="Range data have stronger cusps than optical data. We measure how much larger their "
    "share within 10 degrees of a cusp is than that of lpm-optical",
    published="0",
    relation=">",
    unit="%",
    kind="qualitative",
    data=RANGE,
    control=GAUSSIAN,
)
def cusps_in_range_data(run: Run, dataset: Dataset) -> Measurement:
    optical = _cusp_share(evidence.data(run, LPM_OPTICAL))

    def lead(source: evidence.Source) -> Estimate:
        share = _cusp_share(source(run, dataset))
        margin = float(np.hypot(share.half_width, optical.half_width))
        return Estimate.exact(share.value - optical.value).widen(margin)

    return Measurement(
        lead(evidence.data),
        lead(evidence.gaussian),
        note=f"Optical patches have {optical.value:.1f}%. Both figures are for the 2x2 block of "
        "highest contrast in each 3x3 patch.",
    )


def _planes(image: Any, protocol: Protocol, seed: int) -> Array:
    """Histograms of the horizontal coefficient against each of the other two."""
    horizontal, *others = haar(log_patches(image, protocol, seed)[:, :2, :2]).T
    return np.array([np.histogram2d(horizontal, y, _PLOT_EDGES)[0] for y in others], np.float32)


@paper.figure(
    "haar",
    caption="After Fig. 1-2. Joint distributions of the Haar coefficients of 2x2 blocks, two at a "
    "time. A Gaussian would have elliptical contours; edges and corners pull them into cusps. Each "
    "panel sums over the third coefficient, which blurs faint cusps. A file of patches has no "
    "contrasts to show, so synthetic dead leaves stand in for it.",
)
def draw_haar(figure: Figure, run: Run, datasets: list[Dataset]) -> None:
    axes, middles = (
        plots.panels(figure, len(datasets), 2, 3.2),
        (_PLOT_EDGES[1:] + _PLOT_EDGES[:-1]) / 2,
    )
    for k, dataset in enumerate(datasets):
        planes = np.sum(each_image(run, dataset, _planes), axis=0, dtype=float)
        stand_in = is_patch_file(run, dataset) or not run.reaches(dataset)
        for ax, plane, other in zip(axes[2 * k :], planes, ("vertical", "diagonal"), strict=False):
            logs = np.log10(np.maximum(plane.T / planes[0].sum(), 1e-9))
            image = ax.contourf(middles, middles, logs, np.arange(-6, 0.1, 0.5), cmap="viridis")
            ax.set(xlabel="horizontal (log units)", ylabel=f"{other} (log units)", aspect=1)
            plots.title(ax, drawing.label(dataset, stand_in), stand_in=stand_in)
    plots.colour_bar(figure, image, axes, "log10 of the share of blocks in a bin", aspect=30)
