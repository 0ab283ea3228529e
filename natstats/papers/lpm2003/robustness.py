"""Whether the optical findings depend on the cut-off, on symmetries, or on the file's signs."""

from functools import partial
from itertools import product
from typing import Any

import numpy as np

from natstats._base import Array
from natstats.harness import Dataset, Estimate, Measurement, Run
from natstats.images.sampling import Protocol, generator
from natstats.papers.datasets import LPM_OPTICAL, VAN_HATEREN
from natstats.papers.lpm2003 import evidence
from natstats.papers.lpm2003.evidence import (
    GAUSSIAN,
    OPTICAL,
    paper,
)
from natstats.papers.points import (
    each_image,
    gaussian_like,
)
from natstats.reference.e8 import cell_shares
from natstats.reference.symmetry import SYMMETRIES
from natstats.stats.binning import cell_counts
from natstats.stats.divergence import (
    kl_bits,
)
from natstats.stats.estimate import jackknife
from natstats.stats.summarize import image_points
from natstats.stats.summary import GROUPS

paper.topic(
    "Whether the optical findings depend on the cut-off, on symmetries, or on the file's signs",
    "Two of the paper's notes say that its choices matter little. The last row checks how we read "
    "its file.",
)
_CUTS = (0.05, 0.1, 0.3, 0.4)


def _near_edges(run: Run, image: Any, protocol: Protocol, seed: int) -> Array:
    """By cut-off, the patches near edges in the image and in two Gaussians, and all patches."""
    ranked = image_points(image, protocol._replace(kept=max(_CUTS)), seed, run.implementation)
    rng, rows = generator(image, seed).spawn(1)[0], []
    for cut in _CUTS:
        points = ranked[: round(len(ranked) * cut / max(_CUTS)) or 1]
        normal = [gaussian_like(points, len(points), rng) for _ in range(2)]
        distances = (run.implementation.nearest_edge(p).distance for p in (points, *normal))
        rows.append([*((distance < 26).sum() for distance in distances), len(points)])
    return np.array(rows)


@paper.claim(
    "optical.cutoff",
    where="Note 2",
    statement="Patches crowd the edges at other contrast cut-offs too. We measure the ratio of the "
    "share within 26 degrees to a Gaussian's, at the worst cut-off from 5% to 40%",
    published="1.25",
    relation=">",
    kind="qualitative",
    data=[VAN_HATEREN],
    control=GAUSSIAN,
)
def other_cut_offs(run: Run, dataset: Dataset) -> Measurement:
    near = np.array(each_image(run, dataset, partial(_near_edges, run)))

    def least(source: int) -> Estimate:
        return jackknife(lambda total: (total[:, source] / np.maximum(total[:, 2], 1)).min(), near)

    shares = 100 * near[..., 0].sum(axis=0) / near[..., 3].sum(axis=0)
    listed = ", ".join(f"{s:.0f}% at {cut:.0%}" for s, cut in zip(shares, _CUTS, strict=True))
    return Measurement(least(0), least(1), note=f"The shares are {listed}.")


@paper.claim(
    "optical.symmetry",
    where="Note 8",
    statement="The statistics are nearly invariant under the 16 symmetries. We measure how much "
    "the KL divergence falls when each patch undergoes a random one",
    published="0.1",
    relation="<",
    unit="bits",
    kind="qualitative",
    data=OPTICAL,
    control="the same patches, negated where needed to make the top brighter than the bottom",
    drift=1e-3,
)
def symmetry(run: Run, dataset: Dataset) -> Measurement:
    # Few groups are enough here, and each costs two estimates.
    rng, groups = run.rng("symmetry"), evidence.pooled(evidence.data(run, dataset), 50)

    def before_and_after(points: Array) -> list[Array]:
        which = rng.integers(16, size=len(points))
        mixed = np.vstack([points[which == g] @ matrix for g, matrix in enumerate(SYMMETRIES)])
        return [cell_counts(each, run.implementation) for each in (points, mixed)]

    def fall(groups: list[Array]) -> Estimate:
        cells = np.array([before_and_after(points) for points in groups])
        return jackknife(lambda total: kl_bits(total[0]) - kl_bits(total[1]), cells)

    return Measurement(fall(groups), fall([np.where(p[:, :1] < 0, -p, p) for p in groups]))


@paper.claim(
    "optical.signs",
    where="Eq. 6",
    statement="The file's coordinates have the signs of the printed basis. We measure their lead "
    "over any other signs, in likelihood under the cell densities of van-hateren",
    published="0",
    relation=">",
    unit="bits",
    kind="qualitative",
    data=[LPM_OPTICAL],
    control="the same file with e6 negated",
)
def signs_of_the_file(run: Run, dataset: Dataset) -> Measurement:
    count = partial(cell_counts, implementation=run.implementation)
    reference = np.vstack(evidence.data(run, VAN_HATEREN)[:GROUPS])
    pooled = 1 + np.sum([count(reference @ matrix) for matrix in SYMMETRIES], axis=0)
    log_density = np.log2(pooled / pooled.sum() / cell_shares())
    # The symmetries change the signs of e1, e2 and e3 at will, and no distance depends on those.
    signs = np.array([(1, 1, 1, *rest) for rest in product((1, -1), repeat=5)])
    groups = evidence.pooled(evidence.data(run, dataset), 20)
    scores = np.array([[*(count(p * s) @ log_density for s in signs), len(p)] for p in groups])

    def lead(k: int) -> Estimate:
        return jackknife(lambda t: (t[k] - np.delete(t[:-1], k).max()) / t[-1], scores)

    return Measurement(lead(0), lead(signs.tolist().index([1, 1, 1, 1, 1, -1, 1, 1])))
