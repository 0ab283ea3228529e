"""An image whose linear values are computed only where they are asked for."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import as_strided

from natstats._base import Array


def strips(shape: tuple[int, ...]) -> Iterator[slice]:
    """Runs of rows that are small enough for their temporary arrays not to matter."""
    rows = max(1, 2**18 // max(shape[1], 1))
    return (slice(start, start + rows) for start in range(0, shape[0], rows))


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
