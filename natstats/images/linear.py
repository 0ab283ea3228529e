"""From stored values to linear ones, which are computed only where they are asked for."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import lru_cache, reduce
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import as_strided

from natstats._base import Array, InputError
from natstats.images.encodings import Encoding
from natstats.images.stored import Blank


def strips(shape: tuple[int, ...]) -> Iterator[slice]:
    """Runs of rows that are small enough for their temporary arrays not to matter."""
    rows = max(1, 2**18 // max(shape[1], 1))
    return (slice(start, start + rows) for start in range(0, shape[0], rows))


def central_box(shape: tuple[int, int], rows: int, columns: int) -> tuple[slice, slice]:
    top, left = (shape[0] - rows) // 2, (shape[1] - columns) // 2
    return slice(top, top + rows), slice(left, left + columns)


def _first_channel(stored: Array) -> Array:
    return stored[..., 0].astype(float, order="C")


@dataclass(frozen=True, eq=False)
class LinearImage:
    """Indexing gives float64 linear values, with NaN for missing pixels, as an array would."""

    #: (rows, columns, channels)
    stored: Array
    #: Which pixels are missing, or None if none is.
    missing: Array | None
    #: From (..., channels) stored values to a new array of (...) linear ones.
    to_linear: Callable[[Array], Array] = _first_channel
    #: The values as they were read, where `stored` holds them converted or placed in a window.
    codes: Array | None = None
    #: Whatever else decides what the picture shows, such as its alpha.
    also_shown: tuple[Array, ...] = ()

    @classmethod
    def of(cls, image: "Array | LinearImage") -> "LinearImage":
        """Wrap an array of linear values, unless it is wrapped already."""
        if isinstance(image, LinearImage):
            return image
        missing = np.isnan(image)
        return cls(image[..., None], missing if missing.any() else None)

    @property
    def shape(self) -> tuple[int, int]:
        return self.stored.shape[0], self.stored.shape[1]

    @property
    def missing_share(self) -> float:
        return 0.0 if self.missing is None else np.count_nonzero(self.missing) / self.missing.size

    def __getitem__(self, index: Any) -> Array:
        values = self.to_linear(self.stored[index])
        if self.missing is not None:
            values[self.missing[index]] = np.nan
        return values

    def every(self, step: int) -> Array:
        """The same as `image.flat[::step]` of an array."""
        if step == 1:
            return self[:].reshape(-1)
        height, width = self.shape
        places = np.arange(0, height * width, step)
        rows = places // width
        return self.patches(rows, places - rows * width, 1).reshape(-1)

    def patches(self, rows: Array, columns: Array, size: int) -> Array:
        """The (n, size, size) patches whose top left corners are at these places."""
        values = self.to_linear(_gather(self.stored, rows, columns, size))
        if self.missing is not None:
            values[_gather(self.missing[..., None], rows, columns, size)[..., 0]] = np.nan
        return values.transpose(2, 0, 1)

    def tiles(self, size: int) -> "LinearImage":
        """A view in which `[row, column]` gives that square of a regular grid."""
        rows, columns = (side // size for side in self.shape)

        def tiled(array: Array) -> Array:
            covered = array[: rows * size, : columns * size]
            return covered.reshape(rows, size, columns, size, *array.shape[2:]).swapaxes(1, 2)

        missing = None if self.missing is None else tiled(self.missing)
        return LinearImage(tiled(self.stored), missing, self.to_linear)

    def centre(self, rows: int, columns: int) -> "LinearImage":
        box = central_box(self.shape, rows, columns)
        missing = None if self.missing is None else self.missing[box]
        return LinearImage(self.stored[box], missing, self.to_linear)

    def whole(self) -> Array:
        values = np.empty(self.shape)
        for rows in strips(self.shape):
            values[rows] = self[rows]
        return values


def _gather(array: Array, rows: Array, columns: Array, size: int) -> Array:
    """Patches of a (rows, columns, channels) array, as (size, size, n, channels).

    Taking from the array's memory by one index is several times as quick as indexing two axes.
    """
    if min(array.strides) < 0 or any(stride % array.itemsize for stride in array.strides):
        array = np.ascontiguousarray(array)
    down, across, deep = (stride // array.itemsize for stride in array.strides)
    height, width, channels = array.shape
    if array.flags.c_contiguous:
        memory = array.reshape(-1)
    else:
        span = (height - 1) * down + (width - 1) * across + (channels - 1) * deep + 1
        memory = as_strided(array, (span,), (array.itemsize,), writeable=False)
    offsets = _offsets(size, channels, down, across, deep)
    return memory.take(offsets + (rows * down + columns * across)).swapaxes(2, 3)


@lru_cache(64)
def _offsets(size: int, channels: int, down: int, across: int, deep: int) -> Array:
    row, column, channel = np.indices((size, size, channels, 1))[:3]
    return row * down + column * across + channel * deep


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


#: Filters and networks overshoot a white of 1, but not beyond this.
WHITE_WITH_OVERSHOOT = 1.5
#: Each usual white, and the value above which it is meant. These lie far above the white before,
#: for overshoot, and far below their own, for dark images.
_WHITES = ((65535, 1000), (255, 16))


def white_of_type(stored: Array) -> int | None:
    """The top of a short integer type. Other types say nothing about white."""
    return int(np.iinfo(stored.dtype).max) if _has_few_codes(stored) else None


def usual_white(stored: Array) -> int:
    """The usual scale that these values are nearest to."""
    top = stored.max(where=np.isfinite(stored), initial=0)
    return next((white for white, least in _WHITES if top > least), 1)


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


#: The exponential of more overflows. A few such values may be codes for "no reading".
_OVERFLOWING_LOG, _STRAY_SHARE = 700, 0.01


def _convert_all(
    stored: Array, conversion: Conversion, missing: Array | None, kind: str
) -> LinearImage:
    if conversion.encoding.transfer == "log":
        sample = grid(stored, 256)
        if np.mean((sample > _OVERFLOWING_LOG) & np.isfinite(sample)) > _STRAY_SHARE:
            raise InputError("its values are too large to be logarithms")
    with np.errstate(all="ignore"):
        values = LinearImage(stored, missing, conversion).whole()
    if 0 < values.min() < values.max() < np.inf:
        return LinearImage(values[..., None], None, codes=stored)
    # Below a black that the user has stated, a negative value is mere overshoot.
    if stored.dtype.kind != "u" and conversion.black == 0 and _is_signed(values):
        raise InputError(_advice_on_signs(stored, kind))
    for rows in strips(values.shape):
        strip = values[rows]
        strip[(strip <= 0) | (strip == np.inf)] = np.nan
    image = replace(LinearImage.of(values), codes=stored)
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
        raise Blank("every pixel is missing: zero, negative, transparent or not finite")
    raise Blank("it is constant, apart from any missing pixels, such as zeros")


def grid(image: Array | LinearImage, side: int) -> Array:
    """Evenly spaced pixels, at least `side` to a side if there are that many."""
    return image[:: max(1, image.shape[0] // side), :: max(1, image.shape[1] // side)]


#: Ringing and noise take fewer pixels than this share below zero, and codes have few values.
_NEGATIVE_SHARE, _MOST_CODES = 0.1, 3


def _is_signed(values: Array) -> bool:
    """Whether negative values are common and varied, unlike a code for "no reading"."""
    sample = grid(values, 64)
    negative = sample[sample < 0]
    return (
        len(negative) > _NEGATIVE_SHARE * np.isfinite(sample).sum()
        and len(np.unique(negative)) > _MOST_CODES
    )


def _advice_on_signs(stored: Array, kind: str) -> str:
    """What to do about an image with many negative values."""
    sample = grid(stored, 64)
    low, high = np.percentile(sample[np.isfinite(sample)], [0.5, 99.5])
    if kind != "optical" and high <= 0:
        advice = f"its values are negative, and {kind} must be positive; negate them"
        if kind == "range":
            advice += ", or declare them with --transfer if they are logarithms"
        return advice
    if kind == "disparity":
        return "its disparities have both signs; add the offset that makes them inverse to range"
    if low >= -WHITE_WITH_OVERSHOOT and high <= WHITE_WITH_OVERSHOOT:
        if kind == "range":
            return "its values lie from about -1 to 1; undo that normalisation to give true ranges"
        return (
            "its values lie from about -1 to 1, as a network's output does; "
            "give --value-range -1 1 or rescale them with (x + 1) / 2, and use --transfer srgb"
        )
    return (
        "many of its values are negative, as in a normalised, whitened or log image. "
        "Give positive linear values, or use --transfer log if these are logarithms"
    )
