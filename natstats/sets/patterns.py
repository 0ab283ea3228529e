"""The classes of binary patches of which one set has too many or too few."""

from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from natstats._base import Array
from natstats._fast.standby import nearest_binary
from natstats.reference.e8 import voronoi_sites
from natstats.reference.numerics import built_once
from natstats.sets.jensen_shannon import errors_of_difference, mean
from natstats.stats.histograms import Histograms


class Pattern(NamedTuple):
    """A class of binary patches, and its share of each set's high-contrast patches, in percent."""

    symmetry_class: int
    reference: float
    candidate: float


def changed_patterns(a: Histograms, b: Histograms, *, paired: bool) -> list[Pattern]:
    """Those whose change is clear at 5%, allowing for all 50, from greatest gain to worst loss."""
    folds = min(np.count_nonzero(side.sizes) for side in (a, b))
    if folds < 2:
        return []
    a, b = _by_class(a), _by_class(b)
    before, after = mean(a, "class"), mean(b, "class")
    errors = errors_of_difference(a, b, "class", paired)
    margin = stdtrit(folds - 1, 1 - 0.025 / 50) * np.sqrt((errors**2).sum(axis=0))
    return [
        Pattern(int(k), float(before[k]), float(after[k]))
        for k in np.argsort(before - after, kind="stable")
        if abs(after[k] - before[k]) > margin[k] + 1e-9
    ]


def _by_class(side: Histograms) -> Histograms:
    sums = np.array([np.bincount(_class_of_cell(), row, 50) for row in side.counts["cell"]])
    return Histograms({"class": 100 * sums}, side.sizes)


@built_once
def _class_of_cell() -> Array:
    """A cell counts as the binary patch that is nearest to its centre."""
    return nearest_binary(voronoi_sites()).symmetry_class
