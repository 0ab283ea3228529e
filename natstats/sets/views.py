"""The channels of frames on one scale, whatever their encodings.

For a photograph that is the scale of sRGB, with white at 1. For depth it is the logarithm.
Linear values have no white, so the median over the first set of each image's bright level counts
as white. For a dark frame, white is at most _DARKEST times that frame's own bright level.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from natstats._base import Array, naming
from natstats.images.frame import Frame, hidden_in
from natstats.images.linear import Conversion, either, usual_white, white_of_type
from natstats.images.read import Reader
from natstats.images.stored import Source

#: A linear frame's white is its set's, but at most this many times its own bright level. A night
#: scene among daylight ones would otherwise be black, and pass whatever it showed.
_DARKEST = 16


class Levels(NamedTuple):
    """The light of bright areas: the median over an image's set, and in the image itself."""

    of_set: float
    own: float


class View(NamedTuple):
    name: str
    frame: Frame
    #: The light or depth that counts as 1.
    white: float
    is_depth: bool
    levels: Levels
    #: What its values are multiplied by, if its set leaves the top bits of its type unused.
    gain: float = 1

    def read(self, rows: slice) -> tuple[Array, Array | None]:
        """(1 or 3, rows, columns) float32, and the pixels that have no value, which are 0."""
        frame = self.frame
        codes = frame.codes[rows].transpose(2, 0, 1)
        missing = None if frame.masked is None else frame.masked[rows]
        scale = frame.conversion, self.white, self.is_depth
        has_table = white_of_type(codes) and frame.conversion.encoding.transfer != "srgb"
        values = _table(*scale, codes.itemsize).take(codes) if has_table else _scaled(*scale, codes)
        if self.gain != 1:
            values *= self.gain
        if not np.isfinite(values).all():
            missing = either(missing, np.asarray(~np.isfinite(values).all(axis=0)))
        if self.is_depth and frame.alpha is not None:
            missing = either(missing, frame.alpha[rows] == 0)
        if missing is None or not missing.any():
            return values, None
        values[:, missing] = 0
        return values, missing

    def opacity(self, rows: slice) -> Array:
        """(rows, columns) float32, from 0 to 1. An image without alpha is opaque."""
        if self.frame.alpha is None:
            return np.ones(self.frame.codes[rows].shape[:2], np.float32)
        opacity = self.frame.alpha[rows].astype(np.float32) / np.float32(self.frame.opaque)
        return np.nan_to_num(opacity, posinf=0, neginf=0)


@lru_cache(16)
def _table(conversion: Conversion, white: float, is_depth: bool, itemsize: int) -> Array:
    return _scaled(conversion, white, is_depth, np.arange(256.0**itemsize))


#: Beyond this many times white, a value can only be garbage, and its square must not overflow.
_GARBAGE = 1e6


def _scaled(conversion: Conversion, white: float, is_depth: bool, codes: Array) -> Array:
    with np.errstate(all="ignore"):
        if conversion.encoding.transfer == "srgb" and white == 1 and not is_depth:
            values = codes.astype(np.float32, order="C")
            values -= conversion.black
            values /= conversion.white - conversion.black
            if codes.dtype.kind == "f":
                np.clip(values, -_GARBAGE, _GARBAGE, out=values, where=np.isfinite(values))
            return values
        light = conversion.of_codes(codes.astype(float, order="C")) / white
        if not is_depth:
            return _as_srgb(light.astype(np.float32))
        if conversion.encoding.transfer == "log":
            light[codes == 0] = np.nan  # as the reader takes it
        return np.log(light).astype(np.float32)


def _as_srgb(light: Array) -> Array:
    """Above white it goes on as a logarithm, so that a highlight's noise counts in proportion."""
    size = abs(light)
    values = np.where(size <= 0.0031308, 12.92 * size, 1.055 * size ** (1 / 2.4) - 0.055)
    is_bright = size > 1
    values[is_bright] = 1 + 1.055 / 2.4 * np.log(size[is_bright])
    return np.copysign(values, light)


def _white(frame: Frame, levels: Levels, is_depth: bool) -> float:
    if is_depth:
        return levels.of_set
    return 1 if frame.has_white else min(levels.of_set, _DARKEST * levels.own or np.inf)


def view_of(reader: Reader, source: Source, levels: Levels) -> View:
    with naming(source.name):
        frame = reader.frame(source)
    is_depth = reader.kind != "optical"
    return View(source.name, frame, _white(frame, levels, is_depth), is_depth, levels)


class Side(NamedTuple):
    """What a worker needs in order to read one image of a pair."""

    reader: Reader
    source: Source
    levels: Levels


def as_shown(view: View) -> View:
    return view._replace(frame=view.frame.blackened(hidden_in(view.frame)))


def aligned(original: View, copy: View) -> tuple[View, View]:
    """The common centre of a pair, as it is shown. Photographs both get the original's white."""
    rows, columns = map(min, original.frame.shape, copy.frame.shape)
    first, second = original.frame.centre(rows, columns), copy.frame.centre(rows, columns)
    hidden, white, gain = hidden_in(first, second), copy.white, 1.0
    if not original.is_depth:
        white, gain = original.white / unit_of_sets(original, copy), _gain(original)
    return (
        original._replace(frame=first.blackened(hidden), gain=gain),
        copy._replace(frame=second.blackened(hidden), white=white, gain=gain),
    )


def _gain(view: View) -> float:
    """Sixteen bits often hold 8, 10, 12 or 14, and a tolerance is a share of the white of those.

    They are taken to hold the fewest that the bright areas of the set fit in.
    """
    conversion = view.frame.conversion
    if conversion.white != 2**16 - 1:
        return 1
    whites = conversion.of_codes(2.0 ** np.arange(8, 15, 2))
    enough = whites[whites > view.levels.of_set]
    return 1 / float(_as_srgb(enough)[0]) if enough.size else 1


def unit_of_sets(original: View, copy: View) -> float:
    """What turns the copy's light into the original's units. No single frame has a say in it."""
    ours = _full_scale(original.frame, copy.frame, original.levels)
    return ours / _full_scale(copy.frame, original.frame, copy.levels)


def _full_scale(frame: Frame, partner: Frame, levels: Levels) -> float:
    """Linear floats beside codes run to 1 if they look so, and otherwise have the codes' units."""
    if frame.full_scale or not partner.full_scale:
        return frame.full_scale or 1
    usual = usual_white(np.array(levels.of_set))
    return partner.full_scale if usual > 1 and partner.full_scale > 1 else usual
