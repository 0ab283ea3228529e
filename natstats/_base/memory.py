"""Having glibc reuse freed memory. A fresh page from the system costs more than filling it does.

Each setting holds for the rest of the process, so only natstats's own programs make them.
"""

import ctypes
import sys
from contextlib import suppress

#: The numbers of mallopt's settings in malloc.h.
_TRIM_THRESHOLD, _MOST_MAPPINGS, _MOST_ARENAS = -1, -4, -8


def keep_freed_memory() -> None:
    _mallopt(_MOST_MAPPINGS, 0)
    _mallopt(_TRIM_THRESHOLD, 2**31 - 1)


def share_freed_memory() -> None:
    """Keep it, and let any thread reuse what another has freed."""
    keep_freed_memory()
    _mallopt(_MOST_ARENAS, 1)


def _mallopt(setting: int, value: int) -> None:
    if sys.platform == "linux":
        with suppress(AttributeError):  # musl has none
            ctypes.CDLL(None).mallopt(setting, value)
