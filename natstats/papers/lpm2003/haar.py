"""Haar coefficients of 2x2 blocks (Sec. 1)."""

from functools import partial

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from natstats._base import Array
from natstats.harness.claim import Claim, Measurement, Verdict
from natstats.harness.run import Run
from natstats.images.sampling import Protocol, generator, log_patches
from natstats.papers.lpm2003 import evidence
from natstats.papers.lpm2003.wavelets import CUSPS, cusp_distance, haar
from natstats.reference.sphere import normalise, to_patches
from natstats.stats.estimate import Estimate, jackknife

_PLOT_EDGES = np.linspace(-1.5, 1.5, 62)


@Claim(
    "lpm.haar.cusps",
    "Fig. 1-2, note 1",
    "Edge, checker and corner blocks lie on the 6 axes and 8 diagonals of the Haar coefficients",
    "14",
    unit="directions",
    rounding=0,
)
def _(run: Run, dataset: str) -> Measurement:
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


def _tally(image: Array, protocol: Protocol, seed: int) -> tuple[Array, Array]:
    """Blocks near a cusp, by set (high, low, low dithered) and source (image, two Gaussians).

    Also the histograms of the horizontal coefficient against each of the others.
    """
    blocks = log_patches(image, protocol, seed)[:, :2, :2]
    rng, near = generator(image, seed).spawn(1)[0], []
    plain, dithered = haar(blocks), haar(_dithered(blocks, rng))
    for coefficients, low, high in ((plain, 0.8, 1), (plain, 0, 0.5), (dithered, 0, 0.5)):
        length = np.linalg.norm(coefficients, axis=1).round(10)
        ranked = coefficients[np.argsort(length, kind="stable")][(length == 0).sum() :]
        part = ranked[int(low * len(ranked)) : int(high * len(ranked)) + 1]
        normal = [evidence.gaussian_like(part, len(part), rng) for _ in range(2)]
        near.append([_near_cusps(c) for c in (part, *normal)])
    planes = [np.histogram2d(plain[:, 0], plain[:, k], _PLOT_EDGES)[0] for k in (1, 2)]
    return np.array(near), np.array(planes, np.float32)


def _tallies(run: Run, dataset: str) -> tuple[Array, dict[str, Array]]:
    work = partial(_tally, protocol=evidence.protocol(run, dataset), seed=run.seed)
    return _pooled(evidence.each_image(run, dataset, work))


def _pooled(tallies: list[tuple[Array, Array]]) -> tuple[Array, dict[str, Array]]:
    near, planes = zip(*tallies, strict=True)
    total = np.sum(planes, axis=0, dtype=float)
    return np.array(near), {"edges": _PLOT_EDGES, "planes": total / total[0].sum()}


def _excess(near: Array, contrast: int, source: int) -> Estimate:
    return jackknife(lambda total: total[contrast, source] / max(total[contrast, 2], 1), near)


@Claim(
    "lpm.optical.haar",
    "Fig. 1",
    "High-contrast blocks crowd the cusps: their share within 10 degrees, over a Gaussian's",
    "1.2",
    ">",
    expected={"van-hateren": Verdict.INCONCLUSIVE},
    control=evidence.GAUSSIAN,
    explanation="The cusps do hold more than a Gaussian puts there, by about our threshold.",
)
def _(run: Run, dataset: str) -> Measurement:
    near, figure = run.once(_tallies, dataset)
    return Measurement(_excess(near, 0, 0), _excess(near, 0, 1), figures={"haar": figure})


@Claim(
    "lpm.optical.haar.low",
    "Sec. 1, Fig. 1",
    "In the lower half by contrast, that ratio is near 1, as for ellipsoidal contours",
    "1.2",
    "<",
    expected={"van-hateren": Verdict.INCONCLUSIVE},
    control="the high-contrast blocks of dead-leaves images",
    explanation="At low contrast many pixels tie, which puts blocks exactly on a cusp. The paper's "
    "histogram would smooth that away, so the interval holds both readings.",
)
def _(run: Run, dataset: str) -> Measurement:
    near, _ = run.once(_tallies, dataset)
    plain, dithered = _excess(near, 1, 0), _excess(near, 2, 0)
    protocol = Protocol("optical", 10_000)
    leaves, _ = _pooled([_tally(x, protocol, run.seed) for x in run.once(evidence.dead_leaves)])
    return Measurement(
        plain.envelope([dithered]),
        _excess(leaves, 0, 0),
        note=f"With each pixel spread over its step of quantisation, {dithered.value:.2f}.",
    )


def _cusp_share(groups: list[Array]) -> Estimate:
    """Of each patch's four blocks, the one with most contrast is counted."""
    rows = []
    for points in groups[:1000]:
        blocks = haar(sliding_window_view(to_patches(points), (2, 2), (1, 2))).reshape(-1, 4, 3)
        strongest = (blocks**2).sum(axis=2).round(10).argmax(axis=1)
        rows.append([_near_cusps(blocks[np.arange(len(blocks)), strongest]), len(blocks)])
    return jackknife(lambda total: 100 * total[0] / total[1], np.array(rows))


@Claim(
    "lpm.optical.haar.range",
    "Fig. 2",
    "Range data have the stronger cusps: their share within 10 degrees, less that of lpm-optical",
    "0",
    ">",
    unit="%",
    expected={"lpm-range": Verdict.REPRODUCED},
    also_reads=("lpm-optical",),
    control=evidence.GAUSSIAN,
)
def _(run: Run, dataset: str) -> Measurement:
    optical = _cusp_share(run.once(evidence.data, "lpm-optical"))

    def lead(source: evidence.Source) -> Estimate:
        share = _cusp_share(run.once(source, dataset))
        margin = float(np.hypot(share.half_width, optical.half_width))
        return Estimate.exact(share.value - optical.value).widen(margin)

    figure = {**run.once(_tallies, dataset)[1], "stand_in": not evidence.has_pixels(run, dataset)}
    return Measurement(
        lead(evidence.data),
        lead(evidence.gaussian),
        note=f"Optical patches have {optical.value:.1f}%. Both figures are for the 2x2 block of "
        "highest contrast in each 3x3 patch.",
        figures={"haar": figure},
    )
