"""How the data fill the E8 cells (Sec. 4)."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from natstats._base import Array
from natstats.harness import Alternatives, Dataset, Estimate, Measurement, Run, Verdict, shared
from natstats.papers import plots
from natstats.papers.datasets import VAN_HATEREN
from natstats.papers.lpm2003 import evidence
from natstats.papers.lpm2003.drawing import (
    Sample,
    claim,
    summary_figure,
)
from natstats.papers.lpm2003.evidence import (
    GAUSSIAN,
    OPTICAL,
    PAPER_PATCHES,
    RANGE,
    paper,
)
from natstats.papers.lpm2003.kl_alternatives import kl_alternatives
from natstats.papers.points import (
    is_patch_file,
    kind_of,
)
from natstats.reference.e8 import cell_shares, voronoi_sites
from natstats.reference.sphere import (
    to_patches,
)
from natstats.stats import divergence
from natstats.stats.binning import cell_counts
from natstats.stats.distances import (
    class_counts,
)
from natstats.stats.divergence import (
    concentration,
    half_volume,
    half_volume_estimate,
    kl_bits,
    kl_estimate,
    plug_in_kl,
)
from natstats.stats.estimate import resampled_totals
from natstats.stats.summary import GROUPS

if TYPE_CHECKING:
    from matplotlib.figure import Figure

paper.topic(
    "How the data fill the E8 cells (Sec. 4)",
    "Patches are far from uniform on the sphere: a few percent of its volume hold half of them.",
)
_KL_CONCLUSION = "The paper's conclusion, that the data are far from uniform, stands."
_KL_DIFFERS = (
    "The sample is farther from uniform than the paper says. The bias of a small sample is "
    "removed, and the interval holds what is left of it and both mirror images of the lattice. The "
    f"cause is not known; --full lists what was tried. {_KL_CONCLUSION}"
)


@shared
def _mirrored(run: Run, dataset: Dataset) -> Array:
    """The cells' counts for the mirror image of the lattice.

    Some symmetries of a patch swap the two, and the files do not say which way up they are.
    """
    groups, flip = evidence.pooled(evidence.data(run, dataset), GROUPS), [-1, 1, 1, 1, 1, 1, 1, 1]
    return np.array([cell_counts(points * flip, run.implementation) for points in groups])


def kl_divergence(run: Run, dataset: Dataset) -> Measurement:
    cells, mirrored = evidence.groups(run, dataset, "cell"), kl_estimate(_mirrored(run, dataset))
    alternatives = None
    if run.full and is_patch_file(run, dataset):
        tried = kl_alternatives(run, np.vstack(evidence.data(run, dataset)))
        rows = {name: [bits] for name, bits in tried.items()}
        alternatives = Alternatives(["protocol", "KL (bits)"], rows, _KL_CONCLUSION, decimals=3)
    return Measurement(
        kl_estimate(cells),
        kl_estimate(evidence.groups(run, dataset, "cell", evidence.gaussian)),
        evidence.paper_error(kl_bits, cells, PAPER_PATCHES[kind_of(dataset)]),
        f"Without the correction for bias it is {plug_in_kl(cells.sum(axis=0)):.2f} bits, and with "
        f"the mirror image of the lattice {mirrored.value:.2f}.",
        readings=[mirrored],
        alternatives=alternatives,
    )


for kind, bits, data in (("optical", "1.62", OPTICAL), ("range", "2.59", RANGE)):
    paper.claim(
        f"{kind}.kl",
        where="Sec. 4, Eq. 15",
        statement=f"The KL divergence of {kind} patches from uniform",
        published=bits,
        unit="bits",
        headline=True,
        data=data,
        control=GAUSSIAN,
        expected={data[0]: Verdict.DIFFERS, data[1]: Verdict.INCONCLUSIVE},
        explanation=_KL_DIFFERS,
    )(kl_divergence)


def volume_of_half(run: Run, dataset: Dataset) -> Measurement:
    cells = evidence.groups(run, dataset, "cell")
    naive = half_volume(cells.sum(axis=0), held_out=False)
    return Measurement(
        half_volume_estimate(cells),
        half_volume_estimate(evidence.groups(run, dataset, "cell", evidence.gaussian)),
        readings=[half_volume_estimate(_mirrored(run, dataset))],
        note="Each patch is left out when its cell is ranked. Without that, the share is "
        f"{naive:.2f}%.",
    )


for kind, data in (("optical", OPTICAL), ("range", RANGE)):
    paper.claim(
        f"{kind}.half_volume",
        where="Sec. 4, Fig. 5-6",
        statement=f"The share of the sphere taken by the densest cells that hold half the {kind} "
        "patches",
        published="6",
        relation="<",
        unit="%",
        data=data,
        control=GAUSSIAN,
        expected={VAN_HATEREN: Verdict.INCONCLUSIVE} if kind == "optical" else Verdict.REPRODUCED,
    )(volume_of_half)


@shared
def _top_cells(run: Run, dataset: Dataset, source: evidence.Source) -> list[Array]:
    """The 25 densest cells of the data, and then of each bootstrap resample."""
    cells = evidence.groups(run, dataset, "cell", source)
    return [
        divergence.densest_cells(total) for total in resampled_totals(cells, run.rng("top cells"))
    ]


def _of_top_cells(run: Run, dataset: Dataset, statistic: Callable[[Array], float]) -> Measurement:
    estimate, control = (
        Estimate.from_resamples([statistic(top) for top in _top_cells(run, dataset, source)])
        for source in (evidence.data, evidence.gaussian)
    )
    return Measurement(estimate, control)


@paper.claim(
    "optical.top_cells",
    where="Fig. 7",
    statement="The 25 densest optical cells are near blurred edges. We measure the mean distance "
    "of their sites from the edge manifold",
    published="20",
    relation="<",
    unit="degrees",
    kind="qualitative",
    data=OPTICAL,
    control=GAUSSIAN,
    expected={VAN_HATEREN: Verdict.INCONCLUSIVE},
)
def top_cells_near_edges(run: Run, dataset: Dataset) -> Measurement:
    distance = run.implementation.nearest_edge(voronoi_sites()).distance
    return _of_top_cells(run, dataset, lambda top: distance[top].mean())


@paper.claim(
    "range.top_cells",
    where="Fig. 8",
    statement="The 25 densest range cells resemble binary patches. We measure the mean distance "
    "of their sites from the nearest one",
    published="20",
    relation="<",
    unit="degrees",
    kind="qualitative",
    data=RANGE,
    control=GAUSSIAN,
)
def top_cells_near_binary_patches(run: Run, dataset: Dataset) -> Measurement:
    distance = run.implementation.nearest_binary(voronoi_sites()).distance
    return _of_top_cells(run, dataset, lambda top: distance[top].mean())


@paper.claim(
    "range.top_cells.named",
    where="Sec. 4, Fig. 8",
    statement="The classes 1', 2' and 5' are among the 25 densest range cells. We count the cells "
    "of the class that has fewest",
    published="0",
    relation=">",
    unit="cells",
    kind="qualitative",
    data=RANGE,
    control=GAUSSIAN,
)
def top_cells_of_named_classes(run: Run, dataset: Dataset) -> Measurement:
    classes = run.implementation.nearest_binary(voronoi_sites()).symmetry_class
    return _of_top_cells(
        run, dataset, lambda top: np.bincount(classes[top], minlength=5)[[0, 1, 4]].min()
    )


@paper.claim(
    "range.top_cells.commonest",
    where="Sec. 6.2",
    statement="Most of the 25 densest range cells are within 20 degrees of a patch of the five "
    "commonest classes",
    published="12.5",
    relation=">",
    unit="cells",
    kind="qualitative",
    data=RANGE,
    control=GAUSSIAN,
)
def top_cells_of_common_classes(run: Run, dataset: Dataset) -> Measurement:
    shares = class_counts(evidence.groups(run, dataset, "patch").sum(axis=0))
    nearest = run.implementation.nearest_binary(voronoi_sites())
    resembles = np.isin(nearest.symmetry_class, np.argsort(-shares)[:5]) & (nearest.distance < 20)
    return _of_top_cells(run, dataset, lambda top: resembles[top].sum())


@summary_figure(
    "After Fig. 5-6. The density in the sphere's Voronoi cells, from the densest down, and how "
    "little volume holds most of the patches. On the right each patch is left out when its cell is "
    "ranked, so with few patches the curve reads low.",
    needs="kl_bits",
)
def cell_density(figure: Figure, samples: list[Sample]) -> None:
    left, right = plots.panels(figure, 1, 2, 3.4)
    for sample in samples:
        cells = sample.total("cell")
        density = -np.sort(-cells / cells.sum() / cell_shares())[: np.count_nonzero(cells)]
        left.plot(np.arange(len(density)) + 1, density, color=sample.colour)
        right.plot(*concentration(cells, held_out=True), color=sample.colour, label=sample.label)
    left.axhline(1, color=plots.GREY, ls=":")
    left.set(xlabel="rank of the cell", ylabel="density (uniform = 1)")
    plots.logarithmic(left, "xy")
    even = np.geomspace(0.01, 100)
    right.plot(even, even, ":", color=plots.GREY, label="uniform")
    # The paper gives one bound for both kinds of data.
    bound = claim("optical.half_volume")
    plots.mark(right, bound.value, 50, f"paper: half in {bound.printed}%")
    right.set(xlabel="volume of the densest cells (%)", ylabel="patches in them (%)")
    plots.logarithmic(right, "x")
    right.set(xlim=(0.01, 100), ylim=(0, 100))
    plots.legend_below(figure, right, 3)


@summary_figure(
    "After Fig. 7-8. The centres of the 25 densest cells, with the running total of the patches in "
    "them.",
    needs="kl_bits",
)
def densest_cells(figure: Figure, samples: list[Sample]) -> None:
    for ax, sample in zip(plots.panels(figure, len(samples), 1, 1.7), samples, strict=True):
        cells = sample.total("cell")
        top = divergence.densest_cells(cells)
        captions = [f"{share:.1f}%" for share in 100 * cells[top].cumsum() / cells.sum()]
        plots.mosaic(
            ax, plots.stretched(to_patches(voronoi_sites()[top]), signed=False), 13, captions
        )
        plots.title(ax, sample.label, stand_in=sample.stand_in)
