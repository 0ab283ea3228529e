"""Checking input, working in chunks, and pooling or whitening values."""

import threading
from collections.abc import Callable
from functools import cache, wraps
from typing import ParamSpec, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from natstats._base import Array, InputError

P = ParamSpec("P")
T = TypeVar("T")


def as_floats(values: ArrayLike, name: str, shape: tuple[int, ...]) -> Array:
    """Check that `values` holds real numbers in the shape (n, *shape)."""
    array = np.asarray(values)
    if array.dtype.kind not in "biuf":
        raise InputError(f"{name} must be real numbers, not {array.dtype}")
    if array.shape[1:] != shape:
        wanted = ", ".join(map(str, shape))
        raise InputError(f"{name} must have the shape (n, {wanted}), not {array.shape}")
    if np.ma.is_masked(values):
        raise InputError(f"{name} has masked entries; drop those rows first")
    return np.ascontiguousarray(array, dtype=np.float64)


def check_contrast(contrast: Array) -> None:
    """Refuse patches that have no place on the sphere, given any measure of their contrast."""
    for bad, cause in ((~(contrast < 1e150), "not finite"), (contrast < 1e-150, "constant")):
        if bad.any():
            raise InputError(f"patch {bad.argmax()} is {cause} ({bad.sum()} in all); drop those")


def no_direction(row: int) -> InputError:
    return InputError(f"point {row} has no direction: its length is zero or not finite")


def as_points(values: ArrayLike) -> Array:
    """Check that `values` holds (n, 8) points, each of which has a direction."""
    points = as_floats(values, "points", (8,))
    square = np.einsum("ij,ij->i", points, points)
    good = (square > 1e-300) & (square < 1e300)
    if not good.all():
        raise no_direction(int(good.argmin()))
    return points


def in_chunks(function: Callable[[Array], Array], rows: Array, size: int | None = None) -> Array:
    """Apply a function to `size` rows at a time, which bounds the memory that it needs.

    By default a chunk is so small that temporary arrays like it stay in the cache.
    """
    size = size or 1 + 2**17 // max(rows[:1].size, 1)
    first = function(rows[:size])
    result = np.empty((len(rows), *first.shape[1:]), first.dtype)
    result[:size] = first
    for start in range(size, len(rows), size):
        result[start : start + size] = function(rows[start : start + size])
    return result


def built_once(build: Callable[P, T]) -> Callable[P, T]:
    """Like `functools.cache`, but threads that ask together wait for one result."""
    cached, lock = cache(build), threading.RLock()

    @wraps(build)
    def get(*args: P.args, **kwargs: P.kwargs) -> T:
        with lock:
            return cached(*args, **kwargs)  # type: ignore[arg-type]

    return get


def pooled(values: Array) -> tuple[Array, Array]:
    """Non-negative values in 32 bins an octave: each bin's mean, and its count.

    EM on some hundred bins gives nearly what it gives on millions of values.
    """
    # A float's bits are its octave and then its fraction, of which this keeps the first five.
    bins = np.maximum(values.ravel(), 2.0**-127, dtype=float).view(np.int64) >> 47
    bins -= bins.min(initial=2**16)
    counts, sums = np.bincount(bins), np.bincount(bins, values.ravel())
    return sums[counts > 0] / counts[counts > 0], counts[counts > 0].astype(float)


#: scikit-learn's own whitening can fail on a covariance that is the identity to the last bit, so
#: this share of the data's departure from white is left in them.
_LEFT_OVER = 1e-4


def exactly_white(x: Array) -> Array:
    """The nearest data to (n, d) nearly white ones with mean 0 and covariance I, to five digits."""
    centred = x - x.mean(axis=0, dtype=float)
    variances, axes = np.linalg.eigh(centred.T @ centred / len(x))
    return centred @ (axes / np.sqrt(variances) ** (1 - _LEFT_OVER) @ axes.T)
