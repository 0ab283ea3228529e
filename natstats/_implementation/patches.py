"""The contrast and the place on the sphere of every patch of an image.

The plain versions here define the results. The kernels add in the same order, and give the same.
"""

from types import ModuleType

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from natstats._base import Array
from natstats._implementation import kernels
from natstats.reference.sphere import round_for_counting, to_sphere

#: NumPy treats this many patches in about the time that the kernels take to compile.
SMALL_JOB = 4_000_000
_patches_done = 0


def contrast_everywhere(logs: Array) -> Array:
    """The D-norm of the patch at each top left corner, rounded as `contrast_of` rounds it."""
    fast = _kernels(logs.size)
    return fast.contrast_everywhere(logs) if fast else plain_contrast_everywhere(logs)


def histogram(contrast: Array, edges: Array) -> Array:
    """How many lie from each edge up to the next. Edges start at 0, and rise by 4% or more."""
    fast = _kernels(0)
    return fast.histogram(contrast, edges) if fast else np.histogram(contrast, edges)[0]


def points_at(logs: Array, places: Array) -> Array:
    """The points, rounded for counting, of the patches at these flat indices of the corners."""
    fast = _kernels(len(places))
    return fast.points_at(logs, places) if fast else plain_points_at(logs, places)


def plain_contrast_everywhere(logs: Array) -> Array:
    # Eq. 2: a patch has three rows of two differences across, and two rows of three downwards.
    across, down = np.diff(logs, axis=1) ** 2, np.diff(logs, axis=0) ** 2
    across, down = across[:-2] + across[1:-1] + across[2:], down[:-1] + down[1:]
    square = (across[:, :-1] + across[:, 1:]) + (down[:, :-2] + down[:, 1:-1] + down[:, 2:])
    return np.sqrt(square).round(10)


def plain_points_at(logs: Array, places: Array) -> Array:
    patches = sliding_window_view(logs, (3, 3))[np.divmod(places, logs.shape[1] - 2)]
    return round_for_counting(to_sphere(patches))


def _kernels(patches: int) -> ModuleType | None:
    global _patches_done
    _patches_done += patches
    return kernels.load("patches", _agrees) if _patches_done > SMALL_JOB else None


def _agrees(fast: ModuleType) -> bool:
    logs, places = np.log(np.random.default_rng(0).integers(1, 9, (12, 23))), np.arange(10 * 21)
    contrast, edges = plain_contrast_everywhere(logs), np.array([0, 1, 2, 3, np.inf])
    return (
        np.array_equal(fast.contrast_everywhere(logs), contrast)
        and np.array_equal(fast.histogram(contrast, edges), np.histogram(contrast, edges)[0])
        and np.array_equal(fast.points_at(logs, places), plain_points_at(logs, places))
    )
