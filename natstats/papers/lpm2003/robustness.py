"""Whether the optical findings depend on choices that were made (Notes 2 and 8, Eq. 6)."""

from functools import partial
from itertools import product
from typing import Any

import numpy as np

from natstats._base import Array
from natstats.harness import Dataset, Estimate, Measurement, Run, shared
from natstats.images.sampling import Protocol, generator
from natstats.papers.datasets import LPM_OPTICAL, VAN_HATEREN
from natstats.papers.gaussian import gaussian_like
from natstats.papers.loaders import PixelCount, image_points, loader, resampled
from natstats.papers.lpm2003 import common
from natstats.papers.lpm2003.common import corrected, optical_in_words, paper
from natstats.papers.lpm2003.samples import group_points, monte_carlo_size, pooled
from natstats.papers.windows import top_places, windows_at
from natstats.reference.e8 import cell_shares
from natstats.reference.sphere import SYMMETRIES
from natstats.stats import jackknife
from natstats.stats.divergence import kl_bits, kl_with_each_left_out
from natstats.stats.histograms import cell_counts

paper.topic(
    "Whether the optical findings depend on the cut-off, on symmetries, or on the file's signs",
    "Two of the paper's notes say that its choices matter little. The last row checks how we read "
    "its file.",
)
_CUTS = (0.05, 0.1, 0.3, 0.4)


def _near_edges(run: Run, points: Array, kept: list[Array], rng: np.random.Generator) -> Array:
    """By cut-off, how many of the points and of two Gaussians are near edges, and of how many.

    `kept` holds the indices of the points that each cut-off keeps.
    """

    def is_near(run: Run, some: Array) -> Array:
        return run.implementation.nearest_edge(some).distance < common.OUTER_TUBE

    real, rows = is_near(run, points), []
    for chosen in kept:
        normal = is_near(run.on_fast, gaussian_like(points[chosen], 2 * len(chosen), rng))
        rows.append([real[chosen].sum(), *normal.reshape(2, -1).sum(axis=1), len(chosen)])
    return np.array(rows)


@shared
def _near_edges_in_images(run: Run, dataset: Dataset) -> Array:
    def count(image: Any, protocol: Protocol, seed: int) -> Array:
        protocol = protocol._replace(drawn=monte_carlo_size(run, protocol.drawn), kept=max(_CUTS))
        ranked = image_points(image, protocol, seed, run.implementation)
        kept = [np.arange(round(len(ranked) * cut / max(_CUTS)) or 1) for cut in _CUTS]
        return _near_edges(run, ranked, kept, generator(image, seed).spawn(1)[0])

    return np.array(loader(dataset).each_image(run, count))


def _near_edges_in_patches(run: Run, patches: Array, rng: np.random.Generator) -> Array:
    kept = top_places(patches, _CUTS)
    used = np.sort(kept[-1])  # the widest cut holds the others
    points = run.implementation.to_sphere(windows_at(patches, used)[0])
    return _near_edges(run, points, [used.searchsorted(each) for each in kept], rng)


@optical_in_words("optical.cutoff", "> 1.25", where="Note 2", data=common.WITH_PIXELS)
def other_cut_offs(run: Run, dataset: Dataset) -> Measurement:
    """Patches crowd the edges at other contrast cut-offs too. We measure the ratio of the share
    within 26 degrees to a Gaussian's, at the worst cut-off from 5% to 40%."""

    def least(source: int, total: Array) -> float:
        return (total[:, source] / np.maximum(total[:, 2], 1)).min()

    count = PixelCount(_near_edges_in_images, _near_edges_in_patches)
    near, bias = loader(dataset).count_pixels(run, count, partial(least, 0))
    real, control = (jackknife(partial(least, source), near) for source in (0, 1))
    shares = 100 * near[..., 0].sum(axis=0) / near[..., 3].sum(axis=0)
    listed = ", ".join(f"{s:.0f}% at {cut:.0%}" for s, cut in zip(shares, _CUTS, strict=True))
    return corrected(Measurement(real, control, note=f"The shares are {listed}."), bias)


@optical_in_words(
    "optical.symmetry",
    "< 0.1",
    where="Note 8",
    unit="bits",
    control="the same patches, negated where needed to make the top brighter than the bottom",
    drift=1e-3,
)
def symmetry(run: Run, dataset: Dataset) -> Measurement:
    """The statistics are nearly invariant under the 16 symmetries. We measure how much the KL
    divergence falls when each patch undergoes a random one."""
    rng = run.rng("symmetry")

    def before_and_after(run: Run, points: Array) -> list[Array]:
        which = rng.integers(16, size=len(points))
        mixed = np.vstack(
            [points.compress(which == g, axis=0) @ matrix for g, matrix in enumerate(SYMMETRIES)]
        )
        return [cell_counts(each, run.implementation) for each in (points, mixed)]

    def fall(run: Run, parts: list[Array]) -> Estimate:
        before, after = np.swapaxes([before_and_after(run, points) for points in parts], 0, 1)
        value = kl_bits(before.sum(axis=0)) - kl_bits(after.sum(axis=0))
        rest = kl_with_each_left_out(before) - kl_with_each_left_out(after)
        return Estimate.from_jackknife(value, rest)

    def on_whole_images(run: Run, whole: Dataset) -> list[float]:
        samples = np.vstack(group_points(run, whole)), *resampled(run, whole)
        return [fall(run, [points]).value for points in samples]

    # Few groups are enough here, and each costs two estimates.
    parts = pooled(group_points(run, dataset), 50)
    brighter_on_top = [np.where(points[:, :1] < 0, -points, points) for points in parts]
    found = Measurement(fall(run, parts), control=fall(run.on_fast, brighter_on_top))
    return corrected(found, loader(dataset).bias(run, on_whole_images))


@common.in_words(
    "optical.signs",
    "> 0",
    where="Eq. 6",
    unit="bits",
    data=[LPM_OPTICAL],
    control="the same file with e6 negated",
)
def signs_of_the_file(run: Run, dataset: Dataset) -> Measurement:
    """The file's coordinates have the signs of the printed basis. We measure how much higher their
    log-likelihood is with these signs than with any others, under the cell densities of
    van-hateren."""
    count = partial(cell_counts, implementation=run.implementation)
    yardstick = np.vstack(group_points(run.on_fast, VAN_HATEREN))
    counts = 1 + np.sum([cell_counts(yardstick @ matrix) for matrix in SYMMETRIES], axis=0)
    log_density = np.log2(counts / counts.sum() / cell_shares())
    # The symmetries change the signs of e1, e2 and e3 at will, and no distance depends on those.
    signs = np.array([(1, 1, 1, *rest) for rest in product((1, -1), repeat=5)])
    parts = pooled(group_points(run, dataset), 20)
    scores = np.array([[*(count(p * s) @ log_density for s in signs), len(p)] for p in parts])

    def lead(k: int) -> Estimate:
        return jackknife(lambda t: (t[k] - np.delete(t[:-1], k).max()) / t[-1], scores)

    return Measurement(lead(0), lead(signs.tolist().index([1, 1, 1, 1, 1, -1, 1, 1])))
