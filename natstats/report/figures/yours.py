"""A user's results: their curves, and the figures that only they have."""

from functools import cache

import numpy as np
from matplotlib.figure import Figure

from natstats._base import Array
from natstats._implementation import nearest_edge
from natstats.papers import published as reference
from natstats.reference.binary import class_patches
from natstats.reference.sphere import to_sphere
from natstats.report.figures import plots
from natstats.report.figures.dependence import MODELS
from natstats.report.figures.plots import Source
from natstats.stats import curves
from natstats.stats.comparison import LEVEL
from natstats.stats.statistics import STATISTICS
from natstats.stats.summary import Summary, counts


@cache
def _uniform() -> Array:
    return np.sum(curves.uniform_distances(1_000_000, np.random.default_rng(0)), axis=1)


def curves_of(summary: Summary) -> dict[str, curves.Curves]:
    """The same data as the claims hand over, less whatever the patches are too few for."""
    enough = {n: s.enough(counts(summary, s.histogram).sum(axis=0)) for n, s in STATISTICS.items()}
    found: dict[str, curves.Curves] = {"statistics": {"summary": summary}}
    if enough["kl_bits"]:
        found["cells"] = curves.cells(summary)
    if enough["within_26_of_edge"]:
        edges = found["edges"] = curves.edges(summary, _uniform()[0])
        binaries = found["binaries"] = curves.binaries(summary, _uniform()[1])
        if not enough["edge_density_slope"]:
            edges["density"]["slope"] = edges["count"]["slope"] = None
        if not enough["binary_density_slope"]:
            binaries["density"]["slope"] = None
        if summary.kind != "optical":
            classes = nearest_edge(to_sphere(class_patches())).distance
            found["range_edges"] = {**edges, "classes": classes}
    return found


def statistics(figure: Figure, sources: list[Source]) -> None:
    kind = "optical" if sources[0].data["summary"].kind == "optical" else "range"
    claims, found = reference.published(kind), [s.data["summary"].statistics() for s in sources]
    axes = plots.panels(figure, 3, 2, 1 + 0.2 * len(sources))
    for ax, (name, statistic) in zip(axes, STATISTICS.items(), strict=True):
        blanks = {} if name in claims else {len(sources): "not reported"}
        for row, (source, estimates) in enumerate(zip(sources, found, strict=True)):
            if estimates[name]:
                plots.dots(ax, [row], [estimates[name]], source.colour)
            else:
                blanks[row] = "too few patches"
        if claim := claims.get(name):
            marker = "<" if claim.relation == "<" else "D"
            ax.plot(claim.value, len(sources), **{**plots.PAPER, "marker": marker})
        for row, text in blanks.items():
            style = {"color": plots.GREY, "size": plots.SMALL, "backgroundcolor": "white"}
            ax.text(
                0.5, row, text, style, ha="center", va="center", transform=ax.get_yaxis_transform()
            )
        plots.name_rows(ax, [*(source.label for source in sources), f"paper, {kind}"])
        ax.margins(x=0.15)
        ax.locator_params(axis="x", nbins=5)
        if not ax.lines:
            ax.set_xticks([])
        plots.title(ax, statistic.label)


def differences(figure: Figure, sources: list[Source]) -> None:
    (ax,), found = plots.panels(figure, 1, 1, 4.6), sources[0].data["statistics"]
    estimates = np.array([(d.value, d.low, d.high) for d in found.values()])
    clear = np.array([d.p_value <= LEVEL for d in found.values()])
    ax.axvline(0, color="black", lw=0.8)
    plots.dots(
        ax, np.flatnonzero(clear), estimates[clear], plots.RED, marker="s", label=f"p ≤ {LEVEL}"
    )
    plots.dots(ax, np.flatnonzero(~clear), estimates[~clear], plots.GREY, label=f"p > {LEVEL}")
    plots.name_rows(ax, list(found))
    ax.set_xlabel("B - A (percentage points)")
    plots.legend_below(figure, ax)


def class_differences(figure: Figure, sources: list[Source]) -> None:
    found = sources[0].data["classes"]
    moved = sorted(range(len(found)), key=lambda k: -abs(found[k].value))[:12]
    left, ax = plots.panels(figure, 1, 2, 4.2, width_ratios=[1, 16])
    plots.mosaic(left, class_patches()[moved], 1)
    left.set(ylim=(4 * len(moved) - 1, -1), aspect=1, anchor="E")
    ax.axvline(0, color="black", lw=0.8)
    plots.dots(
        ax, range(len(moved)), [(found[k].value, found[k].low, found[k].high) for k in moved]
    )
    plots.name_rows(ax, [f"{k + 1}'" for k in moved])
    ax.set_xlabel("share of the patches in the class, B - A (percentage points)")


def likelihood(figure: Figure, sources: list[Source]) -> None:
    table = sources[0].data["table"]
    heights = [0.9 + 0.28 * len(rows) for rows in (table.models, table.gains, MODELS)]
    scores, gains, paper = plots.panels(figure, 3, 1, heights)
    for ax, estimates in ((scores, table.models), (gains, table.gains)):
        plots.dots(ax, range(len(estimates)), list(estimates.values()))
        plots.name_rows(ax, list(estimates))
    plots.title(scores, "Your images")
    plots.title(gains, "Your images, paired with the Gaussian patch by patch")
    plots.mark(paper, [plots.published(f"zw.loglik.{m}") for m in MODELS], range(len(MODELS)), "")
    plots.name_rows(paper, list(MODELS))
    plots.title(paper, "The paper, with its own images and protocol")
    for ax in (scores, paper):
        ax.set_xlabel("held-out log-likelihood (nats per patch)")
    gains.set_xlabel("gain over the Gaussian (nats per patch)")
