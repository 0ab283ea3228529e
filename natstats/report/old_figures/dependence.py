"""The tree model's densities: what they capture, how well they score, and their samples."""

import numpy as np
from matplotlib.figure import Figure

from natstats.papers import plots
from natstats.papers.plots import Source

MODELS = {"pca": "PCA", "ica": "ICA", "isa": "ISA", "tree": "tree"}
#: For each column of the bow-ties: the real patches, the model's samples, and what is plotted.
_BOWTIES = [
    ("ica", "independent", "bins", "one output", "another output"),
    ("isa", "isa_independent", "amplitude_bins", "one pair's amplitude", "another's amplitude"),
    ("tree", "model", "bins", "parent's output", "child's output"),
]


def bowties(figure: Figure, sources: list[Source]) -> None:
    data = sources[0].data
    shown = [column for column in _BOWTIES if column[0] in data]
    axes = plots.panels(figure, 2, len(shown), 2.5)
    for k, (real, made, bins, x, y) in enumerate(shown):
        patches = "stand-in patches" if sources[0].stand_in else "real patches"
        for ax, key, what in zip(
            axes[k :: len(shown)], (real, made), (patches, "its samples"), strict=True
        ):
            columns = data[key] / np.maximum(data[key].max(axis=0), 1e-12)
            image = plots.heat(ax, columns, np.tile(data[bins][[0, -1]], 2), aspect=1, vmin=0)
            plots.title(ax, f"{MODELS[real]}: {what}")
            ax.set(xlabel=f"{x} (s.d.)", ylabel=f"{y} (s.d.)")
    plots.colour_bar(figure, image, axes, "frequency, over the column's largest", aspect=35)


def pair_density(figure: Figure, sources: list[Source]) -> None:
    data = sources[0].data
    axes = plots.panels(figure, 1, len(data["betas"]), 2.1, sharey=True)
    levels = np.arange(-12, np.ceil(data["log_density"].max()) + 1)
    for ax, beta, surface in zip(axes, data["betas"], data["log_density"], strict=True):
        image = ax.contourf(data["axis"], data["axis"], surface, levels, extend="min")
        plots.title(ax, f"beta = {beta:g}")
        ax.set(xlabel="parent (s.d.)", aspect=1, xticks=[-3, 0, 3], yticks=[-3, 0, 3])
    axes[0].set_ylabel("child (s.d.)")
    plots.colour_bar(figure, image, axes, "log density (nats)", shrink=0.7, pad=0.02, aspect=12)


def synthetic(figure: Figure, sources: list[Source]) -> None:
    data = sources[0].data
    names = {"ica": "independent", "isa": "four pairs", "tree": "a tree"}
    kinds = [kind for kind in names if f"{kind}_filters" in data]
    axes = plots.panels(figure, len(kinds), 3, 2.4)
    planted = data["planted_filters"]
    for k, kind in enumerate(kinds):
        first, second, graph = axes[3 * k : 3 * k + 3]
        learned = data[f"{kind}_filters"]
        learned = learned * np.where(np.sum(learned * planted, axis=1) < 0, -1, 1)[:, None]
        for ax, rows, text in (
            (first, planted, f"Planted: {names[kind]}"),
            (second, learned, "Learned filters"),
        ):
            ax.imshow(rows, cmap="gray", vmin=-0.7, vmax=0.7)
            ax.set(xlabel="coordinate", ylabel="filter")
            plots.title(ax, text)
        graph.plot(*np.sort(data[f"{kind}_planted_edges"]).T, "s", ms=16, mfc="none", mec="black")
        for (i, j), beta in zip(np.sort(data[f"{kind}_edges"]), data[f"{kind}_beta"], strict=True):
            text = f"{beta:.2f}".replace("0.", ".").replace("1.00", "1")
            graph.text(i, j, text, ha="center", va="center", size=7.5, color=plots.BLUE)
        graph.set(xlabel="filter", ylabel="filter", xlim=(-0.6, 7.5), ylim=(7.6, -0.5), aspect=1)
        plots.title(graph, "Learned betas")
    for ax in axes:
        ax.set(xticks=range(8), yticks=range(8))


def likelihood(figure: Figure, sources: list[Source]) -> None:
    (ax,), (source,) = plots.panels(figure, 1, 1, 3.9), sources
    names = {"gaussian": "Gaussian", "spherical": "spherical mixture", **MODELS}
    shown = [name for name in names if name in source.data]
    estimates = [source.data[name] for name in shown]
    plots.dots(ax, range(len(shown)), estimates, label=f"measured on {source.label}")
    for row, (value, _, _) in enumerate(estimates):
        ax.text(value, row - 0.17, f"{value:.1f}", ha="center", size=plots.SMALL, color=plots.BLUE)
    claims = {row: f"zw.loglik.{name}" for row, name in enumerate(shown) if name in MODELS}
    plots.mark(ax, [plots.published(c) for c in claims.values()], list(claims), "paper")
    for row, claim in claims.items():
        place = plots.published(claim), row + 0.17
        ax.text(*place, plots.printed(claim), ha="center", va="top", size=plots.SMALL)
    plots.name_rows(ax, [names[name] for name in shown])
    ax.set_xlabel("held-out log-likelihood (nats per patch)")
    plots.legend_below(figure, ax)


def samples(figure: Figure, sources: list[Source]) -> None:
    (source,) = sources
    real = "stand-in patches" if source.stand_in else "real patches"
    names = {"gaussian": "Gaussian", **MODELS, "real": real}
    for ax, (key, name) in zip(plots.panels(figure, 2, 3, 2.85), names.items(), strict=True):
        plots.mosaic(ax, plots.stretched(source.data[key][:36], signed=True), 6)
        plots.title(ax, name)
