"""Finding the camera's artefacts in 4x4 patches of van Hateren's uncropped linear images."""

import numpy as np

from natstats._base import Array

#: Saturated areas are flat too, but brighter. Filler is taken to lie under this stored value.
_FILLER_BELOW = 4000
#: A value that repeats is taken for the sensor's ceiling only if it is over this.
_SATURATED_ABOVE = 5000
#: The filler is two columns wide, so it covers one of these sets of a patch's columns.
_OUTER_COLUMNS = ([0], [0, 1], [3], [2, 3])


def holds_filler(logs: Array) -> Array:
    """Whether each of (..., 4, 4) log patches reaches into the filler at its image's side.

    It does if one or two outer columns have a single value that none of its other pixels has.
    """
    found = np.zeros(logs.shape[:-2], bool)
    for columns in _OUTER_COLUMNS:
        value = logs[..., 0, columns[0]]
        # Few patches pass this first test, which spares comparing every pixel of the others.
        candidates = (value == logs[..., 3, columns[0]]) & (value < np.log(_FILLER_BELOW))
        has_value = logs[candidates] == value[candidates][:, None, None]
        found[candidates] |= (has_value == np.isin(range(4), columns)).all(axis=(1, 2))
    return found


def is_saturated(logs: Array) -> Array:
    """Whether each of (..., 4, 4) log patches has a largest value that is high and repeats."""
    largest = logs.max(axis=(-2, -1))
    repeats = (logs == largest[..., None, None]).sum(axis=(-2, -1)) > 1
    return repeats & (largest > np.log(_SATURATED_ABOVE))


def blanked(logs: Array, dropped: Array) -> Array:
    """The same patches, with NaN in place of those that are marked."""
    return np.where(dropped[..., None, None], np.nan, logs)
