"""Samples from the tree model hold longer edges than those from ICA or ISA."""

import numpy as np

from natstats._base import Array
from natstats.harness.claim import Claim, Measurement
from natstats.harness.run import Run
from natstats.papers.zw2009.evidence import (
    INCONCLUSIVE,
    blocks,
    drawn,
    over_starts,
    patches,
    pixel_patches,
)
from natstats.stats.estimate import Estimate, jackknife

#: In pixels. The slides name none, so the interval holds the other two as well.
DISTANCES = (6, 4, 8)
SHOWN = 64


def moments(images: Array, distance: int = DISTANCES[0]) -> Array:
    """By block, sums for correlating edge strength with itself further along the edge."""
    both = np.stack([images, images.mT], axis=1)
    strength = np.abs(np.diff(both, axis=2))
    a, b = strength[..., :-distance], strength[..., distance:]
    sums = [term.mean(axis=(1, 2, 3)) for term in (a + b, a * a + b * b, a * b)]
    labels = blocks(len(images))
    return np.column_stack([np.bincount(labels, weights) for weights in (None, *sums)])


def continuity(sums: Array) -> Array:
    count, first, second, cross = sums.T
    mean = first / (2 * count)
    return (cross / count - mean**2) / (second / (2 * count) - mean**2)


@Claim(
    id="zw.samples",
    where="Slides: samples",
    statement="Edge strength is more correlated 6 pixels along an edge in tree samples than in "
    "ICA's or ISA's",
    published="0.02",
    relation=">",
    expected=INCONCLUSIVE,
    control="Gaussian patches with the data's second moments",
    explanation="The slides give no figure; 0.02 is the least that we count as a visible "
    "difference. The tree does lead, by about that much or less, and real patches have many times "
    "its correlation.",
    drift=0.03,
    unsteady=True,
)
def _(run: Run, dataset: str) -> Measurement:
    vectors = {name: run.once(drawn, name) for name in ("pca", "ica", "isa", "tree")}
    vectors["gaussian"] = run.rng("zw.samples").standard_normal(vectors["tree"].shape)
    vectors["real"] = run.once(patches).data.test[: len(vectors["tree"])]
    sums = {name: moments(pixel_patches(run, x)) for name, x in vectors.items()}

    def lead(totals: Array) -> float:
        candidate, *rivals = continuity(totals)
        return candidate - max(rivals)

    def over_rivals(candidate: Array) -> Estimate:
        images = [pixel_patches(run, x) for x in (candidate, vectors["ica"], vectors["isa"])]
        first, *others = (
            jackknife(lead, np.stack([moments(x, d) for x in images], axis=1)) for d in DISTANCES
        )
        return first.envelope(others)

    real = over_starts(run, lambda name: over_rivals(run.once(drawn, name)))
    control = over_rivals(vectors["gaussian"])
    each = ", ".join(f"{name} {continuity(s.sum(axis=0)):.3f}" for name, s in sums.items())
    shown = {name: pixel_patches(run, x[:SHOWN]) for name, x in vectors.items()}
    return Measurement(real, control, note=f"Correlations: {each}.", figures={"samples": shown})
