"""The six statistics that are given for any set of images, and how many patches each needs."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from natstats._base import Array
from natstats.stats.dense_cells import half_volume, half_volume_estimate
from natstats.stats.distances import share_estimate
from natstats.stats.divergence import LEAST_FOR_CELLS, kl_estimate
from natstats.stats.estimate import Estimate
from natstats.stats.power_laws import BINARY_DENSITY, EDGE_DENSITY, PowerLaw


class Statistic(NamedTuple):
    label: str
    histogram: str
    measure: Callable[[Array], Estimate]
    #: Whether the total histogram is enough, and the same in words.
    enough: Callable[[Array], bool]
    needs: str
    #: The claim of the 2003 paper that gives its published value, by kind of image.
    claims: dict[str, str]

    def estimate(self, groups: Array) -> Estimate | None:
        if not self.enough(groups.sum(axis=0)):
            return None
        return self.measure(groups if len(groups) > 1 else _dealt(groups[0]))


def _dealt(histogram: Array) -> Array:
    """One image's patches in 20 random groups. The interval is then about that image alone."""
    return np.random.default_rng(0).multinomial(histogram, np.full(20, 1 / 20)).T


#: With fewer patches, the standard error of a share near a half is over 3.5 points.
_LEAST_PATCHES = 200


def _share(label: str, histogram: str, degrees: float, **claims: str) -> Statistic:
    measure = partial(share_estimate, degrees=degrees)
    return Statistic(
        label,
        histogram,
        measure,
        lambda total: total.sum() >= _LEAST_PATCHES,
        f"{_LEAST_PATCHES} patches",
        claims,
    )


def _slope(label: str, histogram: str, law: PowerLaw, **claims: str) -> Statistic:
    def enough(total: Array) -> bool:
        found = law.bins(total)[1]
        return found.sum() >= _LEAST_PATCHES and found.min() > 0

    needs = f"{_LEAST_PATCHES} patches within 10 degrees, and some in every half degree"
    return Statistic(label, histogram, law.over_widths, enough, needs, claims)


def _ranks_are_stable(cells: Array) -> bool:
    """If the upper bound on the volume is twice the lower, luck still ranks the cells."""
    return cells.sum() >= LEAST_FOR_CELLS and half_volume(cells) < 2 * half_volume(
        cells, held_out=False
    )


STATISTICS = {
    "kl_bits": Statistic(
        "KL divergence from uniform (bits)",
        "cell",
        kl_estimate,
        lambda cells: cells.sum() >= LEAST_FOR_CELLS,
        f"{LEAST_FOR_CELLS:,} patches",
        {"optical": "optical.kl", "range": "range.kl"},
    ),
    "half_volume": Statistic(
        "volume that holds half the patches (%)",
        "cell",
        half_volume_estimate,
        _ranks_are_stable,
        f"{LEAST_FOR_CELLS:,} patches, and more if they are spread out",
        {"optical": "optical.half_volume", "range": "range.half_volume"},
    ),
    "within_26_of_edge": _share(
        "within 26 degrees of an edge (%)", "edge", 26, optical="optical.within_26"
    ),
    "edge_density_slope": _slope(
        "exponent of density near edges", "edge", EDGE_DENSITY, optical="optical.density_slope"
    ),
    "within_30_of_binary": _share(
        "within 30 degrees of a binary patch (%)", "binary", 30, range="range.within_30"
    ),
    "binary_density_slope": _slope(
        "exponent of density near binary patches",
        "binary",
        BINARY_DENSITY,
        range="range.density_slope",
    ),
}
