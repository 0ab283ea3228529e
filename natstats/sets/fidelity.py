"""PSNR and SSIM of a pair."""

import numpy as np

from natstats._base import InputError, naming
from natstats.images.read import Reader
from natstats.images.stored import Source


def psnr_and_ssim(reader_a: Reader, first: Source, reader_b: Reader, second: Source) -> list[float]:
    """scikit-image's, on the stored values with white at 1."""
    from skimage.metrics import peak_signal_noise_ratio, structural_similarity

    with naming(second.name):
        (x, of_x), (y, of_y) = reader_a.codes(first), reader_b.codes(second)
        if x.shape[:2] != y.shape[:2] or min(x.shape[:2]) < 7:
            raise InputError(
                f"--ssim needs it to have the size of {first.name}, and 7 pixels a side"
            )
        if of_x.encoding.transfer != of_y.encoding.transfer:
            raise InputError(f"--ssim needs it to have the encoding of {first.name}")
    x, y = (
        np.nan_to_num((v - of.black) / (of.white - of.black)) for v, of in ((x, of_x), (y, of_y))
    )
    x, y = np.broadcast_arrays(x, y)
    white = max(x.max(), 1)  # linear values have no white of their own
    with np.errstate(divide="ignore"):
        psnr = peak_signal_noise_ratio(x, y, data_range=white)
    return [psnr, structural_similarity(x, y, data_range=white, channel_axis=2)]
