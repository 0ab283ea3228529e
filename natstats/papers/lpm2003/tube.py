"""The volume around the edge manifold, from uniform points (Sec. 5.2)."""

from functools import partial

import numpy as np

from natstats._base import Array
from natstats.harness import Estimate, Measurement, Run, Verdict
from natstats.papers.lpm2003 import evidence, measures
from natstats.papers.lpm2003.evidence import (
    PAPER_UNIFORM,
    paper,
)
from natstats.reference.sphere import (
    normalise,
    uniform_points,
)
from natstats.stats.distances import (
    EDGE_VOLUME,
    STEP,
)
from natstats.stats.estimate import jackknife

paper.topic(
    "The volume around the edge manifold, from uniform points (Sec. 5.2)",
    "Uniform points measure how much of the sphere lies at each distance from the edges.",
)
_CONTROL = "distances to the 510 binary patches, which are points and not a surface"


@paper.claim(
    "edge.volume_slope",
    where="Fig. 13b",
    statement="The exponent of the volume near edges, over 5 to 15 degrees",
    published="4.0",
    headline=True,
    control=_CONTROL,
    drift=0.01,
)
def volume_slope(run: Run) -> Measurement:
    return measures.binned_slope(EDGE_VOLUME, *evidence.uniform(run), PAPER_UNIFORM)


def _mode(histogram: Array, reach: int) -> float:
    """The top of a parabola through the bins within `reach` degrees of the smoothed peak."""
    offsets = np.arange(-round(reach / STEP), round(reach / STEP) + 1)
    peak = np.convolve(histogram, np.ones(41), "same").argmax()
    curve, tilt, _ = np.polyfit(offsets, histogram[peak + offsets], 2)
    return STEP * (peak + 0.5 - tilt / (2 * curve))


@paper.claim(
    "edge.volume_mode",
    where="Sec. 5.2",
    statement="The distance from the manifold at which there is most volume",
    published="43",
    unit="degrees",
    control=_CONTROL,
)
def volume_mode(run: Run) -> Measurement:
    def estimate(groups: Array) -> Estimate:
        first, *others = (jackknife(partial(_mode, reach=reach), groups) for reach in (4, 2, 6))
        return first.envelope(others)

    edge, binary = evidence.uniform(run)
    return Measurement(
        estimate(edge),
        estimate(binary),
        evidence.paper_error(partial(_mode, reach=4), edge, PAPER_UNIFORM),
        "The top is flat. The interval holds parabolas fitted over 2, 4 and 6 degrees either side.",
    )


def _climb(run: Run, centre: Array, rng: np.random.Generator) -> tuple[Array, float]:
    """Hill climbing with steps that learn their shape, since the distance is all sharp ridges."""
    spread = 0.1**2 * np.eye(8)
    for _ in range(120):
        trials = normalise(rng.multivariate_normal(centre, spread, 200, method="cholesky"))
        distance = run.implementation.nearest_edge(trials).distance
        steps = trials[np.argsort(-distance)[:30]] - centre
        spread = 0.6 * spread + 0.4 * steps.T @ steps / len(steps) + 1e-12 * np.eye(8)
        centre = centre + steps.mean(axis=0)
    return trials[distance.argmax()], distance.max()


@paper.claim(
    "edge.farthest",
    where="Sec. 5.2",
    statement="The greatest distance of any point of the sphere from the manifold",
    published="60",
    unit="degrees",
    expected=Verdict.DIFFERS,
    explanation="Some points, including three classes of binary patches, lie well over 60 degrees "
    "from the manifold. So little volume lies beyond 60 degrees that a histogram seems to end "
    "there. The paper's conclusion, that the manifold is far from flat, stands.",
    drift=0.05,
)
def farthest_point(run: Run) -> Measurement:
    rng = run.rng("farthest")
    points = uniform_points(100_000, rng)
    starts = points[np.argsort(-run.implementation.nearest_edge(points).distance)[:8]]
    best, distance = max((_climb(run, start, rng) for start in starts), key=lambda found: found[1])
    witness = ", ".join(f"{x:g}" for x in best.round(3) + 0.0)
    histogram = evidence.uniform(run).edge.sum(axis=0)
    bulk = STEP * (1 + np.searchsorted(histogram.cumsum(), 0.999 * histogram.sum()))
    return Measurement(
        Estimate.exact(distance),
        note=f"The farthest point that hill climbing finds is ({witness}). "
        f"99.9% of the sphere is within {bulk:.1f} degrees.",
    )


@paper.claim(
    "edge.tube_volume",
    where="Fig. 15",
    statement="The share of the sphere within 26 degrees of an edge",
    published="9",
    unit="%",
    headline=True,
    control=_CONTROL,
    explanation="The 9% holds only through the rounding of the 26 degrees.",
)
def tube_volume(run: Run) -> Measurement:
    return measures.share(*evidence.uniform(run), 26, PAPER_UNIFORM)
