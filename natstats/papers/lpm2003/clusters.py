"""Range patches by their distance from the binary patches (Sec. 6.1)."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from natstats._base import Array
from natstats.harness import Dataset, Measurement, Run, Verdict
from natstats.papers import plots
from natstats.papers.lpm2003 import drawing, evidence, measures
from natstats.papers.lpm2003.drawing import (
    DEGREES,
    Curve,
    Sample,
    claim,
    cumulative,
    summary_figure,
)
from natstats.papers.lpm2003.evidence import (
    GAUSSIAN,
    PAPER_PATCHES,
    RANGE,
    paper,
)
from natstats.reference.sphere import (
    cap_share,
)
from natstats.stats.distances import (
    BINARY_DENSITY,
    share_within,
)

if TYPE_CHECKING:
    from matplotlib.figure import Figure

paper.topic(
    "Range patches around the binary patches, and across their classes (Sec. 6)",
    "Range patches cluster tightly around the patches of two values, and most of them around a "
    "few simple patterns.",
)
_PATCHES = PAPER_PATCHES["range"]


def _histograms(run: Run, dataset: Dataset) -> tuple[Array, Array]:
    """Of distance, for the data and for the control."""
    control = evidence.groups(run, dataset, "binary", evidence.gaussian)
    return evidence.groups(run, dataset, "binary"), control


@paper.claim(
    "range.density_slope",
    where="Fig. 19, Eq. 35",
    statement="The exponent of the range density near binary patches, over 0.6 to 10 degrees",
    published="-6.4",
    headline=True,
    data=RANGE,
    control=GAUSSIAN,
)
def binned_slope(run: Run, dataset: Dataset) -> Measurement:
    return measures.binned_slope(BINARY_DENSITY, *_histograms(run, dataset), _PATCHES)


@paper.claim(
    "range.density_slope.unbinned",
    where="Fig. 19, Eq. 35",
    statement="The exponent of the range density near binary patches, by maximum likelihood and "
    "without bins",
    published="-6.4",
    data=RANGE,
    control=GAUSSIAN,
    expected=Verdict.DIFFERS,
    explanation="This is not the paper's method, which gives every bin the same weight. Maximum "
    "likelihood gives every patch the same weight, and the density is no exact power law. The "
    "conclusion, that it has no bound at the binary patches, stands.",
)
def unbinned_slope(run: Run, dataset: Dataset) -> Measurement:
    real, control = (
        [run.implementation.nearest_binary(points).distance for points in source(run, dataset)]
        for source in (evidence.data, evidence.gaussian)
    )
    return measures.unbinned_slope(BINARY_DENSITY, real, control, _PATCHES)


@paper.claim(
    "range.within_30",
    where="Sec. 6.1, Fig. 20",
    statement="The share of range patches within 30 degrees of a binary patch",
    published="80",
    unit="%",
    headline=True,
    rounding=2.5,
    data=RANGE,
    control=GAUSSIAN,
)
def within_30(run: Run, dataset: Dataset) -> Measurement:
    groups, control = _histograms(run, dataset)
    share, close = (
        measures.share(groups, control, 30, _PATCHES),
        share_within(groups.sum(axis=0), 10),
    )
    return replace(
        share,
        note=f"{share.note} The caps of 10 degrees take {100 * 510 * cap_share(10):.3f}% of the "
        f"sphere and hold {close:.0f}% of the patches.",
    )


@paper.claim(
    "binary.volume",
    where="Eq. 37, Fig. 20",
    statement="The share of the sphere within 30 degrees of a binary patch",
    published="0.14",
    unit="%",
    headline=True,
    control="the share within 30 degrees of the edge manifold",
    expected=Verdict.ERRATUM,
    explanation="So 80% of range patches in this region is about twice chance, not 570 times. The "
    "clustering is real all the same, but shows at smaller distances: see lpm.range.within_30 and "
    "lpm.range.density_slope.",
)
def union_of_caps(run: Run) -> Measurement:
    edge, binary = evidence.uniform(run)
    union, (cap, wider) = measures.share(binary, edge, 30, 1), 100 * cap_share([30, 30.5])
    return replace(
        union,
        band={name: part for name, part in union.band.items() if "rounding" in name},
        proof="The printed figure is the volume of one cap, not of all 510.",
        note=f"One cap is {cap:.3f}% at 30 degrees and {wider:.3f}% at 30.5. Eq. 37 adds the caps "
        f"up to {510 * cap:.1f}%, but they overlap, and cover {union.estimate.value:.1f}%.",
    )


@summary_figure(
    "After Fig. 19. The density by distance from the nearest binary patch. Only the slope of the "
    "dashed line is the paper's, not its height. Beyond the fitted range the caps around the "
    "patches come to overlap, and the density reads low.",
    needs="within_30_of_binary",
)
def binary_density(figure: Figure, samples: list[Sample]) -> None:
    (ax,), law = plots.panels(figure, 1, 1, 3.8), BINARY_DENSITY
    curves = [
        Curve.of(s, law, s.total("binary"), 1 / 510, fitted=s.suffices_for("binary_density_slope"))
        for s in samples
    ]
    drawing.draw_power_law(ax, curves, law, claim("range.density_slope"), "paper, range")
    ax.set(xlabel="distance from a binary patch (degrees)", ylabel="density (uniform = 1)")


@summary_figure(
    "After Fig. 20. The share of the patches near a binary patch: by distance, by the volume of "
    "one cap, and by the volume that all the caps cover. The grey line is at 30 degrees. The "
    "published volume is that of one cap.",
    needs="within_30_of_binary",
)
def binary_volume(figure: Figure, samples: list[Sample]) -> None:
    axes = plots.panels(figure, 1, 3, 3.4, sharey=True)
    share, volume = claim("range.within_30"), claim("binary.volume")
    one_cap, union = 100 * cap_share(DEGREES), cumulative(samples[0].uniform().binary.sum(axis=0))
    for sample in samples:
        for ax, x in zip(axes, (DEGREES, one_cap, union), strict=True):
            ax.plot(x, cumulative(sample.total("binary")), color=sample.colour, label=sample.label)
    axes[0].plot(DEGREES, union, ":", color=plots.GREY, label="uniform points")
    axes[2].plot(union, union, ":", color=plots.GREY)
    label = f"paper, range: {share.printed}% within 30°, in {volume.printed}% of the volume"
    plots.mark(axes[0], 30, share.value, label)
    axes[0].set(xlabel="distance (degrees)", ylabel="patches within it (%)", xlim=(0, 50))
    plots.title(axes[0], "To the nearest binary patch")
    for ax, volumes, name in ((axes[1], one_cap, "One cap"), (axes[2], union, "All 510 caps")):
        at_30 = np.interp(30, DEGREES, volumes)
        plots.mark(ax, volume.value, share.value, "")
        ax.axvline(at_30, color=plots.PALE, zorder=0)
        plots.title(ax, f"{name}: {at_30:#.3g}% at 30°")
        plots.logarithmic(ax, "x")
        ax.set(xlabel="volume (% of the sphere)", xlim=(1e-4, 100), xticks=[1e-4, 0.01, 1, 100])
    axes[0].set_ylim(0, 101)
    plots.legend_below(figure, axes[0], 2)
