"""Range patches around the binary patches (Sec. 6.1)."""

from dataclasses import replace

from natstats._base import Array
from natstats.harness.claim import Claim, Measurement, Verdict
from natstats.harness.run import Run
from natstats.papers.lpm2003 import evidence, shapes
from natstats.reference.sphere import cap_share
from natstats.stats import curves
from natstats.stats.distances import BINARY_DENSITY, share_within

_PATCHES = evidence.PAPER_PATCHES["range"]


def _distances(run: Run, dataset: str) -> tuple[Array, Array]:
    data, control = (
        evidence.groups(run, dataset, "binary", source)
        for source in (evidence.data, evidence.gaussian)
    )
    return data, control


@Claim(
    "lpm.range.density_slope",
    "Fig. 19, Eq. 35",
    "The exponent of the density at a distance from a binary patch, over 0.6 to 10 degrees",
    "-6.4",
    expected={"lpm-range": Verdict.REPRODUCED},
    control=evidence.GAUSSIAN,
)
def _(run: Run, dataset: str) -> Measurement:
    return shapes.slope(BINARY_DENSITY, *_distances(run, dataset), _PATCHES)


@Claim(
    "lpm.range.within_30",
    "Sec. 6.1, Fig. 20",
    "About 80% of the patches lie within 30 degrees of a binary patch",
    "80",
    unit="%",
    rounding=2.5,
    expected={"lpm-range": Verdict.REPRODUCED},
    control=evidence.GAUSSIAN,
)
def _(run: Run, dataset: str) -> Measurement:
    groups, control = _distances(run, dataset)
    share, close = shapes.share(groups, control, 30, _PATCHES), share_within(groups.sum(axis=0), 10)
    uniform = run.once(evidence.uniform)[1].sum(axis=0)
    return replace(
        share,
        note=f"{share.note} Within 10 degrees, in {100 * 510 * cap_share(10):.3f}% of the sphere, "
        f"lie {close:.0f}%.",
        figures={"binaries": curves.binaries(evidence.summary(run, dataset), uniform)},
    )


@Claim(
    "lpm.binary.volume",
    "Eq. 37, Fig. 20",
    "The share of the sphere within 30 degrees of any of the 510 binary patches",
    "0.14",
    unit="%",
    expected={"": Verdict.ERRATUM},
    control="the share within 30 degrees of the edge manifold",
    explanation="The printed figure is the volume of one cap, not of all 510. So 80% of range "
    "patches in this region is about twice chance, not 570 times. The clustering is real all the "
    "same, but shows at smaller distances: see lpm.range.within_30 and lpm.range.density_slope.",
)
def _(run: Run, dataset: str) -> Measurement:
    edge, binary = run.once(evidence.uniform)
    union, (cap, wider) = shapes.share(binary, edge, 30, 1), 100 * cap_share([30, 30.5])
    return replace(
        union,
        band={name: part for name, part in union.band.items() if "rounding" in name},
        note=f"One cap is {cap:.3f}% at 30 degrees and {wider:.3f}% at 30.5. Eq. 37 adds the caps "
        f"up to {510 * cap:.1f}%, but they overlap, and cover {union.estimate.value:.1f}%.",
    )
