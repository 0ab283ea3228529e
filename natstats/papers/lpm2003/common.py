"""What the claims share: the paper, its data and controls as histograms, and ways to measure."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from natstats._base import Array, one_blas_thread, progress
from natstats.harness import Dataset, Estimate, Measurement, Paper, Run, shared
from natstats.implementations import FAST, Implementation
from natstats.papers.datasets import BROWN, LPM_OPTICAL, LPM_RANGE, VAN_HATEREN, VAN_HATEREN_4X4
from natstats.papers.points import (
    collection,
    gaussian_like,
    high_contrast_points,
    kind_of,
    sampled_alike,
    top_windows,
)
from natstats.reference.sphere import uniform_points
from natstats.stats import Z95
from natstats.stats.distances import distance_histogram, share_estimate, share_within
from natstats.stats.histograms import GROUPS, Histograms
from natstats.stats.power_laws import BIN_WIDTHS, PowerLaw

paper = Paper(
    "lpm",
    title="Lee, Pedersen and Mumford (2003)",
    citation="A. B. Lee, K. S. Pedersen and D. Mumford, The Nonlinear Statistics of High-Contrast "
    "Patches in Natural Images, International Journal of Computer Vision 54 (2003).",
    thread_safe=True,
)

#: The first of each gives the headlines, since it is nearest to the paper's own data.
OPTICAL, RANGE = [VAN_HATEREN_4X4, LPM_OPTICAL, VAN_HATEREN], [LPM_RANGE, BROWN]
WITH_PIXELS = [VAN_HATEREN_4X4, VAN_HATEREN]
GAUSSIAN = "a Gaussian with the data's second moments"
exact = paper.claims(kind="exact")
counted = paper.claims(kind="exact", rounding=0)
in_words = paper.claims(kind="qualitative")
optical = paper.claims(data=OPTICAL, control=GAUSSIAN)
ranged = paper.claims(data=RANGE, control=GAUSSIAN)
optical_in_words = partial(optical, kind="qualitative")
range_in_words = partial(ranged, kind="qualitative")

#: In degrees from the edge manifold: the tubes of Fig. 16 and of Fig. 15.
INNER_TUBE, OUTER_TUBE = 20, 26
#: How often the whole images are sampled as van-hateren-4x4 was, to measure the bias of that.
REPEATS = 8
#: Gives groups of points for a data set: its own, or those of a control.
PointSet = Callable[[Run, Dataset], list[Array]]


#: --quick divides each Monte Carlo sample by this, which makes its interval three times as wide.
_QUICK = 10


def monte_carlo_size(run: Run, n: int) -> int:
    return n // _QUICK if run.quick else n


def pooled(groups: list[Array], most: int) -> list[Array]:
    """The same points in at most so many groups."""
    return [np.concatenate(groups[k::most]) for k in range(min(most, len(groups)))]


@shared
def data(run: Run, dataset: Dataset) -> list[Array]:
    return pooled(high_contrast_points(run, dataset), GROUPS)


@shared
def gaussian(run: Run, dataset: Dataset) -> list[Array]:
    points = np.vstack(data(run, dataset))
    # That set's Gaussian has too few points near the edges for a slope, unless it is larger.
    n = monte_carlo_size(run, 1_800_000 if dataset is VAN_HATEREN_4X4 else 600_000)
    return np.array_split(gaussian_like(points, n, run.rng("gaussian " + dataset.name)), 20)


@shared
def repeats(run: Run, dataset: Dataset) -> list[Array]:
    """The points that whole images give, each time that they are sampled as van-hateren-4x4 was."""
    samples = sampled_alike(run, dataset, REPEATS)
    return [run.implementation.to_sphere(np.vstack(top_windows(each))) for each in samples]


@shared
def histograms(run: Run, dataset: Dataset, points_of: PointSet = data) -> Histograms:
    every = points_of(run, dataset)

    def each_group() -> Iterator[Array]:
        with progress(
            f"{dataset.name}, {points_of.__name__}", sum(map(len, every)), "point"
        ) as bar:
            for points in every:
                yield points
                bar.update(len(points))

    return Histograms.of_points(each_group(), run.implementation)


def groups(run: Run, dataset: Dataset, histogram: str, points_of: PointSet = data) -> Array:
    """One histogram, for each group of points."""
    return histograms(run, dataset, points_of).counts[histogram]


def nearest_of(sites: Array, points: Array) -> Array:
    """Each point's nearest site, by brute force."""
    columns = sites.T.astype(np.float32)
    blocks = np.array_split(points.astype(np.float32), len(points) // 64 + 1)
    with one_blas_thread():  # blocks that fit the cache are too small to share
        return np.concatenate([(block @ columns).argmax(axis=1) for block in blocks])


def draw_uniform(n: int, rng: np.random.Generator, searches: Implementation = FAST) -> Histograms:
    """The distances of 100 samples of uniform points, which measure volume."""
    found = []
    with progress("uniform points", n, "point") as bar:
        for points in (uniform_points(n // 100, rng) for _ in range(100)):
            nearest = searches.nearest_edge(points), searches.nearest_binary(points)
            found.append([distance_histogram(each.distance) for each in nearest])
            bar.update(len(points))
    edge, binary = np.swapaxes(found, 0, 1)
    return Histograms({"edge": edge, "binary": binary}, np.ones(100, int))


@shared
def uniform(run: Run) -> Histograms:
    n = paper_size(None) if run.full else monte_carlo_size(run, 4_000_000)
    return draw_uniform(n, run.rng("uniform"), run.implementation)


def paper_size(dataset: Dataset | None) -> int:
    """How many patches of this kind the paper had, or with None how many uniform points."""
    return {"optical": 4_200_000, "range": 790_000}[kind_of(dataset)] if dataset else 10_000_000


def paper_error(
    statistic: Callable[[Array], float], counts: Array, dataset: Dataset | None
) -> dict[str, float]:
    """The part of the band for the paper's own sampling error."""
    shares = counts.sum(axis=0) / counts.sum()
    draws = np.random.default_rng(0).multinomial(paper_size(dataset), shares, size=60)
    return {"paper's sampling error": Z95 * float(np.std([statistic(d) for d in draws], ddof=1))}


def with_control(run: Run, dataset: Dataset | None, histogram: str) -> tuple[Array, Array]:
    """A histogram of the data and of the Gaussian. For uniform points, both kinds of distance."""
    if dataset:
        return groups(run, dataset, histogram), groups(run, dataset, histogram, gaussian)
    counts = uniform(run).counts
    return counts[histogram], counts["binary" if histogram == "edge" else "edge"]


def measured(
    run: Run,
    dataset: Dataset | None,
    histogram: str,
    estimate: Callable[[Array], Estimate],
    printed: Callable[[Array], float] | None = None,
    **details: Any,
) -> Measurement:
    """The same estimate on the data and on their control, with the `details` of a Measurement.

    `printed` is the statistic that the paper prints, whose sampling error is added to the band.
    """
    real, control = with_control(run, dataset, histogram)
    if printed:
        details["band"] = details.get("band", {}) | paper_error(printed, real, dataset)
    found = Measurement(estimate(real), estimate(control), **details)
    if dataset is not VAN_HATEREN_4X4:
        return found
    whole = groups(run, VAN_HATEREN, histogram).sum(axis=0)
    totals = whole, *groups(run, VAN_HATEREN, histogram, repeats)
    return corrected(found, *(estimate(total[None]).value for total in totals))


def measured_on_pixels(
    run: Run,
    dataset: Dataset,
    by_image: Array,
    count: Callable[[Array, np.random.Generator], Array],
    measure: Callable[[Array], Measurement],
) -> Measurement:
    """From counts for each image of van-hateren, or from those that `count` makes of 4x4 patches.

    A Gaussian cannot be fitted to one image's few patches, so 100 images are counted together.
    """
    if dataset is VAN_HATEREN:
        return measure(by_image)
    rng = run.rng("4x4 Gaussians")

    def of(patches: Array) -> Measurement:
        n = len(patches) // 100
        return measure(np.array([count(patches[k::n], rng) for k in range(n)]))

    # These ratios do not depend on the size of the sample, so an eighth of each repeat will do.
    found, samples = of(collection(run)), sampled_alike(run, VAN_HATEREN, REPEATS)[:, ::8]
    values = (each.estimate.value for each in (measure(by_image), *map(of, samples)))
    return corrected(found, *values)


def corrected(found: Measurement, by_protocol: float, *as_sampled: float) -> Measurement:
    """Remove the bias that van-hateren-4x4 has from its few windows and the rule for filler.

    That is what the whole images give when they are treated alike, less what they give by the
    paper's protocol. The interval gains the error of that, and holds the uncorrected one too.
    """
    bias = float(np.mean(as_sampled)) - by_protocol
    # The protocol's own sample has its noise too, and four times the points of a repeat.
    error = np.std(as_sampled, ddof=1) * np.sqrt(1 / len(as_sampled) + 1 / 4)
    noise, raw = Estimate.from_error(bias, error, len(as_sampled)).half_width, found.estimate

    def shifted(each: Estimate) -> Estimate:
        below, above = np.hypot([each.value - each.low, each.high - each.value], noise)
        return Estimate(each.value - bias, each.value - bias - below, each.value - bias + above)

    readings = [raw, *found.readings, *map(shifted, found.readings)]
    note = f"Without the correction for the sampling of 4x4 patches it is {raw.value:.4g}."
    if found.note:
        note += f" The figures that follow are uncorrected too. {found.note}"
    return replace(found, estimate=shifted(raw), readings=readings, note=note)


def share(
    run: Run, dataset: Dataset | None, histogram: str, degrees: int, *others: Estimate
) -> Measurement:
    """The share within a distance that the paper read off a curve, and rounded to the degree."""
    total = with_control(run, dataset, histogram)[0].sum(axis=0)
    low, high = degrees - 0.5, degrees + 0.5
    below, above = share_within(total, low), share_within(total, high)
    band = {f"rounding of {degrees} degrees": (above - below) / 2}
    note = f"The share is {below:.2f}% at {low} degrees and {above:.2f}% at {high}."
    estimate = partial(share_estimate, degrees=degrees)
    printed = partial(share_within, degrees=degrees)
    return measured(
        run, dataset, histogram, estimate, printed, band=band, note=note, readings=others
    )


def binned_slope(
    run: Run, dataset: Dataset | None, histogram: str, law: PowerLaw, *others: Estimate
) -> Measurement:
    """A power law by regression, as in the paper, which does not give its bins."""
    real, control = with_control(run, dataset, histogram)
    by_width = [law.estimate(real, width) for width in BIN_WIDTHS]
    slopes = ", ".join(f"{estimate.value:.2f}" for estimate in by_width)
    note, readings = f"Bins of 0.2, 0.5 and 1 degree give {slopes}.", [*by_width, *others]
    found = measured(run, dataset, histogram, law.estimate, law.slope, note=note, readings=readings)
    return replace(found, control=law.over_widths(control))


def noted(measurement: Measurement, more: str) -> Measurement:
    return replace(measurement, note=f"{measurement.note} {more}".strip())


def with_unbinned(found: Measurement, law: PowerLaw, distances: list[Array]) -> Measurement:
    """The exponent by maximum likelihood is not the paper's method, so it gets no verdict."""
    return replace(found, beside={"by maximum likelihood, without bins": law.unbinned(distances)})


def own_precision(run: Run, margin: float) -> dict[str, float]:
    """The part of the band for an implementation in float32, which `natstats check` allows."""
    return {"the implementation's precision": margin} if run.has_own_code else {}
