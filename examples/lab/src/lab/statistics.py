"""How unevenly points cover the sphere, and power laws."""

from functools import cache
from itertools import product

import numpy as np

from lab.geometry import closest

#: The share of the sphere in each of the 240 large cells. The others share the rest equally.
LARGE_CELL = 6.370e-3 / (np.pi**4 / 3)


@cache
def cells():
    """The fourth shell of E8 as unit vectors, and the share of the sphere in each one's cell."""
    even, odd = (
        np.array(list(product(x, repeat=8)), "i1")
        for x in ([-4, -2, 0, 2, 4], [-5, -3, -1, 1, 3, 5])
    )
    doubled = np.vstack([even, odd]).astype("i2")
    shell = doubled[((doubled**2).sum(axis=1) == 32) & (doubled.sum(axis=1) % 4 == 0)]
    halves = shell // 2
    is_large = (
        (shell % 2 == 0).all(axis=1)
        & (np.ptp(halves % 2, axis=1) == 0)
        & (halves.sum(axis=1) % 4 == 0)
    )
    shares = np.where(is_large, LARGE_CELL, (1 - 240 * LARGE_CELL) / (len(shell) - 240))
    return np.asfortranarray(shell / 32**0.5, "f4"), shares


def divergence(points):
    """From the uniform distribution."""
    sites, shares = cells()
    found = np.bincount(closest(points.astype("f4"), sites), minlength=len(sites)) / len(points)
    seen = found > 0
    return np.sum(found[seen] * np.log(found[seen] / shares[seen]))


def slope(values, low, high):
    """Of log count against log value, in bins of width 1 whose middles lie from low to high."""
    counts = np.bincount(values[values < high + 1].astype(int))
    middles = np.arange(len(counts)) + 0.5
    used = (middles > low - 1e-9) & (middles < high + 1e-9) & (counts > 0)
    return np.polyfit(np.log(middles[used]), np.log(counts[used]), 1)[0]
