"""Optical patches by their distance from the edge manifold (Sec. 5.2)."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from natstats._base import Array
from natstats.harness import Dataset, Estimate, Measurement, Run, Verdict, shared
from natstats.papers import plots
from natstats.papers.datasets import LPM_OPTICAL, VAN_HATEREN
from natstats.papers.lpm2003 import drawing, evidence, measures
from natstats.papers.lpm2003.drawing import (
    DEGREES,
    Curve,
    Sample,
    claim,
    cumulative,
    summary_figure,
)
from natstats.papers.lpm2003.evidence import (
    GAUSSIAN,
    OPTICAL,
    PAPER_PATCHES,
    paper,
)
from natstats.papers.lpm2003.mesh import mesh_distance
from natstats.reference import edges
from natstats.stats.distances import (
    EDGE_COUNT,
    EDGE_DENSITY,
    EDGE_VOLUME,
    PowerLaw,
    distance_histogram,
    share_estimate,
    share_within,
)
from natstats.stats.summary import GROUPS

if TYPE_CHECKING:
    from matplotlib.figure import Figure

paper.topic(
    "Optical patches around and along the edge manifold (Sec. 5.2-5.3)",
    "Half of the optical patches lie in a thin tube around the edges, and their density rises "
    "without bound toward them.",
)
_PATCHES = PAPER_PATCHES["optical"]


def _histograms(run: Run, dataset: Dataset) -> tuple[Array, Array]:
    """Of distance, for the data and for the control."""
    control = evidence.groups(run, dataset, "edge", evidence.gaussian)
    return evidence.groups(run, dataset, "edge"), control


@shared
def _distances(run: Run, dataset: Dataset, source: evidence.Source) -> list[Array]:
    groups = evidence.pooled(source(run, dataset), GROUPS)
    return [run.implementation.nearest_edge(points).distance for points in groups]


@shared
def _mesh_distances(run: Run, dataset: Dataset) -> list[Array]:
    """The paper's distance, to the centres of its triangles."""
    found = [distance.copy() for distance in _distances(run, dataset, evidence.data)]
    for points, distance in zip(
        evidence.pooled(evidence.data(run, dataset), GROUPS), found, strict=True
    ):
        near = distance < 26  # the mesh is never nearer, and no claim looks farther
        distance[near] = mesh_distance(points[near])
    return found


def _mesh_histograms(run: Run, dataset: Dataset) -> Array:
    return np.array([distance_histogram(group) for group in _mesh_distances(run, dataset)])


def _with_mesh(measurement: Measurement, *meshed: Estimate) -> Measurement:
    """The paper's mesh is not fully specified, so it is one more reading."""
    return replace(
        measurement,
        readings=[*measurement.readings, *meshed],
        note=f"{measurement.note} Distances to the paper's mesh give {meshed[0].value:.2f}.",
    )


@paper.claim(
    "optical.within_26",
    where="Sec. 5.2, Fig. 15",
    statement="The share of optical patches within 26 degrees of an edge",
    published="50",
    unit="%",
    headline=True,
    rounding=2.5,
    data=OPTICAL,
    control=GAUSSIAN,
    expected={VAN_HATEREN: Verdict.INCONCLUSIVE},
)
def within_26(run: Run, dataset: Dataset) -> Measurement:
    share = measures.share(*_histograms(run, dataset), 26, _PATCHES)
    return _with_mesh(share, share_estimate(_mesh_histograms(run, dataset), 26))


@paper.claim(
    "optical.within_20",
    where="Sec. 5.3, Eq. 27",
    statement="1.3 million of the 4.2 million patches lie within 20 degrees of the manifold",
    published="30.95",
    unit="%",
    rounding=100 * (1.35 / 4.15 - 1.25 / 4.25) / 2,
    data=OPTICAL,
    control=GAUSSIAN,
    expected={LPM_OPTICAL: Verdict.DIFFERS, VAN_HATEREN: Verdict.INCONCLUSIVE},
    explanation="The share lies just above what the two rounded counts allow. The mesh explains "
    "little of that. The paper's count may leave out the bins whose area element f is under 0.5, "
    "as its figure does. No conclusion rests on it.",
)
def within_20(run: Run, dataset: Dataset) -> Measurement:
    groups, control = _histograms(run, dataset)
    band = evidence.paper_error(partial(share_within, degrees=20), groups, _PATCHES)
    shown = evidence.groups(run, dataset, "position")[:, edges.bin_metric() > 0.5].sum()
    note = f"The bins with f over 0.5 alone hold {100 * shown / groups.sum():.2f}%."
    share = Measurement(share_estimate(groups, 20), share_estimate(control, 20), band, note)
    return _with_mesh(share, share_estimate(_mesh_histograms(run, dataset), 20))


def binned_slope(law: PowerLaw, run: Run, dataset: Dataset) -> Measurement:
    slope = measures.binned_slope(law, *_histograms(run, dataset), _PATCHES)
    meshed = _mesh_histograms(run, dataset)
    return _with_mesh(slope, *(law.estimate(meshed, width) for width in (0.5, 0.2, 1.0)))


def unbinned_slope(law: PowerLaw, run: Run, dataset: Dataset) -> Measurement:
    real, control = (_distances(run, dataset, s) for s in (evidence.data, evidence.gaussian))
    slope = measures.unbinned_slope(law, real, control, _PATCHES)
    meshed = "{:.2f} [{:.2f}, {:.2f}]".format(*law.unbinned(_mesh_distances(run, dataset)))
    return replace(slope, note=f"{slope.note} Distances to the paper's mesh would give {meshed}.")


for name, law, where, exponent, quantity, from_pixels in (
    ("count_slope", EDGE_COUNT, "Fig. 13b", "1.4", "the optical count", Verdict.DIFFERS),
    (
        "density_slope",
        EDGE_DENSITY,
        "Fig. 14, Eq. 24",
        "-2.5",
        "the optical density",
        Verdict.INCONCLUSIVE,
    ),
):
    common: dict[str, Any] = {
        "where": where,
        "published": exponent,
        "data": OPTICAL,
        "control": GAUSSIAN,
    }
    paper.claim(
        f"optical.{name}",
        statement=f"The exponent of {quantity} near edges, over {law.low} to {law.high} degrees",
        headline=True,
        expected=Verdict.INCONCLUSIVE,
        drift=0.01,
        **common,
    )(partial(binned_slope, law))
    paper.claim(
        f"optical.{name}.unbinned",
        statement=f"The exponent of {quantity} near edges, by maximum likelihood and without bins",
        expected={LPM_OPTICAL: Verdict.DIFFERS, VAN_HATEREN: from_pixels},
        explanation="This is not the paper's method, which fits a line to binned distances from a "
        "mesh. The mesh steepens the exponent, and the bins matter because the density is no exact "
        "power law. The conclusion, that the density has no bound at the edges, stands.",
        drift=0.01,
        **common,
    )(partial(unbinned_slope, law))


@summary_figure(
    "After Fig. 13. Patches and volume by distance from the manifold of edges. Lines span the "
    "fitted range. Only the slope of a dashed line is the paper's, not its height.",
    needs="within_26_of_edge",
)
def edge_distance(figure: Figure, samples: list[Sample]) -> None:
    top, spare, left, right = plots.panels(figure, 2, 2, 3.2)
    spare.remove()
    top.set_subplotspec(figure.axes[0].get_gridspec()[0, :])  # type: ignore[index]
    drawing.draw_edge_histograms(top, samples)
    for name, text, style in (("volume_mode", "most volume", "--"), ("farthest", "farthest", "-.")):
        printed = claim(f"edge.{name}")
        label = f"paper: {text} at {printed.printed}°"
        top.axvline(printed.value, color="black", ls=style, lw=1, label=label)
    plots.legend_above(top, 3)
    counts = [
        Curve.of(s, EDGE_COUNT, s.total("edge"), 100, fitted=s.suffices_for("edge_density_slope"))
        for s in samples
    ]
    drawing.draw_power_law(left, counts, EDGE_COUNT, claim("optical.count_slope"), "paper, optical")
    left.set(xlabel=drawing.EDGE_DISTANCE, ylabel="patches (% per degree)")
    uniform = samples[0]._replace(label="uniform points", colour=plots.GREY)
    volume = Curve.of(uniform, EDGE_VOLUME, uniform.uniform().edge.sum(axis=0), 100, fitted=True)
    drawing.draw_power_law(right, [volume], EDGE_VOLUME, claim("edge.volume_slope"), "paper")
    right.set(xlabel=drawing.EDGE_DISTANCE, ylabel="volume (% per degree)", xlim=(4, 35))


def _density_curve(sample: Sample) -> Curve:
    total, uniform = sample.total("edge"), sample.uniform().edge.sum(axis=0)
    scale = EDGE_DENSITY.volume(np.array(15.0)) / (share_within(uniform, 15) / 100)
    curve = Curve.of(
        sample, EDGE_DENSITY, total, float(scale), fitted=sample.suffices_for("edge_density_slope")
    )
    # Beyond the fitted range the volume is no power law, but there are points enough to count it.
    found, volume = (EDGE_COUNT._replace(high=30).bins(h)[1] for h in (total, uniform))
    counted = found / total.sum() * uniform.sum() / np.maximum(volume, 1)
    return curve._replace(values=np.where(curve.degrees > EDGE_DENSITY.high, counted, curve.values))


@summary_figure(
    "After Fig. 14. The density by distance from the manifold of edges. Only the slope of the "
    "dashed line is the paper's, not its height.",
    needs="within_26_of_edge",
)
def edge_density(figure: Figure, samples: list[Sample]) -> None:
    (ax,), curves = plots.panels(figure, 1, 1, 3.8), [_density_curve(s) for s in samples]
    drawing.draw_power_law(
        ax, curves, EDGE_DENSITY, claim("optical.density_slope"), "paper, optical"
    )
    ax.set(xlabel=drawing.EDGE_DISTANCE, ylabel="density (uniform = 1)")


@summary_figure(
    "After Fig. 15. The share of the patches in a tube around the manifold, by its width and by "
    "its volume.",
    needs="within_26_of_edge",
)
def edge_tube(figure: Figure, samples: list[Sample]) -> None:
    left, right = plots.panels(figure, 1, 2, 3.4)
    tube = cumulative(samples[0].uniform().edge.sum(axis=0))
    for sample in samples:
        within = cumulative(sample.total("edge"))
        left.plot(DEGREES, within, color=sample.colour, label=sample.label)
        right.plot(tube, within, color=sample.colour)
    left.plot(DEGREES, tube, ":", color=plots.GREY, label="uniform points")
    right.plot([0, 100], [0, 100], ":", color=plots.GREY)
    near, share, volume = map(claim, ("optical.within_20", "optical.within_26", "edge.tube_volume"))
    label = f"paper, optical: {near.value:.0f}% within 20°; {share.printed}% within 26°, "
    label += f"in {volume.printed}% of the volume"
    plots.mark(left, [20, 26, 26], [near.value, share.value, volume.value], label)
    plots.mark(right, volume.value, share.value, "")
    left.set(
        xlabel=drawing.EDGE_DISTANCE, ylabel="patches within it (%)", xlim=(0, 70), ylim=(0, 101)
    )
    right.set(xlabel="volume within that distance (%)", xlim=(0, 100), ylim=(0, 101))
    plots.legend_below(figure, left, 2)
