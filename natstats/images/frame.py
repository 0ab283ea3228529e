"""Every stored channel of one image, where a LinearImage has only its luminance."""

from typing import NamedTuple

import numpy as np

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
    #: Whether the file says that the colour under an alpha of 0 is never shown.
    alpha_hides: bool
    #: The stored colours, if `codes` holds them with alpha divided out, and perhaps clipped.
    premultiplied: Array | None
    #: The pixels that the file or the user declares to be missing.
    masked: Array | None
    #: (rows, columns, channels) that are neither colour nor alpha.
    other_channels: Array | None

    @property
    def shape(self) -> tuple[int, int]:
        return self.codes.shape[0], self.codes.shape[1]

    @property
    def greatest(self) -> float:
        """Its greatest finite stored value, or 0."""
        return float(self.codes.max(where=np.isfinite(self.codes), initial=0))

    def part(self, box: slice | tuple[slice, slice]) -> "Frame":
        def cut(plane: Array | None) -> Array | None:
            return None if plane is None else plane[box]

        return self._replace(
            codes=self.codes[box],
            alpha=cut(self.alpha),
            premultiplied=cut(self.premultiplied),
            masked=cut(self.masked),
            other_channels=cut(self.other_channels),
        )

    def centre(self, rows: int, columns: int) -> "Frame":
        return self.part(central_box(self.shape, rows, columns))

    def blackened(self, pixels: Array | None) -> "Frame":
        if pixels is None or not pixels.any():
            return self
        codes = self.codes.copy()
        codes[pixels] = np.array(self.conversion.black).astype(codes.dtype)
        masked = None if self.masked is None else self.masked & ~pixels
        return self._replace(codes=codes, masked=masked)


def hidden_in(*frames: Frame) -> Array | None:
    """The pixels that none of these frames shows. The frames have one shape."""
    hidden = [frame.alpha == 0 for frame in frames if frame.alpha_hides and frame.alpha is not None]
    return np.logical_and.reduce(hidden) if len(hidden) == len(frames) else None
