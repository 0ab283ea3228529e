"""A data set's high-contrast patches as points on the 7-sphere, by the 2003 paper's protocol."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from natstats._base import Array
from natstats.harness import Dataset, Run, shared
from natstats.images import ReadLog, builtin
from natstats.images.batch import Batch
from natstats.images.high_contrast import draw_high_contrast, keep_highest
from natstats.images.linear import LinearImage
from natstats.images.read import Reader
from natstats.images.sampling import KEPT_SHARE, Protocol, contrast_of, draw_patches
from natstats.implementations import FAST, Implementation
from natstats.papers.artefacts import blanked, holds_filler
from natstats.papers.datasets import BROWN, LPM_OPTICAL, LPM_RANGE, VAN_HATEREN, VAN_HATEREN_4X4
from natstats.reference.sphere import normalise, unflatten
from natstats.stats.histograms import GROUPS

T = TypeVar("T")
#: van-hateren-4x4 has this many images, and at most this many patches of each.
IMAGES, EACH = 4167, 24


def kind_of(dataset: Dataset) -> str:
    return "range" if dataset in (LPM_RANGE, BROWN) else "optical"


def protocol(run: Run, dataset: Dataset) -> Protocol:
    """The paper's, except that each of the few built-in photographs gives 8 times the patches."""
    paper = Protocol.of_paper(kind_of(dataset))
    few = dataset in (VAN_HATEREN, LPM_OPTICAL) and not run.has_own_copy(dataset)
    return paper._replace(drawn=8 * paper.drawn) if few else paper


def is_patch_file(run: Run, dataset: Dataset) -> bool:
    """Whether the points come ready-made, with no images behind them."""
    return dataset in (LPM_OPTICAL, LPM_RANGE) and run.reaches(dataset)


def images(run: Run, dataset: Dataset) -> list[Any]:
    """The data set's image files, or stand-in arrays if it has none within reach."""
    has_none = dataset in (LPM_OPTICAL, LPM_RANGE, VAN_HATEREN_4X4)
    if dataset.has_stand_in and (not run.reaches(dataset) or has_none):
        is_range = kind_of(dataset) == "range"
        return dead_leaves(run) if is_range else list(builtin.photographs().values())
    return run.files(dataset)


@shared
def dead_leaves(run: Run) -> list[Array]:
    rng = run.rng("dead leaves")
    return [builtin.dead_leaves(444, rng) for _ in range(10)]


def each_image(run: Run, dataset: Dataset, work: Callable[..., T]) -> list[T]:
    """`work(image, protocol, seed)` for each image of the data set."""
    chosen = protocol(run, dataset)
    batch = Batch(Reader(chosen.kind), strict=True)
    work = partial(work, protocol=chosen, seed=run.seed)
    return list(batch.map(work, images(run, dataset), ReadLog()))


@shared
def _uncropped(run: Run) -> Array:
    """van-hateren-4x4 as (images, 24, 4, 4) logarithms, with NaN where an image has fewer.

    The first half of each image's patches is from the first file.
    """
    if not run.reaches(VAN_HATEREN_4X4):
        return _draw_4x4(run, VAN_HATEREN_4X4, 1)[0]
    starts = np.arange(IMAGES + 1) * 50_000 // IMAGES
    places = starts[:-1, None] + np.arange(EACH // 2)
    places[places >= starts[1:, None]] = -1
    files = (np.loadtxt(path).T for path in run.files(VAN_HATEREN_4X4))
    halves = [np.vstack([rows, np.full(16, np.nan)])[places] for rows in files]
    return np.hstack(halves).reshape(IMAGES, EACH, 4, 4)


class PatchFile(NamedTuple):
    """One of the two files of van-hateren-4x4."""

    #: (n, 4, 4) natural logarithms of the linear values.
    logs: Array
    #: (n,) the number of each patch's image, from 0. Both files cover the same images.
    image: Array


def van_hateren_patches(run: Run) -> tuple[PatchFile, PatchFile]:
    """The patches of van-hateren-4x4 as they are stored, with the filler.

    Parameters
    ----------
    run : Run

    Returns
    -------
    first, second : PatchFile
        Each has 50,000 patches as `logs`, and the image of each as `image`. If the files are out
        of reach, the patches come from stand-ins and the row is not judged.
    """

    def present(half: Array) -> PatchFile:
        image, place = np.nonzero(np.isfinite(half[..., 0, 0]))
        return PatchFile(half[image, place], image)

    first, second = np.split(_uncropped(run), 2, axis=1)
    return present(first), present(second)


@shared
def collection(run: Run) -> Array:
    """The 2003 paper's population, which is van-hateren-4x4 with NaN for patches that hold filler.

    The paper crops those constant columns, which would make perfect edges.
    """
    patches = _uncropped(run)
    return blanked(patches, holds_filler(patches))


@shared
def sampled_alike(run: Run, dataset: Dataset, repeats: int) -> Array:
    """So many sets like `collection`, from whole images.

    They have no filler. The rule for it still runs, since its mistakes are part of the bias.
    """
    patches = _draw_4x4(run, dataset, repeats)
    patches[holds_filler(patches)] = np.nan
    return patches


def _draw_4x4(run: Run, dataset: Dataset, repeats: int) -> Array:
    """(repeats, images, 24, 4, 4) logarithms, in which each whole image stands for several."""
    shape = repeats, max(round(IMAGES / len(images(run, dataset))), 1), EACH, 4, 4

    def draw(image: LinearImage, protocol: Protocol, seed: int) -> Array:
        patches = draw_patches(LinearImage.of(image), int(np.prod(shape[:3])), seed, size=4)
        return np.resize(np.log(patches), shape)

    return np.hstack(each_image(run, dataset, draw))


def top_places(
    patches: Array,
    shares: Iterable[float],
    size: int = 3,
    contrast: Callable[[Array], Array] = contrast_of,
) -> tuple[Array, list[Array]]:
    """All the windows of a `collection`, and for each share the indices of each image's top."""
    windows = sliding_window_view(patches, (size, size), (2, 3)).reshape(-1, size, size)
    found = contrast(windows).reshape(len(patches), -1)
    by_share = (keep_highest(found, share, ties="first") for share in shares)
    return windows, [image * found.shape[1] + place for image, place, _ in by_share]


def top_windows(
    patches: Array,
    kept: float = KEPT_SHARE,
    size: int = 3,
    contrast: Callable[[Array], Array] = contrast_of,
) -> list[Array]:
    """For each image of a `collection`, this fraction of its windows, of highest contrast."""
    windows, (places,) = top_places(patches, [kept], size, contrast)
    counts = np.bincount(places // (len(windows) // len(patches)), minlength=len(patches))
    return np.split(windows[places], counts.cumsum()[:-1])


def image_points(
    image: Array | LinearImage, protocol: Protocol, seed: int, implementation: Implementation = FAST
) -> Array:
    """The high-contrast patches of one image, on the sphere."""
    return implementation.to_sphere(draw_high_contrast(protocol, seed, image).patches)


@shared
def high_contrast_points(run: Run, dataset: Dataset) -> list[Array]:
    """The data set's high-contrast 3x3 patches, on the sphere.

    Parameters
    ----------
    run : Run
    dataset : Dataset
        A built-in set of 3x3 or 4x4 patches or of images, or your own photographs.

    Returns
    -------
    list of (n, 8) arrays
        The independent groups that an interval should resample: one for each image, or 200 equal
        parts of a file of patches. Claims share these arrays, so do not write to them. As in the
        2003 paper, the filler at the sides of van Hateren's images is left out.
    """
    if dataset is VAN_HATEREN_4X4:
        windows = top_windows(collection(run))
        points = run.implementation.to_sphere(np.vstack(windows))
        return np.split(points, np.cumsum([len(each) for each in windows])[:-1])
    if not is_patch_file(run, dataset):
        return each_image(run, dataset, partial(image_points, implementation=run.implementation))
    from scipy.io import loadmat

    (path,) = run.files(dataset)
    rows = loadmat(path)[path.stem]
    is_optical = dataset is LPM_OPTICAL  # which holds coordinates, where the other holds pixels
    points = normalise(rows) if is_optical else run.implementation.to_sphere(unflatten(rows))
    # These files are random samples of the paper's own patches, so their rows are independent.
    return np.array_split(points, GROUPS)


def gaussian_like(vectors: Array, n: int, rng: np.random.Generator) -> Array:
    """Draw a control that has the data's second moments and no other structure.

    Parameters
    ----------
    vectors : (m, d) array
        Only their directions matter.
    n : int
    rng : numpy.random.Generator

    Returns
    -------
    (n, d) array
        Unit vectors from the Gaussian whose directions have the same second moments.
    """
    points = normalise(vectors)
    moments, axes = np.linalg.eigh(points.T @ points / len(points))
    # Normalising evens the variances out, so solve for those that end up right. The moment of
    # axis i is the integral over t of v_i / (1 + t v_i) / 2 / prod(1 + t v)^(1/2).
    moments, t = np.maximum(moments, 1e-6), np.geomspace(1e-5, 1e9, 100)[:, None]
    variances = moments
    for _ in range(30):
        stretch = 1 + t * variances
        integrand = t * variances / stretch / np.sqrt(stretch.prod(axis=1, keepdims=True))
        reached = integrand.sum(axis=0)
        variances = variances * moments / reached * reached.sum()
    root = axes * np.sqrt(variances) @ axes.T
    drawn = np.empty((n, len(root)))
    for part in np.array_split(drawn, 1 + n // 10_000):  # fresh memory costs more than the draws
        part[:] = normalise(rng.standard_normal(part.shape) @ root)
    return drawn
