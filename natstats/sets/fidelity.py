"""PSNR and SSIM of a set of pairs, on the stored values with white at 1."""

from functools import partial

import numpy as np

from natstats._base import Array, InputError, naming
from natstats.images.frame import Frame, common_centre
from natstats.images.read import Reader
from natstats.images.stored import Source
from natstats.sets.image_set import ImageSet, Pair, map_pairs

#: The side of scikit-image's window.
_WINDOW = 7
#: SSIM takes some 150 bytes a pixel, so it is given strips of about this many.
_STRIP_PIXELS = 2**19


def psnr_and_ssim(a: ImageSet, b: ImageSet, pairs: list[Pair]) -> tuple[float, float]:
    """The PSNR of the mean squared error over the whole set, and the mean of the pairs' SSIM."""
    # Linear values have no white of their own, so the greatest of the set stands in if above 1.
    white = 1 if a.encodings == {"curve"} else max(1, *map_pairs(a, b, _greatest, pairs))
    errors, pixels, ssim = np.transpose(list(map_pairs(a, b, partial(_of_pair, white), pairs)))
    with np.errstate(divide="ignore"):
        return float(10 * np.log10(white**2 * pixels.sum() / errors.sum())), float(ssim.mean())


def _greatest(reader: Reader, first: Source, *_: object) -> float:
    with naming(first.name):
        frame = reader.frame(first)
    greatest = frame.codes.max(where=np.isfinite(frame.codes), initial=0)
    return 1 if frame.has_white else float(greatest)


def _of_pair(
    white: float, reader_a: Reader, first: Source, reader_b: Reader, second: Source
) -> tuple[float, int, float]:
    """The sum over pixels of the channels' mean squared error, the pixels, and the SSIM."""
    from skimage.metrics import structural_similarity

    with naming(second.name):
        frames = common_centre(reader_a.frame(first), reader_b.frame(second))
        height, width = frames[0].shape
        if min(height, width) < _WINDOW:
            raise InputError(f"--ssim needs {_WINDOW} pixels a side")
        if len({frame.conversion.encoding.transfer for frame in frames}) > 1:
            raise InputError(f"--ssim needs it to have the encoding of {first.name}")
    channels, windows = max(frame.codes.shape[2] for frame in frames), height - _WINDOW + 1
    error, ssim, step = 0.0, 0.0, max(_STRIP_PIXELS // width, 1)
    for top in range(0, windows, step):
        rows = min(step, windows - top)
        for channel in range(channels):
            x, y = (_values(f, slice(top, top + rows + _WINDOW - 1), channel) for f in frames)
            ssim += rows * structural_similarity(x, y, data_range=white)
            error += np.square(y - x)[_WINDOW - 1 if top else 0 :].sum()  # strips overlap
    return error / channels, height * width, ssim / (channels * windows)


def _values(frame: Frame, rows: slice, channel: int) -> Array:
    codes = frame.codes[rows, :, channel % frame.codes.shape[2]].astype(float)
    black, white = frame.conversion.black, frame.conversion.white
    return np.nan_to_num((codes - black) / (white - black), posinf=0, neginf=0)
