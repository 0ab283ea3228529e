"""How the frames that failed a test of their own are shown."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from natstats._base import printable
from natstats.harness.paper import Plot
from natstats.papers import plots as drawing
from natstats.report.content import Json
from natstats.report.wording import MANY
from natstats.sets.failed_frames import FailedFrame, Preview

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


def frames_json(frames: Sequence[FailedFrame]) -> list[Json]:
    return [frame._asdict() for frame in frames]


def frame_sentences(frames: Sequence[FailedFrame]) -> list[str]:
    lines = [f"{x.name} fails the {x.test} test: {x.cause}." for x in frames[:MANY]]
    if len(frames) > MANY:
        lines.append(f"{len(frames) - MANY:,} more frames fail. The JSON lists them all.")
    return lines


def frame_plots(previews: Sequence[Preview]) -> dict[str, Plot]:
    caption = (
        "The worst frames, each to the right of its original, with the failing tiles outlined. "
        "Pixels that have no value are magenta."
    )
    return {"frames": Plot(partial(_draw, previews), caption)} if previews else {}


def short(name: str, length: int = 30) -> str:
    name = printable(name)
    return name if len(name) <= length else f"…{name[1 - length :]}"


def _draw(previews: Sequence[Preview], figure: "Figure") -> None:
    shapes = (preview.copy.shape for preview in previews)
    heights = [0.4 + min(3.8 * rows / columns, 3) for rows, columns, _ in shapes]
    axes = drawing.panels(figure, len(previews), 2, heights)
    for preview, left, right in zip(previews, axes[::2], axes[1::2], strict=True):
        frame = preview.frame
        _show(left, preview.original, short(frame.original, 45))
        _show(right, preview.copy, f"{short(frame.name)} ({frame.test} test)")
        if preview.tiles is not None:
            _outline(right, preview.tiles, preview.tile_side)


def _show(ax: "Axes", picture: np.ndarray, title: str) -> None:
    rows, columns, _ = picture.shape
    ax.imshow(picture, extent=(0, columns, rows, 0))
    ax.set(xlim=(0, columns), ylim=(rows, 0))
    ax.set_axis_off()
    ax.set_title(title, loc="left", size=drawing.SMALL, **drawing.PLAIN)


def _outline(ax: "Axes", tiles: np.ndarray, side: float) -> None:
    """Draw the borders between marked tiles and others."""
    padded = np.pad(tiles, 1)
    rows, columns = side * np.argwhere(padded[1:, 1:-1] != padded[:-1, 1:-1]).T
    ax.hlines(rows, columns, columns + side, color=drawing.ORANGE, lw=2)
    rows, columns = side * np.argwhere(padded[1:-1, 1:] != padded[1:-1, :-1]).T
    ax.vlines(columns, rows, rows + side, color=drawing.ORANGE, lw=2)
