"""From a file or an array to linear values, with what was assumed and what looks wrong."""

import os
from contextlib import suppress
from dataclasses import dataclass, replace
from numbers import Integral, Real
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from natstats._base import Array, InputError, PathLike, naming
from natstats.images.arrays import ArrayOptions
from natstats.images.encodings import BY_NAME, LINEAR, REC_709, SRGB, Encoding
from natstats.images.formats import decode
from natstats.images.frame import Frame
from natstats.images.guesses import (
    LEAST_TILES,
    TILE,
    colour_map,
    far_plane,
    looks_logarithmic,
    looks_whitened,
    maps_near,
)
from natstats.images.linear import (
    WHITE_WITH_OVERSHOOT,
    Conversion,
    LinearImage,
    either,
    grid,
    linear_image,
    usual_white,
    white_of_type,
)
from natstats.images.read_log import ReadLog
from natstats.images.stored import Source, Stored

KINDS = ("optical", "range", "disparity")
TRANSFERS = ("auto", "srgb", "linear", "log")


@dataclass(frozen=True)
class Reader:
    """The options of `read_image`. Its errors give the cause, and leave the name to the caller."""

    kind: str = "optical"
    transfer: str = "auto"
    missing: float | None = None
    variable: str | None = None
    channel_axis: int | None = None
    value_range: tuple[float, float] | None = None
    #: The white of a whole set, for those of its images that declare none. `Batch` finds it.
    white: int | None = None

    def __post_init__(self) -> None:
        for name, choices in (("kind", KINDS), ("transfer", TRANSFERS)):
            if (value := getattr(self, name)) not in choices:
                raise InputError(f"{name} must be one of {', '.join(choices)}, not {value!r}")
        if not isinstance(self.missing, Real | None):
            raise InputError(f"missing must be one number, not {self.missing!r}")
        axis = self.channel_axis
        if axis is not None and not (isinstance(axis, Integral) and -3 <= axis <= 3):
            raise InputError(f"channel_axis must be a whole number from -3 to 3, not {axis!r}")
        if self.value_range is not None:
            _check_value_range(self.value_range, self.transfer)

    @property
    def array_options(self) -> ArrayOptions:
        return ArrayOptions(self.variable, self.channel_axis, self.kind == "optical")

    def read(self, source: Source | PathLike, log: ReadLog | None = None) -> LinearImage:
        """Read a single image. `Batch.sources` splits folders and batches into such."""
        stored, log = self.stored(source), log or ReadLog()
        log.extend(stored.log)
        return self._convert(stored, log)

    def read_plain(self, images: list[Stored], log: ReadLog) -> tuple[Array, Array, Array]:
        """Read at once those of some tiny photographs in which `read` would find nothing amiss.

        All must be stored alike. It gives their places, their (n, rows, columns) values, with NaN
        for black, and their stored ones. `log` becomes that of each.
        """
        pixels = np.array([np.atleast_3d(image.pixels) for image in images])
        is_float, in_colour = pixels.dtype.kind == "f", pixels.shape[3] == 3
        low, high = self.value_range or (0, WHITE_WITH_OVERSHOOT if is_float else 255)
        is_plain = (pixels.min(axis=(1, 2, 3)) >= low) & (pixels.max(axis=(1, 2, 3)) <= high)
        if in_colour:
            is_plain &= (pixels[..., 0] != pixels[..., 1]).any(axis=(1, 2))
            for k in () if is_float else np.flatnonzero(maps_near(pixels).any(axis=1)):
                is_plain[k] &= not colour_map(pixels[k])
        places = np.flatnonzero(is_plain)
        conversion = self._conversion(images[0], pixels[is_plain.argmax()], log)
        _note_what_is_dropped(images[0], conversion, log, in_colour=in_colour)
        with np.errstate(all="ignore"):
            values = conversion(pixels[places])
        values[values <= 0] = np.nan
        varies = np.fmin.reduce(values, axis=(1, 2)) < np.fmax.reduce(values, axis=(1, 2))
        return places[varies], values[varies], pixels[places[varies]]

    def may_be_plain(self, image: Stored) -> bool:
        """Whether it needs no check beyond those of `read_plain`."""
        rows, columns, channels = np.atleast_3d(image.pixels).shape
        is_tiny = min(rows, columns) >= 3 and (rows // TILE) * (columns // TILE) < LEAST_TILES
        is_usual = channels in (1, 3) and (
            image.pixels.dtype.kind == "f" or image.pixels.dtype == "u1"
        )
        has_more = image.masked is not None or image.other_channels is not None
        has_remarks = has_more or image.holds_depth or image.log.assumed or image.log.doubts
        has_options = self.kind != "optical" or self.missing is not None or self.transfer == "log"
        return is_tiny and is_usual and not (has_remarks or has_options)

    def frame(self, source: Source, log: ReadLog | None = None) -> Frame:
        """All that a single image stores and declares, with no guess from its pixels."""
        stored, log = self.stored(source), log or ReadLog()
        log.extend(stored.log)
        codes, _ = _split_alpha(stored, ReadLog())
        conversion = self._conversion(stored, codes, log)
        has_curve = conversion.encoding.transfer in ("srgb", "curve")
        has_white = has_curve or bool(self.value_range or stored.black)
        is_log = conversion.encoding.transfer == "log"
        full_scale = 1 if has_white else None if is_log else stored.white or white_of_type(codes)
        masked = stored.masked
        if self.missing is not None:
            masked = either(masked, (codes == float(self.missing)).all(axis=2))
        return Frame(
            codes,
            conversion,
            full_scale,
            has_white,
            *_alpha_and_opaque(stored),
            alpha_hides=stored.names_its_channels and stored.alpha_hides,
            premultiplied=stored.premultiplied,
            masked=masked,
            other_channels=stored.other_channels,
        )

    def stored(self, source: Source | PathLike) -> Stored:
        content = source.content if isinstance(source, Source) else Path(source)
        if isinstance(content, InputError):
            raise content
        return decode(content, self.array_options) if isinstance(content, Path) else content

    def _convert(self, stored: Stored, log: ReadLog) -> LinearImage:
        pixels, missing = _split_alpha(stored, log)
        if pixels.shape[2] == 3 and self.kind != "optical":
            raise InputError("it is in colour, like a colour-mapped picture; give the depths")
        if self.missing is not None:
            missing = either(missing, (pixels == float(self.missing)).all(axis=2))
        if self.kind != "optical":
            missing = self._missing_depths(pixels[..., 0], missing, stored.from_file, log)
        conversion = self._conversion(stored, pixels, log)
        _note_what_is_dropped(stored, conversion, log, in_colour=pixels.shape[2] == 3)
        image = linear_image(pixels, conversion, missing, self.kind)
        alpha, opaque = _alpha_and_opaque(stored)
        if stored.data_window is not None:
            image = replace(image, codes=_colours(stored.data_window), also_shown=(stored.pixels,))
        elif alpha is not None and alpha.min() < opaque:
            image = replace(image, also_shown=(alpha,))
        is_optical = self.kind == "optical"
        for doubt in (
            self._optical_doubts(stored, pixels, image) if is_optical else _depth_doubts(stored)
        ):
            log.doubt(doubt)
        return image

    def _missing_depths(
        self, depths: Array, missing: Array | None, from_file: bool, log: ReadLog
    ) -> Array | None:
        if self.transfer == "log":
            missing = either(missing, depths == 0)
        far = far_plane(depths, missing, self.kind) if from_file else None
        if far is not None:
            log.assume("the farthest value is a far plane, and counts as missing")
        return either(missing, far)

    def _encoding(self, stored: Stored) -> Encoding | None:
        """The user's word comes first, then the file's, and then the custom for 8-bit pictures."""
        declared, is_optical = stored.encoding, self.kind == "optical"
        if self.transfer != "auto":
            told = BY_NAME[self.transfer]
            weights = (declared or told).weights  # a transfer says nothing about the primaries
            return told if weights == told.weights else replace(told, weights=weights)
        if declared is None:
            return SRGB if is_optical and stored.pixels.dtype == np.uint8 else None
        if declared.transfer == "linear" or (is_optical and declared.transfer != "unknown"):
            return declared
        what = declared.description if is_optical else "the encoding of a photograph"
        raise InputError(
            f"it declares {what}, which natstats cannot apply. Convert it to linear values, or "
            "give --transfer to say how they are encoded"
        )

    def _conversion(self, stored: Stored, pixels: Array, log: ReadLog) -> Conversion:
        chosen = (declared := self._encoding(stored)) or LINEAR
        has_curve = chosen.transfer in ("srgb", "curve")
        log.encodings.add("curve" if has_curve else "declared" if declared else "undeclared")
        black, white = float(stored.black), None
        if self.value_range is not None:
            black, white = map(float, self.value_range)
            log.assume(f"the values from {black:g} to {white:g} were mapped to 0 to 1")
            if _often_outside(pixels, black, white):
                log.doubt(f"many of its values lie well outside {black:g} to {white:g}")
        elif has_curve or black:
            white = self._white(stored, pixels, log)
        bits = stored.white.bit_length() if stored.white else 8 * pixels.itemsize
        value_type = "float" if pixels.dtype.kind == "f" else f"{bits}-bit"
        scale = "" if white is None else f", with white at {white:g}"
        log.assume(f"{value_type} values {chosen.description}{scale}")
        return Conversion(chosen, black, 1 if white is None else white)

    def _white(self, stored: Stored, pixels: Array, log: ReadLog) -> int:
        if declared := stored.white or white_of_type(pixels):
            return declared
        if pixels.dtype.kind == "f" and self.transfer == "auto":
            return 1  # under a profile, however far some values exceed it
        white = self.white or usual_white(pixels)
        log.guessed_whites.add(white)
        return white

    def guessed_white(self, source: Source) -> int:
        """The white that this image alone suggests, or 0 if it needs no guess or is unusable."""
        log = ReadLog()
        with suppress(InputError):  # reading it will give the cause
            stored = self.stored(source)
            self._conversion(stored, _split_alpha(stored, log)[0], log)
        return max(log.guessed_whites, default=0)

    def _optical_doubts(self, stored: Stored, pixels: Array, image: LinearImage) -> list[str]:
        doubts, is_default = [], self.transfer == "auto" and stored.encoding is None
        if pixels.shape[2] == 3 and (name := colour_map(pixels)):
            doubts.append(f"it looks colour-mapped ({name}), not photographed")
        if looks_whitened(image):
            doubts.append("it looks whitened, or like noise: it has hardly any coarse structure")
        if is_default and pixels.dtype.kind == "f" and looks_logarithmic(image):
            doubts.append(
                "its values span so little that they may be logarithms; see --transfer log"
            )
        if stored.holds_depth:
            doubts.append("its format is one for range images; use --kind range")
        return doubts


def _note_what_is_dropped(
    stored: Stored, conversion: Conversion, log: ReadLog, *, in_colour: bool
) -> None:
    if in_colour:
        whose = "the Rec. 709" if conversion.encoding.weights == REC_709 else "the declared"
        log.assume(f"colour reduced to luminance with {whose} weights")
    if stored.other_channels is not None:
        log.assume("channels that a TIFF file declares as neither colour nor alpha were ignored")


#: Overshoot seldom passes the range by this share of its width, and then in few pixels.
_OVERSHOOT, _OVERSHOOTING_PIXELS = 0.1, 0.05


def _often_outside(pixels: Array, black: float, white: float) -> bool:
    excess = abs(grid(pixels, 32) - (black + white) / 2) / (white - black) - 0.5
    return bool(np.mean(excess > _OVERSHOOT) > _OVERSHOOTING_PIXELS)


def _check_value_range(value_range: ArrayLike, transfer: str) -> None:
    ends = np.array(value_range, object)
    is_pair = ends.shape == (2,) and all(isinstance(end, Real) for end in ends)
    if not (is_pair and -np.inf < ends[0] < ends[1] < np.inf):
        raise InputError(f"value_range must be two finite numbers, low first, not {value_range!r}")
    if transfer == "log":
        raise InputError("value_range gives black and white, which logarithms do not have")


def _depth_doubts(stored: Stored) -> list[str]:
    doubts = []
    if stored.pixels.itemsize == 1:
        doubts.append("it has only 8 bits, whose steps pass for edges; give 16-bit or float depths")
    if stored.lossy:
        doubts.append(
            "its compression may be lossy, and its artefacts pass for relief; give the original"
        )
    return doubts


def _split_alpha(stored: Stored, log: ReadLog) -> tuple[Array, Array | None]:
    """One grey channel or three colour ones, and the pixels that are masked or transparent."""
    pixels, missing = np.atleast_3d(stored.pixels), stored.masked
    rows, columns, channels = pixels.shape
    if pixels.dtype.kind not in "biuf":
        raise InputError(f"it holds {pixels.dtype} values, not real numbers")
    if min(rows, columns) < 3 or not channels:
        raise InputError(f"it is too small for a 3x3 patch: {rows} x {columns}")
    if channels == 2 and pixels.dtype.kind == "f" and not stored.names_its_channels:
        raise InputError("it has two channels of floats, like a flow field; give one")
    if channels % 2 == 0:
        alpha = pixels[..., -1]
        if not stored.names_its_channels and (alpha != alpha[0, 0]).any():
            raise InputError(
                f"its channel {channels} varies, and an array does not say whether that is alpha "
                "or something else, such as depth; leave that channel out"
            )
        if not alpha.all():
            missing = either(missing, alpha == 0)
            log.assume("pixels whose alpha is zero count as missing")
    return _colours(pixels), missing


def _colours(pixels: Array) -> Array:
    pixels = np.atleast_3d(pixels)
    is_grey = pixels.shape[2] < 3 or (_is_grey(pixels[:1]) and _is_grey(pixels))
    return pixels[..., : 1 if is_grey else 3]


def _alpha_and_opaque(stored: Stored) -> tuple[Array | None, float]:
    """Its alpha channel, if any, and the stored value of an opaque pixel."""
    pixels = np.atleast_3d(stored.pixels)
    if pixels.shape[2] % 2:
        return None, 1
    alpha = pixels[..., -1]
    return alpha, stored.white or white_of_type(alpha) or usual_white(alpha)


def _is_grey(rgb: Array) -> bool:
    with_nan = rgb.dtype.kind == "f"
    return all(np.array_equal(rgb[..., 0], rgb[..., k], equal_nan=with_nan) for k in (1, 2))


def read_image(
    path: PathLike,
    *,
    kind: str = "optical",
    transfer: str = "auto",
    missing: float | None = None,
    variable: str | None = None,
    channel_axis: int | None = None,
    value_range: tuple[float, float] | None = None,
) -> Array:
    """Read a photograph or a depth map.

    Parameters
    ----------
    path : str or path
    kind : {"optical", "range", "disparity"}
    transfer : {"auto", "srgb", "linear", "log"}
        How the values are encoded. "auto" obeys what the file declares. If it declares nothing,
        an 8-bit photograph or array is sRGB, and all else is linear.
    missing : float, optional
        A stored value that means "no reading", besides those that always do.
    variable : str, optional
        The array to take from a .mat, .npz or .exr file that holds several.
    channel_axis : int, optional
        The axis of an array that holds its colour channels, where its shape does not say.
    value_range : (float, float), optional
        The stored values of black and white, such as (-1, 1). They are mapped to 0 and 1
        before `transfer` is applied.

    Returns
    -------
    (rows, columns) array
        Linear values, with NaN where a pixel is missing.

    Raises
    ------
    ValueError
        If the file is unusable. The message gives its name and the cause.
    """
    reader = Reader(kind, transfer, missing, variable, channel_axis, value_range)
    if not os.fspath(path):
        raise InputError("the path is empty")
    own, log = ReadLog(), ReadLog()
    with naming(path):
        image = reader.read(path, own)
    log.extend(own, os.fspath(path))
    log.warn()
    return image.whole()
