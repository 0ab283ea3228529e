"""The binary patches, and the data around them (Fig. 18-22)."""

import numpy as np
from matplotlib.figure import Figure

from natstats.papers import plots
from natstats.papers.plots import GREY, Source, printed, published

_DISTANCE = "distance from a binary patch (degrees)"
_RANK = "class, from the commonest to the rarest"


def binary_classes(figure: Figure, sources: list[Source]) -> None:
    (ax,), data = plots.panels(figure, 1, 1, 4.4), sources[0].data
    captions = [f"{k + 1}'\n{degrees:.1f}°" for k, degrees in enumerate(data["distances"])]
    plots.mosaic(ax, data["patches"], 10, captions)


def binary_density(figure: Figure, sources: list[Source]) -> None:
    (ax,) = plots.panels(figure, 1, 1, 3.8)
    plots.power_law(ax, sources, "density", "lpm.range.density_slope", "paper, range")
    ax.set(xlabel=_DISTANCE, ylabel="density (uniform = 1)")


def binary_volume(figure: Figure, sources: list[Source]) -> None:
    axes = plots.panels(figure, 1, 3, 3.4, sharey=True)
    share, volume = "lpm.range.within_30", "lpm.binary.volume"
    for source in sources:
        data = source.data
        for ax, key in zip(axes, ("degrees", "one_cap", "union"), strict=True):
            ax.plot(data[key], data["within"], color=source.colour, label=source.label)
    axes[0].plot(data["degrees"], data["union"], ":", color=GREY, label="uniform points")
    axes[2].plot(data["union"], data["union"], ":", color=GREY)
    label = f"paper, range: {printed(share)}% within 30°, in {printed(volume)}% of the volume"
    plots.mark(axes[0], 30, published(share), label)
    axes[0].set(xlabel="distance (degrees)", ylabel="patches within it (%)", xlim=(0, 50))
    plots.title(axes[0], "To the nearest binary patch")
    for ax, key, name in ((axes[1], "one_cap", "One cap"), (axes[2], "union", "All 510 caps")):
        at_30 = np.interp(30, data["degrees"], data[key])
        plots.mark(ax, published(volume), published(share), "")
        ax.axvline(at_30, color=plots.PALE, zorder=0)
        plots.title(ax, f"{name}: {at_30:#.3g}% at 30°")
        plots.logarithmic(ax, "x")
        ax.set(xlabel="volume (% of the sphere)", xlim=(1e-4, 100), xticks=[1e-4, 0.01, 1, 100])
    axes[0].set_ylim(0, 101)
    plots.legend_below(figure, axes[0], 2)


def class_shares(figure: Figure, sources: list[Source]) -> None:
    heights = [4.4] * len(sources) + [2.3]
    *axes, last = plots.panels(figure, len(heights), 1, heights)
    for ax, source in zip(axes, sources, strict=True):
        shares = source.data["class_shares"]
        captions = [f"{a:.2f}%\n{b:.1f}%" for a, b in zip(shares, shares.cumsum(), strict=True)]
        plots.mosaic(ax, source.data["class_patches"], 10, captions)
        plots.title(ax, source.label, stand_in=source.stand_in)
        last.plot(range(1, 51), shares.cumsum(), ".-", color=source.colour, label=source.label)
    claim = "lpm.range.top_classes"
    plots.mark(last, 7, published(claim), f"paper, range: {printed(claim)}% in 7 classes")
    last.set(xlabel=_RANK, ylabel="running total (%)", ylim=(0, 105))
    plots.legend_below(figure, last)


def class_slopes(figure: Figure, sources: list[Source]) -> None:
    (ax,), claim = plots.panels(figure, 1, 1, 3.2), "lpm.range.density_slope"
    for source, marker in zip(sources, "os^v", strict=False):
        slopes = source.data["class_slopes"]
        ax.plot(range(1, 51), slopes, marker, ms=4, color=source.colour, label=source.label)
    label = f"paper, range, all classes together: {printed(claim)}"
    ax.axhline(published(claim), color="black", ls="--", lw=1.2, label=label)
    ax.set(xlabel=_RANK, ylabel="exponent of the density", xlim=(0, 51))
    plots.legend_below(figure, ax)
