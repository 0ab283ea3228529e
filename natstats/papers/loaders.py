"""How each data set becomes high-contrast patches on the sphere, and what bias that leaves.

A claim asks `loader(dataset)`, and never which data set it has.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, TypeVar

import numpy as np

from natstats._base import Array
from natstats.harness import Dataset, Estimate, Run, shared
from natstats.images import ReadLog, builtin
from natstats.images.batch import Batch
from natstats.images.high_contrast import draw_high_contrast
from natstats.images.linear import LinearImage
from natstats.images.read import Reader
from natstats.images.sampling import Protocol, contrast_of, draw_patches, generator
from natstats.implementations import FAST, Implementation
from natstats.papers.artefacts import blanked, holds_filler, is_saturated
from natstats.papers.datasets import BROWN, LPM_OPTICAL, LPM_RANGE, VAN_HATEREN, VAN_HATEREN_4X4
from natstats.papers.windows import top_windows, top_windows_by_image
from natstats.reference.sphere import normalise, unflatten
from natstats.stats.histograms import GROUPS

T = TypeVar("T")
#: Gives a statistic of some whole images by the paper's protocol, and then for each of `resampled`.
OnWholeImages = Callable[[Run, Dataset], Sequence[float]]


class PixelCount(NamedTuple):
    """Counts that need the pixels, and not only the points. Each gives a row for a jackknife."""

    #: A row for each whole image of a data set.
    in_images: Callable[[Run, Dataset], Array]
    #: One row for the (images, patches, 4, 4) logarithms that it is given.
    in_patches: Callable[[Run, Array, np.random.Generator], Array]


@dataclass(frozen=True)
class WholeImages:
    """Images, from which patches are drawn as the 2003 paper drew its own."""

    dataset: Dataset
    kind: str = "optical"
    #: A few images give so many times the paper's patches each. A user's own copy does not.
    oversampling: int = 1
    #: The points of its Gaussian control.
    control_size: int = 600_000

    def protocol(self, run: Run) -> Protocol:
        paper = Protocol.of_paper(self.kind)
        factor = 1 if run.has_own_copy(self.dataset) else self.oversampling
        return paper._replace(drawn=factor * paper.drawn)

    def has_images(self, run: Run) -> bool:
        """If not, `images` gives stand-ins."""
        return run.reaches(self.dataset) or not self.dataset.has_stand_in

    def images(self, run: Run) -> list[Any]:
        if self.has_images(run):
            return run.files(self.dataset)
        return (
            dead_leaves(run.on_fast)
            if self.kind == "range"
            else list(builtin.photographs().values())
        )

    @property
    def pictured_by(self) -> Dataset:
        """The data set whose images a figure shows for it."""
        return self.dataset

    def each_image(self, run: Run, work: Callable[..., T]) -> list[T]:
        """`work(image, protocol, seed)` for each image."""
        work = partial(work, protocol=self.protocol(run), seed=run.seed)
        return list(Batch(Reader(self.kind), strict=True).map(work, self.images(run), ReadLog()))

    def points(self, run: Run) -> list[Array]:
        """In groups that are independent of each other."""
        return self.each_image(run, partial(image_points, implementation=run.implementation))

    def variants(self, run: Run) -> dict[str, list[Array]]:
        """Its 3x3 patches without something that the paper keeps, by the name of that."""
        return {}

    def bias(self, run: Run, measure: OnWholeImages) -> Estimate | None:
        """How much higher a statistic reads here than by the paper's protocol, if they differ."""
        return None

    def count_pixels(
        self, run: Run, count: PixelCount, statistic: Callable[[Array], float]
    ) -> tuple[Array, Estimate | None]:
        """The counts by group, and the `bias` of a statistic of their total."""
        return count.in_images(run, self.dataset), None


@dataclass(frozen=True)
class ReadyMadePatches(WholeImages):
    """A MATLAB file with a random sample of patches, one a row, and no images behind them."""

    #: Whether the rows are points on the sphere already, or else nine pixels.
    has_points: bool = False

    def has_images(self, run: Run) -> bool:
        return False

    def points(self, run: Run) -> list[Array]:
        if not run.reaches(self.dataset):
            return super().points(run)
        from scipy.io import loadmat

        (path,) = run.files(self.dataset)
        rows = loadmat(path)[path.stem]
        points = (
            normalise(rows) if self.has_points else run.implementation.to_sphere(unflatten(rows))
        )
        return np.array_split(points, GROUPS)  # the rows are independent


class FourByFourPatches(WholeImages):
    """van-hateren-4x4, which has 96 overlapping windows of each image where the paper drew 5,000.

    Its cut-off for high contrast is therefore noisy, and the rule for filler drops a few patches
    that hold none. The bias of both is measured on the whole images of van-hateren.
    """

    def has_images(self, run: Run) -> bool:
        return False

    @property
    def pictured_by(self) -> Dataset:
        return VAN_HATEREN

    def points(self, run: Run) -> list[Array]:
        windows = top_windows_by_image(_without_filler(run.on_fast))
        points = run.implementation.to_sphere(np.vstack(windows))
        return np.split(points, np.cumsum([len(each) for each in windows])[:-1])

    def variants(self, run: Run) -> dict[str, list[Array]]:
        patches = _without_filler(run.on_fast)
        return {"saturated patches": top_windows_by_image(blanked(patches, is_saturated(patches)))}

    def bias(self, run: Run, measure: OnWholeImages) -> Estimate:
        """What the whole images give when sampled as this set was, less what the protocol gives."""
        by_protocol, *as_sampled = measure(run.on_fast, VAN_HATEREN)
        # The protocol's own sample has its noise too, and four times the points of a repeat.
        error = np.std(as_sampled, ddof=1) * np.sqrt(1 / len(as_sampled) + 1 / 4)
        return Estimate.from_error(float(np.mean(as_sampled)) - by_protocol, error, len(as_sampled))

    def count_pixels(
        self, run: Run, count: PixelCount, statistic: Callable[[Array], float]
    ) -> tuple[Array, Estimate]:
        """A Gaussian is fitted to each 100 images, and not to each. The bias covers that too."""
        rng = run.rng("4x4 Gaussians")

        def by_group(run: Run, patches: Array) -> Array:
            n = len(patches) // 100  # a Gaussian cannot be fitted to the patches of fewer images
            return np.array([count.in_patches(run, patches[k::n], rng) for k in range(n)])

        def on_whole_images(run: Run, whole: Dataset) -> list[float]:
            # These statistics are ratios, so an eighth of each repeat will do.
            repeats = [by_group(run, patches[::8]) for patches in _sampled_4x4(run, whole)]
            return [statistic(x.sum(axis=0)) for x in (count.in_images(run, whole), *repeats)]

        return by_group(run, _without_filler(run.on_fast)), self.bias(run, on_whole_images)


_LOADERS = {
    each.dataset: each
    for each in (
        # With fewer points, its Gaussian would have too few near the edges for a slope.
        FourByFourPatches(VAN_HATEREN_4X4, control_size=1_800_000),
        WholeImages(VAN_HATEREN, oversampling=8),
        ReadyMadePatches(LPM_OPTICAL, oversampling=8, has_points=True),
        ReadyMadePatches(LPM_RANGE, "range"),
        WholeImages(BROWN, "range"),
    )
}


def loader(dataset: Dataset) -> WholeImages:
    """A data set of the user's is taken to hold photographs."""
    return _LOADERS.get(dataset) or WholeImages(dataset)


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
    return loader(dataset).points(run)


def image_points(
    image: Array | LinearImage, protocol: Protocol, seed: int, implementation: Implementation = FAST
) -> Array:
    """The high-contrast patches of one image, on the sphere, from the highest contrast down."""
    # Range patches are disjoint, which `high_contrast` does not provide for.
    if protocol.kind == "optical" and implementation.has_own("high_contrast"):
        logs, rng = np.log(LinearImage.of(image).whole()), generator(image, seed)
        patches = implementation.high_contrast(logs, rng, protocol.drawn, protocol.kept)
        patches = patches[np.argsort(-contrast_of(patches), kind="stable")]
    else:
        patches = draw_high_contrast(protocol, seed, image).patches
    return implementation.to_sphere(patches)


@shared
def dead_leaves(run: Run) -> list[Array]:
    rng = run.rng("dead leaves")
    return [builtin.dead_leaves(444, rng) for _ in range(10)]


#: van-hateren-4x4 has this many images, and at most this many patches of each.
IMAGES, EACH = 4167, 24
#: How often whole images are sampled as it was, to measure the bias of that.
REPEATS = 8


@shared
def uncropped(run: Run) -> Array:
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

    first, second = np.split(uncropped(run.on_fast), 2, axis=1)
    return present(first), present(second)


@shared
def _without_filler(run: Run) -> Array:
    """The 2003 paper's population, which is van-hateren-4x4 with NaN for patches that hold filler.

    The paper crops those constant columns, which would make perfect edges.
    """
    patches = uncropped(run)
    return blanked(patches, holds_filler(patches))


@shared
def _sampled_4x4(run: Run, whole: Dataset) -> Array:
    """REPEATS sets like that one, from whole images.

    They have no filler. The rule for it still runs, since its mistakes are part of the bias.
    """
    patches = _draw_4x4(run, whole, REPEATS)
    patches[holds_filler(patches)] = np.nan
    return patches


@shared
def resampled(run: Run, whole: Dataset) -> list[Array]:
    """The points that whole images give, each time that they are sampled as van-hateren-4x4 was."""
    return [run.implementation.to_sphere(top_windows(each)) for each in _sampled_4x4(run, whole)]


def _draw_4x4(run: Run, dataset: Dataset, repeats: int) -> Array:
    """(repeats, images, 24, 4, 4) logarithms, in which each whole image stands for several."""
    shape = repeats, max(round(IMAGES / len(loader(dataset).images(run))), 1), EACH, 4, 4

    def draw(image: LinearImage, protocol: Protocol, seed: int) -> Array:
        patches = draw_patches(LinearImage.of(image), int(np.prod(shape[:3])), seed, size=4)
        return np.resize(np.log(patches, order="C"), shape)

    return np.hstack(loader(dataset).each_image(run, draw))
