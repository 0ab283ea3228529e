"""What the claims share: the paper, its decorators, and ways to complete a measurement."""

from dataclasses import replace
from functools import partial

import numpy as np

from natstats._base import Array, one_blas_thread
from natstats.harness import Estimate, Measurement, Paper, Run
from natstats.papers.datasets import BROWN, LPM_OPTICAL, LPM_RANGE, VAN_HATEREN, VAN_HATEREN_4X4
from natstats.papers.lpm2003.samples import Histogram
from natstats.stats.distances import share_estimate, share_within
from natstats.stats.power_laws import BIN_WIDTHS, PowerLaw

paper = Paper(
    "lpm",
    title="Lee, Pedersen and Mumford (2003)",
    citation="A. B. Lee, K. S. Pedersen and D. Mumford, The Nonlinear Statistics of High-Contrast "
    "Patches in Natural Images, International Journal of Computer Vision 54 (2003).",
    thread_safe=True,
)

#: The first of each gives the headlines, since it is nearest to the paper's own data.
OPTICAL, RANGE = [VAN_HATEREN_4X4, LPM_OPTICAL, VAN_HATEREN], [LPM_RANGE, BROWN]
WITH_PIXELS = [VAN_HATEREN_4X4, VAN_HATEREN]
GAUSSIAN = "a Gaussian with the data's second moments"
exact = paper.claims(kind="exact")
counted = paper.claims(kind="exact", rounding=0)
in_words = paper.claims(kind="qualitative")
optical = paper.claims(data=OPTICAL, control=GAUSSIAN)
ranged = paper.claims(data=RANGE, control=GAUSSIAN)
optical_in_words = partial(optical, kind="qualitative")
range_in_words = partial(ranged, kind="qualitative")

#: In degrees from the edge manifold: the tubes of Fig. 16 and of Fig. 15.
INNER_TUBE, OUTER_TUBE = 20, 26


def nearest_of(sites: Array, points: Array) -> Array:
    """Each point's nearest site, by brute force."""
    columns = sites.T.astype(np.float32)
    blocks = np.array_split(points.astype(np.float32), len(points) // 64 + 1)
    with one_blas_thread():  # blocks that fit the cache are too small to share
        return np.concatenate([(block @ columns).argmax(axis=1) for block in blocks])


def corrected(found: Measurement, bias: Estimate | None) -> Measurement:
    """Subtract the bias that its data set's sampling gives a measurement, if there is any.

    The interval gains the error of the bias, and holds the uncorrected one too.
    """
    if bias is None:
        return found

    def shifted(each: Estimate) -> Estimate:
        below, above = np.hypot([each.value - each.low, each.high - each.value], bias.half_width)
        value = each.value - bias.value
        return Estimate(value, value - below, value + above)

    raw = found.estimate
    note = f"Without the correction for the sampling of 4x4 patches it is {raw.value:.4g}."
    if found.note:
        note += f" The figures that follow are uncorrected too. {found.note}"
    return replace(
        found,
        estimate=shifted(raw),
        readings=list(map(shifted, found.readings)),
        uncorrected=[raw, *found.readings],
        note=note,
    )


def share(distances: Histogram, degrees: int, *readings: Estimate) -> Measurement:
    """The share within a distance that the paper read off a curve, and rounded to the degree."""
    low, high = degrees - 0.5, degrees + 0.5
    below, above = share_within(distances.total, low), share_within(distances.total, high)
    within = partial(share_within, degrees=degrees)
    found = Measurement(
        share_estimate(distances.groups, degrees),
        control=share_estimate(distances.control, degrees),
        band={f"rounding of {degrees} degrees": (above - below) / 2}
        | distances.paper_error(within),
        readings=readings,
        note=f"The share is {below:.2f}% at {low} degrees and {above:.2f}% at {high}.",
    )
    return corrected(found, distances.bias(within))


def binned_slope(distances: Histogram, law: PowerLaw, *readings: Estimate) -> Measurement:
    """A power law by regression, as in the paper, which does not give its bins."""
    by_width = [law.estimate(distances.groups, width) for width in BIN_WIDTHS]
    slopes = ", ".join(f"{estimate.value:.2f}" for estimate in by_width)
    found = Measurement(
        law.estimate(distances.groups),
        control=law.over_widths(distances.control),
        band=distances.paper_error(law.slope),
        readings=[*by_width, *readings],
        note=f"Bins of 0.2, 0.5 and 1 degree give {slopes}.",
    )
    return corrected(found, distances.bias(law.slope))


def noted(measurement: Measurement, more: str) -> Measurement:
    return replace(measurement, note=f"{measurement.note} {more}".strip())


def with_unbinned(found: Measurement, law: PowerLaw, distances: list[Array]) -> Measurement:
    """The exponent by maximum likelihood is not the paper's method, so it gets no verdict."""
    return replace(found, beside={"by maximum likelihood, without bins": law.unbinned(distances)})


def own_precision(run: Run, margin: float) -> dict[str, float]:
    """The part of the band for an implementation in float32, which `natstats check` allows."""
    return {"the implementation's precision": margin} if run.has_own_code else {}
