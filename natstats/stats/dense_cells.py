"""The densest cells, and how much of the sphere they take (Fig. 5-8)."""

import numpy as np

from natstats._base import Array
from natstats.reference.e8 import cell_shares
from natstats.stats.estimate import Estimate, jackknife


def concentration(cells: Array, *, held_out: bool) -> tuple[Array, Array]:
    """The volume and the share of points, both in percent, in the densest cells (Fig. 5-6).

    Ranking and counting the same points flatters the cells that were lucky. With `held_out`,
    each point counts only if its cell would rank high enough without it.
    """
    share = cell_shares()
    large = np.bincount(cells[share > share.mean()], minlength=cells.max() + 1)
    levels = []
    for size, cells_with in ((share.min(), np.bincount(cells) - large), (share.max(), large)):
        count = np.flatnonzero(cells_with)
        levels.append(np.column_stack([count, cells_with[count], np.full(len(count), size)]))
    count, number, size = np.vstack(levels).T
    density, density_then = count / size, (count - held_out) / size
    cut = np.unique(np.concatenate([density, density_then]))[::-1]
    volume = _sum_above(density, number * size, cut)
    points = _sum_above(density_then, number * count / cells.sum(), cut)
    return 100 * np.append(0, volume), 100 * np.append(0, points)


def _sum_above(keys: Array, weights: Array, cuts: Array) -> Array:
    return np.cumsum(np.bincount(np.searchsorted(-cuts, -keys), weights, len(cuts)))


def half_volume(cells: Array, *, held_out: bool = True) -> float:
    volume, points = concentration(cells, held_out=held_out)
    return float(np.interp(50, points, volume))


def half_volume_estimate(groups: Array) -> Estimate:
    """The held-out figure is an upper bound on the truth, and the naive one a lower bound."""
    naive = jackknife(lambda cells: half_volume(cells, held_out=False), groups)
    return jackknife(half_volume, groups).envelope([naive]).clip(0, 100)


def densest_cells(cells: Array) -> Array:
    """The 25 cells of Fig. 7-8."""
    density = cells / cell_shares()
    contenders = np.flatnonzero(density >= np.partition(density, -25)[-25])
    return contenders[np.argsort(-density[contenders], kind="stable")[:25]]
