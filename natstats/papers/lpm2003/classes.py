"""Range patches across the 50 symmetry classes (Sec. 6.2)."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from natstats._base import Array
from natstats.harness import Dataset, Estimate, Measurement, Run, Verdict
from natstats.papers import plots
from natstats.papers.lpm2003 import evidence
from natstats.papers.lpm2003.drawing import (
    Sample,
    claim,
    summary_figure,
)
from natstats.papers.lpm2003.evidence import (
    GAUSSIAN,
    PAPER_PATCHES,
    RANGE,
    paper,
)
from natstats.reference.binary import as_text, binary_classes, binary_patches, class_patches, orbits
from natstats.stats.distances import (
    BINARY_DENSITY,
    class_counts,
)
from natstats.stats.estimate import jackknife

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_LEVEL_EDGE = [[1, 1, 1], [0, 0, 0], [0, 0, 0]]
_CHECKERBOARD = [[1, 0, 1], [0, 1, 0], [1, 0, 1]]
_CROSS = [[0, 1, 0], [1, 1, 1], [0, 1, 0]]
_RANK = "class, from the commonest to the rarest"


def _index(patch: list[list[int]]) -> int:
    return int((binary_patches() == patch).all(axis=(1, 2)).argmax())


def _classes(run: Run, dataset: Dataset, source: evidence.Source = evidence.data) -> Array:
    return class_counts(evidence.groups(run, dataset, "patch", source))


def _with_other_ties(run: Run, dataset: Dataset, rng: np.random.Generator) -> Array:
    """The same, with each patch that is equally near to two classes given to either at random."""
    shaken = (p + 1e-8 * rng.standard_normal(p.shape) for p in evidence.data(run, dataset))
    classes = (run.implementation.nearest_binary(points).symmetry_class for points in shaken)
    return np.array([np.bincount(group, minlength=50) for group in classes])


def _top_seven(counts: Array) -> float:
    return 100 * np.sort(counts)[-7:].sum() / counts.sum()


@paper.claim(
    "range.top_classes",
    where="Sec. 6.2, Fig. 21",
    statement="The share of patches nearest to the seven commonest classes",
    published="70",
    unit="%",
    data=RANGE,
    control=GAUSSIAN,
    expected=Verdict.DIFFERS,
    explanation="The paper gives the 70% without an 'about', so it is read to the unit. Rounded to "
    "the nearest 5 it would hold. Either way a few classes take most of the patches, as concluded.",
)
def top_classes(run: Run, dataset: Dataset) -> Measurement:
    counts = _classes(run, dataset)
    return Measurement(
        jackknife(_top_seven, counts),
        jackknife(_top_seven, _classes(run, dataset, evidence.gaussian)),
        evidence.paper_error(_top_seven, counts, PAPER_PATCHES["range"]),
    )


@paper.claim(
    "range.class_order",
    where="Sec. 6.2, Fig. 21",
    statement="Horizontal and vertical edges are the commonest class. We measure their lead over "
    "the next",
    published="0",
    relation=">",
    unit="%",
    kind="qualitative",
    data=RANGE,
    control=GAUSSIAN,
)
def commonest_class(run: Run, dataset: Dataset) -> Measurement:
    patch = _index(_LEVEL_EDGE)
    first = binary_classes()[patch]
    patches = evidence.groups(run, dataset, "patch").sum(axis=0)
    halves = orbits()[:, patch].reshape(2, 8)  # without and with the transposition
    level, upright = (100 * patches[np.unique(half)].sum() / patches.sum() for half in halves)

    def lead(counts: Array) -> float:
        return 100 * (counts[first] - np.delete(counts, first).max()) / counts.sum()

    ranked = class_patches()[np.argsort(-class_counts(patches), kind="stable")]
    return Measurement(
        jackknife(lead, _classes(run, dataset)),
        jackknife(lead, _classes(run, dataset, evidence.gaussian)),
        note=f"Horizontal edges have {level:.1f}% and vertical ones {upright:.1f}%, if the patches "
        f"are stored as in the paper. Next come {', '.join(map(as_text, ranked[1:7]))}.",
    )


@paper.claim(
    "range.class_order.last",
    where="Sec. 6.2, Fig. 21",
    statement="The checkerboard and the cross are the rarest classes. We measure the share of the "
    "commoner of the two, minus that of the rarest other class",
    published="0",
    relation="<",
    unit="%",
    kind="qualitative",
    data=RANGE,
    control="the same counts, each given to the next class in the order of Fig. 18",
    expected=Verdict.INCONCLUSIVE,
    explanation="They do come last in this sample, by too few patches to be sure of the order. The "
    "interval also holds other ways to share out the patches that lie between two classes.",
)
def rarest_classes(run: Run, dataset: Dataset) -> Measurement:
    last = binary_classes()[[_index(_CHECKERBOARD), _index(_CROSS)]]

    def lag(counts: Array) -> float:
        return 100 * (counts[last].max() - np.delete(counts, last).min()) / counts.sum()

    rng = run.rng("ties")
    others = [jackknife(lag, _with_other_ties(run, dataset, rng)) for _ in range(10)]
    return Measurement(
        jackknife(lag, _classes(run, dataset)),
        jackknife(lag, np.roll(_classes(run, dataset), 1, axis=1)),
        readings=others,
        gaussian=jackknife(lag, _classes(run, dataset, evidence.gaussian)),
    )


@paper.claim(
    "range.class_slopes",
    where="Fig. 22",
    statement="Rarer classes have flatter densities. We measure the exponent of the 43 rarer "
    "classes, minus that of the 7 commonest",
    published="0.25",
    relation=">",
    kind="qualitative",
    data=RANGE,
    control="the same distances, dealt out to the classes at random",
    expected=Verdict.INCONCLUSIVE,
    explanation="The rarer classes are flatter beyond doubt, but only by about our threshold.",
)
def flatter_classes(run: Run, dataset: Dataset) -> Measurement:
    common = np.argsort(-_classes(run, dataset).sum(axis=0), kind="stable")[:7]
    by_class = evidence.groups(run, dataset, "class_binary")
    everything, first = by_class.sum(axis=1), by_class[:, common].sum(axis=1)

    def flattening(first: Array) -> Estimate:
        return jackknife(
            lambda total: BINARY_DENSITY.likeliest(total[1]) - BINARY_DENSITY.likeliest(total[0]),
            np.stack([first, everything - first], axis=1),
        )

    dealt = run.rng("classes").binomial(everything, first.sum() / max(everything.sum(), 1))
    return Measurement(flattening(first), flattening(dealt))


def _by_frequency(sample: Sample) -> Array:
    return np.argsort(-class_counts(sample.total("patch")), kind="stable")


@summary_figure(
    "After Fig. 21. The binary classes from the commonest down, each shown by its commonest patch, "
    "with its share of the patches and the running total.",
    needs="within_30_of_binary",
)
def class_shares(figure: Figure, samples: list[Sample]) -> None:
    heights = [4.4] * len(samples) + [2.3]
    *axes, last = plots.panels(figure, len(heights), 1, heights)
    for ax, sample in zip(axes, samples, strict=True):
        found, order = sample.total("patch"), _by_frequency(sample)
        shares = 100 * class_counts(found)[order] / found.sum()
        commonest = [np.where(binary_classes() == k, found, -1).argmax() for k in order]
        captions = [f"{a:.2f}%\n{b:.1f}%" for a, b in zip(shares, shares.cumsum(), strict=True)]
        plots.mosaic(ax, binary_patches()[commonest], 10, captions)
        plots.title(ax, sample.label, stand_in=sample.stand_in)
        last.plot(range(1, 51), shares.cumsum(), ".-", color=sample.colour, label=sample.label)
    printed = claim("range.top_classes")
    plots.mark(last, 7, printed.value, f"paper, range: {printed.printed}% in 7 classes")
    last.set(xlabel=_RANK, ylabel="running total (%)", ylim=(0, 105))
    plots.legend_below(figure, last)


@summary_figure(
    "After Fig. 22. The exponent of the density around each class, by maximum likelihood. Classes "
    "with fewer than 20 patches in the fitted range are left out.",
    needs="within_30_of_binary",
)
def class_slopes(figure: Figure, samples: list[Sample]) -> None:
    (ax,), printed = plots.panels(figure, 1, 1, 3.2), claim("range.density_slope")
    for sample, marker in zip(samples, "os^v", strict=False):
        by_class = sample.total("class_binary")[_by_frequency(sample)]
        slopes = [BINARY_DENSITY.likeliest(h) if h[6:].sum() >= 20 else np.nan for h in by_class]
        ax.plot(range(1, 51), slopes, marker, ms=4, color=sample.colour, label=sample.label)
    label = f"paper, range, all classes together: {printed.printed}"
    ax.axhline(printed.value, color="black", ls="--", lw=1.2, label=label)
    ax.set(xlabel=_RANK, ylabel="exponent of the density", xlim=(0, 51))
    plots.legend_below(figure, ax)
