"""What the paper's figures plot, from a Summary. Shares are in percent."""

from typing import Any

import numpy as np

from natstats._base import Array
from natstats._implementation import nearest_binary, nearest_edge
from natstats.reference.binary import binary_classes, binary_patches
from natstats.reference.e8 import cell_shares, voronoi_sites
from natstats.reference.edges import bin_metric
from natstats.reference.sphere import cap_share, to_patches, uniform_points
from natstats.stats.distances import (
    BINARY_DENSITY,
    EDGE_COUNT,
    EDGE_DENSITY,
    EDGE_VOLUME,
    STEP,
    PowerLaw,
    distance_histogram,
)
from natstats.stats.divergence import concentration, densest_cells
from natstats.stats.summary import Summary, counts

Curves = dict[str, Any]
#: The upper ends of the bins of distance.
DEGREES = STEP * np.arange(1, 901)


def uniform_distances(n: int, rng: np.random.Generator) -> tuple[Array, Array]:
    """Histograms of distance to the edges and to the binary patches, for 100 uniform samples."""
    samples = (uniform_points(n // 100, rng) for _ in range(100))
    rows = [
        [distance_histogram(nearest(points).distance) for nearest in (nearest_edge, nearest_binary)]
        for points in samples
    ]
    edge, binary = np.array(rows).swapaxes(0, 1)
    return edge, binary


def class_counts(patch_counts: Array) -> Array:
    return patch_counts @ (binary_classes()[:, None] == np.arange(50)).astype(float)


def cells(summary: Summary) -> Curves:
    """Fig. 5-8."""
    total = counts(summary, "cell").sum(axis=0)
    volume, share = concentration(total, held_out=True)
    top = densest_cells(total)
    return {
        "density": -np.sort(-total / total.sum() / cell_shares()),
        "volume": volume,
        "share": share,
        "top": to_patches(voronoi_sites()[top]),
        "top_share": 100 * total[top].cumsum() / total.sum(),
    }


def _fit(law: PowerLaw, histogram: Array, scale: float = 1.0) -> Curves:
    """The points from the start of the fit to 30 degrees, and the line through those fitted."""
    middles, found, volumes = law._replace(high=30).bins(histogram)
    values, slope = scale * found / volumes / histogram.sum(), law.slope(histogram)
    return {"degrees": middles, "values": values, "slope": slope, "range": law[:2]}


def _per_degree(histogram: Array) -> Array:
    return 100 * histogram.reshape(180, -1).sum(axis=1) / histogram.sum() / 0.5


def _cumulative(histogram: Array) -> Array:
    return 100 * histogram.cumsum() / histogram.sum()


def edges(summary: Summary, uniform: Array) -> Curves:
    """Fig. 13-17. `uniform` is the histogram of distance for uniform points."""
    total, position = (counts(summary, name).sum(axis=0) for name in ("edge", "position"))
    tube_at_15 = uniform[:150].sum() / uniform.sum()
    density = _fit(EDGE_DENSITY, total, EDGE_DENSITY.volume(np.array(15.0)) / tube_at_15)
    # Beyond the fitted range the volume is no power law, but there are points enough to count it.
    middles, volume, _ = EDGE_COUNT._replace(high=30).bins(uniform)
    found = EDGE_COUNT._replace(high=30).bins(total)[1] / total.sum()
    far = middles > EDGE_DENSITY.high
    density["values"][far] = (found * uniform.sum() / np.maximum(volume, 1))[far]
    metric = bin_metric()
    along = position / max(position.sum(), 1) * metric.sum() / np.maximum(metric, 0.5)
    return {
        "middles": 0.5 * np.arange(180) + 0.25,
        "histogram": _per_degree(total),
        "uniform_histogram": _per_degree(uniform),
        "count": _fit(EDGE_COUNT, total, 100),
        "volume": _fit(EDGE_VOLUME, uniform, 100),
        "density": density,
        "degrees": DEGREES,
        "within": _cumulative(total),
        "tube": _cumulative(uniform),
        "position": np.where(metric > 0.5, along, np.nan),
    }


def binaries(summary: Summary, uniform: Array) -> Curves:
    """Fig. 19-22."""
    total, patches, by_class = (
        counts(summary, name).sum(axis=0) for name in ("binary", "patch", "class_binary")
    )
    shares = 100 * class_counts(patches) / patches.sum()
    order = np.argsort(-shares, kind="stable")
    commonest = [np.where(binary_classes() == k, patches, -1).argmax() for k in order]
    return {
        "density": _fit(BINARY_DENSITY, total, 1 / len(patches)),
        "degrees": DEGREES,
        "within": _cumulative(total),
        "one_cap": 100 * cap_share(DEGREES),
        "union": _cumulative(uniform),
        "class_patches": binary_patches()[commonest],
        "class_shares": shares[order],
        "class_slopes": np.array(
            [BINARY_DENSITY.likeliest(h) if h[6:].sum() >= 20 else np.nan for h in by_class[order]]
        ),
    }
