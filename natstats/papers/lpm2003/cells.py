"""The E8 cells, and how the data fill them (Sec. 4)."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from natstats._base import Array
from natstats._fast.statistics import plug_in_kl
from natstats.harness import Alternatives, Dataset, Estimate, Measurement, Run, Verdict, shared
from natstats.papers import plots
from natstats.papers.datasets import LPM_OPTICAL, VAN_HATEREN
from natstats.papers.lpm2003 import common
from natstats.papers.lpm2003.common import corrected, optical, paper, ranged
from natstats.papers.lpm2003.drawing import Sample, claim, summary_figure
from natstats.papers.lpm2003.samples import (
    PointSet,
    gaussian,
    group_histograms,
    group_points,
    histogram,
    monte_carlo_size,
    sampling_error,
)
from natstats.papers.plots import Figure
from natstats.reference import sphere
from natstats.reference.e8 import TYPES, cell_shares, shell, site_types, voronoi_sites
from natstats.stats import Z95, bootstrap, dense_cells
from natstats.stats.dense_cells import (
    concentration,
    half_volume,
    half_volume_estimate,
)
from natstats.stats.distances import class_counts
from natstats.stats.divergence import kl_bits, kl_estimate, kl_of_each
from natstats.stats.histograms import cell_counts

paper.topic(
    "The E8 sites and the volumes of their cells (Sec. 4)",
    "The fourth shell of the E8 lattice divides the sphere into cells, in which patches are "
    "counted.",
)
_PAPER_POINTS = 5_000_000
_PRINTED_VOLUMES = ["6.3e-3", "1.8e-3", "4.1e-3", "1.8e-3", "1.8e-3"]
of_e8 = partial(common.counted, where="Sec. 4")


def _on_the_lattice(doubled: Array, k: int) -> Array:
    """The distinct ones among these points that lie in shell k of E8 (Eq. 11), when halved."""
    whole = doubled.round()
    is_point = ((abs(doubled - whole) < 1e-4) & (whole % 2 == whole[:, :1] % 2)).all(axis=1)
    is_point &= (whole.sum(axis=1) % 4 == 0) & ((whole**2).sum(axis=1) == 8 * k)
    return np.unique(whole[is_point] + 0.0, axis=0)


def _shell_size(doubled: Array, k: int) -> Measurement:
    """A stray or repeated point counts against the size, so that only the shell itself passes."""
    size = len(_on_the_lattice(doubled, k))
    return Measurement(Estimate.exact(size - (len(doubled) - size)))


@of_e8("e8.kissing", "240")
def kissing_number(run: Run) -> Measurement:
    """The first shell of E8 holds 240 points."""
    return _shell_size(shell(1), 1)


@of_e8("e8.sites", "17520", headline=True)
def site_count(run: Run) -> Measurement:
    """The fourth shell of E8 holds 17,520 points."""
    return _shell_size(np.sqrt(32) * run.implementation.voronoi_sites(), 4)


@shared
def _doubled_sites(run: Run) -> Array:
    return _on_the_lattice(np.sqrt(32) * run.implementation.voronoi_sites(), 4)


def type_count(kind: int, run: Run) -> Measurement:
    sites = _doubled_sites(run)
    members = sites[(-np.sort(-abs(sites), axis=1) == TYPES[kind]).all(axis=1)]
    # The paper admits only an odd number of minus signs in type 4, and an even one in type 5.
    parity = (members < 0).sum(axis=1) % 2
    return Measurement(Estimate.exact(len(members) if kind < 3 else (parity == 4 - kind).sum()))


@shared
def _monte_carlo(run: Run) -> Array:
    rng, batches = run.rng("cell volumes"), _PAPER_POINTS // 100_000 if run.full else 10
    n = monte_carlo_size(run, 100_000)
    samples = (sphere.uniform_points(n, rng) for _ in range(batches))
    return np.sum([cell_counts(points, run.implementation) for points in samples], axis=0)


def cell_volume(kind: int, run: Run) -> Measurement:
    members, hits = site_types() == kind, _monte_carlo(run.on_fast)
    volumes, part = cell_shares()[members] * sphere.SPHERE_VOLUME, cell_shares()[members].sum()
    sizes, number = np.unique(volumes, return_counts=True)
    by_counting = hits[members].mean() / hits.sum() * sphere.SPHERE_VOLUME
    error = Z95 * volumes.mean() * np.sqrt((1 - part) / part / _PAPER_POINTS)
    cells = " and ".join(f"{n} cells of {size:.3e}" for n, size in zip(number, sizes, strict=True))
    return Measurement(
        Estimate.exact(volumes.mean()),
        band={"paper's sampling error": error},
        note=f"By quadrature, this type has {cells}. Counting {hits.sum():,} uniform points gives "
        f"a mean of {by_counting:.3e}.",
    )


for k, count in enumerate(["112", "8960", "256", "7168", "1024"], 1):
    statement = f"The number of sites of type {k}"
    of_e8(f"e8.type_count.{k}", count, statement=statement)(partial(type_count, k - 1))

for k, volume in enumerate(_PRINTED_VOLUMES, 1):
    statement = f"The mean volume of a cell of type {k}"
    claimed = paper.claim(f"e8.cell_volume.{k}", volume, where="Sec. 4", statement=statement)
    claimed(partial(cell_volume, k - 1))


_KL_CONCLUSION = "The paper's conclusion, that the data are far from uniform, stands."


def kl_alternatives(run: Run, dataset: Dataset) -> Alternatives | None:
    """Under --full, the divergence as one choice at a time departs from the judged protocol."""
    if not (run.full and run.reaches(dataset)):
        return None
    from scipy.stats import ortho_group

    def bits(moved: Array) -> float:
        return kl_bits(cell_counts(moved, run.implementation))

    points = np.vstack(group_points(run, dataset))
    rng, cells = run.rng("kl alternatives"), cell_counts(points, run.implementation)
    printed = np.array(_PRINTED_VOLUMES, float)[site_types()]
    permuted = [bits(points[:, rng.permutation(8)] * rng.choice([1, -1], 8)) for _ in range(20)]
    rotated = [bits(points @ rotation) for rotation in ortho_group.rvs(8, 400, rng)]
    even = sphere.uniform_points(500_000, rng)
    tried = {
        "the judged estimator, on the patches as they are": kl_bits(cells),
        "no correction for bias": plug_in_kl(cells),
        "the five printed cell volumes": kl_bits(cells, printed / printed.sum()),
        "equal cell volumes": kl_bits(cells, np.full(len(cells), 1 / len(cells))),
        "20 signed permutations of the axes, lowest": min(permuted),
        "20 signed permutations of the axes, highest": max(permuted),
        "400 random rotations of the lattice, lowest": min(rotated),
        "400 random rotations of the lattice, highest": max(rotated),
        "patches pooled with their negatives": bits(np.vstack([points, -points])),
        "patches pooled over all 16 symmetries": bits(np.concatenate(points @ sphere.SYMMETRIES)),
        "nats in place of bits": kl_bits(cells) * np.log(2),
        **{f"the sites of shell {k}": _on_shell(points, k) for k in (1, 2, 3)},
        **{f"without the sites of type {k}": _without_type(points, even, k - 1) for k in (4, 5)},
    }
    rows = {name: [value] for name, value in tried.items()}
    return Alternatives(["protocol", "KL (bits)"], rows, _KL_CONCLUSION, decimals=3)


def _counts(points: Array, sites: Array) -> Array:
    return np.bincount(common.nearest_of(sites, points), minlength=len(sites))


def _on_shell(points: Array, k: int) -> float:
    """Each of the first three shells is one orbit of the reflections, so its cells are equal."""
    sites = shell(k)
    return kl_bits(_counts(points, sites), np.full(len(sites), 1 / len(sites)))


def _without_type(points: Array, even: Array, dropped: int) -> float:
    """The other cells grow, so their volumes are counted anew, for each type and former size."""
    kept = site_types() != dropped
    is_large = cell_shares() > cell_shares().mean()
    alike = np.unique((2 * site_types() + is_large)[kept], return_inverse=True)[1]
    hits = np.bincount(alike, _counts(even, shell(4)[kept])) / np.bincount(alike)
    return kl_bits(_counts(points, shell(4)[kept]), hits[alike] / len(even))


paper.topic(
    "How the data fill the E8 cells (Sec. 4)",
    "Patches are far from uniform on the sphere: a few percent of its volume hold half of them.",
)


def _mirrored(run: Run, dataset: Dataset) -> list[Array]:
    """The points as the mirror image of the lattice sees them.

    Some symmetries of a patch swap the two, and the files do not say which way up they are.
    """
    return [points * [-1, 1, 1, 1, 1, 1, 1, 1] for points in group_points(run, dataset)]


def uncorrected_kl(run: Run, dataset: Dataset) -> Measurement:
    cells = histogram(run, dataset, "cell")
    mirrored = kl_estimate(group_histograms(run, dataset, "cell", _mirrored))
    as_printed = run.implementation.kl_divergence(np.vstack(group_points(run, dataset)))
    return Measurement(
        kl_estimate(cells.groups),
        control=kl_estimate(cells.control),
        band=sampling_error(kl_of_each(cells.paper_samples())),
        readings=[mirrored],
        note=f"Eq. 15 as printed (biased upward) gives {as_printed:.2f} bits, and the "
        f"mirror image of the lattice {mirrored.value:.2f}.",
        alternatives=kl_alternatives(run.on_fast, dataset),
    )


@optical(
    "optical.kl",
    "1.62",
    where="Sec. 4, Eq. 15",
    unit="bits",
    headline=True,
    expected={LPM_OPTICAL: Verdict.DIFFERS, VAN_HATEREN: Verdict.INCONCLUSIVE},
    explanation={
        LPM_OPTICAL: "This file is a fair sample of a set of the paper's size, and that set is "
        "more concentrated than our sample of the paper's images. We do not know why, or whether "
        "it is the paper's own set; --full lists what was tried."
    },
)
def optical_kl(run: Run, dataset: Dataset) -> Measurement:
    """The KL divergence of optical patches from uniform."""
    # van-hateren-4x4 reads too low, by as much as the whole images of van-hateren do when they are
    # sampled in its way. The other data sets have no such bias.
    bias = histogram(run, dataset, "cell").bias(kl_bits)
    # The data card of lpm-optical has the evidence, and a headline test holds it to that row.
    caveat = "Two samples of a set of the paper's size give about 1.72 bits."
    return replace(corrected(uncorrected_kl(run, dataset), bias), caveat=caveat)


@ranged(
    "range.kl", "2.59", where="Sec. 4, Eq. 15", unit="bits", headline=True, expected=Verdict.DIFFERS
)
def range_kl(run: Run, dataset: Dataset) -> Measurement:
    """The KL divergence of range patches from uniform.

    The one public sample may be unlike the paper's. It has no description, so it is only weak
    evidence against the paper. The scans themselves are not available; --full lists what was tried.
    The paper's conclusion, that the data are far from uniform, stands.
    """
    return uncorrected_kl(run, dataset)


def volume_of_half(run: Run, dataset: Dataset) -> Measurement:
    cells = histogram(run, dataset, "cell")
    naive = half_volume(cells.total, held_out=False)
    found = Measurement(
        half_volume_estimate(cells.groups),
        control=half_volume_estimate(cells.control),
        readings=[half_volume_estimate(group_histograms(run, dataset, "cell", _mirrored))],
        note=f"Each patch is left out when its cell is ranked, or the share would be {naive:.2f}%.",
    )
    return corrected(found, cells.bias(half_volume))


for kind, declare, unsure in (("optical", optical, common.WITH_PIXELS), ("range", ranged, [])):
    declare(
        f"{kind}.half_volume",
        "< 6",
        where="Sec. 4, Fig. 5-6",
        statement=f"The share of the sphere taken by the densest cells that hold half the {kind} "
        "patches",
        unit="%",
        expected=dict.fromkeys(unsure, Verdict.INCONCLUSIVE),
    )(volume_of_half)


@shared
def _top_cells(run: Run, dataset: Dataset, points_of: PointSet) -> Array:
    """The 25 densest cells: a row for the points, and then one for each bootstrap resample."""
    counts = group_histograms(run, dataset, "cell", points_of)
    return bootstrap(dense_cells.densest_cells, counts, run.rng("top cells"))


def _of_top_cells(run: Run, dataset: Dataset, statistic: Callable[[Array], float]) -> Measurement:
    """A statistic of the 25 densest cells. It jumps, so its interval is the bootstrap's."""
    real, control = (
        Estimate.from_resamples(list(map(statistic, top)))
        for top in (
            _top_cells(run, dataset, group_points),
            _top_cells(run.on_fast, dataset, gaussian),
        )
    )
    bias = histogram(run, dataset, "cell").bias(
        lambda total: statistic(dense_cells.densest_cells(total))
    )
    return corrected(Measurement(real, control), bias)


@common.optical_in_words(
    "optical.top_cells",
    "< 20",
    where="Fig. 7",
    unit="degrees",
    expected={VAN_HATEREN: Verdict.INCONCLUSIVE},
)
def top_cells_near_edges(run: Run, dataset: Dataset) -> Measurement:
    """The 25 densest optical cells are near blurred edges. We measure the mean distance of their
    sites from the edge manifold."""
    distance = run.implementation.nearest_edge(voronoi_sites()).distance
    return _of_top_cells(run, dataset, lambda top: distance[top].mean())


@common.range_in_words("range.top_cells", "< 20", where="Fig. 8", unit="degrees")
def top_cells_near_binary_patches(run: Run, dataset: Dataset) -> Measurement:
    """The 25 densest range cells resemble binary patches. We measure the mean distance of their
    sites from the nearest one."""
    distance = run.implementation.nearest_binary(voronoi_sites()).distance
    return _of_top_cells(run, dataset, lambda top: distance[top].mean())


@common.range_in_words("range.top_cells.named", "> 0", where="Sec. 4, Fig. 8", unit="cells")
def top_cells_of_named_classes(run: Run, dataset: Dataset) -> Measurement:
    """The classes 1', 2' and 5' are among the 25 densest range cells. We count the cells of the
    class that has fewest."""
    classes = run.implementation.nearest_binary(voronoi_sites()).symmetry_class
    named = classes[:, None] == [0, 1, 4]
    return _of_top_cells(run, dataset, lambda top: named[top].sum(axis=0).min())


@common.range_in_words("range.top_cells.commonest", "> 12.5", where="Sec. 6.2", unit="cells")
def top_cells_of_common_classes(run: Run, dataset: Dataset) -> Measurement:
    """Most of the 25 densest range cells are within 20 degrees of a patch of the five commonest
    classes."""
    shares = class_counts(group_histograms(run, dataset, "patch").sum(axis=0))
    nearest = run.implementation.nearest_binary(voronoi_sites())
    resembles = np.isin(nearest.symmetry_class, np.argsort(-shares)[:5]) & (nearest.distance < 20)
    return _of_top_cells(run, dataset, lambda top: resembles[top].sum())


@summary_figure("kl_bits")
def cell_density(figure: Figure, samples: list[Sample]) -> None:
    """After Fig. 5-6. The density in the sphere's Voronoi cells, from the densest down, and how
    little volume holds most of the patches. On the right each patch is left out when its cell is
    ranked, so with few patches the curve is too low."""
    left, right = plots.panels(figure, 1, 2, 3.4)
    for sample in samples:
        cells = sample.total("cell")
        density = -np.sort(-cells / cells.sum() / cell_shares())[: np.count_nonzero(cells)]
        left.plot(np.arange(len(density)) + 1, density, color=sample.colour)
        sample.plot(right, *concentration(cells, held_out=True))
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


@summary_figure("kl_bits")
def densest_cells(figure: Figure, samples: list[Sample]) -> None:
    """After Fig. 7-8. The centres of the 25 densest cells, with the running total of the patches in
    them."""
    for ax, sample in zip(plots.panels(figure, len(samples), 1, 1.7), samples, strict=True):
        cells = sample.total("cell")
        top = dense_cells.densest_cells(cells)
        captions = [f"{share:.1f}%" for share in 100 * cells[top].cumsum() / cells.sum()]
        greys = plots.stretched(sphere.to_patches(voronoi_sites()[top]), signed=False)
        plots.mosaic(ax, greys, 13, captions)
        plots.title(ax, sample.label, stand_in=sample.stand_in)
