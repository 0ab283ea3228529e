"""Optical patches around and along the edge manifold (Sec. 5.2-5.3)."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from natstats._base import Array
from natstats._implementation import nearest_edge
from natstats.harness.claim import Claim, Measurement, Verdict
from natstats.harness.run import Run
from natstats.papers.lpm2003 import evidence, shapes
from natstats.papers.lpm2003.mesh import mesh_distance
from natstats.reference import edges
from natstats.stats import curves
from natstats.stats.distances import (
    EDGE_COUNT,
    EDGE_DENSITY,
    PowerLaw,
    distance_histogram,
    share_estimate,
    share_within,
)
from natstats.stats.estimate import Estimate, jackknife
from natstats.stats.summary import GROUPS

_PATCHES = evidence.PAPER_PATCHES["optical"]


def _distances(run: Run, dataset: str) -> tuple[Array, Array]:
    data, control = evidence.data, evidence.gaussian
    return evidence.groups(run, dataset, "edge", data), evidence.groups(
        run, dataset, "edge", control
    )


def _by_mesh(run: Run, dataset: str) -> Array:
    """Groups of histograms of the paper's distance, to the centres of its triangles."""
    images = run.once(evidence.data, dataset)
    groups = np.zeros((min(GROUPS, len(images)), 900), int)
    for k in range(len(groups)):
        points = np.vstack(images[k::GROUPS])
        distance = nearest_edge(points).distance
        near = distance < 26  # the mesh is never nearer, and no claim looks farther
        distance[near] = mesh_distance(points[near])
        groups[k] = distance_histogram(distance)
    return groups


def _with_mesh(measurement: Measurement, meshed: Estimate) -> Measurement:
    """The paper's mesh is not fully specified, so it counts as an open choice."""
    return replace(
        measurement,
        estimate=measurement.estimate.envelope([meshed]),
        note=f"{measurement.note} Against the paper's mesh, {meshed.value:.2f}.".strip(),
    )


@Claim(
    "lpm.optical.within_26",
    "Sec. 5.2, Fig. 15",
    "About half the patches lie within 26 degrees of the manifold",
    "50",
    unit="%",
    rounding=2.5,
    expected={"lpm-optical": Verdict.REPRODUCED, "van-hateren": Verdict.INCONCLUSIVE},
    control=evidence.GAUSSIAN,
)
def _(run: Run, dataset: str) -> Measurement:
    figure = curves.edges(evidence.summary(run, dataset), run.once(evidence.uniform)[0].sum(axis=0))
    share = replace(
        shapes.share(*_distances(run, dataset), 26, _PATCHES), figures={"edges": figure}
    )
    return _with_mesh(share, share_estimate(run.once(_by_mesh, dataset), 26))


@Claim(
    "lpm.optical.within_20",
    "Sec. 5.3, Eq. 27",
    "1.3e6 of the 4.2e6 patches lie within 20 degrees of the manifold",
    "30.95",
    unit="%",
    rounding=100 * (1.35 / 4.15 - 1.25 / 4.25) / 2,
    expected={"lpm-optical": Verdict.DIFFERS, "van-hateren": Verdict.INCONCLUSIVE},
    control=evidence.GAUSSIAN,
    explanation="The share lies just above what the two rounded counts allow. The mesh explains "
    "little of that. The paper's count may leave out the bins with f under 0.5, as its figure "
    "does. No conclusion rests on it.",
)
def _(run: Run, dataset: str) -> Measurement:
    groups, control = _distances(run, dataset)
    band = evidence.paper_error(partial(share_within, degrees=20), groups, _PATCHES)
    shown = evidence.groups(run, dataset, "position")[:, edges.bin_metric() > 0.5].sum()
    note = f"In the bins with f over 0.5 alone, {100 * shown / groups.sum():.2f}%."
    share = Measurement(share_estimate(groups, 20), share_estimate(control, 20), band, note)
    return _with_mesh(share, share_estimate(run.once(_by_mesh, dataset), 20))


def _slope(law: PowerLaw, run: Run, dataset: str) -> Measurement:
    slope = shapes.slope(law, *_distances(run, dataset), _PATCHES)
    return _with_mesh(slope, law.over_widths(run.once(_by_mesh, dataset)))


Claim(
    "lpm.optical.count_slope",
    "Fig. 13b",
    "The exponent of the number of patches at a distance from the manifold, over 0.5 to 7 degrees",
    "1.4",
    expected={"lpm-optical": Verdict.INCONCLUSIVE, "van-hateren": Verdict.INCONCLUSIVE},
    control=evidence.GAUSSIAN,
    drift=0.01,
)(partial(_slope, EDGE_COUNT))
Claim(
    "lpm.optical.density_slope",
    "Fig. 14, Eq. 24",
    "The exponent of the density at a distance from the manifold, over 0.5 to 10 degrees",
    "-2.5",
    expected={"lpm-optical": Verdict.INCONCLUSIVE, "van-hateren": Verdict.INCONCLUSIVE},
    control=evidence.GAUSSIAN,
    drift=0.01,
)(partial(_slope, EDGE_DENSITY))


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


def _along(
    statistic: Callable[[Array], float], control: evidence.Source, run: Run, dataset: str
) -> Measurement:
    data, false, gaussian = (
        jackknife(statistic, evidence.groups(run, dataset, "position", source))
        for source in (evidence.data, control, evidence.gaussian)
    )
    return Measurement(data, false, gaussian=None if control is evidence.gaussian else gaussian)


Claim(
    "lpm.optical.orientation_peaks",
    "Fig. 16",
    "The density peaks at 0, 90, 180 and 270 degrees: the least of the four, over that elsewhere",
    "1.5",
    ">",
    expected={"lpm-optical": Verdict.INCONCLUSIVE, "van-hateren": Verdict.INCONCLUSIVE},
    control=evidence.ROTATED,
    explanation="The peaks are there, as in the figure. But plain gradients touch the manifold "
    "only at those four angles, so they do not show that level and upright edges are commoner.",
    drift=0.02,
)(partial(_along, _cardinal_peaks, evidence.rotated))
Claim(
    "lpm.optical.orientation_peaks.border",
    "Fig. 16",
    "The density within 1/8 pixel of the degenerate border, over that elsewhere",
    "1.5",
    ">",
    expected={"lpm-optical": Verdict.DIFFERS, "van-hateren": Verdict.DIFFERS},
    control=evidence.GAUSSIAN,
    explanation="The paper gives no figure; 1.5 is our reading of its wording. The excess is "
    "modest in the authors' patches, and absent in the 44 photographs. Both are well above the "
    "control, whose density falls toward the border.",
    drift=0.02,
)(partial(_along, _border_peak, evidence.gaussian))
