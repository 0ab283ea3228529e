"""From stored values to linear ones: the scale, the curve, the luminance and the missing pixels."""

from dataclasses import dataclass
from functools import lru_cache, reduce

import numpy as np

from natstats._base import Array, InputError
from natstats.images import suspicion
from natstats.images.encoding import Encoding
from natstats.images.linear import LinearImage, strips

#: An image with no more pixels than this is converted at once, as its patches overlap anyway.
_SMALL = 128 * 128


@dataclass(frozen=True)
class Conversion:
    """Maps `black` to 0 and `white` to 1, applies the encoding, and reduces colour to luminance."""

    encoding: Encoding
    black: float = 0
    white: float = 1

    def __call__(self, stored: Array) -> Array:
        if _has_few_codes(stored) and self.encoding.transfer in ("srgb", "curve"):
            light = _table(self, stored.itemsize).take(stored)
        else:
            light = self.of_codes(stored.astype(float, order="C"))
        if light.shape[-1] == 1:
            return light[..., 0]
        red, green, blue = self.encoding.weights
        return red * light[..., 0] + green * light[..., 1] + blue * light[..., 2]

    def of_codes(self, codes: Array) -> Array:
        if (self.black, self.white) != (0, 1):
            codes = (codes - self.black) / (self.white - self.black)
        return self.encoding.to_linear(codes)


def _has_few_codes(stored: Array) -> bool:
    return stored.dtype.kind == "u" and stored.itemsize <= 2


@lru_cache(16)
def _table(conversion: Conversion, itemsize: int) -> Array:
    with np.errstate(invalid="ignore"):
        return conversion.of_codes(np.arange(256.0**itemsize))


def usual_white(stored: Array) -> int:
    """The top of a short integer type, or else the usual scale that the values are nearest to."""
    if _has_few_codes(stored):
        return int(np.iinfo(stored.dtype).max)
    top = stored.max(where=np.isfinite(stored), initial=0)
    # Filters and networks overshoot white, so each scale reaches well beyond its own top.
    return 65535 if top > 1000 else 255 if top > 16 else 1


def linear_image(
    stored: Array, conversion: Conversion, missing: Array | None, kind: str
) -> LinearImage:
    """Convert (rows, columns, 1 or 3) values. Those that give no positive light are missing too."""
    is_large = stored.shape[0] * stored.shape[1] > _SMALL
    starts_at_zero = conversion.black == 0 and conversion.encoding.transfer != "log"
    if is_large and starts_at_zero and _has_few_codes(stored):
        # Only black gives no light here, so nothing need be converted yet. Zero is zero in
        # either byte order, and the machine's own is much quicker to search.
        codes = stored.view(stored.dtype.newbyteorder("="))
        lit = reduce(np.bitwise_or, (codes[..., k] for k in range(codes.shape[2])))
        black = None if lit.min(axis=0).all() else lit == 0
        image = LinearImage(stored, either(missing, black), conversion)
        _check_varies(image)
        return image
    return _convert_all(stored, conversion, missing, kind)


def either(first: Array | None, second: Array | None) -> Array | None:
    """The union of two masks, each of which is None if it is empty."""
    if first is None or second is None:
        return second if first is None else first
    return first | second


def _convert_all(
    stored: Array, conversion: Conversion, missing: Array | None, kind: str
) -> LinearImage:
    if conversion.encoding.transfer == "log":
        sample = suspicion.grid(stored, 256)
        if np.mean((sample > 700) & np.isfinite(sample)) > 0.01:
            raise InputError("its values are too large to be logarithms")
    with np.errstate(all="ignore"):
        values = LinearImage(stored, missing, conversion).whole()
    if 0 < values.min() < values.max() < np.inf:
        return LinearImage(values[..., None], None)
    # Below a black that the user has stated, a negative value is mere overshoot.
    if stored.dtype.kind != "u" and conversion.black == 0 and suspicion.signed(values):
        raise InputError(suspicion.advice_on_signs(stored, kind))
    for rows in strips(values.shape):
        strip = values[rows]
        strip[(strip <= 0) | (strip == np.inf)] = np.nan
    image = LinearImage.of(values)
    _check_varies(image)
    return image


def _check_varies(image: LinearImage) -> None:
    low = high = np.nan
    for rows in (slice(0, 1), *strips(image.shape)):  # the first row nearly always settles it
        values = image[rows]
        low = np.fmin.reduce(values, axis=None, initial=low)
        high = np.fmax.reduce(values, axis=None, initial=high)
        if low < high:
            return
    if np.isnan(low):
        raise InputError("every pixel is missing: zero, negative, transparent or not finite")
    raise InputError("it is constant, apart from any missing pixels, such as zeros")
