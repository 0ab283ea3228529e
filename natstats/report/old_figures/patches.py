"""The 2003 paper's data, and how they fill the sphere (Fig. 1-8)."""

import numpy as np
from matplotlib.figure import Figure

from natstats.papers import plots
from natstats.papers.plots import Source

_LEVELS = np.arange(-6, 0.1, 0.5)


def haar(figure: Figure, sources: list[Source]) -> None:
    axes = plots.panels(figure, len(sources), 2, 3.2)
    for k, source in enumerate(sources):
        edges = source.data["edges"]
        middles = (edges[1:] + edges[:-1]) / 2
        for ax, plane, other in zip(
            axes[2 * k :], source.data["planes"], ("vertical", "diagonal"), strict=False
        ):
            logs = np.log10(np.maximum(plane.T, 1e-9))
            image = ax.contourf(middles, middles, logs, _LEVELS, cmap="viridis")
            ax.set(xlabel="horizontal (log units)", ylabel=f"{other} (log units)", aspect=1)
            plots.title(ax, source.label, stand_in=source.stand_in)
    plots.colour_bar(figure, image, axes, "log10 of the share of blocks in a bin", aspect=30)


def images(figure: Figure, sources: list[Source]) -> None:
    axes = plots.panels(figure, len(sources), 4, 1.9)
    for ax in axes:
        ax.set_axis_off()
    for k, source in enumerate(sources):
        for ax, logs in zip(axes[4 * k : 4 * k + 4], source.data["logs"], strict=False):
            low, high = np.nanpercentile(logs, [0.5, 99.5])
            ax.imshow(logs, cmap="gray", vmin=low, vmax=high)
            ax.set_anchor("N")
            plots.title(ax, source.label, stand_in=source.stand_in, size=plots.SMALL)


def cell_density(figure: Figure, sources: list[Source]) -> None:
    left, right = plots.panels(figure, 1, 2, 3.4)
    for source in sources:
        density = source.data["density"]
        seen = density[density > 0]
        left.plot(np.arange(len(seen)) + 1, seen, color=source.colour)
        right.plot(
            source.data["volume"], source.data["share"], color=source.colour, label=source.label
        )
    left.axhline(1, color=plots.GREY, ls=":")
    left.set(xlabel="rank of the cell", ylabel="density (uniform = 1)")
    plots.logarithmic(left, "xy")
    even = np.geomspace(0.01, 100)
    right.plot(even, even, ":", color=plots.GREY, label="uniform")
    # The paper gives one bound for both kinds of data.
    bound = "lpm.optical.half_volume"
    plots.mark(right, plots.published(bound), 50, f"paper: half in {plots.printed(bound)}%")
    right.set(xlabel="volume of the densest cells (%)", ylabel="patches in them (%)")
    plots.logarithmic(right, "x")
    right.set(xlim=(0.01, 100), ylim=(0, 100))
    plots.legend_below(figure, right, 3)


def densest_cells(figure: Figure, sources: list[Source]) -> None:
    for ax, source in zip(plots.panels(figure, len(sources), 1, 1.7), sources, strict=True):
        captions = [f"{share:.1f}%" for share in source.data["top_share"]]
        plots.mosaic(ax, plots.stretched(source.data["top"], signed=False), 13, captions)
        plots.title(ax, source.label, stand_in=source.stand_in)
