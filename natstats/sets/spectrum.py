"""How much of the reference's power a candidate has in each of the finest octaves."""

from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from natstats._base import Array
from natstats.images.encodings import REC_709
from natstats.images.linear import either
from natstats.sets.scenes import sums_by_scene
from natstats.sets.tiles import ROUNDING
from natstats.sets.views import View
from natstats.stats.estimate import Estimate, jackknife_variance

OCTAVES = 4
#: A frame is transformed in strips of at most this many rows, which bounds the memory.
_ROWS = 256
#: Luminance, and the two colour differences of Rec. 709, from red, green and blue.
_LUMA = np.array(REC_709)
_OPPONENT = np.array([_LUMA, ([0, 0, 1] - _LUMA) / 1.8556, ([1, 0, 0] - _LUMA) / 1.5748], "f4")


class Spectrum(NamedTuple):
    """Percentages, finest octave first. One is None where the reference has no power."""

    luminance: list[Estimate | None]
    #: None for grey images and depth.
    colour: list[Estimate | None] | None


def powers_of(*views: View) -> Array:
    """(views, 2, OCTAVES) mean power of luminance and of colour. The views have one shape."""
    height, width = views[0].frame.shape
    powers = np.zeros((len(views), 2, OCTAVES))
    ends = np.linspace(0, height, -(-height // _ROWS) + 1).astype(int)
    for rows in map(slice, ends[:-1], ends[1:]):
        strips, missing = [view.read(rows) for view in views], None
        for _, holes in strips:
            missing = either(missing, holes)
        if missing is not None and missing.all():
            continue
        nearest = None if missing is None else _nearest_known(missing)
        for power, (values, _) in zip(powers, strips, strict=True):
            power += _power(values if nearest is None else values[:, *nearest])
    return powers / (height * width)


def _nearest_known(missing: Array) -> Array:
    """Holes are filled from their rims, since their own edges would pass for detail."""
    from scipy.ndimage import distance_transform_edt

    return distance_transform_edt(missing, return_distances=False, return_indices=True)


def _power(values: Array) -> Array:
    """The cosine transform mirrors the frame, so that its borders add no power either."""
    from scipy.fft import dctn

    if len(values) == 3:
        values = np.tensordot(_OPPONENT, values, 1)
    squares = np.square(dctn(values, axes=(1, 2), norm="ortho")).reshape(len(values), -1)
    powers = squares @ _octaves(*values.shape[1:]).T
    return np.array([powers[0], powers[1:].sum(axis=0)])


@lru_cache(4)
def _octaves(rows: int, columns: int) -> Array:
    """Masks of the rings from 1/2 to 1/4 cycles a pixel, from 1/4 to 1/8, and so on."""
    frequency = np.hypot(np.arange(rows)[:, None] / (2 * rows), np.arange(columns) / (2 * columns))
    limits = pairwise(0.5 ** np.arange(1, OCTAVES + 2))
    rings = [(frequency >= low) & (frequency < high) for high, low in limits]
    return np.array(rings, np.float32).reshape(OCTAVES, -1)


def spectrum_of(a: Array, b: Array, scenes_a: Array, scenes_b: Array, *, paired: bool) -> Spectrum:
    """From the (images, 2, OCTAVES) powers of each set. The intervals resample the scenes."""
    reference, candidate = a.mean(axis=0), b.mean(axis=0)
    ratio = _ratio(reference, candidate)
    rest_a, rest_b = _without_each_scene(a, scenes_a), _without_each_scene(b, scenes_b)
    if paired:
        jackknives = [_ratio(rest_a, rest_b)]
    else:
        jackknives = [_ratio(rest_a, candidate), _ratio(reference, rest_b)]
    scenes = min(map(len, jackknives))
    variance = np.sum([jackknife_variance(ratios) for ratios in jackknives], axis=0)

    def estimate(*place: int) -> Estimate | None:
        if reference[place] <= ROUNDING**2:
            return None
        error = 100 * np.sqrt(variance[place])
        return Estimate.from_error(100 * ratio[place], error, scenes).clip(0, np.inf)

    luminance, colour = ([estimate(part, k) for k in range(OCTAVES)] for part in (0, 1))
    return Spectrum(luminance, colour if any(colour) else None)


def _ratio(reference: Array, candidate: Array) -> Array:
    return candidate / np.maximum(reference, ROUNDING**2)


def _without_each_scene(powers: Array, scenes: Array) -> Array:
    """The mean power of the other scenes' images."""
    others = np.maximum(len(scenes) - np.bincount(scenes), 1)
    return (powers.sum(axis=0) - sums_by_scene(powers, scenes)) / others[:, None, None]
