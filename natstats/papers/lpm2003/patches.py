"""From images to the sphere: Haar coefficients, the data sets and the basis (Sec. 1-3)."""

from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from natstats._base import Array
from natstats._fast.statistics import plug_in_kl
from natstats.harness import Dataset, Estimate, Measurement, Run, Verdict, shared
from natstats.images import builtin
from natstats.images.read import Reader
from natstats.images.sampling import KEPT_SHARE, Protocol, generator, log_patches
from natstats.papers import plots
from natstats.papers.datasets import BROWN, LPM_OPTICAL, VAN_HATEREN
from natstats.papers.gaussian import gaussian_like
from natstats.papers.loaders import PixelCount, dead_leaves, high_contrast_points, loader
from natstats.papers.lpm2003 import common
from natstats.papers.lpm2003.common import paper
from natstats.papers.lpm2003.drawing import label
from natstats.papers.lpm2003.samples import gaussian, group_points
from natstats.papers.plots import Figure
from natstats.papers.windows import top_windows
from natstats.reference import sphere
from natstats.reference.binary import binary_patches
from natstats.stats import jackknife
from natstats.stats.divergence import kl_estimate
from natstats.stats.histograms import cell_counts

#: The six directions along the axes, and the eight along the diagonals.
CUSPS = np.vstack([np.eye(3), -np.eye(3), np.array(list(product((1, -1), repeat=3))) / np.sqrt(3)])


def haar(blocks: Array) -> Array:
    """Eq. 40: the horizontal, vertical and diagonal coefficients of (..., 2, 2) blocks."""
    a, b, c, d = blocks[..., 0, 0], blocks[..., 0, 1], blocks[..., 1, 0], blocks[..., 1, 1]
    return np.stack([(a - c) + (b - d), (a - b) + (c - d), (a - b) - (c - d)], axis=-1) / 2


def cusp_distance(coefficients: Array) -> Array:
    """The angle, in degrees, from (n, 3) non-zero coefficients to the nearest cusp."""
    cosine = (CUSPS @ coefficients.T).max(axis=0) / sphere.length(coefficients)
    return np.degrees(np.arccos(np.minimum(cosine, 1)))


paper.topic(
    "Haar coefficients of 2x2 blocks (Sec. 1)",
    "Even the smallest blocks are far from Gaussian: edges and corners give their distribution "
    "cusps.",
)
_PLOT_EDGES = np.linspace(-1.5, 1.5, 62)
#: The sets of blocks that are counted in each image, and where those blocks come from.
_HIGH, _LOW, _LOW_DITHERED = range(3)
_IMAGE, _CONTROL, _GAUSSIAN = range(3)
#: The paper does not say which blocks have low contrast, so we take the lower half.
_LOW_SHARE = 0.5


@common.counted("haar.cusps", "14", where="Fig. 1-2, note 1", unit="directions")
def cusp_directions(run: Run) -> Measurement:
    """Edge, checker and corner blocks lie on the 6 axes and 8 diagonals of the Haar
    coefficients."""
    blocks = np.array([[[1, 1], [0, 0]], [[1, 0], [0, 1]], [[1, 0], [0, 0]]])
    turned = np.vstack([s * np.rot90(blocks, k, axes=(1, 2)) for k in range(4) for s in (1, -1)])
    on_cusp = np.isclose(sphere.normalise(haar(turned)) @ CUSPS.T, 1)
    return Measurement(Estimate.exact(on_cusp.any(axis=0).sum() - (~on_cusp.any(axis=1)).sum()))


def _length(blocks: Array) -> Array:
    return sphere.length(haar(blocks)).round(10)


def _near_cusps(coefficients: Array) -> int:
    return int((cusp_distance(coefficients) < 10).sum())


def _dithered(logs: Array, rng: np.random.Generator) -> Array:
    """Spread each value over its step of quantisation."""
    levels, rank = np.unique(logs, return_inverse=True)
    place = (rank + rng.uniform(-0.5, 0.5, logs.shape)).clip(0, len(levels) - 1)
    below = place.astype(int)  # np.interp would search for it, which takes several times as long
    return np.diff(levels, append=0)[below] * (place - below) + levels[below]


def _by_contrast(blocks: Array) -> Array:
    """The coefficients, from the lowest contrast up, without flat blocks: they have no direction.

    `keep_highest` would give only the top, and would take its share of the flat blocks too.
    """
    coefficients = haar(blocks)
    length = sphere.length(coefficients).round(10)
    # A stable order, in a third of the time that NumPy's stable sort takes.
    rank = np.unique(length, return_inverse=True)[1]
    order = np.sort(rank * len(rank) + np.arange(len(rank))) % len(rank)
    return coefficients.take(order[(length == 0).sum() :], axis=0)


def _beside_gaussians(coefficients: Array, rng: np.random.Generator) -> list[int]:
    normal = np.split(gaussian_like(coefficients, 2 * len(coefficients), rng), 2)
    return [_near_cusps(each) for each in (coefficients, *normal)]


def _cusp_counts(image: Any, protocol: Protocol, seed: int) -> Array:
    """How many blocks lie near a cusp, by set of blocks and by source."""
    blocks = log_patches(image, protocol, seed)[:, :2, :2]
    rng, near = generator(image, seed).spawn(1)[0], []
    plain, dithered = _by_contrast(blocks), _by_contrast(_dithered(blocks, rng))
    top, bottom = (1 - KEPT_SHARE, 1.0), (0.0, _LOW_SHARE)
    for ranked, (low, high) in ((plain, top), (plain, bottom), (dithered, bottom)):
        part = ranked[int(low * len(ranked)) : int(high * len(ranked)) + 1]
        near.append(_beside_gaussians(part, rng))
    return np.array(near)


@shared
def _cusp_counts_by_image(run: Run, dataset: Dataset) -> Array:
    return np.array(loader(dataset).each_image(run, _cusp_counts))


def _cusp_counts_in_patches(run: Run, patches: Array, rng: np.random.Generator) -> Array:
    blocks = top_windows(patches, size=2, contrast=_length)
    return np.array([_beside_gaussians(haar(blocks), rng)])


def _ratio(blocks: int, source: int, total: Array) -> float:
    return total[blocks, source] / max(total[blocks, _GAUSSIAN], 1)


def _excess(near: Array, blocks: int, source: int) -> Estimate:
    return jackknife(partial(_ratio, blocks, source), near)


@common.optical_in_words(
    "optical.haar",
    "> 1.2",
    where="Fig. 1",
    data=common.WITH_PIXELS,
    expected=Verdict.INCONCLUSIVE,
    seed_margin=0.1,
)
def cusps_at_high_contrast(run: Run, dataset: Dataset) -> Measurement:
    """High-contrast blocks crowd the cusps. We measure how many times more of them lie within 10
    degrees of a cusp than under a Gaussian.

    More blocks lie near the cusps than under a Gaussian, but the ratio is close to our threshold.
    """
    count = PixelCount(_cusp_counts_by_image, _cusp_counts_in_patches)
    near, bias = loader(dataset).count_pixels(run.on_fast, count, partial(_ratio, _HIGH, _IMAGE))
    found = Measurement(_excess(near, _HIGH, _IMAGE), control=_excess(near, _HIGH, _CONTROL))
    return common.corrected(found, bias)


@common.in_words(
    "optical.haar.low",
    "< 1.2",
    where="Sec. 1, Fig. 1",
    data=[VAN_HATEREN],
    control="the high-contrast blocks of dead-leaves images",
    expected=Verdict.INCONCLUSIVE,
)
def cusps_at_low_contrast(run: Run, dataset: Dataset) -> Measurement:
    """Low-contrast blocks have ellipsoidal contours. For the half of the blocks with least
    contrast, we measure how many times more lie within 10 degrees of a cusp than under a Gaussian.

    At low contrast many pixels tie, which puts blocks exactly on a cusp. The paper's histogram
    would smooth that away, so the interval includes the results both with and without smoothing.
    """
    near, for_leaves = _cusp_counts_by_image(run.on_fast, dataset), Protocol("optical", 10_000)
    leaves = np.array(
        [_cusp_counts(image, for_leaves, run.seed) for image in dead_leaves(run.on_fast)]
    )
    dithered = _excess(near, _LOW_DITHERED, _IMAGE)
    return Measurement(
        _excess(near, _LOW, _IMAGE),
        _excess(leaves, _HIGH, _IMAGE),
        readings=[dithered],
        note="With each pixel spread over its step of quantisation, the ratio is "
        f"{dithered.value:.2f}.",
    )


def _cusp_share(groups: list[Array]) -> Estimate:
    """Of each patch's four blocks, the one with most contrast is counted."""
    rows = []
    for group in groups:
        windows = sliding_window_view(sphere.to_patches(group), (2, 2), (1, 2))
        blocks = haar(windows).reshape(-1, 4, 3)
        strongest = (blocks**2).sum(axis=2).round(10).argmax(axis=1)
        rows.append([_near_cusps(blocks[np.arange(len(blocks)), strongest]), len(blocks)])
    return jackknife(lambda total: 100 * total[0] / total[1], np.array(rows))


@common.range_in_words("optical.haar.range", "> 0", where="Fig. 2", unit="%")
def cusps_in_range_data(run: Run, dataset: Dataset) -> Measurement:
    """Range data have stronger cusps than optical data. We measure how much larger their share
    within 10 degrees of a cusp is than that of lpm-optical."""
    of_light = _cusp_share(group_points(run, LPM_OPTICAL))

    def lead(points: list[Array]) -> Estimate:
        found = _cusp_share(points)
        margin = float(np.hypot(found.half_width, of_light.half_width))
        return Estimate.exact(found.value - of_light.value).widen(margin)

    return Measurement(
        lead(group_points(run, dataset)),
        lead(gaussian(run.on_fast, dataset)),
        note=f"Optical patches have {of_light.value:.1f}%. Both figures are for the 2x2 block of "
        "highest contrast in each 3x3 patch.",
    )


def _planes(image: Any, protocol: Protocol, seed: int) -> Array:
    """Histograms of the horizontal coefficient against each of the other two."""
    horizontal, *others = haar(log_patches(image, protocol, seed)[:, :2, :2]).T
    return np.array([np.histogram2d(horizontal, y, _PLOT_EDGES)[0] for y in others], np.float32)


@paper.figure("haar")
def draw_haar(figure: Figure, run: Run, datasets: list[Dataset]) -> None:
    """After Fig. 1-2. Joint distributions of the Haar coefficients of 2x2 blocks, two at a time. A
    Gaussian would have elliptical contours; edges and corners pull them into cusps. Each panel sums
    over the third coefficient, which blurs faint cusps. A file of patches has no contrasts to show,
    so synthetic dead leaves stand in for it."""
    datasets = list(dict.fromkeys(loader(each).pictured_by for each in datasets))
    axes = plots.panels(figure, len(datasets), 2, 3.2)
    middles = (_PLOT_EDGES[1:] + _PLOT_EDGES[:-1]) / 2
    for k, dataset in enumerate(datasets):
        planes = np.sum(loader(dataset).each_image(run, _planes), axis=0, dtype=float)
        stand_in = not loader(dataset).has_images(run)
        for ax, plane, other in zip(axes[2 * k :], planes, ("vertical", "diagonal"), strict=False):
            logs = np.log10(np.maximum(plane.T / planes[0].sum(), 1e-9))
            image = ax.contourf(middles, middles, logs, np.arange(-6, 0.1, 0.5), cmap="viridis")
            ax.set(xlabel="horizontal (log units)", ylabel=f"{other} (log units)", aspect=1)
            plots.title(ax, label(dataset, stand_in), stand_in=stand_in)
    plots.colour_bar(figure, image, axes, "log10 of the share of blocks in a bin", aspect=30)


paper.topic(
    "The sizes of the two data sets (Sec. 2)",
    "The paper draws patches from logarithms of intensity and of range, and keeps the fifth with "
    "most contrast in each image.",
)


def _count(run: Run, dataset: Dataset, collection: Dataset) -> Measurement:
    found, drawn = high_contrast_points(run, dataset), loader(dataset).protocol(run).drawn
    scale = Protocol.of_paper(loader(dataset).kind).drawn / drawn
    lack = f"It needs all {collection.whole_size:,} images, given with --{collection.name} DIR."
    source = f"The paper's protocol gives this count from {len(found)} images."
    return Measurement(
        Estimate.exact(scale * sum(map(len, found))),
        note=source if loader(dataset).has_images(run) else "",
        not_run="" if run.has_whole_copy(dataset) else lack,
    )


patch_count = paper.claims(where="Sec. 2", unit="patches", expected=Verdict.NOT_RUN)


@patch_count("optical.patch_count", "4.2e6", data=[VAN_HATEREN])
def optical_patch_count(run: Run, dataset: Dataset) -> Measurement:
    """The optical set holds about 4.2 million patches."""
    return _count(run, dataset, VAN_HATEREN)


@patch_count("range.patch_count", "7.9e5", data=common.RANGE)
def range_patch_count(run: Run, dataset: Dataset) -> Measurement:
    """The range set holds about 790,000 patches."""
    return _count(run, dataset, BROWN)


@paper.figure("images")
def draw_images(figure: Figure, run: Run, datasets: list[Dataset]) -> None:
    """After Fig. 3-4. Some of the images, as logarithms. A file of patches has no images, so
    synthetic dead leaves stand in for it."""
    axes = plots.panels(figure, len(datasets), 4, 1.9)
    for ax in axes:
        ax.set_axis_off()
    for k, dataset in enumerate(datasets):
        every, reader = loader(dataset).images(run), Reader(loader(dataset).kind)
        stand_in = not loader(dataset).has_images(run)
        for ax, image in zip(axes[4 * k :], every[:: -(-len(every) // 4)], strict=False):
            values = reader.read(image).whole() if isinstance(image, Path) else image
            step = len(values) // 200 + 1
            logs = np.log(values[::step, ::step])
            low, high = np.nanpercentile(logs, [0.5, 99.5])
            ax.imshow(logs, cmap="gray", vmin=low, vmax=high)
            ax.set_anchor("N")
            plots.title(ax, label(dataset, stand_in), stand_in=stand_in, size=plots.SMALL)


paper.topic(
    "The D-norm, the DCT basis and the sphere (Sec. 3)",
    "Removing a patch's mean and contrast, and changing to the DCT basis, puts it on a 7-sphere.",
)

_PRINTED_D = [
    [2, -1, 0, -1, 0, 0, 0, 0, 0],
    [-1, 3, -1, 0, -1, 0, 0, 0, 0],
    [0, -1, 2, 0, 0, -1, 0, 0, 0],
    [-1, 0, 0, 3, -1, 0, -1, 0, 0],
    [0, -1, 0, -1, 4, -1, 0, -1, 0],
    [0, 0, -1, 0, -1, 3, 0, 0, -1],
    [0, 0, 0, -1, 0, 0, 2, -1, 0],
    [0, 0, 0, 0, -1, 0, -1, 3, -1],
    [0, 0, 0, 0, 0, -1, 0, -1, 2],
]
_PRINTED_BASIS = np.array(
    [
        [1, 0, -1, 1, 0, -1, 1, 0, -1],
        [1, 1, 1, 0, 0, 0, -1, -1, -1],
        [1, -2, 1, 1, -2, 1, 1, -2, 1],
        [1, 1, 1, -2, -2, -2, 1, 1, 1],
        [1, 0, -1, 0, 0, 0, -1, 0, 1],
        [1, 0, -1, -2, 0, 2, 1, 0, -1],
        [1, -2, 1, 0, 0, 0, -1, 2, -1],
        [1, -2, 1, -2, 4, -2, 1, -2, 1],
    ]
).T / np.sqrt([6, 6, 54, 54, 8, 48, 48, 216])


@common.exact("dct.diagonalises", "0", where="Eq. 4-7", headline=True, rounding=1e-12)
def basis_error(run: Run) -> Measurement:
    """The largest error in the printed D and basis, and in diagonalising D."""
    own = run.implementation
    d, on_axes = own.D, own.to_sphere(sphere.unflatten(_PRINTED_BASIS.T))
    errors = [d - _PRINTED_D, sphere.BASIS - _PRINTED_BASIS]
    errors += [sphere.BASIS.T @ d @ sphere.BASIS - np.eye(8), on_axes - np.eye(8)]
    largest = np.max([abs(error).max() for error in errors])
    return Measurement(Estimate.exact(largest), band=common.own_precision(run, 2e-5))


@common.exact("sphere.zero_sum", "0", where="Eq. 8", rounding=1e-12, expected=Verdict.ERRATUM)
def coordinate_sum(run: Run) -> Measurement:
    """The coordinates of a point sum to 0. We measure the largest sum among the binary patches."""
    return Measurement(
        Estimate.exact(abs(run.implementation.to_sphere(binary_patches()).sum(axis=1)).max()),
        proof="The condition belongs to the nine pixels of Eq. 5, and was carried over to the "
        "eight coordinates, where it would cut the 7-sphere down to a 6-sphere. The patch e1 alone "
        "has the sum 1. Unit length is the only condition, and nothing else in the paper uses the "
        "other.",
    )


def _shell(degrees: float) -> float:
    from scipy.integrate import quad

    return 16 * np.pi**3 / 15 * quad(lambda phi: np.sin(phi) ** 6, 0, np.radians(degrees))[0]


@common.exact("sphere.volume", "32.469697", where="Eq. 12, 33")
def sphere_volume(run: Run) -> Measurement:
    """The shell formula, taken over all angles, gives the sphere's volume of pi^4/3."""
    return Measurement(Estimate.exact(_shell(180)))


@common.exact("sphere.volume.shell", "0", where="Eq. 33", rounding=1e-12)
def shell_formula_error(run: Run) -> Measurement:
    """The shell formula agrees with the incomplete beta function. We measure the largest error."""
    errors = [
        _shell(angle) / sphere.SPHERE_VOLUME - sphere.cap_share(angle) for angle in range(1, 90)
    ]
    return Measurement(Estimate.exact(np.abs(errors).max()))


def _anisotropy(images: list[Array], seed: int) -> Estimate:
    sampling = Protocol("optical", 10_000)
    vectors = [sphere.coordinates(log_patches(image, sampling, seed)) for image in images]

    def ratio(moments: Array) -> float:
        variances = np.linalg.eigvalsh(moments)
        return variances[-1] / variances[0]

    return jackknife(ratio, np.array([v.T @ v for v in vectors]))


@common.in_words(
    "dct.whitens", "< 1.25", where="Sec. 3, note 5", control="white noise", expected=Verdict.DIFFERS
)
def whitening(run: Run) -> Measurement:
    """The change of basis whitens scale-invariant images. We measure the ratio of the largest
    variance to the smallest, in 1/f noise.

    The basis whitens patches of a larger image only roughly. D is the inverse covariance of an
    isolated patch, but a patch cut from an image is also correlated with its surroundings. The
    geometry of the sphere does not depend on exact whitening. However, Gaussian images are then not
    quite uniform on the sphere, so a part of each KL figure is due to second moments alone, as the
    controls of those rows show.
    """
    rng = run.rng("whitening")
    pink, white = (
        [builtin.power_law_noise(256, rng, exponent) for _ in range(10)] for exponent in (1, 0)
    )
    leaves = _anisotropy([builtin.dead_leaves(256, rng, leaves=1000) for _ in range(4)], run.seed)
    return Measurement(
        _anisotropy(pink, run.seed),
        _anisotropy(white, run.seed),
        note=f"Dead leaves give a ratio of {leaves.value:.1f}.",
    )


@common.in_words(
    "gaussian.uniform",
    "< 0.05",
    where="Sec. 4",
    unit="bits",
    control="Gaussian patches of independent pixels, which the basis does not whiten",
    drift=1e-4,
)
def gaussian_divergence(run: Run) -> Measurement:
    """Whitened Gaussian patches are uniform on the sphere. We measure their KL divergence from the
    uniform distribution."""
    pixels = run.rng("gaussian patches").standard_normal((20, 10_000, 9))
    values, vectors = np.linalg.eigh(sphere.D)
    root = vectors[:, 1:] / np.sqrt(values[1:]) @ vectors[:, 1:].T
    own = run.implementation
    whitened, plain = (
        np.array([cell_counts(own.to_sphere(sphere.unflatten(group)), own) for group in patches])
        for patches in (pixels @ root, pixels)
    )
    return Measurement(
        kl_estimate(whitened),
        kl_estimate(plain),
        note=f"On 50,000 of these points, Eq. 15 gives {plug_in_kl(whitened[:5].sum(axis=0)):.2f} "
        "bits without the correction for bias.",
    )
