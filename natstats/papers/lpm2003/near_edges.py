"""Optical patches around and along the edge manifold (Sec. 5.2-5.3)."""

from dataclasses import replace
from functools import partial

import numpy as np

from natstats._base import Array
from natstats.harness import Dataset, Estimate, Measurement, Run, Verdict, shared
from natstats.papers import plots
from natstats.papers.datasets import LPM_OPTICAL, VAN_HATEREN
from natstats.papers.loaders import loader
from natstats.papers.lpm2003 import common, drawing
from natstats.papers.lpm2003.common import (
    INNER_TUBE,
    OUTER_TUBE,
    corrected,
    optical,
    optical_in_words,
    paper,
)
from natstats.papers.lpm2003.drawing import EDGE_DISTANCE, Sample, claim, summary_figure
from natstats.papers.lpm2003.manifold import mesh_distance
from natstats.papers.lpm2003.samples import (
    group_histograms,
    group_points,
    histogram,
    pooled,
    search_groups,
    searched,
)
from natstats.papers.plots import Figure
from natstats.reference import edges
from natstats.stats import jackknife
from natstats.stats.distances import STEP, distance_histogram, share_estimate, share_within
from natstats.stats.histograms import GROUPS
from natstats.stats.power_laws import BIN_WIDTHS, EDGE_COUNT, EDGE_DENSITY, EDGE_VOLUME, PowerLaw

paper.topic(
    "Optical patches around and along the edge manifold (Sec. 5.2-5.3)",
    "Half of the optical patches lie in a thin tube around the edges, and their density rises "
    "without bound toward them.",
)


#: Fig. 16 leaves out the bins whose area element f is smaller, since their density is unstable.
_LEAST_METRIC = 0.5


def _distances(run: Run, dataset: Dataset) -> list[Array]:
    return [found.distance for found in searched(run, dataset, "nearest_edge")]


@shared
def _distances_of_variants(run: Run, dataset: Dataset) -> dict[str, list[Array]]:
    distances = {}
    for without, patches in loader(dataset).variants(run).items():
        points = [run.implementation.to_sphere(each) for each in pooled(patches, GROUPS)]
        distances[without] = [
            found.distance for found in search_groups(run, "nearest_edge", points)
        ]
    return distances


#: The slopes need every distance in their range. Their last bin may end half a degree beyond it.
_FITTED = EDGE_DENSITY.high + max(BIN_WIDTHS) / 2
#: A distance within one bin of a tube's wall is not trusted to be counted inside it.
_WALL_MARGIN = STEP
#: The rough search tries one centre in this many. That sets the speed, and changes no count.
_ROUGH_STRIDE = 11


@shared
def _mesh_distances(run: Run, dataset: Dataset) -> list[Array]:
    """The paper's distance, to its triangles' centres, wherever a claim could tell the difference.

    It lies between the true distance and that to any few of the centres.
    """
    points = np.vstack(group_points(run, dataset))
    distance = np.concatenate(_distances(run, dataset))
    near = np.flatnonzero(distance < OUTER_TUBE)
    least, most = distance[near], mesh_distance(points[near], every=_ROUGH_STRIDE)
    next_wall = np.where(least < INNER_TUBE, INNER_TUBE, OUTER_TUBE)
    near = near[(least < _FITTED) | (most > next_wall - _WALL_MARGIN)]
    distance[near] = mesh_distance(points[near])
    return np.split(distance, np.cumsum([len(group) for group in group_points(run, dataset)])[:-1])


@shared
def _meshed(run: Run, dataset: Dataset) -> Array:
    return np.array([distance_histogram(each) for each in _mesh_distances(run, dataset)])


def _with_mesh(measurement: Measurement, meshed: Estimate, more: str = "") -> Measurement:
    """The paper's mesh is not fully specified, so it is one more reading."""
    return common.noted(
        measurement, f"Distances to the paper's mesh give {meshed.value:.2f}{more}."
    )


@optical(
    "optical.within_26",
    "50",
    where="Sec. 5.2, Fig. 15",
    unit="%",
    headline=True,
    rounding=2.5,
    expected={VAN_HATEREN: Verdict.INCONCLUSIVE},
)
def within_26(run: Run, dataset: Dataset) -> Measurement:
    """The share of optical patches within 26 degrees of an edge."""
    meshed = share_estimate(_meshed(run, dataset), OUTER_TUBE)
    return _with_mesh(common.share(histogram(run, dataset, "edge"), OUTER_TUBE, meshed), meshed)


@optical(
    "optical.within_20",
    "30.95",
    where="Sec. 5.3, Eq. 27",
    unit="%",
    rounding=100 * (1.35 / 4.15 - 1.25 / 4.25) / 2,
    expected={LPM_OPTICAL: Verdict.DIFFERS, VAN_HATEREN: Verdict.INCONCLUSIVE},
    explanation={
        LPM_OPTICAL: "The set that this file samples is more concentrated than our sample of the "
        "paper's images, on which the figure holds. The mesh explains little of the gap."
    },
)
def within_20(run: Run, dataset: Dataset) -> Measurement:
    """1.3 million of the 4.2 million patches lie within 20 degrees of the manifold."""
    distances, within = histogram(run, dataset, "edge"), partial(share_within, degrees=INNER_TUBE)
    meshed = share_estimate(_meshed(run, dataset), INNER_TUBE)
    shown = group_histograms(run, dataset, "position")[:, edges.bin_metric() > _LEAST_METRIC].sum()
    found = Measurement(
        share_estimate(distances.groups, INNER_TUBE),
        control=share_estimate(distances.control, INNER_TUBE),
        band=distances.paper_error(within),
        readings=[meshed],
        note="The part of the manifold that Fig. 16 shows holds "
        f"{100 * shown / distances.total.sum():.2f}% by itself.",
    )
    return _with_mesh(corrected(found, distances.bias(within)), meshed)


def edge_slope(run: Run, dataset: Dataset, law: PowerLaw) -> Measurement:
    meshed = [law.estimate(_meshed(run, dataset), width) for width in BIN_WIDTHS]
    found = common.binned_slope(histogram(run, dataset, "edge"), law, *meshed)
    value, low, high = law.unbinned(_mesh_distances(run, dataset))
    more = f", and without bins {value:.2f} [{low:.2f}, {high:.2f}]"
    found = common.with_unbinned(_with_mesh(found, meshed[1], more), law, _distances(run, dataset))
    variants = {
        f"by maximum likelihood, without bins or {without}": law.unbinned(distances)
        for without, distances in _distances_of_variants(run.on_fast, dataset).items()
    }
    return replace(found, beside={**found.beside, **variants})


exponent = partial(optical, headline=True, expected=Verdict.INCONCLUSIVE, drift=0.01)


@exponent("optical.count_slope", "1.4", where="Fig. 13b")
def count_slope(run: Run, dataset: Dataset) -> Measurement:
    """The exponent of the optical count near edges, over 0.5 to 7 degrees.

    No amount of data can decide it, since the fit depends on bins that the paper does not give.
    Different widths give exponents that are too far apart for a pass, even with no sampling error,
    and the published figure lies among them. Only the authors' bins and mesh would settle it. The
    paper's conclusion, that the density has no bound at the edges, stands.
    """
    return edge_slope(run, dataset, EDGE_COUNT)


@exponent("optical.density_slope", "-2.5", where="Fig. 14, Eq. 24")
def density_slope(run: Run, dataset: Dataset) -> Measurement:
    """The exponent of the optical density near edges, over 0.5 to 10 degrees.

    The fit depends on the bins and the mesh, which the paper does not give. The density is not an
    exact power law, so different choices give different exponents, and the published figure lies
    among them. To decide it we would need the authors' bins and mesh, and enough patches to fill
    those bins. The paper's conclusion, that the density has no bound at the edges, stands.
    """
    return edge_slope(run, dataset, EDGE_DENSITY)


@summary_figure("within_26_of_edge")
def edge_distance(figure: Figure, samples: list[Sample]) -> None:
    """After Fig. 13. Patches and volume by distance from the manifold of edges. Lines span the
    fitted range. Only the slope of a dashed line is the paper's, not its height."""
    top, spare, left, right = plots.panels(figure, 2, 2, 3.2)
    spare.remove()
    top.set_subplotspec(figure.axes[0].get_gridspec()[0, :])  # type: ignore[index]
    drawing.draw_edge_histograms(top, samples)
    for name, text, style in (("volume_mode", "most volume", "--"), ("farthest", "farthest", "-.")):
        printed = claim(f"edge.{name}")
        label = f"paper: {text} at {printed.printed}°"
        top.axvline(printed.value, color="black", ls=style, lw=1, label=label)
    plots.legend_above(top, 3)
    even = samples[0]._replace(label="uniform points", colour=plots.GREY, total=samples[0].volume)
    for ax, shown, name, law, what in (
        (left, samples, "optical.count_slope", EDGE_COUNT, "patches"),
        (right, [even], "edge.volume_slope", EDGE_VOLUME, "volume"),
    ):
        curve = partial(drawing.power_law, law=law, histogram="edge", scale=100)
        drawing.draw_power_law(ax, shown, name, law, "edge", curve)
        ax.set(xlabel=EDGE_DISTANCE, ylabel=f"{what} (% per degree)")
    right.set_xlim(4, 35)


def _density_curve(sample: Sample) -> tuple[Array, Array]:
    total, even = sample.total("edge"), sample.volume("edge")
    scale = 100 * EDGE_DENSITY.volume(np.array(15.0)) / share_within(even, 15)
    degrees, density = drawing.power_law(sample, EDGE_DENSITY, "edge", float(scale))
    # Beyond the fitted range the volume is no power law, but there are points enough to count it.
    found, volume = (EDGE_COUNT._replace(high=30).bins(h)[1] for h in (total, even))
    ratio = found / total.sum() * even.sum() / np.maximum(volume, 1)
    return degrees, np.where(degrees > EDGE_DENSITY.high, ratio, density)


@summary_figure("within_26_of_edge")
def edge_density(figure: Figure, samples: list[Sample]) -> None:
    """After Fig. 14. The density by distance from the manifold of edges. Only the slope of the
    dashed line is the paper's, not its height."""
    (ax,), name = plots.panels(figure, 1, 1, 3.8), "optical.density_slope"
    drawing.draw_power_law(ax, samples, name, EDGE_DENSITY, "edge", _density_curve)
    ax.set(xlabel=EDGE_DISTANCE, ylabel="density (uniform = 1)")


@summary_figure("within_26_of_edge")
def edge_tube(figure: Figure, samples: list[Sample]) -> None:
    """After Fig. 15. The share of the patches in a tube around the manifold, by its width and by
    its volume."""
    left, right = plots.panels(figure, 1, 2, 3.4)
    drawing.draw_within(left, samples, "edge", drawing.DEGREES)
    drawing.draw_within(right, samples, "edge", drawing.cumulative(samples[0].volume("edge")))
    near, half, volume = map(claim, ("optical.within_20", "optical.within_26", "edge.tube_volume"))
    label = f"paper, optical: {near.value:.0f}% within 20°; {half.printed}% within 26°, "
    label += f"in {volume.printed}% of the volume"
    plots.mark(
        left, [INNER_TUBE, OUTER_TUBE, OUTER_TUBE], [near.value, half.value, volume.value], label
    )
    plots.mark(right, volume.value, half.value, "")
    left.set(xlabel=EDGE_DISTANCE, ylabel="patches within it (%)", xlim=(0, 70))
    right.set(xlabel="volume within that distance (%)", xlim=(0, 100))
    plots.legend_below(figure, left, 2)


def _density_ratio(positions: Array, peak: Array, rest: Array) -> float:
    """Eq. 27 in one region of the bins of Fig. 16, over the same in another."""
    metric = edges.bin_metric()
    high, low = (region & (metric > _LEAST_METRIC) for region in (peak, rest))
    density = positions[high].sum() / metric[high].sum()
    return density * metric[low].sum() / (positions[low].sum() + 1)


_ANGLE, _OFFSET = np.meshgrid(
    edges.ANGLE_EDGES[1:] - 3.75 / 2, edges.OFFSET_EDGES[1:] - 1 / 32, indexing="ij"
)
_PEAKS = np.array([abs((_ANGLE - angle + 180) % 360 - 180) < 7.5 for angle in (0, 90, 180, 270)])
_BORDER = abs(_OFFSET) > edges.offset_limit(_ANGLE) - 1 / 8


def _cardinal_peaks(positions: Array) -> float:
    return min(_density_ratio(positions, peak, _PEAKS.sum(axis=0) == 0) for peak in _PEAKS)


def _rotated(run: Run, dataset: Dataset) -> list[Array]:
    from scipy.stats import ortho_group

    rotation = ortho_group.rvs(8, random_state=run.rng("rotation"))
    return [points @ rotation for points in group_points(run, dataset)]


@optical_in_words(
    "optical.orientation_peaks",
    "> 1.5",
    where="Fig. 16",
    control="the same points under a random rotation",
    expected=Verdict.INCONCLUSIVE,
    drift=0.02,
)
def orientation_peaks(run: Run, dataset: Dataset) -> Measurement:
    """The density peaks at 0, 90, 180 and 270 degrees. We measure the ratio of the lowest of the
    four peaks to the density elsewhere.

    The peaks are there, as in the figure. But smooth linear gradients, which touch the manifold
    only at those four angles, produce the same peaks. The peaks therefore do not show that
    horizontal and vertical edges are commoner.
    """
    positions = histogram(run, dataset, "position")
    found = Measurement(
        jackknife(_cardinal_peaks, positions.groups),
        control=jackknife(
            _cardinal_peaks, group_histograms(run.on_fast, dataset, "position", _rotated)
        ),
        gaussian=jackknife(_cardinal_peaks, positions.control),
    )
    return corrected(found, positions.bias(_cardinal_peaks))


@optical_in_words(
    "optical.orientation_peaks.border",
    "> 1.5",
    where="Fig. 16",
    expected=Verdict.DIFFERS,
    drift=0.02,
)
def border_peak(run: Run, dataset: Dataset) -> Measurement:
    """The density peaks near the degenerate border. We measure the ratio of the density within 1/8
    pixel of it to the density elsewhere.

    The density does rise at the border, but by less than our threshold. The paper gives no figure,
    and 1.5 is our reading of its wording. The excess is modest in lpm-optical too, and absent in
    the 44 photographs. All are well above the control, whose density falls toward the border.
    """
    ratio = partial(_density_ratio, peak=_BORDER, rest=~_BORDER)
    positions = histogram(run, dataset, "position")
    found = Measurement(jackknife(ratio, positions.groups), jackknife(ratio, positions.control))
    return corrected(found, positions.bias(ratio))


@summary_figure("within_26_of_edge")
def edge_position(figure: Figure, samples: list[Sample]) -> None:
    """After Fig. 16. The density along the manifold, of patches within 20 degrees of it. For
    optical data the paper finds peaks at 0, 90, 180 and 270 degrees, and along the border."""
    from matplotlib.colors import LogNorm

    axes, metric = plots.panels(figure, len(samples), 1, 2.6), edges.bin_metric()
    for ax, sample in zip(axes, samples, strict=True):
        found = sample.total("position")
        density = found / max(found.sum(), 1) * metric.sum() / np.maximum(metric, _LEAST_METRIC)
        # An empty bin takes the lowest colour. Only the degenerate ones stay blank.
        shown = np.where(metric > _LEAST_METRIC, np.maximum(density, 0.01), np.nan)
        image = plots.heat(ax, shown.T, drawing.EDGE_PLANE, norm=LogNorm(0.1, 30))
        plots.title(ax, sample.label, stand_in=sample.stand_in)
        drawing.label_edge_plane(ax)
    label = "density (even spread = 1)"
    plots.colour_bar(figure, image, axes, label, extend="both", format="%g", aspect=15 * len(axes))
