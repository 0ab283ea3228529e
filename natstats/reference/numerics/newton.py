"""Climbing many smooth functions of two variables at once, by Newton's method."""

from collections.abc import Callable

import numpy as np

from natstats._base import Array

#: The step of the finite differences, and the move below which a climb ends.
STEP = 1e-4
#: A climb ends after about five moves. This bounds those that creep along a ridge.
_MOST_MOVES = 40
#: A quadratic describes the heights no further away than this.
_WIDEST_REGION = 0.1
#: Where the height is sampled, in steps: the middle, right, left, up, down and one diagonal.
_STENCIL = np.array([[0, 0], [1, 0], [-1, 0], [0, 1], [0, -1], [1, 1]])

#: `height(climbs, places)` gives the function of each of those climbs at its (..., 2) places.
Height = Callable[[Array, Array], Array]


def climb(height: Height, start: Array, reach: float) -> Array:
    """The nearest maxima to (n, 2) places, within the unit square.

    Each move goes to the top of the local quadratic, but stays in a trust region around its place.
    That region starts with the half-width `reach`, doubles after a gain, and shrinks after a loss.
    """
    place, unfinished = start.copy(), np.arange(len(start))
    best, region = height(unfinished, place), np.full(len(start), reach)
    for _ in range(_MOST_MOVES):
        here = place[unfinished]
        tried = _next_place(height, unfinished, here, region[unfinished])
        reached, move = height(unfinished, tried), abs(tried - here).max(axis=1)
        gains = reached > best[unfinished]
        place[unfinished[gains]] = tried[gains]
        best[unfinished[gains]] = reached[gains]
        doubled = np.minimum(2 * region[unfinished], _WIDEST_REGION)
        region[unfinished] = np.where(gains, doubled, move / 3)
        unfinished = unfinished[move > STEP]
        if not len(unfinished):
            break
    return place


def _next_place(height: Height, climbs: Array, here: Array, region: Array) -> Array:
    low = np.clip(here - region[:, None], 0, 1)
    high = np.clip(here + region[:, None], 0, 1)
    centre = np.clip(here, STEP, 1 - STEP)  # so that the whole stencil is in the square
    heights = height(climbs, centre + STEP * _STENCIL[:, None])
    steps = _top_of_quadratic(heights, (low - centre) / STEP, (high - centre) / STEP)
    return np.clip(centre + STEP * steps, low, high)


def _top_of_quadratic(heights: Array, low: Array, high: Array) -> Array:
    """In steps from the stencil's middle, and within these bounds."""
    middle, right, left, up, down, diagonal = heights
    slope_x, slope_y = (right - left) / 2, (up - down) / 2
    # Minus the second derivatives. They are made positive definite, so that the move leads uphill.
    bend_x = abs(2 * middle - right - left) + 1e-16
    bend_y = abs(2 * middle - up - down) + 1e-16
    twist = right + up - middle - diagonal
    twist = np.where(twist**2 < bend_x * bend_y, twist, 0)
    # Newton's x. If a bound stops one coordinate, the other then takes its best value given that.
    x = (bend_y * slope_x - twist * slope_y) / (bend_x * bend_y - twist**2)
    x = np.clip(x, low[:, 0], high[:, 0])
    y = np.clip((slope_y - twist * x) / bend_y, low[:, 1], high[:, 1])
    x = np.clip((slope_x - twist * y) / bend_x, low[:, 0], high[:, 0])
    return np.column_stack([x, y])
