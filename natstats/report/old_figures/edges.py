"""The manifold of edges, and the data around and along it (Fig. 10-17)."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap, LogNorm
from matplotlib.figure import Figure

from natstats.harness.claim import CLAIMS
from natstats.papers import plots
from natstats.papers.plots import GREY, Source, printed, published

_PLANE = (0, 360, -1.5, 1.5)
_DISTANCE = "distance from the edges (degrees)"


def _plane(ax: Axes) -> None:
    ax.set(xlabel="angle of the edge (degrees)", ylabel="offset (pixels)")
    ax.set(xticks=range(0, 361, 45), yticks=[-1, 0, 1])


def degenerate_region(figure: Figure, sources: list[Source]) -> None:
    (ax,), data = plots.panels(figure, 1, 1, 3), sources[0].data
    shades = {"rank 2": "#a9d3ee", "degenerate": "#f2f2f2"}
    plots.heat(ax, ~data["full_rank"].T, _PLANE, cmap=ListedColormap(list(shades.values())))
    for label, colour in shades.items():
        ax.fill([], [], fc=colour, ec=GREY, label=label)
    ax.plot(data["angle"], data["limit"], "k--", lw=1.2, label="paper's border")
    ax.plot(data["angle"], -data["limit"], "k--", lw=1.2)
    _plane(ax)
    plots.legend_below(figure, ax)


def edge_patches(figure: Figure, sources: list[Source]) -> None:
    (ax,), data = plots.panels(figure, 1, 1, 5), sources[0].data
    angles, offsets = data["grid"][0][0], data["grid"][1][:, 0]
    plots.mosaic(ax, data["patches"].reshape(-1, 3, 3), len(angles))
    ax.set_axis_on()
    ax.spines[:].set_visible(False)
    ax.set_xticks(4 * np.arange(len(angles)) + 1, [f"{x:g}" for x in angles])
    ax.set_yticks(4 * np.arange(len(offsets)) + 1, [f"{x:g}" for x in offsets])
    ax.set(xlabel="angle of the edge (degrees)", ylabel="offset (pixels)")


def edge_metric(figure: Figure, sources: list[Source]) -> None:
    (ax,), metric = plots.panels(figure, 1, 1, 2.8), sources[0].data["metric"]
    image = plots.heat(ax, np.where(metric > 0, metric, np.nan).T, _PLANE, vmin=0)
    plots.colour_bar(figure, image, ax, "area per radian and pixel")
    _plane(ax)


def _histograms(ax: Axes, sources: list[Source]) -> None:
    for source in sources:
        data = source.data
        ax.plot(data["middles"], data["histogram"], color=source.colour, label=source.label)
    ax.plot(data["middles"], data["uniform_histogram"], ":", color=GREY, label="uniform points")
    ax.set(xlabel=_DISTANCE, ylabel="share (% per degree)", xlim=(-1, 70))
    ax.set_ylim(bottom=0)


def edge_distance(figure: Figure, sources: list[Source]) -> None:
    top, spare, left, right = plots.panels(figure, 2, 2, 3.2)
    spare.remove()
    top.set_subplotspec(figure.axes[0].get_gridspec()[0, :])  # type: ignore[index]
    _histograms(top, sources)
    for claim, name, style in (
        ("volume_mode", "most volume", "--"),
        ("farthest", "farthest", "-."),
    ):
        label = f"paper: {name} at {printed('lpm.edge.' + claim)}°"
        top.axvline(published("lpm.edge." + claim), color="black", ls=style, lw=1, label=label)
    plots.legend_above(top, 3)
    plots.power_law(left, sources, "count", "lpm.optical.count_slope", "paper, optical")
    left.set(xlabel=_DISTANCE, ylabel="patches (% per degree)")
    uniform = Source("uniform points", sources[0].data, colour=GREY)
    plots.power_law(right, [uniform], "volume", "lpm.edge.volume_slope")
    right.set(xlabel=_DISTANCE, ylabel="volume (% per degree)", xlim=(4, 35))


def edge_density(figure: Figure, sources: list[Source]) -> None:
    (ax,) = plots.panels(figure, 1, 1, 3.8)
    plots.power_law(ax, sources, "density", "lpm.optical.density_slope", "paper, optical")
    ax.set(xlabel=_DISTANCE, ylabel="density (uniform = 1)")


def edge_tube(figure: Figure, sources: list[Source]) -> None:
    left, right = plots.panels(figure, 1, 2, 3.4)
    for source in sources:
        data = source.data
        left.plot(data["degrees"], data["within"], color=source.colour, label=source.label)
        right.plot(data["tube"], data["within"], color=source.colour)
    left.plot(data["degrees"], data["tube"], ":", color=GREY, label="uniform points")
    right.plot([0, 100], [0, 100], ":", color=GREY)
    share, near, volume = "lpm.optical.within_26", "lpm.optical.within_20", "lpm.edge.tube_volume"
    label = f"paper, optical: {published(near):.0f}% within 20°; {printed(share)}% within 26°, "
    label += f"in {printed(volume)}% of the volume"
    plots.mark(left, [20, 26, 26], [published(c) for c in (near, share, volume)], label)
    plots.mark(right, published(volume), published(share), "")
    left.set(xlabel=_DISTANCE, ylabel="patches within it (%)", xlim=(0, 70), ylim=(0, 101))
    right.set(xlabel="volume within that distance (%)", xlim=(0, 100), ylim=(0, 101))
    plots.legend_below(figure, left, 2)


def edge_position(figure: Figure, sources: list[Source]) -> None:
    axes = plots.panels(figure, len(sources), 1, 2.6)
    for ax, source in zip(axes, sources, strict=True):
        # An empty bin takes the lowest colour. Only the degenerate ones stay blank.
        density = np.maximum(source.data["position"].T, 0.01)
        image = plots.heat(ax, density, _PLANE, norm=LogNorm(0.1, 30))
        plots.title(ax, source.label, stand_in=source.stand_in)
        _plane(ax)
    label = "density (even spread = 1)"
    plots.colour_bar(figure, image, axes, label, extend="both", format="%g", aspect=15 * len(axes))


def edge_peaks(figure: Figure, sources: list[Source]) -> None:
    (ax,) = plots.panels(figure, 1, 1, 3.6)
    _histograms(ax, sources)
    top = ax.get_ylim()[1]
    classes = sources[0].data["classes"]
    ax.vlines(classes, 0, top, color=plots.PALE, lw=1, zorder=0, label="the 50 binary classes")
    peaks = [c.value for c in CLAIMS if c.id.startswith("lpm.range.edge_peaks.")]
    plots.mark(ax, peaks, np.full(len(peaks), top), "paper, range: peaks")
    ax.set_ylim(top=1.05 * top)
    plots.legend_below(figure, ax)
