"""Every stored channel of one image, where a LinearImage has only its luminance."""

from typing import NamedTuple

from natstats._base import Array
from natstats.images.linear import Conversion, central_box


class Frame(NamedTuple):
    #: (rows, columns, 1 or 3) stored values, and what turns them to light or depth.
    codes: Array
    conversion: Conversion
    #: White in the units that the conversion gives, or None for floats that declare none.
    full_scale: float | None
    #: Whether a curve or the user says that white is really reached. Linear values may stay far
    #: below the top of their type.
    has_white: bool
    #: (rows, columns) opacity, and the stored value of an opaque pixel.
    alpha: Array | None
    opaque: float
    #: The pixels that the file or the user declares to be missing.
    masked: Array | None

    @property
    def shape(self) -> tuple[int, int]:
        return self.codes.shape[0], self.codes.shape[1]

    def centre(self, rows: int, columns: int) -> "Frame":
        box = central_box(self.shape, rows, columns)
        return self._replace(
            codes=self.codes[box],
            alpha=None if self.alpha is None else self.alpha[box],
            masked=None if self.masked is None else self.masked[box],
        )


def common_centre(first: Frame, second: Frame) -> tuple[Frame, Frame]:
    rows, columns = map(min, first.shape, second.shape)
    return first.centre(rows, columns), second.centre(rows, columns)
