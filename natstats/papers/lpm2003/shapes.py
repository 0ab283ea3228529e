"""The two forms that most measurements take: a share within a distance, and a power law."""

from functools import partial

from natstats._base import Array
from natstats.harness.claim import Measurement
from natstats.papers.lpm2003.evidence import paper_error
from natstats.stats.distances import PowerLaw, share_estimate, share_within


def share(groups: Array, control: Array, degrees: float, paper_size: int) -> Measurement:
    """For a distance that the paper read off a curve, and rounded to the degree."""
    below, above = (share_within(groups.sum(axis=0), degrees + d) for d in (-0.5, 0.5))
    return Measurement(
        share_estimate(groups, degrees),
        share_estimate(control, degrees),
        {
            f"rounding of {degrees} degrees": (above - below) / 2,
            **paper_error(partial(share_within, degrees=degrees), groups, paper_size),
        },
        f"{below:.2f}% at {degrees - 0.5} degrees, {above:.2f}% at {degrees + 0.5}.",
    )


def slope(law: PowerLaw, groups: Array, control: Array, paper_size: int) -> Measurement:
    slopes = ", ".join(f"{law.slope(groups.sum(axis=0), width):.2f}" for width in (0.2, 0.5, 1.0))
    return Measurement(
        law.over_widths(groups),
        law.over_widths(control),
        paper_error(law.slope, groups, paper_size),
        f"Bins of 0.2, 0.5 and 1 degree give {slopes}.",
    )
