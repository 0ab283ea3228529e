"""The forms that most measurements take: a share within a distance, and a power law."""

from functools import partial

import numpy as np

from natstats._base import Array
from natstats.harness import Measurement
from natstats.papers.lpm2003.evidence import paper_error
from natstats.stats.distances import BIN_WIDTHS, PowerLaw, share_estimate, share_within
from natstats.stats.estimate import Z95


def share(groups: Array, control: Array, degrees: float, paper_size: int) -> Measurement:
    """From histograms, for a distance that the paper read off a curve and rounded to the degree."""
    below, above = (share_within(groups.sum(axis=0), degrees + d) for d in (-0.5, 0.5))
    return Measurement(
        share_estimate(groups, degrees),
        share_estimate(control, degrees),
        {
            f"rounding of {degrees} degrees": (above - below) / 2,
            **paper_error(partial(share_within, degrees=degrees), groups, paper_size),
        },
        f"The share is {below:.2f}% at {degrees - 0.5} degrees and {above:.2f}% at "
        f"{degrees + 0.5}.",
    )


def binned_slope(law: PowerLaw, groups: Array, control: Array, paper_size: int) -> Measurement:
    """From histograms, by regression as in the paper, which does not give its bins."""
    by_width = {width: law.estimate(groups, width) for width in BIN_WIDTHS}
    slopes = ", ".join(f"{estimate.value:.2f}" for estimate in by_width.values())
    return Measurement(
        law.estimate(groups),
        law.over_widths(control),
        paper_error(law.slope, groups, paper_size),
        f"Bins of 0.2, 0.5 and 1 degree give {slopes}.",
        readings=list(by_width.values()),
    )


def unbinned_slope(
    law: PowerLaw, groups: list[Array], control: list[Array], paper_size: int
) -> Measurement:
    """From groups of distances, by maximum likelihood."""
    everything = np.concatenate(groups)
    logs = law.logs_in_range(everything)
    # Each distance in the range carries Fisher information equal to the variance of the logs.
    information = paper_size * len(logs) / len(everything) * logs.var() if len(logs) > 1 else 0
    return Measurement(
        law.unbinned(groups),
        law.unbinned(control),
        {"paper's sampling error": Z95 / np.sqrt(information)} if information else {},
        f"The fit rests on {len(logs):,} patches.",
    )
