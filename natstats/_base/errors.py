"""The error for bad input, and the one check that every front makes."""

from collections.abc import Iterator
from contextlib import contextmanager
from numbers import Integral


class InputError(ValueError):
    """Bad input. The message names the file or argument, and the cause."""


@contextmanager
def naming(subject: object) -> Iterator[None]:
    """Put the name of a file or a set before the cause of any InputError."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{subject}: {str(error).removeprefix(f'{subject}: ')}") from error


def check_seed(seed: int) -> None:
    if not isinstance(seed, Integral) or not 0 <= seed < 2**32:
        raise InputError(f"the seed must be a whole number from 0 to 2^32 - 1, not {seed!r}")
