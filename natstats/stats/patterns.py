"""Which patterns a set has too many or too few of. A cell counts as its nearest binary patch."""

from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from natstats._base import Array
from natstats._fast.standby import nearest_binary
from natstats.reference._arrays import built_once
from natstats.reference.e8 import voronoi_sites
from natstats.stats.jensen_shannon import Groups

CLASSES = 50


class Pattern(NamedTuple):
    """A class of binary patches, and its share of each set's high-contrast patches, in percent."""

    symmetry_class: int
    reference: float
    candidate: float


@built_once
def _class_of_cell() -> Array:
    return nearest_binary(voronoi_sites()).symmetry_class


def changed_patterns(a: Groups, b: Groups, *, paired: bool) -> list[Pattern]:
    """Those whose change is clear at 5%, allowing for all 50, from greatest gain to worst loss."""
    folds = min(np.count_nonzero(side.sizes) for side in (a, b))
    if folds < 2:
        return []
    a, b = _by_class(a), _by_class(b)
    before, after = a.mean(), b.mean()
    errors = b.errors() - a.errors() if paired else np.vstack([a.errors(), b.errors()])
    margin = stdtrit(folds - 1, 1 - 0.025 / CLASSES) * np.sqrt((errors**2).sum(axis=0))
    return [
        Pattern(int(k), float(before[k]), float(after[k]))
        for k in np.argsort(before - after, kind="stable")
        if abs(after[k] - before[k]) > margin[k] + 1e-9
    ]


def _by_class(cells: Groups) -> Groups:
    sums = np.array([np.bincount(_class_of_cell(), row, CLASSES) for row in cells.sums])
    return Groups(100 * sums, cells.sizes)
