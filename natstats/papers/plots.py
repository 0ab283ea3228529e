"""The few kinds of plot that all figures are made of."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from natstats._base import Array, number, printable

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
else:  # matplotlib is slow to import, and is loaded only when something is drawn
    Axes = Figure = Any

# Okabe and Ito's colours, which colour-blind readers can tell apart. Black is for the papers.
BLUE, ORANGE, GREEN, PINK, RED = "#0072b2", "#e69f00", "#009e73", "#cc79a7", "#d55e00"
COLOURS = (BLUE, ORANGE, GREEN, PINK, RED)
GREY, PALE = "#767676", "#dcdcdc"
WIDTH, SMALL = 8.0, 8.5
PAPER: dict[str, Any] = {"color": "black", "marker": "D", "ms": 6, "mfc": "none", "ls": "none"}
#: matplotlib would read a user's dollar signs as mathematics.
PLAIN: dict[str, Any] = {"parse_math": False, "usetex": False}


def panels(
    figure: Figure, rows: int, columns: int, height: float | list[float], **options: Any
) -> list[Axes]:
    """A grid of axes, by rows. The height is in inches, for every row or for each."""
    heights = np.broadcast_to(height, rows)
    figure.set_size_inches(WIDTH, heights.sum())
    options["height_ratios"] = heights
    axes = list(figure.subplots(rows, columns, squeeze=False, **options).flat)
    for ax in axes:
        ax.spines[["top", "right"]].set_visible(False)
        ax.tick_params(labelsize=SMALL)
    return axes


def title(ax: Axes, text: str, *, stand_in: bool = False, size: float = 9.5) -> None:
    colour, weight = (RED, "bold") if stand_in else ("black", "normal")
    ax.set_title(text, loc="left", size=size, color=colour, weight=weight)


LEGEND: dict[str, Any] = {"fontsize": SMALL, "frameon": False}


def legend_above(ax: Axes, columns: int = 1) -> None:
    """Legends stay outside the axes, since a user's curves may run anywhere."""
    ax.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=columns, borderpad=0, **LEGEND)


def legend_below(figure: Figure, ax: Axes, columns: int = 4) -> None:
    entries = ax.get_legend_handles_labels()
    figure.legend(*entries, loc="outside lower center", ncols=columns, **LEGEND)


def logarithmic(ax: Axes, which: str, steps: Sequence[float] = (1,)) -> None:
    """Log axes with plain numbers, which are also far quicker to set than powers of ten."""
    from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

    for name in which:
        ax.set(**{f"{name}scale": "log"})
        axis = getattr(ax, f"{name}axis")
        axis.set_major_locator(LogLocator(subs=steps, numticks=7 * len(steps)))
        axis.set_major_formatter(FuncFormatter(lambda value, _: number(value)))
        axis.set_minor_formatter(NullFormatter())
    ax.minorticks_off()


def mark(ax: Axes, x: Any, y: Any, label: str) -> None:
    """A published value."""
    ax.plot(x, y, label=label, zorder=5, **PAPER)


def stretched(patches: Array, *, signed: bool) -> Array:
    """Each patch on its own grey scale from 0 to 1. With `signed`, zero is mid-grey."""
    low, high = patches.min(axis=(1, 2), keepdims=True), patches.max(axis=(1, 2), keepdims=True)
    if signed:
        high = np.maximum(high, -low)
        low = -high
    return (patches - low) / np.maximum(high - low, 1e-12)


def paste(ax: Axes, greys: Array, corners: Array) -> None:
    """Show patches as one picture, each with its top left corner at a (column, row) of pixels."""
    size = greys.shape[1]
    canvas = np.full(corners.max(axis=0)[::-1] + size, np.nan)
    for grey, (x, y) in zip(greys, corners, strict=True):
        canvas[y : y + size, x : x + size] = grey
    # White stops short of the page's white, so that every patch keeps its outline.
    ax.imshow(canvas, cmap="gray", vmin=0, vmax=1.13, interpolation="nearest", zorder=2)
    ax.set_axis_off()


def mosaic(ax: Axes, greys: Array, columns: int, captions: Sequence[str] = ()) -> None:
    """Patches in rows, with a line or two of text under each if there are captions."""
    size, lines = greys.shape[1], captions[0].count("\n") + 1 if captions else 0
    step = size + np.array([2, 1 + lines] if captions else [1, 1])
    corners = step * np.column_stack(np.divmod(np.arange(len(greys)), columns)[::-1])
    paste(ax, greys, corners)
    for (x, y), text in zip(corners, captions, strict=False):
        ax.text(x + (size - 1) / 2, y + size - 0.3, text, ha="center", va="top", size=SMALL)
    ax.set_ylim(corners[-1, 1] + step[1] - 0.5, -0.5)


def heat(ax: Axes, values: Array, extent: Sequence[float] | Array, **options: Any) -> Any:
    """A function of two variables, whose first index runs up the page."""
    options = {"cmap": "viridis", "aspect": "auto", "interpolation": "nearest", **options}
    return ax.imshow(values, origin="lower", extent=tuple(extent), **options)  # type: ignore[arg-type]


def colour_bar(figure: Figure, image: Any, axes: Any, label: str, **options: Any) -> None:
    bar = figure.colorbar(image, ax=axes, **options)
    bar.set_label(label, size=SMALL)
    bar.ax.tick_params(labelsize=SMALL)
    bar.minorticks_off()


def name_rows(ax: Axes, names: Sequence[object]) -> None:
    """Label the rows of a dot plot, from the top down. The names may be a user's."""
    texts = [printable(str(name)) for name in names]
    texts = [text if len(text) <= 32 else f"{text[:20]}…{text[-11:]}" for text in texts]
    ax.set_yticks(range(len(names)), texts, **PLAIN)
    ax.set_ylim(len(names) - 0.5, -0.5)
    ax.tick_params(axis="y", length=0)
    ax.grid(axis="y", color=PALE, lw=0.5)


def dots(ax: Axes, rows: Any, estimates: Any, colour: str = BLUE, **style: Any) -> None:
    """Values with their intervals, from (value, low, high). An unbounded one gets no bar."""
    value, low, high = np.array(estimates, float).reshape(-1, 3).T
    bounded = np.isfinite(low) & np.isfinite(high)
    ax.hlines(np.asarray(rows)[bounded], low[bounded], high[bounded], color=colour, lw=1.5)
    ax.plot(value, rows, **{"marker": "o", "ms": 5, "ls": "none", "color": colour, **style})
