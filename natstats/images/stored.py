"""What a decoder returns: an image's stored values, and what its file declares about them."""

import math
from dataclasses import dataclass, field

from natstats._base import Array, InputError
from natstats.images.encoding import Encoding

MAX_PIXELS = 300_000_000


@dataclass
class Stored:
    #: (rows, columns), or (rows, columns, channels) with grey or RGB and then perhaps alpha.
    pixels: Array
    from_file: bool = True
    #: The value of white, where it is declared and need not be the top of the integer type.
    white: int | None = None
    encoding: Encoding | None = None
    #: Pixels that are declared to be missing, other than by an alpha channel.
    masked: Array | None = None
    #: False for a bare array, in which a second or fourth channel could be anything.
    names_its_channels: bool = True
    lossy: bool = False
    holds_depth: bool = False
    assumed: list[str] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)


def check_size(shape: tuple[int, ...]) -> None:
    size = math.prod(shape)
    if math.prod(sorted(shape)[-2:]) > MAX_PIXELS or size > 4 * MAX_PIXELS:
        shown = " x ".join(map(str, shape))
        raise InputError(f"{shown} is too large: the limit is {MAX_PIXELS // 10**6} megapixels")


def check_single(frames: int) -> None:
    if frames > 1:
        raise InputError(f"it is a stack of {frames} images; save each in a file of its own")


def upright(pixels: Array, orientation: object) -> Array:
    """Apply an EXIF orientation."""
    if orientation in (5, 6, 7, 8):
        pixels = pixels.swapaxes(0, 1)
    if orientation in (3, 4, 7, 8):
        pixels = pixels[::-1]
    return pixels[:, ::-1] if orientation in (2, 3, 6, 7) else pixels
