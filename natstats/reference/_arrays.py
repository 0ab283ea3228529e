"""Housekeeping that is in neither paper: checked input, chunks and shared tables."""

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


def in_chunks(function: Callable[[Array], Array], rows: Array, size: int) -> Array:
    """Apply a function to `size` rows at a time, which bounds the memory that it needs."""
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
