"""The circles of Carlsson, Ishkhanov, de Silva and Zomorodian (2008), and of Adams and Carlsson.

This file imports only public names, so it is also the model for a paper of your own.
"""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from math import isqrt
from typing import Any, Literal, NamedTuple, get_args

import numpy as np
from numpy.typing import NDArray

from natstats.harness import Dataset, Estimate, Measurement, NotRun, Paper, Run, Verdict, shared
from natstats.papers import (
    LPM_OPTICAL,
    RANGE_5X5,
    VAN_HATEREN,
    VAN_HATEREN_4X4,
    gaussian_like,
    high_contrast_points,
)
from natstats.reference import BASIS

__all__ = ["betti_numbers", "dense_cores", "paper"]

Array = NDArray[Any]
paper = Paper(
    "carlsson2008",
    title="Carlsson and colleagues (2008)",
    citation="Carlsson, Ishkhanov, de Silva and Zomorodian (2008), and Adams and Carlsson (2009), "
    "as the JavaPlex tutorial of Adams and Tausz recounts them. We had the tutorial, not the "
    "papers.",
    thread_safe=True,
)
#: The tutorial's sizes: the points of a cloud, the landmarks, and the share that forms a core.
POINTS, LANDMARKS, CORE_SHARE = 50_000, 50, 0.3
#: The tutorial's ranks of the neighbour whose distance measures density, finely and coarsely.
KS = (15, 300)
#: Draws of landmarks. The ranks that bound the median in `betti_numbers` are for this number.
DRAWS = 20
#: Resamples of the images. Each costs a search for neighbours, and 20 span about 90% of their law.
RESAMPLES = 20
#: About this many points give the median distance to a neighbour, which need only be rough.
_PROBES = 200
#: Points that share their candidates for neighbours, and points to a product that fits the cache.
_TILE, _BLOCK = 200, 32
#: Added to a squared distance, so that float32's rounding loses no neighbour.
_ROUNDING = 0.001


def _tiles(plane: Array) -> Iterator[Array]:
    """The indices of groups of (n, 2) points that lie close together."""
    across = isqrt(len(plane) // _TILE) + 1
    for strip in np.array_split(plane[:, 0].argsort(), across):
        yield from np.array_split(strip[plane[strip, -1].argsort()], across)


def dense_cores(points: Array, ks: Sequence[int]) -> dict[int, Array]:
    """X(k, 30) for each k: the 30% of (n, d) unit vectors whose k-th neighbours are nearest."""
    if len(points) <= max(ks):
        raise ValueError(f"{len(points)} points are too few for each to have {max(ks)} neighbours")
    points = points[np.argsort(points[:, 0], kind="stable")]
    single = points.astype(np.float32)
    columns = single.T.copy()

    def kth_cosines(cosines: Array) -> list[float]:
        """The point itself ranks first. One with too few candidates is not in the core."""
        cosines.sort()
        return [cosines[-k - 1] if len(cosines) > k else -1 for k in ks]

    # A sample's median distance is well beyond the cores', so farther pairs need not be sorted.
    sample = single[:: len(points) // _PROBES + 1] @ columns
    least = np.median([min(kth_cosines(row)) for row in sample])
    reach_squared = 2 - 2 * least + _ROUNDING
    found = np.empty((len(points), len(ks)))
    for tile in _tiles(single[:, :2]):
        # What is out of the tile's reach in the first two coordinates is so in all of them.
        low, high = single[tile, :2].min(axis=0), single[tile, :2].max(axis=0)
        gaps = columns[:2] - columns[:2].clip(low[:, None], high[:, None])
        candidates = columns.compress((gaps**2).sum(axis=0) <= reach_squared, axis=1)
        for block in np.array_split(tile, len(tile) // _BLOCK + 1):
            cosines = single[block] @ candidates
            near = np.flatnonzero(cosines >= least)  # row by row, threads would queue for the GIL
            row_starts = near.searchsorted(np.arange(1, len(block)) * cosines.shape[1])
            found[block] = [kth_cosines(row) for row in np.split(cosines.take(near), row_starts)]
    ranked = np.argsort(-found, axis=0, kind="stable")
    densest = ranked[: round(CORE_SHARE * len(points))]
    return {k: points[chosen] for k, chosen in zip(ks, densest.T, strict=True)}


class Barcode(NamedTuple):
    #: For the dimensions 0 and 1, the (birth, death) of each bar. Those alive at the end never die.
    bars: list[Array]
    end: float

    def count(self, dimension: int) -> int:
        """Our rule: a bar counts if it spans the upper half of the filtration."""
        birth, death = self.bars[dimension].T
        return int(np.count_nonzero((birth <= self.end / 2) & (death >= self.end)))


def barcode(core: Array, reach: float, rng: np.random.Generator) -> Barcode:
    """Of the lazy witness complex (nu = 1), up to `reach` times the landmarks' covering radius."""
    from ripser import ripser

    distances = np.empty((LANDMARKS, len(core)))
    landmark, nearest = int(rng.integers(len(core))), np.full(len(core), np.inf)
    for row in distances:  # sequential maxmin: each landmark is the farthest from those before
        row[:] = np.sqrt(np.maximum(2 - 2 * (core @ core[landmark]), 0))
        nearest = np.minimum(nearest, row)
        landmark = int(nearest.argmax())
    # Two landmarks join at t if some point is at most t farther from both than from its nearest.
    excess, joined = (distances - nearest).astype(np.float32), np.zeros((LANDMARKS, LANDMARKS))
    for a in range(1, LANDMARKS):
        joined[a, :a] = joined[:a, a] = np.maximum(excess[a], excess[:a]).min(axis=1)
    end = reach * nearest.max()
    return Barcode(ripser(joined, distance_matrix=True, thresh=end, coeff=2)["dgms"], end)


def betti_numbers(core: Array, *, reach: float = 1 / 4, seed: int = 0) -> tuple[Estimate, Estimate]:
    """The medians of b0 and b1 over 20 draws of landmarks, each with the median's 95% interval."""
    rng = np.random.default_rng(seed)
    barcodes = [barcode(core, reach, rng) for _ in range(DRAWS)]
    b0, b1 = (sorted(each.count(dimension) for each in barcodes) for dimension in (0, 1))
    # The 6th and the 15th of 20 values hold the true median with a chance of 96%.
    components, cycles = (Estimate(float(np.median(b)), b[5], b[14]) for b in (b0, b1))
    return components, cycles


Cloud = Literal["data", "uniform", "Gaussian"]


def _pooled(groups: list[Array], rng: np.random.Generator) -> Array:
    points = np.vstack(groups)
    return points if len(points) <= POINTS else rng.choice(points, POINTS, replace=False)


def _bootstrap(images: list[Array], rng: np.random.Generator) -> Array:
    return _pooled([images[k] for k in rng.integers(len(images), size=len(images))], rng)


def _subsample(images: list[Array], rng: np.random.Generator) -> Array:
    """With so few points to spare, a bootstrap would repeat some, which would then look dense."""
    return np.vstack([images[k] for k in rng.permutation(len(images))])[:POINTS]


def _optical_points(run: Run, dataset: Dataset) -> Array:
    return _pooled(high_contrast_points(run, dataset), run.rng("carlsson sample"))


def _range_pixels(run: Run, dataset: Dataset) -> Array:
    from scipy.io import loadmat

    return loadmat(run.files(dataset)[0])["pointsRange"]


def _in_basis(core: Array) -> tuple[str, Array, Array]:
    return "e", BASIS.T, core


def _in_components(core: Array) -> tuple[str, Array, Array]:
    patterns = np.linalg.svd(core, full_matrices=False).Vh
    return "component ", patterns, core @ patterns.T


class Source(NamedTuple):
    """How a data set is read and treated. The defaults are for 3x3 optical patches."""

    load: Callable[[Run, Dataset], Array] = _optical_points
    #: The core of its points for each k.
    cores: Callable[[Array], dict[int, Array]] = partial(dense_cores, ks=KS)
    #: How far the filtration goes, as a share of the landmarks' covering radius.
    reach: float = 1 / 4
    #: Draws points from other images, where each point's image is known.
    resample: Callable[[list[Array], np.random.Generator], Array] | None = None
    #: For a figure: the name of the axes, their patches, and a core's coordinates along them.
    axes: Callable[[Array], tuple[str, Array, Array]] = _in_basis


SOURCES = {
    VAN_HATEREN_4X4: Source(resample=_subsample),
    LPM_OPTICAL: Source(),
    VAN_HATEREN: Source(resample=_bootstrap),
    # That file is a core already.
    RANGE_5X5: Source(_range_pixels, lambda core: {300: core}, reach=1 / 3, axes=_in_components),
}


@shared
def _uniform_cores(run: Run, dimension: int) -> dict[int, Array]:
    return dense_cores(gaussian_like(np.eye(dimension), POINTS, run.rng("carlsson uniform")), KS)


@shared
def cores(run: Run, dataset: Dataset, cloud: Cloud) -> dict[int, Array]:
    points = SOURCES[dataset].load(run, dataset)
    if cloud == "uniform":
        return _uniform_cores(run, points.shape[1])
    if cloud == "Gaussian":
        return dense_cores(gaussian_like(points, POINTS, run.rng("carlsson gaussian")), KS)
    return SOURCES[dataset].cores(points)


@shared
def _betti(run: Run, dataset: Dataset, cloud: Cloud, k: int) -> tuple[Estimate, Estimate]:
    return betti_numbers(cores(run, dataset, cloud)[k], reach=SOURCES[dataset].reach, seed=run.seed)


@shared
def _of_other_images(run: Run, dataset: Dataset) -> list[dict[int, Barcode]]:
    """For each resample of the images, one barcode of each core. Some sets have no images."""
    if (draw := SOURCES[dataset].resample) is None:
        return []
    images, reach = high_contrast_points(run, dataset), SOURCES[dataset].reach

    def resample(rng: np.random.Generator) -> dict[int, Barcode]:
        found = dense_cores(draw(images, rng), KS)
        return {k: barcode(core, reach, rng) for k, core in found.items()}

    with ThreadPoolExecutor(2) as pool:
        return list(pool.map(resample, run.rng("carlsson images").spawn(RESAMPLES)))


def _range_of(counts: list[int]) -> Estimate:
    """Where so few resamples disagree, another seed often reaches the next count."""
    seen = Estimate(float(np.median(counts)), min(counts), max(counts))
    return seen.widen(1).clip(0, np.inf) if seen.half_width else seen


def count_loops(k: int, run: Run, dataset: Dataset) -> Measurement:
    try:
        import ripser  # noqa: F401
    except ImportError:
        raise NotRun('It needs ripser: pip install "natstats[topology]"') from None
    b0, b1 = _betti(run, dataset, "data", k)
    uniform, gaussian = (_betti(run.on_fast, dataset, x, k) for x in get_args(Cloud)[1:])
    note = (
        f"The number of connected components, published as 1, is {b0.value:g}. It is not judged, "
        f"since uniform points give {uniform[0].value:g} and the Gaussian {gaussian[0].value:g}."
    )
    if counts := [each[k].count(1) for each in _of_other_images(run, dataset)]:
        b1 = b1.envelope([_range_of(counts)])
        note += f" Resamples of the images give {', '.join(map(str, sorted(counts)))} loops."
    return Measurement(b1, control=uniform[1], gaussian=gaussian[1], note=note)


def draw_barcodes(k: int, figure: Any, run: Run, datasets: list[Dataset]) -> None:
    """The longest loops for one draw of landmarks. A bar counts if it spans the shaded half."""
    shown: dict[str, tuple[Dataset, Cloud]] = {each.name: (each, "data") for each in datasets}
    shown |= {"Gaussian": (datasets[0], "Gaussian"), "uniform points": (datasets[0], "uniform")}
    figure.set_size_inches(8, 3)
    axes = figure.subplots(1, len(shown))
    for ax, (name, (dataset, cloud)) in zip(axes, shown.items(), strict=True):
        found = barcode(
            cores(run, dataset, cloud)[k], SOURCES[dataset].reach, run.rng("carlsson figure")
        )
        birth, death = np.minimum(found.bars[1], found.end).T
        longest = np.argsort(birth - death)[:20]
        ax.axvspan(found.end / 2, found.end, color="#e8f1f8")
        ax.hlines(range(len(longest)), birth[longest], death[longest], color="#0072b2", lw=3)
        ax.set(xlim=(0, found.end), ylim=(20, -1), yticks=[], xlabel="filtration")
        ax.set_title(f"{name}\nb1 = {found.count(1)}", size=9.5)


def draw_core(
    k: int, planes: list[tuple[int, int]], figure: Any, run: Run, datasets: list[Dataset]
) -> None:
    """The core of the first data set, with the patches that lie on each plane's unit circle."""
    name, patterns, core = SOURCES[datasets[0]].axes(cores(run, datasets[0], "data")[k])
    side = round(np.sqrt(patterns.shape[1]))
    figure.set_size_inches(8, 4.5 if len(planes) == 1 else 3)
    for ax, (i, j) in zip(figure.subplots(1, len(planes), squeeze=False)[0], planes, strict=True):
        ax.plot(core[:, i], core[:, j], ".", ms=1, alpha=0.25, color="#0072b2", rasterized=True)
        for angle in np.radians(np.arange(0, 360, 30)):
            x, y = np.cos(angle), np.sin(angle)
            patch = (x * patterns[i] + y * patterns[j]).reshape(side, side).T  # column-major
            place, white = 1.3 * np.array([x, x, y, y]) + [-0.12, 0.12] * 2, 1.3 * patch.max()
            ax.imshow(patch, cmap="gray", vmax=white, extent=place)
        ax.set(xlim=(-1.5, 1.5), ylim=(-1.5, 1.5), xlabel=f"{name}{i + 1}", ylabel=f"{name}{j + 1}")


def declare_figures(name: str, k: int, *planes: tuple[int, int]) -> None:
    paper.figure(f"{name}_core")(partial(draw_core, k, list(planes)))
    paper.figure(f"{name}_barcodes")(partial(draw_barcodes, k))


loops = paper.claims(
    where="JavaPlex tutorial, Sec. 6",
    headline=True,
    data=[VAN_HATEREN_4X4, LPM_OPTICAL, VAN_HATEREN],
    control="uniform points",
    rounding=0,
    drift=1,
)


paper.topic(
    "The primary circle", "The densest optical patches form the circle of linear gradients."
)
declare_figures("circle", 300, (0, 1))


@loops("circle", "1", expected=Verdict.INCONCLUSIVE)
def circle(run: Run, dataset: Dataset) -> Measurement:
    """The number of loops in the optical core X(300, 30).

    The circle is there, but a Gaussian has it too. Second moments alone produce it, since the two
    gradient coordinates, e1 and e2, have most of the variance.
    """
    return count_loops(300, run, dataset)


paper.topic(
    "The three circles",
    "With a more local density estimate, two circles of quadratic patches appear. Each crosses the "
    "first twice, which makes five loops.",
)
declare_figures("three_circles", 15, (0, 1), (0, 2), (1, 3))


@loops(
    "three_circles",
    "5",
    expected=dict.fromkeys([VAN_HATEREN_4X4, VAN_HATEREN], Verdict.INCONCLUSIVE),
)
def three_circles(run: Run, dataset: Dataset) -> Measurement:
    """The number of loops in the optical core X(15, 30).

    Most samples of the images give five loops, but some give four.
    """
    return count_loops(15, run, dataset)


paper.topic("The circle in range data", "The densest 5x5 range patches form a circle too.")
declare_figures("range_circle", 300, (0, 1))


@loops("range_circle", "1", data=[RANGE_5X5], expected=Verdict.INCONCLUSIVE)
def range_circle(run: Run, dataset: Dataset) -> Measurement:
    """The number of loops in the core X(300, 30) of 5x5 range patches.

    The circle is there, but a Gaussian has it too, as for optical patches.
    """
    return count_loops(300, run, dataset)
