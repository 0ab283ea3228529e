"""The binary patches, and range data around them (Sec. 5.4 and 6)."""

from dataclasses import replace
from functools import partial

import numpy as np

from natstats._base import Array
from natstats.harness import Dataset, Estimate, Measurement, Run, Verdict, shared
from natstats.implementations import FAST, Implementation
from natstats.papers import plots
from natstats.papers.lpm2003 import common, drawing
from natstats.papers.lpm2003.common import paper, range_in_words, ranged
from natstats.papers.lpm2003.drawing import Sample, summary_figure
from natstats.papers.lpm2003.samples import (
    PointSet,
    gaussian,
    group_histograms,
    group_points,
    histogram,
    searched,
    volume_histogram,
)
from natstats.papers.plots import Figure
from natstats.reference.binary import as_text, binary_classes, binary_patches, class_patches, orbits
from natstats.reference.sphere import cap_share, to_patches
from natstats.stats import bootstrap, jackknife
from natstats.stats.distances import STEP, class_counts, share_within
from natstats.stats.power_laws import BINARY_DENSITY

paper.topic(
    "The binary patches, and range data seen from the edge manifold (Sec. 5.4)",
    "Range patches do not crowd the blurred edges. Their distances from them peak where the "
    "patches of two values lie.",
)


@common.counted("binary.count", "510", where="Sec. 5.4")
def binary_count(run: Run) -> Measurement:
    """The number of distinct binary patches."""
    # A patch counts if it can be had back from its point, which no other patch then shares.
    patches = np.unique(binary_patches(), axis=0)
    back = plots.stretched(to_patches(run.implementation.to_sphere(patches)), signed=False)
    return Measurement(Estimate.exact((abs(back - patches) < 1e-3).all(axis=(1, 2)).sum()))


@common.counted("binary.classes", "50", where="Sec. 5.4", headline=True)
def class_count(run: Run) -> Measurement:
    """The number of classes of binary patches under the 16 symmetries."""
    classes, orbit = run.implementation.binary_classes(), orbits().min(axis=0)
    _, first, sizes = np.unique(classes, return_index=True, return_counts=True)
    # A class counts only if its members are exactly the images of its first.
    right = sum(np.array_equal(classes == classes[k], orbit == orbit[k]) for k in first)
    listed = ", ".join(f"{n} classes of {size}" for size, n in enumerate(np.bincount(sizes)) if n)
    burnside = (orbits() == np.arange(510)).sum(axis=1).mean()
    note = f"There are {listed}. Burnside's lemma gives {burnside:g} classes."
    return Measurement(Estimate.exact(right), note=note)


def _class_distances(implementation: Implementation = FAST) -> Array:
    return implementation.nearest_edge(implementation.to_sphere(class_patches())).distance


def class_distance(rank: int, run: Run) -> Measurement:
    # The paper's figures are the places of histogram peaks, said to lie close to these classes.
    band = {"one bin of Fig. 17": 1.0} if rank > 2 else common.own_precision(run, 0.002)
    return Measurement(Estimate.exact(_class_distances(run.implementation)[rank - 1]), band=band)


for rank, degrees in {1: 0, 2: 0, 3: 11, 4: 22, 5: 24, 14: 45, 18: 45, 25: 50, 42: 57}.items():
    common.exact(
        f"binary.edge_distance.{rank}",
        str(degrees),
        where="Fig. 17-18",
        statement=f"The distance of class {rank}' from the edge manifold",
        unit="degrees",
        rounding=None if degrees else 0.02,  # "exactly", to the accuracy of the search
        drift=0.005,
    )(partial(class_distance, rank))

_PEAKS = (0, 11, 22, 24, 45, 50, 57)
#: These are too broad or too low for 50,000 patches to place them within 5%.
_FAINT_PEAKS = (11, 50, 57)
#: A peak that vanishes from even one resample in a hundred is too frail for a pass.
_TAIL = 0.005
#: A peak stands above its surroundings by this share of all points, which noise in a bin does not.
_PROMINENCE = 1 / 1000


@shared
def _peaks(run: Run, dataset: Dataset, points_of: PointSet, width: float) -> Array:
    """The middles of the bins that stand above their surroundings by 0.1% of all points.

    There is a row for the data, and then for each bootstrap resample. Other bins hold infinity.
    """
    from scipy.signal import find_peaks

    def places(total: Array) -> Array:
        # The empty bin in front lets the first one be a peak.
        peaks = find_peaks(np.append(0, total), prominence=total.sum() * _PROMINENCE)[0] - 1
        found = np.full(len(total), np.inf)
        found[peaks] = width * (peaks + 0.5)
        return found

    counts = group_histograms(run, dataset, "edge", points_of)
    counts = counts.reshape(len(counts), -1, round(width / STEP)).sum(axis=2)
    return bootstrap(places, counts, run.rng("peaks"), _TAIL)


def nearest_peak(degrees: float, run: Run, dataset: Dataset) -> Measurement:
    def in_bins(places: Array, width: float) -> Estimate:
        nearest = places[np.arange(len(places)), abs(places - degrees).argmin(axis=1)]
        return Estimate.from_resamples(nearest.clip(max=90), _TAIL).widen(width / 2)  # 90 if none

    def by_width(run: Run, points_of: PointSet) -> list[Estimate]:
        return [in_bins(_peaks(run, dataset, points_of, x), x) for x in (1.0, 0.5)]

    wide, narrow = by_width(run, group_points)
    control, *other_controls = by_width(run.on_fast, gaussian)
    return Measurement(wide, control.envelope(other_controls), readings=[narrow])


for degrees in _PEAKS:
    ranged(
        f"range.edge_peaks.{degrees}",
        str(degrees),
        where="Fig. 17",
        statement="The distances of range patches from the edge manifold have a peak near "
        f"{degrees} degrees",
        unit="degrees",
        precision=None if degrees else 0.5,  # 5% of nothing is nothing; this is half a bin
        expected=Verdict.INCONCLUSIVE if degrees in _FAINT_PEAKS else Verdict.REPRODUCED,
    )(partial(nearest_peak, degrees))


@summary_figure("within_26_of_edge")
def edge_peaks(figure: Figure, samples: list[Sample]) -> None:
    """After Fig. 17. Range patches by distance from the manifold of edges, with the distances at
    which the binary patches lie."""
    (ax,) = plots.panels(figure, 1, 1, 3.6)
    drawing.draw_edge_histograms(ax, samples)
    top, label = ax.get_ylim()[1], "the 50 binary classes"
    ax.vlines(_class_distances(), 0, top, color=plots.PALE, lw=1, zorder=0, label=label)
    plots.mark(ax, _PEAKS, np.full(len(_PEAKS), top), "paper, range: peaks")
    ax.set_ylim(top=1.05 * top)
    plots.legend_below(figure, ax)


@paper.figure("binary_classes")
def draw_binary_classes(figure: Figure) -> None:
    """After Fig. 18. The 50 classes of binary patches, each with its distance from the manifold of
    edges. Classes at the same distance may be in another order than the paper's."""
    (ax,) = plots.panels(figure, 1, 1, 4.4)
    captions = [f"{k}'\n{degrees:.1f}°" for k, degrees in enumerate(_class_distances(), 1)]
    plots.mosaic(ax, class_patches(), 10, captions)


paper.topic(
    "Range patches around the binary patches, and across their classes (Sec. 6)",
    "Range patches cluster tightly around the patches of two values, and most of them around a "
    "few simple patterns.",
)


@ranged("range.density_slope", "-6.4", where="Fig. 19, Eq. 35", headline=True)
def density_slope(run: Run, dataset: Dataset) -> Measurement:
    """The exponent of the range density near binary patches, over 0.6 to 10 degrees."""
    distances = [found.distance for found in searched(run, dataset, "nearest_binary")]
    found = common.binned_slope(histogram(run, dataset, "binary"), BINARY_DENSITY)
    note = (
        "The maximum-likelihood exponent weights every patch equally, and the paper's method every "
        "bin, so they differ unless the density is an exact power law."
    )
    return common.with_unbinned(common.noted(found, note), BINARY_DENSITY, distances)


@ranged("range.within_30", "80", where="Sec. 6.1, Fig. 20", unit="%", headline=True, rounding=2.5)
def within_30(run: Run, dataset: Dataset) -> Measurement:
    """The share of range patches within 30 degrees of a binary patch."""
    close = share_within(group_histograms(run, dataset, "binary").sum(axis=0), 10)
    caps = f"The caps of 10 degrees take {100 * 510 * cap_share(10):.3f}% of the sphere"
    return common.noted(
        common.share(histogram(run, dataset, "binary"), 30),
        f"{caps} and hold {close:.0f}% of the patches.",
    )


@paper.claim(
    "binary.volume",
    "0.14",
    where="Eq. 37, Fig. 20",
    unit="%",
    headline=True,
    control="the share within 30 degrees of the edge manifold",
    expected=Verdict.ERRATUM,
)
def union_of_caps(run: Run) -> Measurement:
    """The share of the sphere within 30 degrees of a binary patch.

    Finding 80% of range patches in this region is thus about twice what uniform points would give,
    and not 570 times. The clustering is real all the same, but shows at smaller distances: see
    lpm.range.within_30 and lpm.range.density_slope.
    """
    union = common.share(volume_histogram(run, "binary"), 30)
    cap, wider = 100 * cap_share([30, 30.5])
    return replace(
        union,
        band={name: part for name, part in union.band.items() if "rounding" in name},
        proof="The printed figure is the volume of one cap, not of all 510.",
        note=f"One cap is {cap:.3f}% at 30 degrees and {wider:.3f}% at 30.5. Eq. 37 adds the caps "
        f"up to {510 * cap:.1f}%, but they overlap, and cover {union.estimate.value:.1f}%.",
    )


@summary_figure("within_30_of_binary")
def binary_density(figure: Figure, samples: list[Sample]) -> None:
    """After Fig. 19. The density by distance from the nearest binary patch. Only the slope of the
    dashed line is the paper's, not its height. Beyond the fitted range the caps around the patches
    begin to overlap, so the density is underestimated."""
    (ax,), law = plots.panels(figure, 1, 1, 3.8), BINARY_DENSITY
    curve = partial(drawing.power_law, law=law, histogram="binary", scale=1 / 510)
    drawing.draw_power_law(ax, samples, "range.density_slope", law, "binary", curve)
    ax.set(xlabel="distance from a binary patch (degrees)", ylabel="density (uniform = 1)")


@summary_figure("within_30_of_binary")
def binary_volume(figure: Figure, samples: list[Sample]) -> None:
    """After Fig. 20. The share of the patches near a binary patch: by distance, by the volume of
    one cap, and by the volume that all the caps cover. The grey line is at 30 degrees. The
    published volume is that of one cap."""
    axes = plots.panels(figure, 1, 3, 3.4, sharey=True)
    near, volume = drawing.claim("range.within_30"), drawing.claim("binary.volume")
    one_cap = 100 * cap_share(drawing.DEGREES)
    union = drawing.cumulative(samples[0].volume("binary"))
    for ax, x in zip(axes, (drawing.DEGREES, one_cap, union), strict=True):
        drawing.draw_within(ax, samples, "binary", x)
    label = f"paper, range: {near.printed}% within 30°, in {volume.printed}% of the volume"
    plots.mark(axes[0], 30, near.value, label)
    axes[0].set(xlabel="distance (degrees)", ylabel="patches within it (%)", xlim=(0, 50))
    plots.title(axes[0], "To the nearest binary patch")
    for ax, volumes, name in ((axes[1], one_cap, "One cap"), (axes[2], union, "All 510 caps")):
        at_30 = np.interp(30, drawing.DEGREES, volumes)
        plots.mark(ax, volume.value, near.value, "")
        ax.axvline(at_30, color=plots.PALE, zorder=0)
        plots.title(ax, f"{name}: {at_30:#.3g}% at 30°")
        plots.logarithmic(ax, "x")
        ax.set(xlabel="volume (% of the sphere)", xlim=(1e-4, 100), xticks=[1e-4, 0.01, 1, 100])
    plots.legend_below(figure, axes[0], 2)


_LEVEL_EDGE = [[1, 1, 1], [0, 0, 0], [0, 0, 0]]
_CHECKERBOARD = [[1, 0, 1], [0, 1, 0], [1, 0, 1]]
_CROSS = [[0, 1, 0], [1, 1, 1], [0, 1, 0]]
_RANK = "class, from the commonest to the rarest"


def _index(patch: list[list[int]]) -> int:
    return int((binary_patches() == patch).all(axis=(1, 2)).argmax())


def _classes(run: Run, dataset: Dataset, points_of: PointSet = group_points) -> Array:
    return class_counts(group_histograms(run, dataset, "patch", points_of))


def _with_other_ties(run: Run, dataset: Dataset, rng: np.random.Generator) -> Array:
    """The same, with each patch that is equally near to two classes given to either at random."""
    groups = group_points(run, dataset)
    points, ends = np.vstack(groups), np.cumsum([len(group) for group in groups])
    # `search_groups` would round the points, and so take away part of this shake.
    found = run.implementation.nearest_binary(points + 1e-8 * rng.standard_normal(points.shape))
    return np.array(
        [np.bincount(x, minlength=50) for x in np.split(found.symmetry_class, ends[:-1])]
    )


def _top_seven(counts: Array) -> float:
    return 100 * np.sort(counts)[-7:].sum() / counts.sum()


@ranged("range.top_classes", "70", where="Sec. 6.2, Fig. 21", unit="%", expected=Verdict.DIFFERS)
def top_classes(run: Run, dataset: Dataset) -> Measurement:
    """The share of patches nearest to the seven commonest classes.

    The claim would hold if the paper's 70% were rounded to the nearest 5%. The paper does not say
    'about', so we take it as rounded to the nearest 1%. Either way a few classes hold most of the
    patches, as the paper concludes.
    """
    patches = histogram(run, dataset, "patch")
    classes = patches._replace(
        groups=class_counts(patches.groups), control=class_counts(patches.control)
    )
    return Measurement(
        jackknife(_top_seven, classes.groups),
        control=jackknife(_top_seven, classes.control),
        band=classes.paper_error(_top_seven),
    )


@range_in_words("range.class_order", "> 0", where="Sec. 6.2, Fig. 21", unit="%")
def commonest_class(run: Run, dataset: Dataset) -> Measurement:
    """Horizontal and vertical edges are the commonest class. We measure their lead over the
    next."""
    patch = _index(_LEVEL_EDGE)
    first = binary_classes()[patch]
    patches = group_histograms(run, dataset, "patch").sum(axis=0)
    halves = orbits()[:, patch].reshape(2, 8)  # without and with the transposition
    level, upright = (100 * patches[np.unique(half)].sum() / patches.sum() for half in halves)

    def lead(counts: Array) -> float:
        return 100 * (counts[first] - np.delete(counts, first).max()) / counts.sum()

    ranked = class_patches()[np.argsort(-class_counts(patches), kind="stable")]
    return Measurement(
        jackknife(lead, _classes(run, dataset)),
        control=jackknife(lead, _classes(run.on_fast, dataset, gaussian)),
        note=f"Horizontal edges have {level:.1f}% and vertical ones {upright:.1f}%, if the patches "
        f"are stored as in the paper. Next come {', '.join(map(as_text, ranked[1:7]))}.",
    )


@range_in_words(
    "range.class_order.last",
    "< 0",
    where="Sec. 6.2, Fig. 21",
    unit="%",
    control="the same counts, each given to the next class in the order of Fig. 18",
    expected=Verdict.INCONCLUSIVE,
)
def rarest_classes(run: Run, dataset: Dataset) -> Measurement:
    """The checkerboard and the cross are the rarest classes. We measure the share of the commoner
    of the two, minus that of the rarest other class.

    These two classes are the rarest in this sample, but by too few patches to be sure of the order.
    The interval also includes the results of other ways to assign the patches that are equally near
    to two classes.
    """
    last = binary_classes()[[_index(_CHECKERBOARD), _index(_CROSS)]]

    def lag(counts: Array) -> float:
        return 100 * (counts[last].max() - np.delete(counts, last).min()) / counts.sum()

    rng = run.rng("ties")
    others = [jackknife(lag, _with_other_ties(run, dataset, rng)) for _ in range(10)]
    return Measurement(
        jackknife(lag, _classes(run, dataset)),
        jackknife(lag, np.roll(_classes(run, dataset), 1, axis=1)),
        readings=others,
        gaussian=jackknife(lag, _classes(run.on_fast, dataset, gaussian)),
    )


@range_in_words(
    "range.class_slopes",
    "> 0.25",
    where="Fig. 22",
    control="the same distances, dealt out to the classes at random",
    expected=Verdict.INCONCLUSIVE,
)
def flatter_classes(run: Run, dataset: Dataset) -> Measurement:
    """Rarer classes have flatter densities. We measure the exponent of the 43 rarer classes, minus
    that of the 7 commonest.

    The rarer classes clearly have flatter densities, but the difference is close to our threshold.
    """
    common = np.argsort(-_classes(run, dataset).sum(axis=0), kind="stable")[:7]
    by_class = group_histograms(run, dataset, "class_binary")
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


@summary_figure("within_30_of_binary")
def class_shares(figure: Figure, samples: list[Sample]) -> None:
    """After Fig. 21. The binary classes from the commonest down, each shown by its commonest patch,
    with its share of the patches and the running total."""
    heights = [4.4] * len(samples) + [2.3]
    *axes, last = plots.panels(figure, len(heights), 1, heights)
    for ax, sample in zip(axes, samples, strict=True):
        found, order = sample.total("patch"), _by_frequency(sample)
        shares = 100 * class_counts(found)[order] / found.sum()
        commonest = [np.where(binary_classes() == k, found, -1).argmax() for k in order]
        captions = [f"{a:.2f}%\n{b:.1f}%" for a, b in zip(shares, shares.cumsum(), strict=True)]
        plots.mosaic(ax, binary_patches()[commonest], 10, captions)
        plots.title(ax, sample.label, stand_in=sample.stand_in)
        sample.plot(last, range(1, 51), shares.cumsum(), ".-")
    printed = drawing.claim("range.top_classes")
    plots.mark(last, 7, printed.value, f"paper, range: {printed.printed}% in 7 classes")
    last.set(xlabel=_RANK, ylabel="running total (%)", ylim=(0, 105))
    plots.legend_below(figure, last)


#: The exponent of fewer patches has a standard error of over 0.3, which is as large as the effect.
_LEAST_FOR_SLOPE = 20


@summary_figure("within_30_of_binary")
def class_slopes(figure: Figure, samples: list[Sample]) -> None:
    """After Fig. 22. The exponent of the density around each class, by maximum likelihood. Classes
    with fewer than 20 patches in the fitted range are left out."""
    (ax,), printed = plots.panels(figure, 1, 1, 3.2), drawing.claim("range.density_slope")
    for sample, marker in zip(samples, "os^v", strict=False):
        by_class = sample.total("class_binary")[_by_frequency(sample)]
        slopes = [
            BINARY_DENSITY.likeliest(h) if h[6:].sum() >= _LEAST_FOR_SLOPE else np.nan
            for h in by_class
        ]
        sample.plot(ax, range(1, 51), slopes, marker, ms=4)
    label = f"paper, range, all classes together: {printed.printed}"
    ax.axhline(printed.value, color="black", ls="--", lw=1.2, label=label)
    ax.set(xlabel=_RANK, ylabel="exponent of the density", xlim=(0, 51))
    plots.legend_below(figure, ax)
