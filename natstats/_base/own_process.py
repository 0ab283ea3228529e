"""Settings that hold for the rest of a process, so that only natstats's own programs make them."""

import ctypes
import sys
from contextlib import suppress

#: The numbers of mallopt's settings in malloc.h.
_TRIM_THRESHOLD, _MOST_MAPPINGS, _MOST_ARENAS = -1, -4, -8


def keep_freed_memory() -> None:
    """Have glibc reuse what is freed. A fresh page from the system costs more than filling it."""
    _mallopt(_MOST_MAPPINGS, 0)
    _mallopt(_TRIM_THRESHOLD, 2**31 - 1)


def tune_for_threads() -> None:
    """Let any thread reuse the memory that another has freed, and have the GIL change hands soon.

    A fit asks for the GIL a dozen times in each millisecond, and would wait Python's usual five
    milliseconds each time while another thread loops.
    """
    keep_freed_memory()
    _mallopt(_MOST_ARENAS, 1)
    sys.setswitchinterval(2e-4)


def _mallopt(setting: int, value: int) -> None:
    if sys.platform == "linux":
        with suppress(AttributeError):  # musl has none
            ctypes.CDLL(None).mallopt(setting, value)
