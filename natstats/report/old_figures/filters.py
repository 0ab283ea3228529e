"""The tree model's filters, and what joins them."""

import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from scipy.sparse import coo_array
from scipy.sparse.csgraph import shortest_path

from natstats._base import Array
from natstats.papers import plots
from natstats.papers.plots import BLUE, GREY, ORANGE, Source


def filters(figure: Figure, sources: list[Source]) -> None:
    data = sources[0].data
    names = {"filters": "Filters", "features": "Features"}
    for ax, (key, name) in zip(plots.panels(figure, 2, 1, 3.6), names.items(), strict=True):
        plots.mosaic(ax, plots.stretched(data[key], signed=True), 19 if len(data[key]) > 64 else 13)
        plots.title(ax, name)


def layout(edges: Array, n: int) -> Array:
    """Places for a tree's nodes, such that unit squares around them do not overlap."""
    steps = shortest_path(coo_array((np.ones(n - 1), edges.T), (n, n)).toarray(), directed=False)
    squared = steps**2 - np.mean(steps**2, axis=0)
    values, vectors = np.linalg.eigh((squared.mean(axis=1, keepdims=True) - squared) / 2)
    # Classical scaling puts sibling leaves on one spot, so they are shaken apart.
    places = (vectors[:, -2:] * np.sqrt(abs(values[-2:]))) @ [1j, 1]
    places += 0.1 * np.exp(1j * np.arange(n))
    weights = np.divide(1, steps**2, out=np.zeros((n, n)), where=steps > 0)
    solve = np.linalg.pinv(np.diag(weights.sum(axis=1)) - weights)
    for _ in range(150):  # stress majorisation: distances on the page approach those in the tree
        apart = places[:, None] - places
        places = solve @ np.sum(weights * steps * apart / (abs(apart) + 1e-9), axis=1)
    places *= 1.2
    for _ in range(500):
        apart = places[:, None] - places
        gap = np.maximum(abs(apart.real), abs(apart.imag)) + 2 * np.eye(n)
        if gap.min() > 1.2:
            break
        places += np.sum(np.maximum(1.3 - gap, 0) * apart / (abs(apart) + 1e-9), axis=1) / 3
    xy = np.column_stack([places.real, places.imag])
    return xy - xy.min(axis=0)


def tree(figure: Figure, sources: list[Source]) -> None:
    data = sources[0].data
    n, size, _ = data["features"].shape
    corners = np.rint(size * layout(data["edges"], n)).astype(int)
    width, height = corners.max(axis=0) + size
    (ax,) = plots.panels(figure, 1, 1, min(plots.WIDTH * height / width, 9) + 0.7)
    lines = LineCollection(list((corners + (size - 1) / 2)[data["edges"]]), linewidths=2, zorder=1)
    lines.set(array=data["beta"], cmap="viridis_r", clim=(0, 1))
    ax.add_collection(lines)
    plots.paste(ax, plots.stretched(data["features"], signed=True), corners)
    label = "beta of the edge"
    plots.colour_bar(figure, lines, ax, label, location="bottom", shrink=0.4, pad=0.01, aspect=25)


def neighbours(figure: Figure, sources: list[Source]) -> None:
    data, axes = sources[0].data, plots.panels(figure, 2, 3, 2.8)
    quantities = {
        "Orientation (degrees)": data["orientation"],
        "Frequency (cycles per pixel)": data["frequency"],
        "Phase (degrees)": data["phase"],
        "Position across (pixels)": data["position"][:, 0],
        "Position down (pixels)": data["position"][:, 1],
    }
    for ax, (name, values) in zip(axes, quantities.items(), strict=False):
        shuffled, joined = values[data["shuffled_edges"]].T, values[data["edges"]].T
        ax.plot(*shuffled, "x", ms=3, mew=0.6, color=GREY, label="shuffled edges")
        ax.plot(*joined, "o", ms=3.5, mew=0, color=BLUE, label="edges of the tree")
        ax.set(xlabel="parent", ylabel="child", box_aspect=1)
        if "degrees" in name:
            ax.set(xticks=range(0, 181, 45), yticks=range(0, 181, 45))
        plots.title(ax, name)
    axes[-1].set_axis_off()
    axes[-1].legend(*axes[0].get_legend_handles_labels(), loc="center", frameon=False)


def complex_cells(figure: Figure, sources: list[Source]) -> None:
    data, axes = sources[0].data, plots.panels(figure, 1, 3, 3.1, sharey=True)
    abscissae = {
        "orientation": (data["turns"], "turn from the best (degrees)"),
        "frequency": (data["frequencies"], "cycles per pixel"),
        "phase": (data["phases"], "shift from the best (degrees)"),
    }
    for ax, (key, (x, unit)) in zip(axes, abscissae.items(), strict=True):
        curves = data[key]
        each = [np.column_stack([x, curve]) for curve in curves]
        ax.add_collection(LineCollection(each, colors=GREY, linewidths=0.4, alpha=0.3))
        ax.plot(x, np.median(curves, axis=0), color=BLUE, lw=2.2, label="median of the pairs")
        ax.plot([], [], color=GREY, lw=0.6, label="each pair")
        ax.plot([], [], "--", color=ORANGE, lw=2.2, label="median of the control")
        control = ("shuffled_" if key == "phase" else "scrambled_") + key
        if control in data:
            ax.plot(x, np.median(data[control], axis=0), "--", color=ORANGE, lw=2.2)
        ax.set(xlabel=unit, ylim=(0, 1.03))
        plots.title(ax, key.capitalize())
    axes[0].set_ylabel("energy (peak = 1)")
    plots.legend_below(figure, axes[0])
