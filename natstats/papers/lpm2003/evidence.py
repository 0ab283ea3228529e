"""The points that the claims share: data, stand-ins, controls and Monte Carlo samples."""

from collections.abc import Callable
from functools import partial
from typing import TypeVar

import numpy as np
from scipy.io import loadmat
from scipy.stats import ortho_group

from natstats._base import Array
from natstats.harness.run import Run
from natstats.images import builtin, synthetic
from natstats.images.read import Image, Reader
from natstats.images.sampling import Protocol
from natstats.reference.sphere import normalise, to_sphere, unflatten
from natstats.stats import curves
from natstats.stats.batch import Batch
from natstats.stats.estimate import Z95
from natstats.stats.summarize import image_points
from natstats.stats.summary import GROUPS, Summary, counts, of_points

T = TypeVar("T")

#: The paper's sample sizes.
PAPER_PATCHES = {"optical": 4_200_000, "range": 790_000}
PAPER_UNIFORM = 10_000_000

GAUSSIAN = "a Gaussian with the data's second moments"
ROTATED = "the same points under a random rotation"


def kind_of(dataset: str) -> str:
    return "range" if dataset in ("lpm-range", "brown") else "optical"


def protocol(run: Run, dataset: str) -> Protocol:
    """The paper's. From the few default photographs, eight times as many patches are drawn."""
    paper = Protocol.of_paper(kind_of(dataset))
    few = paper.kind == "optical" and dataset not in run.own
    return paper._replace(drawn=8 * paper.drawn) if few else paper


def has_pixels(run: Run, dataset: str) -> bool:
    return not dataset.startswith("lpm-") or run.files(dataset) is None


def images(run: Run, dataset: str) -> list[Image]:
    """The data set's images, or stand-ins if it has none within reach."""
    if has_pixels(run, dataset) and (files := run.files(dataset)):
        return list(files)
    return (
        [*run.once(dead_leaves)] if kind_of(dataset) == "range" else [*builtin.photograph_paths()]
    )


def dead_leaves(run: Run) -> list[Array]:
    rng = run.rng("dead leaves")
    return [synthetic.dead_leaves(444, rng) for _ in range(10)]


def each_image(run: Run, dataset: str, work: Callable[[Array], T]) -> list[T]:
    batch = Batch(Reader(kind_of(dataset)), strict=True)
    return list(batch.map(work, images(run, dataset), Summary(protocol(run, dataset))))


def data(run: Run, dataset: str) -> list[Array]:
    """Points on the sphere, in the groups that intervals resample."""
    if has_pixels(run, dataset):
        work = partial(image_points, protocol=protocol(run, dataset), seed=run.seed)
        return each_image(run, dataset, work)
    (path,) = run.files(dataset) or []
    rows = loadmat(path)[path.stem]
    points = normalise(rows) if dataset == "lpm-optical" else to_sphere(unflatten(rows))
    # These files are random samples of the paper's own patches, so their rows are independent.
    return np.array_split(points, GROUPS)


def gaussian_like(vectors: Array, n: int, rng: np.random.Generator) -> Array:
    """n directions from the Gaussian whose directions have the second moments of these."""
    points = normalise(vectors)
    moments, axes = np.linalg.eigh(points.T @ points / len(points))
    # Normalising evens the variances out, so solve for those that end up right. The moment of
    # axis i is the integral over t of v_i / (1 + t v_i) / 2 / prod(1 + t v)^(1/2).
    moments, t = np.maximum(moments, 1e-6), np.geomspace(1e-5, 1e9, 100)[:, None]
    variances = moments
    for _ in range(30):
        stretch = 1 + t * variances
        reached = (t * variances / stretch / np.sqrt(stretch.prod(axis=1, keepdims=True))).sum(
            axis=0
        )
        variances = variances * moments / reached * reached.sum()
    root = axes * np.sqrt(variances) @ axes.T
    return normalise(rng.standard_normal((n, len(root))) @ root)


def gaussian(run: Run, dataset: str) -> list[Array]:
    images = run.once(data, dataset)
    points = np.vstack(images[:: -(-len(images) // GROUPS)])
    return np.array_split(gaussian_like(points, 600_000, run.rng("gaussian " + dataset)), 20)


def rotated(run: Run, dataset: str) -> list[Array]:
    rotation = ortho_group.rvs(8, random_state=run.rng("rotation"))
    return [points @ rotation for points in run.once(data, dataset)[:GROUPS]]


Source = Callable[[Run, str], list[Array]]


def summary(run: Run, dataset: str, source: Source = data) -> Summary:
    return run.once(_summarise, dataset, source)


def _summarise(run: Run, dataset: str, source: Source) -> Summary:
    return of_points(run.once(source, dataset), protocol(run, dataset))


def groups(run: Run, dataset: str, histogram: str, source: Source = data) -> Array:
    return counts(summary(run, dataset, source), histogram)


def uniform(run: Run) -> tuple[Array, Array]:
    """Groups of histograms of distance to the edges and to the binary patches."""
    return curves.uniform_distances(PAPER_UNIFORM if run.full else 4_000_000, run.rng("uniform"))


def paper_error(statistic: Callable[[Array], float], groups: Array, n: int) -> dict[str, float]:
    """The part of the band for the paper's own sampling error, with its n points."""
    total = groups.sum(axis=0)
    draws = np.random.default_rng(0).multinomial(n, total / total.sum(), size=60)
    return {"paper's sampling error": Z95 * float(np.std([statistic(d) for d in draws], ddof=1))}
