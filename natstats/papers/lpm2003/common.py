"""What the claims share: the paper, its data and controls as histograms, and ways to measure."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from natstats._base import Array
from natstats._blas import one_blas_thread
from natstats._fast.implementation import FAST, Implementation
from natstats.harness import Dataset, Estimate, Measurement, Paper, Run, shared
from natstats.papers.datasets import BROWN, LPM_OPTICAL, LPM_RANGE, VAN_HATEREN
from natstats.papers.points import gaussian_like, high_contrast_points, kind_of
from natstats.reference.sphere import uniform_points
from natstats.stats import statistics
from natstats.stats.estimate import Z95
from natstats.stats.histograms import GROUPS, Histograms

paper = Paper(
    "lpm",
    title="Lee, Pedersen and Mumford (2003)",
    citation="A. B. Lee, K. S. Pedersen and D. Mumford, The Nonlinear Statistics of High-Contrast "
    "Patches in Natural Images, International Journal of Computer Vision 54 (2003).",
    thread_safe=True,
)

OPTICAL, RANGE = [LPM_OPTICAL, VAN_HATEREN], [LPM_RANGE, BROWN]
GAUSSIAN = "a Gaussian with the data's second moments"
exact = paper.claims(kind="exact")
counted = paper.claims(kind="exact", rounding=0)
in_words = paper.claims(kind="qualitative")
optical = paper.claims(data=OPTICAL, control=GAUSSIAN)
ranged = paper.claims(data=RANGE, control=GAUSSIAN)
optical_in_words = partial(optical, kind="qualitative")
range_in_words = partial(ranged, kind="qualitative")

#: Gives groups of points for a data set: its own, or those of a control.
Source = Callable[[Run, Dataset], list[Array]]


def pooled(groups: list[Array], most: int) -> list[Array]:
    """The same points in at most so many groups."""
    return [np.concatenate(groups[k::most]) for k in range(min(most, len(groups)))]


@shared
def data(run: Run, dataset: Dataset) -> list[Array]:
    return pooled(high_contrast_points(run, dataset), GROUPS)


@shared
def gaussian(run: Run, dataset: Dataset) -> list[Array]:
    points = np.vstack(data(run, dataset))
    return np.array_split(gaussian_like(points, 600_000, run.rng("gaussian " + dataset.name)), 20)


@shared
def histograms(run: Run, dataset: Dataset, source: Source = data) -> Histograms:
    return Histograms.of_points(source(run, dataset), run.implementation)


def groups(run: Run, dataset: Dataset, histogram: str, source: Source = data) -> Array:
    """One histogram, for each group of points."""
    return histograms(run, dataset, source).counts[histogram]


def nearest_of(sites: Array, points: Array) -> Array:
    """Each point's nearest site, by brute force."""
    columns = sites.T.astype(np.float32)
    blocks = np.array_split(points.astype(np.float32), len(points) // 64 + 1)
    with one_blas_thread():  # blocks that fit the cache are too small to share
        return np.concatenate([(block @ columns).argmax(axis=1) for block in blocks])


def draw_uniform(n: int, rng: np.random.Generator, searches: Implementation = FAST) -> Histograms:
    """The distances of 100 samples of uniform points, which measure volume."""
    found = []
    for points in (uniform_points(n // 100, rng) for _ in range(100)):
        nearest = searches.nearest_edge(points), searches.nearest_binary(points)
        found.append([statistics.distance_histogram(each.distance) for each in nearest])
    edge, binary = np.swapaxes(found, 0, 1)
    return Histograms({"edge": edge, "binary": binary}, np.ones(100, int))


@shared
def uniform(run: Run) -> Histograms:
    n = paper_size(None) if run.full else 4_000_000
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
    *,
    printed: Callable[[Array], float] | None = None,
    **details: Any,
) -> Measurement:
    """The same estimate on the data and on their control, with the `details` of a Measurement.

    `printed` is the statistic that the paper prints, whose sampling error is added to the band.
    """
    real, control = with_control(run, dataset, histogram)
    if printed:
        details["band"] = details.get("band", {}) | paper_error(printed, real, dataset)
    if "control" not in details:
        details["control"] = estimate(control)
    return Measurement(estimate(real), **details)


def share(
    run: Run, dataset: Dataset | None, histogram: str, degrees: int, *readings: Estimate
) -> Measurement:
    """The share within a distance that the paper read off a curve, and rounded to the degree."""
    total = with_control(run, dataset, histogram)[0].sum(axis=0)
    (low, below), (high, above) = (
        (d, statistics.share_within(total, d)) for d in degrees + np.r_[-0.5, 0.5]
    )
    return measured(
        run,
        dataset,
        histogram,
        partial(statistics.share_estimate, degrees=degrees),
        printed=partial(statistics.share_within, degrees=degrees),
        band={f"rounding of {degrees} degrees": (above - below) / 2},
        note=f"The share is {below:.2f}% at {low} degrees and {above:.2f}% at {high}.",
        readings=readings,
    )


def binned_slope(
    run: Run, dataset: Dataset | None, histogram: str, law: statistics.PowerLaw, *readings: Estimate
) -> Measurement:
    """A power law by regression, as in the paper, which does not give its bins."""
    real, control = with_control(run, dataset, histogram)
    by_width = [law.estimate(real, width) for width in statistics.BIN_WIDTHS]
    slopes = ", ".join(f"{estimate.value:.2f}" for estimate in by_width)
    return measured(
        run,
        dataset,
        histogram,
        law.estimate,
        printed=law.slope,
        control=law.over_widths(control),
        note=f"Bins of 0.2, 0.5 and 1 degree give {slopes}.",
        readings=[*by_width, *readings],
    )


def noted(measurement: Measurement, more: str) -> Measurement:
    return replace(measurement, note=f"{measurement.note} {more}")


def unbinned_slope(
    law: statistics.PowerLaw, groups: list[Array], control: list[Array], paper_size: int
) -> Measurement:
    """From groups of distances, by maximum likelihood."""
    everything = np.concatenate(groups)
    logs = law.logs_in_range(everything)
    # Each distance in the range carries Fisher information equal to the variance of the logs.
    information = paper_size * len(logs) / len(everything) * logs.var() if len(logs) > 1 else 0
    return Measurement(
        law.unbinned(groups),
        law.unbinned(control),
        {"paper's sampling error": Z95 / np.sqrt(information)} if information else {},
        f"The fit rests on {len(logs):,} patches.",
    )
