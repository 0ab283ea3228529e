"""Samples from the tree model hold longer edges than those from ICA or ISA."""

import numpy as np

from natstats._base import Array
from natstats.claims.claim import Claim, Measurement
from natstats.claims.run import Run
from natstats.claims.zw.evidence import REPRODUCED, blocks, drawn, patches, pixel_patches
from natstats.stats.estimate import jackknife

DISTANCE, SHOWN = 6, 64


def moments(images: Array) -> Array:
    """By block, sums for correlating edge strength with itself further along the edge."""
    both = np.stack([images, images.mT], axis=1)
    strength = np.abs(np.diff(both, axis=2))
    a, b = strength[..., :-DISTANCE], strength[..., DISTANCE:]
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
    published="0",
    relation=">",
    expected=REPRODUCED,
    control="Gaussian patches with the data's second moments",
    drift=0.03,
)
def _(run: Run, dataset: str) -> Measurement:
    vectors = {name: run.once(drawn, name) for name in ("pca", "ica", "isa", "tree")}
    vectors["gaussian"] = run.rng("zw.samples").standard_normal(vectors["tree"].shape)
    vectors["real"] = run.once(patches).data.test[: len(vectors["tree"])]
    sums = {name: moments(pixel_patches(run, x)) for name, x in vectors.items()}

    def lead(totals: Array) -> float:
        candidate, *rivals = continuity(totals)
        return candidate - max(rivals)

    real, control = (
        jackknife(lead, np.stack([sums[name], sums["ica"], sums["isa"]], axis=1))
        for name in ("tree", "gaussian")
    )
    each = ", ".join(f"{name} {continuity(s.sum(axis=0)):.3f}" for name, s in sums.items())
    shown = {name: pixel_patches(run, x[:SHOWN]) for name, x in vectors.items()}
    return Measurement(real, control, note=f"Correlations: {each}.", figures={"samples": shown})
