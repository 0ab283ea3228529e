"""The binary patches, and range data seen from the edge manifold (Sec. 5.4)."""

from functools import partial

import numpy as np
from scipy.signal import find_peaks

from natstats._base import Array
from natstats._implementation import nearest_edge
from natstats.harness.claim import Claim, Measurement, Verdict
from natstats.harness.run import Run
from natstats.papers.lpm2003 import evidence
from natstats.reference.binary import binary_classes, binary_patches, class_patches, orbits
from natstats.reference.sphere import to_sphere
from natstats.stats import curves
from natstats.stats.distances import STEP
from natstats.stats.estimate import Estimate, bootstrap


@Claim("lpm.binary.count", "Sec. 5.4", "The distinct binary patches", "510", rounding=0)
def _(run: Run, dataset: str) -> Measurement:
    points = to_sphere(binary_patches()).round(9)
    return Measurement(Estimate.exact(len(np.unique(points, axis=0))))


def _class_distances() -> Array:
    return nearest_edge(to_sphere(class_patches())).distance


@Claim("lpm.binary.classes", "Sec. 5.4", "Their classes under the 16 symmetries", "50", rounding=0)
def _(run: Run, dataset: str) -> Measurement:
    sizes = np.bincount(binary_classes())
    listed = ", ".join(f"{n} of {size}" for size, n in enumerate(np.bincount(sizes)) if n)
    burnside = (orbits() == np.arange(510)).sum(axis=1).mean()
    figure = {"patches": class_patches(), "sizes": sizes, "distances": _class_distances()}
    return Measurement(
        Estimate.exact(len(sizes)),
        note=f"Sizes: {listed}. Burnside's lemma gives {burnside:g}.",
        figures={"classes": figure},
    )


def _edge_distance(rank: int, run: Run, dataset: str) -> Measurement:
    # The paper's figures are the places of histogram peaks, said to lie close to these classes.
    band = {"one bin of Fig. 17": 1.0} if rank > 2 else {}
    return Measurement(Estimate.exact(_class_distances()[rank - 1]), band=band)


for rank, degrees in {1: 0, 2: 0, 3: 11, 4: 22, 5: 24, 14: 45, 18: 45, 25: 50, 42: 57}.items():
    Claim(
        f"lpm.binary.edge_distance.{rank}",
        "Fig. 17-18",
        f"The distance of class {rank}' from the edge manifold",
        str(degrees),
        unit="degrees",
        rounding=None if degrees else 0.02,  # "exactly", to the accuracy of the search
        drift=0.005,
    )(partial(_edge_distance, rank))


def _nearest_peak(histogram: Array, degrees: float, width: float) -> float:
    """The middle of the nearest bin that stands above its surroundings by 0.1% of all points."""
    counts = np.append(0, histogram.reshape(-1, round(width / STEP)).sum(axis=1))
    places = width * (find_peaks(counts, prominence=counts.sum() / 1000)[0] - 0.5)
    return min(places, key=lambda place: abs(place - degrees), default=90.0)


def _peak(degrees: float, run: Run, dataset: str) -> Measurement:
    def estimate(source: evidence.Source) -> Estimate:
        groups = evidence.groups(run, dataset, "edge", source)
        # A peak that vanishes from even one resample in a hundred is too frail for a pass.
        coarse, fine = (
            bootstrap(
                partial(_nearest_peak, degrees=degrees, width=w),
                groups,
                run.rng("peaks"),
                tail=0.005,
            ).widen(w / 2)
            for w in (1.0, 0.5)
        )
        return coarse.envelope([fine])

    figure = curves.edges(evidence.summary(run, dataset), run.once(evidence.uniform)[0].sum(axis=0))
    return Measurement(
        estimate(evidence.data),
        estimate(evidence.gaussian),
        figures={"range_edges": {**figure, "classes": _class_distances()}},
    )


# These peaks are too broad or too low for 50,000 patches to place them within 5%.
_FAINT = (11, 50, 57)
for degrees in (0, 11, 22, 24, 45, 50, 57):
    Claim(
        f"lpm.range.edge_peaks.{degrees}",
        "Fig. 17",
        f"The distances of range patches from the edge manifold have a peak near {degrees} degrees",
        str(degrees),
        unit="degrees",
        precision=None if degrees else 0.5,  # 5% of nothing is nothing; this is half a bin
        expected={"lpm-range": Verdict.INCONCLUSIVE if degrees in _FAINT else Verdict.REPRODUCED},
        control=evidence.GAUSSIAN,
    )(partial(_peak, degrees))
