"""An image whose linear values are computed only where they are asked for."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import as_strided

from natstats._base import Array


def strips(shape: tuple[int, ...]) -> Iterator[slice]:
    """Runs of rows that are small enough for their temporary arrays not to matter."""
    rows = max(1, 2**18 // max(shape[1], 1))
    return (slice(start, start + rows) for start in range(0, shape[0], rows))


def _first_channel(stored: Array) -> Array:
    return stored[..., 0].astype(float)


@dataclass(frozen=True, eq=False)
class LinearImage:
    """Indexing gives float64 linear values, with NaN for missing pixels, as an array would."""

    #: (rows, columns, channels)
    stored: Array
    #: Which pixels are missing, or None if none is.
    missing: Array | None
    #: From (..., channels) stored values to a new array of (...) linear ones.
    to_linear: Callable[[Array], Array] = _first_channel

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

    def __getitem__(self, index: Any) -> Array:
        values = self.to_linear(self.stored[index])
        if self.missing is not None:
            values[self.missing[index]] = np.nan
        return values

    def patches(self, rows: Array, columns: Array, size: int) -> Array:
        """The (n, size, size) patches whose top left corners are at these places."""
        missing = None if self.missing is None else _windows(self.missing, size)
        return LinearImage(_windows(self.stored, size), missing, self.to_linear)[rows, columns]

    def whole(self) -> Array:
        values = np.empty(self.shape)
        for rows in strips(self.shape):
            values[rows] = self[rows]
        return values


def _windows(array: Array, size: int) -> Array:
    """A view whose element [row, column] is the patch there, with any channels kept last."""
    rows, columns, *channels = array.shape
    shape = rows - size + 1, columns - size + 1, size, size, *channels
    return as_strided(array, shape, array.strides[:2] + array.strides, writeable=False)
