"""What a decoder returns: stored values with their declarations, and where they came from."""

import math
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np

from natstats._base import Array, InputError
from natstats.images.encodings import Encoding
from natstats.images.read_log import ReadLog


@dataclass
class Stored:
    #: (rows, columns), or (rows, columns, channels) with grey or RGB and then perhaps alpha.
    pixels: Array
    from_file: bool = True
    #: The values of black and white, where they are declared and need not be those of the type.
    black: int = 0
    white: int | None = None
    encoding: Encoding | None = None
    #: Pixels that are declared to be missing, other than by an alpha channel.
    masked: Array | None = None
    #: False for a bare array, in which a second or fourth channel could be anything.
    names_its_channels: bool = True
    #: False for a premultiplied colour, which adds to its background even under an alpha of 0.
    alpha_hides: bool = True
    #: The colours before alpha was divided out, where that may have clipped or rounded them.
    premultiplied: Array | None = None
    #: Channels that the file declares to be neither colour nor alpha.
    other_channels: Array | None = None
    #: What the file stores, if `pixels` holds that as it lies in a display window of another size.
    data_window: Array | None = None
    lossy: bool = False
    holds_depth: bool = False
    log: ReadLog = field(default_factory=ReadLog)


class Blank(InputError):
    """The image was read, and has no patch to measure. It can still be held against a partner."""


_NOT_KEPT = InputError("its pixels were not kept")


class Source(NamedTuple):
    """One image. It shares no memory with the user's arrays, which may be refilled."""

    name: str
    #: A file that is still to be decoded, the stored values, or the reason why there are none.
    content: Path | Stored | InputError
    #: The file that it came from, if it was given as a path, and its place in that file's batch.
    path: Path | None = None
    frame: int | None = None

    @property
    def bytes_held(self) -> int:
        return self.content.pixels.nbytes if isinstance(self.content, Stored) else 0

    def without_pixels(self) -> "Source":
        return self._replace(content=_NOT_KEPT) if self.bytes_held else self


#: More than any camera gives, and few enough for a worker's memory.
MAX_PIXELS = 300_000_000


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


def unmultiplied(pixels: Array, alpha: Array, white: int | None) -> Array:
    """Associated alpha has been multiplied into the stored colours."""
    colours = pixels / np.where(alpha > 0, alpha.astype(np.float32) / (white or 1), 1)
    return (np.rint(colours).clip(0, white) if white else colours).astype(pixels.dtype)
