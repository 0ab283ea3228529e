"""Range patches across the 50 symmetry classes (Sec. 6.2)."""

import numpy as np

from natstats._base import Array
from natstats._implementation import nearest_binary
from natstats.harness.claim import Claim, Measurement, Verdict
from natstats.harness.run import Run
from natstats.papers.lpm2003 import evidence
from natstats.reference.binary import as_text, binary_classes, class_patches, orbits
from natstats.reference.sphere import to_sphere
from natstats.stats.curves import class_counts
from natstats.stats.distances import BINARY_DENSITY
from natstats.stats.estimate import Estimate, jackknife

_LEVEL_EDGE = [[1, 1, 1], [0, 0, 0], [0, 0, 0]]
_CHECKERBOARD = [[1, 0, 1], [0, 1, 0], [1, 0, 1]]
_CROSS = [[0, 1, 0], [1, 1, 1], [0, 1, 0]]
_RELABELLED = "the same counts, each given to the next class in the order of Fig. 18"


def _classes(run: Run, dataset: str, source: evidence.Source = evidence.data) -> Array:
    return class_counts(evidence.groups(run, dataset, "patch", source))


def _with_other_ties(run: Run, dataset: str, rng: np.random.Generator) -> Array:
    """The same, with each patch that is equally near to two classes given to either at random."""
    shaken = (p + 1e-8 * rng.standard_normal(p.shape) for p in run.once(evidence.data, dataset))
    return np.array([np.bincount(nearest_binary(p).symmetry_class, minlength=50) for p in shaken])


def _top_seven(counts: Array) -> float:
    return 100 * np.sort(counts)[-7:].sum() / counts.sum()


@Claim(
    "lpm.range.top_classes",
    "Sec. 6.2, Fig. 21",
    "The share of patches nearest to the seven commonest classes",
    "70",
    unit="%",
    expected={"lpm-range": Verdict.DIFFERS},
    control=evidence.GAUSSIAN,
    explanation="The paper gives the 70% without an 'about', so it is read to the unit. Rounded to "
    "the nearest 5 it would hold. Either way a few classes take most of the patches, as concluded.",
)
def _(run: Run, dataset: str) -> Measurement:
    counts = _classes(run, dataset)
    return Measurement(
        jackknife(_top_seven, counts),
        jackknife(_top_seven, _classes(run, dataset, evidence.gaussian)),
        evidence.paper_error(_top_seven, counts, evidence.PAPER_PATCHES["range"]),
    )


@Claim(
    "lpm.range.class_order",
    "Sec. 6.2, Fig. 21",
    "Horizontal and vertical edges are the commonest class: their lead over the next",
    "0",
    ">",
    unit="%",
    expected={"lpm-range": Verdict.REPRODUCED},
    control=evidence.GAUSSIAN,
)
def _(run: Run, dataset: str) -> Measurement:
    (patch,) = nearest_binary(to_sphere([_LEVEL_EDGE])).index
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


@Claim(
    "lpm.range.class_order.last",
    "Sec. 6.2, Fig. 21",
    "The checkerboard and the cross are the rarest: the commoner of them, less the rarest other",
    "0",
    "<",
    unit="%",
    expected={"lpm-range": Verdict.INCONCLUSIVE},
    explanation="They do come last in this sample, by too few patches to be sure of the order. The "
    "interval also holds other ways to share out the patches that lie between two classes.",
    control=_RELABELLED,
)
def _(run: Run, dataset: str) -> Measurement:
    last = nearest_binary(to_sphere([_CHECKERBOARD, _CROSS])).symmetry_class

    def lag(counts: Array) -> float:
        return 100 * (counts[last].max() - np.delete(counts, last).min()) / counts.sum()

    rng = run.rng("ties")
    others = [jackknife(lag, _with_other_ties(run, dataset, rng)) for _ in range(10)]
    return Measurement(
        jackknife(lag, _classes(run, dataset)).envelope(others),
        jackknife(lag, np.roll(_classes(run, dataset), 1, axis=1)),
        gaussian=jackknife(lag, _classes(run, dataset, evidence.gaussian)),
    )


@Claim(
    "lpm.range.class_slopes",
    "Fig. 22",
    "Rarer classes have flatter densities: the exponent of the other 43, less that of the first 7",
    "0.25",
    ">",
    expected={"lpm-range": Verdict.INCONCLUSIVE},
    explanation="The rarer classes are flatter beyond doubt, but only by about our threshold.",
    control="the same distances, dealt out to the classes at random",
)
def _(run: Run, dataset: str) -> Measurement:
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
