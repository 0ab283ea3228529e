"""The points that the claims measure, and their histograms: data, Gaussians and uniform points.

Each histogram runs only the search that it needs.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from natstats._base import Array, progress
from natstats._fast import round_for_counting
from natstats.harness import Dataset, Estimate, Run, shared
from natstats.implementations import FAST, Implementation
from natstats.papers.gaussian import gaussian_like
from natstats.papers.loaders import high_contrast_points, loader, resampled
from natstats.reference.sphere import uniform_points
from natstats.stats import Z95
from natstats.stats.histograms import GROUPS, SEARCH_FOR, histogram_of

#: Gives groups of points for a data set: its own, or those of a control.
PointSet = Callable[[Run, Dataset], list[Array]]
#: A number that is computed from a histogram.
Statistic = Callable[[Array], float]
#: How many patches of each kind the paper had, and how many uniform points.
_PAPER_SIZES = {"optical": 4_200_000, "range": 790_000, "uniform": 10_000_000}
#: --quick divides each Monte Carlo sample by this, which makes its interval three times as wide.
_QUICK = 10


class Histogram(NamedTuple):
    """One histogram of some points, with all that a row needs beside it."""

    #: (groups, *bins). An interval resamples the groups.
    groups: Array
    #: The same for the control.
    control: Array
    #: How many such points the paper had.
    paper_size: int
    #: How much higher a statistic reads on these points than by the paper's protocol, if it does.
    bias: Callable[[Statistic], Estimate | None]

    @property
    def total(self) -> Array:
        return self.groups.sum(axis=0)

    def paper_samples(self) -> Array:
        """Histograms of as many such points as the paper had."""
        shares = self.total / self.total.sum()
        return np.random.default_rng(0).multinomial(self.paper_size, shares, size=60)

    def paper_error(self, printed: Statistic) -> dict[str, float]:
        """The part of the band for the sampling error of the statistic that the paper prints."""
        return sampling_error([printed(each) for each in self.paper_samples()])


def sampling_error(of_paper_samples: Sequence[float] | Array) -> dict[str, float]:
    return {"paper's sampling error": Z95 * float(np.std(of_paper_samples, ddof=1))}


def histogram(run: Run, dataset: Dataset, name: str) -> Histogram:
    """Of a data set's patches. The control is a Gaussian with their second moments."""

    def bias(statistic: Statistic) -> Estimate | None:
        def on_whole_images(run: Run, whole: Dataset) -> list[float]:
            by_protocol = group_histograms(run, whole, name).sum(axis=0)
            return [
                statistic(x) for x in (by_protocol, *group_histograms(run, whole, name, resampled))
            ]

        return loader(dataset).bias(run, on_whole_images)

    real = group_histograms(run, dataset, name)
    control = group_histograms(run.on_fast, dataset, name, gaussian)
    return Histogram(real, control, _PAPER_SIZES[loader(dataset).kind], bias)


def volume_histogram(run: Run, name: str) -> Histogram:
    """Of uniform points, by their "edge" or "binary" distance. The control is the other one."""
    real, control = uniform(run, name), uniform(run.on_fast, "binary" if name == "edge" else "edge")
    return Histogram(real, control, _PAPER_SIZES["uniform"], bias=lambda statistic: None)


def monte_carlo_size(run: Run, n: int) -> int:
    return n // _QUICK if run.quick else n


def pooled(groups: list[Array], most: int) -> list[Array]:
    """The same points in at most so many groups."""
    if len(groups) <= most:
        return groups
    return [np.concatenate(groups[k::most]) for k in range(most)]


@shared
def group_points(run: Run, dataset: Dataset) -> list[Array]:
    return pooled(high_contrast_points(run, dataset), GROUPS)


@shared
def gaussian(run: Run, dataset: Dataset) -> list[Array]:
    points = np.vstack(group_points(run, dataset))
    n = monte_carlo_size(run, loader(dataset).control_size)
    return np.array_split(gaussian_like(points, n, run.rng("gaussian " + dataset.name)), 20)


def group_histograms(
    run: Run, dataset: Dataset, name: str, points_of: PointSet = group_points
) -> Array:
    """One histogram, for each group of points."""
    return _histograms_of_search(run, dataset, SEARCH_FOR[name], points_of)[name]


@shared
def _histograms_of_search(
    run: Run, dataset: Dataset, search: str, points_of: PointSet
) -> dict[str, Array]:
    """All that follow from one search, so that the results for a control need not be kept."""
    if points_of is group_points:
        found: Iterable[Any] = searched(run, dataset, search)
    else:
        found = search_groups(run, search, points_of(run, dataset))
    names = [name for name in SEARCH_FOR if SEARCH_FOR[name] == search]
    by_group = [{name: histogram_of(name, each) for name in names} for each in found]
    return {name: np.array([group[name] for group in by_group]) for name in names}


@shared
def searched(run: Run, dataset: Dataset, search: str) -> list[Any]:
    """What a search, such as `nearest_edge`, finds for each group of a data set's points."""
    return list(search_groups(run, search, group_points(run, dataset)))


#: Small groups share a call of up to so many points, which `natstats check` has tried too.
_CALL = 20_000


def search_groups(run: Run, search: str, groups: list[Array]) -> Iterator[Any]:
    together = max(_CALL // max(*map(len, groups), 1), 1)
    with progress(search, sum(map(len, groups)), "point") as bar:
        for some in (groups[k : k + together] for k in range(0, len(groups), together)):
            result = run.implementation.call(search, round_for_counting(np.vstack(some)))
            ends = np.cumsum([len(points) for points in some])
            if not isinstance(result, np.ndarray):  # a named tuple of arrays
                yield from map(type(result), *(np.split(part, ends[:-1]) for part in result))
            else:
                yield from np.split(result, ends[:-1])
            bar.update(ends[-1])


def uniform(run: Run, name: str) -> Array:
    """The "edge" or "binary" histograms of the run's uniform points."""
    if run.implementation.has_own(SEARCH_FOR[name]):
        return _uniform(run, (name,))[name]
    return _uniform(run.on_fast, ("edge", "binary"))[name]  # each is the other's control


@shared
def _uniform(run: Run, names: tuple[str, ...]) -> dict[str, Array]:
    n = _PAPER_SIZES["uniform"] if run.full else monte_carlo_size(run, 4_000_000)
    return draw_uniform(names, n, run.rng("uniform"), run.implementation)


def draw_uniform(
    names: Iterable[str], n: int, rng: np.random.Generator, searches: Implementation = FAST
) -> dict[str, Array]:
    """By name, a histogram for each of 100 samples of uniform points, which measure volume."""
    found: dict[str, list[Array]] = {name: [] for name in names}
    with progress("uniform points", n, "point") as bar:
        for points in (uniform_points(n // 100, rng) for _ in range(100)):
            for name, histograms in found.items():
                histograms.append(histogram_of(name, searches.call(SEARCH_FOR[name], points)))
            bar.update(len(points))
    return {name: np.array(histograms) for name, histograms in found.items()}
