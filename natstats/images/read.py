"""From a file or an array to linear values, with NaN for what is missing."""

import os
import warnings
from dataclasses import dataclass, field
from numbers import Real
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from natstats._base import Array, InputError, PathLike
from natstats.images import formats, suspicion

KINDS = ("optical", "range", "disparity")
TRANSFERS = ("auto", "srgb", "linear", "log")
Image = PathLike | ArrayLike


@dataclass
class Reading:
    """An image, with what was assumed in reading it and what looks wrong about it."""

    values: Array
    assumed: list[str] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Reader:
    """The options of `read_image`. Its errors give the cause, and leave the name to the caller."""

    kind: str = "optical"
    transfer: str = "auto"
    missing: float | None = None
    variable: str | None = None

    def __post_init__(self) -> None:
        for name, choices in (("kind", KINDS), ("transfer", TRANSFERS)):
            if (value := getattr(self, name)) not in choices:
                raise InputError(f"{name} must be one of {', '.join(choices)}, not {value!r}")
        if not isinstance(self.missing, Real | None):
            raise InputError(f"missing must be one number, not {self.missing!r}")

    def read(self, image: Image) -> Reading:
        if not isinstance(image, str | os.PathLike):
            return self._from_array(image)
        try:
            stored = formats.decode(Path(image), self.variable)
        except InputError:
            raise
        except Exception as error:  # each decoder has its own ways to fail on a damaged file
            cause = getattr(error, "strerror", None) or "it is truncated or corrupt"
            raise InputError(cause) from error
        reading = self._convert(stored, from_file=True)
        if self.kind == "optical" and Path(image).suffix.lower() == ".bin":
            reading.doubts.append("a Brown scan is a range image; use --kind range")
        return reading

    def _from_array(self, image: ArrayLike) -> Reading:
        try:
            array = np.asarray(image)
        except ValueError:
            raise InputError("its rows are not all of one length") from None
        if isinstance(image, np.ma.MaskedArray):
            array = np.where(np.ma.getmaskarray(image), np.nan, array)
        reading = self._convert(array, from_file=False)
        if array.dtype == np.uint8 and self.kind == "optical" and self.transfer == "auto":
            reading.doubts.append("an 8-bit array is taken as linear, though most are sRGB")
        return reading

    def _convert(self, stored: Array, *, from_file: bool) -> Reading:
        channels, absent = _split(stored)
        reading = Reading(stored)
        if len(channels) == 3:
            if self.kind != "optical":
                raise InputError("it is in colour, like a colour-mapped picture; give the depths")
            if colour_map := suspicion.colour_map(channels):
                reading.doubts.append(f"it looks colour-mapped ({colour_map}), not photographed")
        if self.missing is not None:
            absent = absent | np.all([c == float(self.missing) for c in channels], axis=0)
        if self.kind != "optical" and self.transfer == "log":
            absent = absent | (channels[0] == 0)
        if self.kind != "optical" and from_file:
            with np.errstate(all="ignore"):
                ranges = channels[0] if self.kind == "range" else 1 / channels[0]
            far = suspicion.far_plane(ranges, absent)
            if far.any():
                absent = absent | far
                reading.assumed.append("the farthest value is a far plane, and counts as missing")

        transfer = self.transfer
        if transfer == "auto":
            photograph = from_file and self.kind == "optical" and stored.dtype == np.uint8
            transfer = "srgb" if photograph else "linear"
        depth = "float" if stored.dtype.kind == "f" else f"{8 * stored.dtype.itemsize}-bit"
        white = _white(stored) if transfer == "srgb" else 1
        meaning = {"linear": "taken as linear", "log": "taken as logs"}
        meaning["srgb"] = f"decoded from sRGB, with white at {white}"
        reading.assumed.append(f"{depth} values {meaning[transfer]}")
        with np.errstate(all="ignore"):
            values = _linear(channels[0], transfer, white)
            if len(channels) == 3:
                green, blue = (_linear(channel, transfer, white) for channel in channels[1:])
                values = 0.2126 * values + 0.7152 * green + 0.0722 * blue
                reading.assumed.append("colour reduced to luminance with the Rec. 709 weights")
        if np.any(absent):
            values[absent] = np.nan
        reading.values = _mark_missing(values)
        if self.kind == "optical":
            unrounded = stored.dtype.kind == "f" and self.transfer == "auto"
            reading.doubts += suspicion.not_light(values, may_be_log=unrounded)
        return reading


def _split(stored: Array) -> tuple[list[Array], Array]:
    """One grey channel or three colour ones, and where the picture is fully transparent."""
    if stored.dtype.kind not in "biuf":
        raise InputError(f"it holds {stored.dtype} values, not real numbers")
    array = np.atleast_3d(stored.squeeze() if stored.ndim > 2 else stored)
    if stored.ndim < 2 or array.ndim > 3 or not 1 <= array.shape[2] <= 4:
        raise InputError(f"its shape {stored.shape} is not (rows, columns) or (rows, columns, 3)")
    if min(array.shape[:2]) < 3:
        raise InputError(f"it is too small for a 3x3 patch: {array.shape[0]} x {array.shape[1]}")
    if array.shape[2] == 2 and array.dtype.kind == "f":
        raise InputError("it has two channels of floats, like a flow field; give one")
    if stored.ndim == 2 and stored.shape[1] <= 6 and len(stored) > 100:
        raise InputError(f"its shape {stored.shape} is that of a list of points, not of an image")
    channels = list(np.moveaxis(array, 2, 0))
    transparent = channels.pop() == 0 if len(channels) % 2 == 0 else np.array(False)
    grey = all(np.array_equal(channels[0], other, equal_nan=True) for other in channels[1:])
    return channels[:1] if grey else channels, transparent


def _white(stored: Array) -> int:
    """The top of an integer type, or the least of the usual scales that holds the values."""
    if stored.dtype.kind == "u" and stored.itemsize <= 2:
        return int(np.iinfo(stored.dtype).max)
    top = stored.max(where=np.isfinite(stored), initial=0)
    return 65535 if top > 255 else 255 if top > 16 else 1


def _linear(channel: Array, transfer: str, white: int) -> Array:
    if transfer == "srgb" and channel.dtype == np.uint8:
        return _from_srgb(np.arange(256) / white)[channel]
    values = channel.astype(float, order="C")
    if transfer == "log" and np.mean((values > 700) & np.isfinite(values)) > 0.01:
        raise InputError("its values are too large to be logarithms")
    if transfer == "srgb":
        return _from_srgb(values / white)
    return np.exp(values) if transfer == "log" else values


def _from_srgb(code: Array) -> Array:
    return np.where(code <= 0.04045, code / 12.92, ((code + 0.055) / 1.055) ** 2.4)


def _mark_missing(values: Array) -> Array:
    low, high = values.min(), values.max()
    if not 0 < low <= high < np.inf:
        if suspicion.signed(values):
            raise InputError(
                "many of its values are negative, as in a whitened or log image. "
                "Give positive linear values, or use --transfer log if these are logarithms"
            )
        values[(values <= 0) | (values == np.inf)] = np.nan
        low, high = np.fmin.reduce(values, axis=None), np.fmax.reduce(values, axis=None)
    if np.isnan(low):
        raise InputError("every pixel is missing: zero, negative, transparent or not finite")
    if low == high:
        raise InputError("it is constant, apart from any missing pixels, such as zeros")
    return values


def read_image(
    path: PathLike,
    *,
    kind: str = "optical",
    transfer: str = "auto",
    missing: float | None = None,
    variable: str | None = None,
) -> Array:
    """Read a photograph or a depth map.

    Parameters
    ----------
    path : str or path
    kind : {"optical", "range", "disparity"}
    transfer : {"auto", "srgb", "linear", "log"}
        How the values are encoded. "auto" means sRGB for 8-bit photographs, and otherwise linear.
    missing : float, optional
        A stored value that means "no reading", besides those that always do.
    variable : str, optional
        The array to take from a .mat, .npz or .exr file that holds several.

    Returns
    -------
    (rows, columns) array
        Linear values, with NaN where a pixel is missing.

    Raises
    ------
    ValueError
        If the file is unusable. The message gives its name and the cause.
    """
    reader = Reader(kind, transfer, missing, variable)
    try:
        reading = reader.read(os.fspath(path))
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    for doubt in reading.doubts:
        warnings.warn(f"{path}: {doubt}", stacklevel=2)
    return reading.values
