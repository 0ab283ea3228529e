"""How the data fill the E8 cells (Sec. 4)."""

from collections.abc import Callable
from functools import cache

import numpy as np

from natstats._base import Array
from natstats._implementation import nearest_binary, nearest_edge
from natstats.harness.claim import Claim, Measurement, Verdict
from natstats.harness.run import Run
from natstats.papers.lpm2003 import evidence
from natstats.reference.e8 import voronoi_sites
from natstats.stats import curves
from natstats.stats.divergence import (
    densest_cells,
    half_volume,
    half_volume_estimate,
    kl_bits,
    kl_estimate,
    plug_in_kl,
)
from natstats.stats.estimate import Estimate, bootstrap
from natstats.stats.summary import GROUPS, cell_counts


def _mirrored(run: Run, dataset: str) -> Array:
    """The cells' counts for the mirror image of the lattice.

    Some symmetries of a patch swap the two, and the files do not say which way up they are.
    """
    points = run.once(evidence.data, dataset)
    flip = np.array([-1, 1, 1, 1, 1, 1, 1, 1])
    return np.array(
        [cell_counts(np.vstack(points[k::GROUPS]) * flip) for k in range(min(GROUPS, len(points)))]
    )


def _kl(run: Run, dataset: str) -> Measurement:
    cells = evidence.groups(run, dataset, "cell")
    mirrored = kl_estimate(run.once(_mirrored, dataset))
    return Measurement(
        kl_estimate(cells).envelope([mirrored]),
        kl_estimate(evidence.groups(run, dataset, "cell", evidence.gaussian)),
        evidence.paper_error(kl_bits, cells, evidence.PAPER_PATCHES[evidence.kind_of(dataset)]),
        f"Without the correction for bias, {plug_in_kl(cells.sum(axis=0)):.2f}. With the mirror "
        f"image of the lattice, {mirrored.value:.2f}.",
        {"cells": curves.cells(evidence.summary(run, dataset))},
    )


_KL_DIFFERS = (
    "The sample is farther from uniform than the paper says. Bias from the small sample is "
    "removed, and the interval holds what is left of it and both orientations of the lattice. The "
    "cause is not known. The conclusion, that the data are far from uniform, stands."
)
Claim(
    "lpm.optical.kl",
    "Sec. 4, Eq. 15",
    "The KL divergence of optical patches from the uniform distribution",
    "1.62",
    unit="bits",
    expected={"lpm-optical": Verdict.DIFFERS, "van-hateren": Verdict.INCONCLUSIVE},
    control=evidence.GAUSSIAN,
    explanation=_KL_DIFFERS,
)(_kl)
Claim(
    "lpm.range.kl",
    "Sec. 4, Eq. 15",
    "The KL divergence of range patches from the uniform distribution",
    "2.59",
    unit="bits",
    expected={"lpm-range": Verdict.DIFFERS},
    control=evidence.GAUSSIAN,
    explanation=_KL_DIFFERS,
)(_kl)


def _half_volume(run: Run, dataset: str) -> Measurement:
    cells = evidence.groups(run, dataset, "cell")
    naive = half_volume(cells.sum(axis=0), held_out=False)
    mirrored = half_volume_estimate(run.once(_mirrored, dataset))
    return Measurement(
        half_volume_estimate(cells).envelope([mirrored]),
        half_volume_estimate(evidence.groups(run, dataset, "cell", evidence.gaussian)),
        note=f"Each patch is left out when its cell is ranked. Without that, {naive:.2f}%.",
    )


for kind, expected in {
    "optical": {"lpm-optical": Verdict.REPRODUCED, "van-hateren": Verdict.INCONCLUSIVE},
    "range": {"lpm-range": Verdict.REPRODUCED},
}.items():
    Claim(
        f"lpm.{kind}.half_volume",
        "Sec. 4, Fig. 5-6",
        f"The share of the sphere taken by the densest cells that hold half the {kind} patches",
        "6",
        "<",
        unit="%",
        expected=expected,
        control=evidence.GAUSSIAN,
    )(_half_volume)


@cache
def _sites() -> tuple[Array, Array, Array]:
    binary = nearest_binary(voronoi_sites())
    return nearest_edge(voronoi_sites()).distance, binary.distance, binary.symmetry_class


def _top(run: Run, dataset: str, statistic: Callable[[Array], float]) -> Measurement:
    """A statistic of the 25 densest cells."""

    def estimate(source: evidence.Source) -> Estimate:
        cells = evidence.groups(run, dataset, "cell", source)
        return bootstrap(lambda total: statistic(densest_cells(total)), cells, run.rng("top cells"))

    return Measurement(estimate(evidence.data), estimate(evidence.gaussian))


@Claim(
    "lpm.optical.top_cells",
    "Fig. 7",
    "The 25 densest cells are near blurred edges: their sites' mean distance from the manifold",
    "20",
    "<",
    unit="degrees",
    expected={"lpm-optical": Verdict.REPRODUCED, "van-hateren": Verdict.INCONCLUSIVE},
    control=evidence.GAUSSIAN,
)
def _(run: Run, dataset: str) -> Measurement:
    return _top(run, dataset, lambda top: _sites()[0][top].mean())


@Claim(
    "lpm.range.top_cells",
    "Fig. 8",
    "The 25 densest cells resemble binary patches: their sites' mean distance from the nearest",
    "20",
    "<",
    unit="degrees",
    expected={"lpm-range": Verdict.REPRODUCED},
    control=evidence.GAUSSIAN,
)
def _(run: Run, dataset: str) -> Measurement:
    return _top(run, dataset, lambda top: _sites()[1][top].mean())


@Claim(
    "lpm.range.top_cells.named",
    "Sec. 4, Fig. 8",
    "The classes 1', 2' and 5' are among those 25 cells: the fewest cells that any of them has",
    "0",
    ">",
    unit="cells",
    expected={"lpm-range": Verdict.REPRODUCED},
    control=evidence.GAUSSIAN,
)
def _(run: Run, dataset: str) -> Measurement:
    def fewest(top: Array) -> float:
        return np.bincount(_sites()[2][top], minlength=5)[[0, 1, 4]].min()

    return _top(run, dataset, fewest)


@Claim(
    "lpm.range.top_cells.commonest",
    "Sec. 6.2",
    "Most of those 25 cells are within 20 degrees of a patch of the five commonest classes",
    "12.5",
    ">",
    unit="cells",
    expected={"lpm-range": Verdict.REPRODUCED},
    control=evidence.GAUSSIAN,
)
def _(run: Run, dataset: str) -> Measurement:
    shares = curves.class_counts(evidence.groups(run, dataset, "patch").sum(axis=0))
    resembles = np.isin(_sites()[2], np.argsort(-shares)[:5]) & (_sites()[1] < 20)
    return _top(run, dataset, lambda top: resembles[top].sum())
