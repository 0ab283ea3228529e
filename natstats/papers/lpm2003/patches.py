"""The sizes of the two data sets (Sec. 2)."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from natstats.harness import Dataset, Estimate, Measurement, Run, Verdict
from natstats.images.read import Reader
from natstats.images.sampling import Protocol
from natstats.papers import plots
from natstats.papers.datasets import BROWN, VAN_HATEREN
from natstats.papers.lpm2003 import drawing, evidence
from natstats.papers.lpm2003.evidence import (
    RANGE,
    paper,
)
from natstats.papers.points import (
    images,
    is_patch_file,
    kind_of,
    protocol,
)

if TYPE_CHECKING:
    from matplotlib.figure import Figure

paper.topic(
    "The sizes of the two data sets (Sec. 2)",
    "The paper draws patches from logarithms of intensity and of range, and keeps the fifth with "
    "most contrast in each image.",
)


def _count(run: Run, dataset: Dataset, collection: Dataset) -> Measurement:
    found, drawn = evidence.data(run, dataset), protocol(run, dataset).drawn
    scale = Protocol.of_paper(kind_of(dataset)).drawn / drawn
    is_whole = run.has_own_copy(dataset) and len(found) >= (collection.whole_size or 0)
    lack = f"It needs all {collection.whole_size:,} images, given with --{collection.name} DIR."
    source = f"The paper's protocol gives this count from {len(found)} images."
    return Measurement(
        Estimate.exact(scale * sum(map(len, found))),
        note="" if is_patch_file(run, dataset) else source,
        not_run="" if is_whole else lack,
    )


@paper.claim(
    "optical.patch_count",
    where="Sec. 2",
    statement="The optical set holds about 4.2 million patches",
    published="4.2e6",
    unit="patches",
    data=[VAN_HATEREN],
    expected=Verdict.NOT_RUN,
)
def optical_patch_count(run: Run, dataset: Dataset) -> Measurement:
    return _count(run, dataset, VAN_HATEREN)


@paper.claim(
    "range.patch_count",
    where="Sec. 2",
    statement="The range set holds about 790,000 patches",
    published="7.9e5",
    unit="patches",
    data=RANGE,
    expected=Verdict.NOT_RUN,
)
def range_patch_count(run: Run, dataset: Dataset) -> Measurement:
    return _count(run, dataset, BROWN)


@paper.figure(
    "images",
    caption="After Fig. 3-4. Some of the images, as logarithms. A file of patches has no images, "
    "so synthetic dead leaves stand in for it.",
)
def draw_images(figure: Figure, run: Run, datasets: list[Dataset]) -> None:
    axes = plots.panels(figure, len(datasets), 4, 1.9)
    for ax in axes:
        ax.set_axis_off()
    for k, dataset in enumerate(datasets):
        every, reader = images(run, dataset), Reader(kind_of(dataset))
        stand_in = is_patch_file(run, dataset) or not run.reaches(dataset)
        for ax, image in zip(axes[4 * k :], every[:: -(-len(every) // 4)], strict=False):
            values = reader.read(image).whole() if isinstance(image, Path) else image
            step = len(values) // 200 + 1
            logs = np.log(values[::step, ::step])
            low, high = np.nanpercentile(logs, [0.5, 99.5])
            ax.imshow(logs, cmap="gray", vmin=low, vmax=high)
            ax.set_anchor("N")
            plots.title(ax, drawing.label(dataset, stand_in), stand_in=stand_in, size=plots.SMALL)
