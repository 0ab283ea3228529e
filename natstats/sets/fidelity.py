"""PSNR and SSIM of a set of pairs, on the stored values of what they show."""

from functools import partial
from typing import NamedTuple

import numpy as np

from natstats._base import Array, InputError
from natstats.images.frame import Frame
from natstats.sets.image_set import ImageSet, Pair, map_members, map_views
from natstats.sets.views import View, aligned

#: The side of scikit-image's window.
_WINDOW = 7
#: SSIM takes some 150 bytes a pixel, so it is given strips of about this many.
_STRIP_PIXELS = 2**19


class Fidelity(NamedTuple):
    #: Of the mean squared error over the whole set.
    psnr: float
    #: The mean over the pairs.
    ssim: float
    #: The span of stored values that both take as the peak. Originals with less are scaled to it.
    peak: float


def fidelity_of(a: ImageSet, b: ImageSet, pairs: list[Pair]) -> Fidelity:
    """The peak is the white that a file or its type declares.

    Linear floats have none, so theirs is 1, or the greatest value of the reference if that is more.
    """
    greatest = 1 if a.encodings == {"curve"} else max(1, *map_members(a, _greatest))
    found = list(map_views(a, b, partial(_of_pair, greatest), pairs))
    errors, pixels, ssim, peaks = np.transpose(found)
    with np.errstate(divide="ignore"):
        psnr = 10 * np.log10(pixels.sum() / errors.sum())
    return Fidelity(float(psnr), float(ssim.mean()), float(peaks.max()))


def _greatest(view: View) -> float:
    return 1 if view.frame.full_scale else view.frame.greatest


def _of_pair(greatest: float, original: View, copy: View) -> tuple[float, int, float, float]:
    """The channels' mean of the summed squared error, the pixels, the SSIM and the peak."""
    from skimage.metrics import structural_similarity

    original, copy = aligned(original, copy)
    first, second = original.frame, copy.frame
    height, width = first.shape
    if min(height, width) < _WINDOW:
        raise InputError(f"{copy.name}: --ssim needs {_WINDOW} pixels a side")
    if first.conversion.encoding.transfer != second.conversion.encoding.transfer:
        raise InputError(f"{copy.name}: --ssim needs it to have the encoding of {original.name}")
    white = first.full_scale or greatest
    channels, windows = max(first.codes.shape[2], second.codes.shape[2]), height - _WINDOW + 1
    error, ssim, step = 0.0, 0.0, max(_STRIP_PIXELS // width, 1)
    for top in range(0, windows, step):
        rows = min(step, windows - top)
        strip = slice(top, top + rows + _WINDOW - 1)
        for channel in range(channels):
            x = _values(first, strip, channel) / white
            y = _values(second, strip, channel) / (white * (copy.white / original.white))
            ssim += rows * structural_similarity(x, y, data_range=1)
            error += np.square(y - x)[_WINDOW - 1 if top else 0 :].sum()  # strips overlap
    peak = white * (first.conversion.white - first.conversion.black)
    return error / channels, height * width, ssim / (channels * windows), peak


def _values(frame: Frame, rows: slice, channel: int) -> Array:
    codes = frame.codes[rows, :, channel % frame.codes.shape[2]].astype(float)
    black, white = frame.conversion.black, frame.conversion.white
    return np.nan_to_num((codes - black) / (white - black), posinf=0, neginf=0)
