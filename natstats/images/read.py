"""From a file or an array to linear values, with what was assumed and what looks wrong."""

import os
import warnings
from dataclasses import dataclass, field
from numbers import Integral, Real
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from natstats._base import Array, InputError, PathLike
from natstats.images import encoding, formats, suspicion
from natstats.images.encoding import Encoding
from natstats.images.light import Conversion, either, linear_image, usual_white
from natstats.images.linear import LinearImage
from natstats.images.sources import Source, in_memory
from natstats.images.stored import Stored

KINDS = ("optical", "range", "disparity")
TRANSFERS = ("auto", "srgb", "linear", "log")
Image = PathLike | ArrayLike


@dataclass
class Notes:
    """What was assumed in reading an image, and what looks wrong about it."""

    assumed: list[str] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)


@dataclass
class Reading:
    image: LinearImage
    notes: Notes

    @property
    def values(self) -> Array:
        """The whole image as float64, with NaN for missing pixels."""
        return self.image.whole()


@dataclass(frozen=True)
class Reader:
    """The options of `read_image`. Its errors give the cause, and leave the name to the caller."""

    kind: str = "optical"
    transfer: str = "auto"
    missing: float | None = None
    variable: str | None = None
    channel_axis: int | None = None
    value_range: tuple[float, float] | None = None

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

    def read(self, image: Image | Source) -> Reading:
        """Read a single image. `sources` splits folders and batches into such."""
        if isinstance(image, str | os.PathLike):
            image = Source(os.fspath(image), Path(image))
        elif not isinstance(image, Source):
            image, *others = in_memory(image, self.channel_axis)
            if others:
                raise InputError(f"it is a batch of {1 + len(others)} images, where one is needed")
        stored = image.content
        if isinstance(stored, InputError):
            raise stored
        if isinstance(stored, Path):
            stored = formats.decode(stored, self.variable, self.channel_axis)
        notes = Notes(list(stored.assumed), list(stored.doubts))
        if image.may_be_channel and self.kind == "optical":
            notes.doubts.append(
                "an array of the shape (3, rows, columns) was taken for three grey images; "
                "give channel_axis=0 (--channel-axis 0) if it is one colour image"
            )
        return Reading(self._convert(stored, notes), notes)

    def _convert(self, stored: Stored, notes: Notes) -> LinearImage:
        pixels, missing = _split_alpha(stored, notes)
        if pixels.shape[2] == 3 and self.kind != "optical":
            raise InputError("it is in colour, like a colour-mapped picture; give the depths")
        if self.missing is not None:
            missing = either(missing, (pixels == float(self.missing)).all(axis=2))
        if self.kind != "optical":
            missing = self._missing_depths(pixels[..., 0], missing, stored.from_file, notes)
        conversion = self._conversion(stored, pixels, notes)
        image = linear_image(pixels, conversion, missing, self.kind)
        if self.kind == "optical":
            notes.doubts += self._optical_doubts(stored, pixels, image)
        else:
            notes.doubts += _depth_doubts(stored)
        return image

    def _missing_depths(
        self, depths: Array, missing: Array | None, from_file: bool, notes: Notes
    ) -> Array | None:
        if self.transfer == "log":
            missing = either(missing, depths == 0)
        far = suspicion.far_plane(depths, missing, self.kind) if from_file else None
        if far is not None:
            notes.assumed.append("the farthest value is a far plane, and counts as missing")
        return either(missing, far)

    def _encoding(self, stored: Stored, notes: Notes) -> Encoding:
        """The user's word comes first, then the file's, and then the custom for its type."""
        if self.transfer != "auto":
            return encoding.BY_NAME[self.transfer]
        declared, is_optical = stored.encoding, self.kind == "optical"
        is_photograph = is_optical and stored.from_file and stored.pixels.dtype == np.uint8
        usual = encoding.SRGB if is_photograph else encoding.LINEAR
        if declared is None:
            return usual
        if declared.transfer == "linear" or (is_optical and declared.transfer != "unknown"):
            return declared
        what = declared.description if is_optical else "the encoding of a photograph"
        notes.doubts.append(
            f"it declares {what}, which was not applied: its values were {usual.description}. "
            "Give --transfer to say how they are encoded"
        )
        return usual

    def _conversion(self, stored: Stored, pixels: Array, notes: Notes) -> Conversion:
        chosen = self._encoding(stored, notes)
        black, white = 0.0, None
        if self.value_range is not None:
            black, white = map(float, self.value_range)
            notes.assumed.append(f"the values from {black:g} to {white:g} were mapped to 0 to 1")
            excess = abs(suspicion.grid(pixels, 32) - (black + white) / 2) / (white - black) - 0.5
            if np.mean(excess > 0.1) > 0.05:
                notes.doubts.append(f"many of its values lie well outside {black:g} to {white:g}")
        elif chosen.transfer in ("srgb", "curve"):
            white = stored.white or usual_white(pixels)
        bits = stored.white.bit_length() if stored.white else 8 * pixels.itemsize
        value_type = "float" if pixels.dtype.kind == "f" else f"{bits}-bit"
        notes.assumed.append(encoding.describe(chosen, value_type, white))
        if pixels.shape[2] == 3:
            whose = "the Rec. 709" if chosen.weights == encoding.REC_709 else "the declared"
            notes.assumed.append(f"colour reduced to luminance with {whose} weights")
        return Conversion(chosen, black, 1 if white is None else white)

    def _optical_doubts(self, stored: Stored, pixels: Array, image: LinearImage) -> list[str]:
        doubts, is_default = [], self.transfer == "auto" and stored.encoding is None
        if pixels.shape[2] == 3 and (name := suspicion.colour_map(pixels)):
            doubts.append(f"it looks colour-mapped ({name}), not photographed")
        if suspicion.looks_whitened(image):
            doubts.append("it looks whitened, or like noise: it has hardly any coarse structure")
        if is_default and pixels.dtype.kind == "f" and suspicion.looks_logarithmic(image):
            doubts.append(
                "its values span so little that they may be logarithms; see --transfer log"
            )
        if is_default and pixels.dtype == np.uint8 and not stored.from_file:
            doubts.append(
                "an 8-bit array is taken as linear, though most are sRGB; "
                'give transfer="srgb" or transfer="linear"'
            )
        if stored.holds_depth:
            doubts.append("its format is one for range images; use --kind range")
        return doubts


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
        doubts.append("it is in a lossy format, whose artefacts pass for relief; give the original")
    return doubts


def _split_alpha(stored: Stored, notes: Notes) -> tuple[Array, Array | None]:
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
        pixels, alpha = pixels[..., :-1], pixels[..., -1]
        if not stored.names_its_channels:
            remarks = notes.assumed if (alpha == alpha[0, 0]).all() else notes.doubts
            remarks.append(
                f"channel {channels} was taken for alpha, so that its zeros are missing pixels; "
                "leave that channel out if it is something else"
            )
        if not alpha.all():
            missing = either(missing, alpha == 0)
            notes.assumed.append("pixels whose alpha is zero count as missing")
    is_grey = channels > 2 and _is_grey(pixels[:1]) and _is_grey(pixels)
    return pixels[..., :1] if is_grey else pixels, missing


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
        an 8-bit photograph is sRGB and all else is linear.
    missing : float, optional
        A stored value that means "no reading", besides those that always do.
    variable : str, optional
        The array to take from a .mat, .npz or .exr file that holds several.
    channel_axis : int, optional
        The axis of an array that holds its colour channels, such as 0 for (3, rows, columns).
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
    try:
        reading = reader.read(path)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    if reading.notes.doubts:
        warnings.warn("\n".join(f"{path}: {doubt}" for doubt in reading.notes.doubts), stacklevel=2)
    return reading.values
