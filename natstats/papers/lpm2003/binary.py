"""The binary patches, and range data seen from the edge manifold (Sec. 5.4)."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from natstats._base import Array
from natstats._implementation import FAST, Implementation
from natstats.harness import Dataset, Estimate, Measurement, Run, Verdict, shared
from natstats.papers import plots
from natstats.papers.lpm2003 import drawing, evidence
from natstats.papers.lpm2003.drawing import (
    Sample,
    summary_figure,
)
from natstats.papers.lpm2003.evidence import (
    GAUSSIAN,
    RANGE,
    paper,
)
from natstats.reference.binary import binary_patches, class_patches, orbits
from natstats.stats.distances import (
    STEP,
)
from natstats.stats.estimate import resampled_totals

if TYPE_CHECKING:
    from matplotlib.figure import Figure

paper.topic(
    "The binary patches, and range data seen from the edge manifold (Sec. 5.4)",
    "Range patches do not crowd the blurred edges. Their distances from them peak where the "
    "patches of two values lie.",
)


@paper.claim(
    "binary.count",
    where="Sec. 5.4",
    statement="The number of distinct binary patches",
    published="510",
    kind="exact",
    rounding=0,
)
def binary_count(run: Run) -> Measurement:
    points = run.implementation.to_sphere(binary_patches()).round(9)
    return Measurement(Estimate.exact(len(np.unique(points, axis=0))))


@paper.claim(
    "binary.classes",
    where="Sec. 5.4",
    statement="The number of classes that they form under the 16 symmetries",
    published="50",
    kind="exact",
    rounding=0,
)
def class_count(run: Run) -> Measurement:
    sizes = np.unique(run.implementation.binary_classes(), return_counts=True)[1]
    listed = ", ".join(f"{n} classes of {size}" for size, n in enumerate(np.bincount(sizes)) if n)
    burnside = (orbits() == np.arange(510)).sum(axis=1).mean()
    note = f"There are {listed}. Burnside's lemma gives {burnside:g} classes."
    return Measurement(Estimate.exact(len(sizes)), note=note)


def _class_distances(implementation: Implementation = FAST) -> Array:
    return implementation.nearest_edge(implementation.to_sphere(class_patches())).distance


def class_distance(rank: int, run: Run) -> Measurement:
    # The paper's figures are the places of histogram peaks, said to lie close to these classes.
    band = {"one bin of Fig. 17": 1.0} if rank > 2 else {}
    return Measurement(Estimate.exact(_class_distances(run.implementation)[rank - 1]), band=band)


for rank, degrees in {1: 0, 2: 0, 3: 11, 4: 22, 5: 24, 14: 45, 18: 45, 25: 50, 42: 57}.items():
    paper.claim(
        f"binary.edge_distance.{rank}",
        where="Fig. 17-18",
        statement=f"The distance of class {rank}' from the edge manifold",
        published=str(degrees),
        unit="degrees",
        kind="exact",
        rounding=None if degrees else 0.02,  # "exactly", to the accuracy of the search
        drift=0.005,
    )(partial(class_distance, rank))

_PEAKS = (0, 11, 22, 24, 45, 50, 57)
#: These are too broad or too low for 50,000 patches to place them within 5%.
_FAINT_PEAKS = (11, 50, 57)
#: A peak that vanishes from even one resample in a hundred is too frail for a pass.
_TAIL = 0.005


@shared
def _peaks(run: Run, dataset: Dataset, source: evidence.Source, width: float) -> list[Array]:
    """The middles of the bins that stand above their surroundings by 0.1% of all points.

    They are given for the data, and then for each bootstrap resample.
    """
    from scipy.signal import find_peaks

    groups = evidence.groups(run, dataset, "edge", source)
    groups = groups.reshape(len(groups), -1, round(width / STEP)).sum(axis=2)
    totals = np.pad(resampled_totals(groups, run.rng("peaks"), _TAIL), [(0, 0), (1, 0)])
    return [width * (find_peaks(t, prominence=t.sum() / 1000)[0] - 0.5) for t in totals]


def nearest_peak(degrees: float, run: Run, dataset: Dataset) -> Measurement:
    def in_bins(source: evidence.Source, width: float) -> Estimate:
        nearest = [
            min(places.tolist(), key=lambda place: abs(place - degrees), default=90.0)
            for places in _peaks(run, dataset, source, width)
        ]
        return Estimate.from_resamples(nearest, _TAIL).widen(width / 2)

    real, control = (
        in_bins(source, 1.0).envelope([in_bins(source, 0.5)])
        for source in (evidence.data, evidence.gaussian)
    )
    return Measurement(real, control)


for degrees in _PEAKS:
    paper.claim(
        f"range.edge_peaks.{degrees}",
        where="Fig. 17",
        statement="The distances of range patches from the edge manifold have a peak near "
        f"{degrees} degrees",
        published=str(degrees),
        unit="degrees",
        precision=None if degrees else 0.5,  # 5% of nothing is nothing; this is half a bin
        data=RANGE,
        control=GAUSSIAN,
        expected=Verdict.INCONCLUSIVE if degrees in _FAINT_PEAKS else Verdict.REPRODUCED,
    )(partial(nearest_peak, degrees))


@summary_figure(
    "After Fig. 17. Range patches by distance from the manifold of edges, with the distances at "
    "which the binary patches lie.",
    needs="within_26_of_edge",
    range_only=True,
)
def edge_peaks(figure: Figure, samples: list[Sample]) -> None:
    (ax,) = plots.panels(figure, 1, 1, 3.6)
    drawing.draw_edge_histograms(ax, samples)
    top, label = ax.get_ylim()[1], "the 50 binary classes"
    ax.vlines(_class_distances(), 0, top, color=plots.PALE, lw=1, zorder=0, label=label)
    plots.mark(ax, _PEAKS, np.full(len(_PEAKS), top), "paper, range: peaks")
    ax.set_ylim(top=1.05 * top)
    plots.legend_below(figure, ax)


@paper.figure(
    "binary_classes",
    caption="After Fig. 18. The 50 classes of binary patches, each with its distance from the "
    "manifold of edges. Classes at the same distance may be in another order than the paper's.",
)
def draw_binary_classes(figure: Figure) -> None:
    (ax,) = plots.panels(figure, 1, 1, 4.4)
    captions = [f"{k}'\n{degrees:.1f}°" for k, degrees in enumerate(_class_distances(), 1)]
    plots.mosaic(ax, class_patches(), 10, captions)
