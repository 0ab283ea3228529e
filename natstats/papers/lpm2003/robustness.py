"""Whether the optical findings depend on the cut-off, on symmetries, or on the file's signs."""

from functools import partial
from itertools import product

import numpy as np

from natstats._base import Array
from natstats._implementation import nearest_edge
from natstats.harness.claim import Claim, Measurement, Verdict
from natstats.harness.run import Run
from natstats.images.sampling import Protocol, generator
from natstats.papers.lpm2003 import evidence
from natstats.reference.e8 import cell_shares
from natstats.reference.symmetry import SYMMETRIES
from natstats.stats.divergence import kl_bits
from natstats.stats.estimate import Estimate, jackknife
from natstats.stats.summarize import image_points
from natstats.stats.summary import GROUPS, cell_counts

_CUTS = (0.05, 0.1, 0.3, 0.4)


def _near_edges(image: Array, protocol: Protocol, seed: int) -> Array:
    """Patches within 26 degrees, by cut-off and source (the image, and two Gaussians); and all."""
    ranked = image_points(image, protocol._replace(kept=max(_CUTS)), seed)
    rng, rows = generator(image, seed).spawn(1)[0], []
    for cut in _CUTS:
        points = ranked[: round(len(ranked) * cut / max(_CUTS)) or 1]
        normal = [evidence.gaussian_like(points, len(points), rng) for _ in range(2)]
        rows.append(
            [*((nearest_edge(p).distance < 26).sum() for p in (points, *normal)), len(points)]
        )
    return np.array(rows)


@Claim(
    "lpm.optical.cutoff",
    "Note 2",
    "At cut-offs from 5% to 40%, the least share within 26 degrees of edges, over a Gaussian's",
    "1.25",
    ">",
    expected={"van-hateren": Verdict.REPRODUCED},
    control=evidence.GAUSSIAN,
)
def _(run: Run, dataset: str) -> Measurement:
    work = partial(_near_edges, protocol=evidence.protocol(run, dataset), seed=run.seed)
    near = np.array(evidence.each_image(run, dataset, work))

    def least(source: int) -> Estimate:
        return jackknife(lambda total: (total[:, source] / np.maximum(total[:, 2], 1)).min(), near)

    shares = 100 * near[..., 0].sum(axis=0) / near[..., 3].sum(axis=0)
    listed = ", ".join(f"{s:.0f}% at {cut:.0%}" for s, cut in zip(shares, _CUTS, strict=True))
    return Measurement(least(0), least(1), note=f"The shares are {listed}.")


@Claim(
    "lpm.optical.symmetry",
    "Note 8",
    "The statistics are nearly invariant: the KL divergence lost under random symmetries",
    "0.1",
    "<",
    unit="bits",
    expected={"lpm-optical": Verdict.REPRODUCED, "van-hateren": Verdict.REPRODUCED},
    control="the same patches, negated where needed to make the top brighter than the bottom",
    drift=1e-3,
)
def _(run: Run, dataset: str) -> Measurement:
    rng, images = run.rng("symmetry"), run.once(evidence.data, dataset)
    # Few groups are enough here, and each costs two estimates.
    groups = [np.vstack(images[k::50]) for k in range(min(50, len(images)))]

    def lost(groups: list[Array]) -> Estimate:
        mixed = [
            np.vstack([points[which == g] @ symmetry for g, symmetry in enumerate(SYMMETRIES)])
            for points in groups
            for which in [rng.integers(16, size=len(points))]
        ]
        cells = np.array([[*map(cell_counts, pair)] for pair in zip(groups, mixed, strict=True)])
        return jackknife(lambda total: kl_bits(total[0]) - kl_bits(total[1]), cells)

    return Measurement(lost(groups), lost([np.where(p[:, :1] < 0, -p, p) for p in groups]))


@Claim(
    "lpm.optical.signs",
    "Eq. 6",
    "The file's coordinates have the signs of the printed basis: their lead over any other signs, "
    "in likelihood under the cell densities of van-hateren",
    "0",
    ">",
    unit="bits",
    expected={"lpm-optical": Verdict.REPRODUCED},
    also_reads=("van-hateren",),
    control="the same file with e6 negated",
)
def _(run: Run, dataset: str) -> Measurement:
    reference = np.vstack(run.once(evidence.data, "van-hateren")[:GROUPS])
    pooled = 1 + np.sum([cell_counts(reference @ symmetry) for symmetry in SYMMETRIES], axis=0)
    log_density = np.log2(pooled / pooled.sum() / cell_shares())
    # The symmetries change the signs of e1, e2 and e3 at will, and no distance depends on those.
    signs = np.array([(1, 1, 1, *rest) for rest in product((1, -1), repeat=5)])
    images = run.once(evidence.data, dataset)
    groups = [np.vstack(images[k::20]) for k in range(min(20, len(images)))]
    scores = np.array(
        [[*(cell_counts(p * s) @ log_density for s in signs), len(p)] for p in groups]
    )

    def lead(k: int) -> Estimate:
        return jackknife(lambda t: (t[k] - np.delete(t[:-1], k).max()) / t[-1], scores)

    return Measurement(lead(0), lead(signs.tolist().index([1, 1, 1, 1, 1, -1, 1, 1])))
