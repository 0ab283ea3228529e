"""What the claims share: the paper, its data as summaries, the controls and uniform points."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from natstats._base import Array
from natstats._implementation import FAST, Implementation
from natstats.harness import Dataset, Paper, Run, shared
from natstats.papers.datasets import BROWN, LPM_OPTICAL, LPM_RANGE, VAN_HATEREN
from natstats.papers.points import gaussian_like, high_contrast_points, protocol
from natstats.reference.sphere import uniform_points
from natstats.stats.distances import distance_histogram
from natstats.stats.estimate import Z95
from natstats.stats.summary import GROUPS, Summary, counts, of_points

paper = Paper(
    "lpm",
    title="Lee, Pedersen and Mumford (2003)",
    citation="A. B. Lee, K. S. Pedersen and D. Mumford, The Nonlinear Statistics of High-Contrast "
    "Patches in Natural Images, International Journal of Computer Vision 54 (2003).",
    thread_safe=True,
)

OPTICAL, RANGE = [LPM_OPTICAL, VAN_HATEREN], [LPM_RANGE, BROWN]
#: The paper's sample sizes.
PAPER_PATCHES = {"optical": 4_200_000, "range": 790_000}
PAPER_UNIFORM = 10_000_000
GAUSSIAN = "a Gaussian with the data's second moments"

#: Gives groups of points for a data set: its own, or those of a control.
Source = Callable[[Run, Dataset], list[Array]]
data: Source = high_contrast_points


@shared
def gaussian(run: Run, dataset: Dataset) -> list[Array]:
    images = data(run, dataset)
    points = np.vstack(images[:: -(-len(images) // GROUPS)])
    return np.array_split(gaussian_like(points, 600_000, run.rng("gaussian " + dataset.name)), 20)


def pooled(groups: list[Array], most: int) -> list[Array]:
    """The same points in at most so many groups."""
    return [np.concatenate(groups[k::most]) for k in range(min(most, len(groups)))]


@shared
def summary(run: Run, dataset: Dataset, source: Source) -> Summary:
    return of_points(source(run, dataset), protocol(run, dataset), run.implementation)


def groups(run: Run, dataset: Dataset, histogram: str, source: Source = data) -> Array:
    """One of a Summary's histograms, for each group of points."""
    return counts(summary(run, dataset, source), histogram)


class Uniform(NamedTuple):
    """Histograms of distance for 100 samples of uniform points, which measure volume."""

    edge: Array
    binary: Array

    @classmethod
    def draw(
        cls, n: int, rng: np.random.Generator, implementation: Implementation = FAST
    ) -> "Uniform":
        edge, binary = [], []
        for _ in range(100):
            points = uniform_points(n // 100, rng)
            edge.append(distance_histogram(implementation.nearest_edge(points).distance))
            binary.append(distance_histogram(implementation.nearest_binary(points).distance))
        return cls(np.array(edge), np.array(binary))


@shared
def uniform(run: Run) -> Uniform:
    n = PAPER_UNIFORM if run.full else 4_000_000
    return Uniform.draw(n, run.rng("uniform"), run.implementation)


def paper_error(statistic: Callable[[Array], float], groups: Array, n: int) -> dict[str, float]:
    """The part of the band for the paper's own sampling error, with its n points."""
    total = groups.sum(axis=0)
    draws = np.random.default_rng(0).multinomial(n, total / total.sum(), size=60)
    return {"paper's sampling error": Z95 * float(np.std([statistic(d) for d in draws], ddof=1))}
