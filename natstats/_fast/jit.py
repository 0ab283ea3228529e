"""How numba kernels are compiled."""

import zlib
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any

import numba


def kernel(function: Callable[..., Any] | None = None, /, **options: Any) -> Any:
    """Compile a function that releases the GIL, cached on disk wherever that is possible."""
    if function is None:
        return partial(kernel, **options)
    # Python's error model checks every division, which keeps loops from being vectorised.
    options = {"nogil": True, "error_model": "numpy", **options}
    # numba keys its cache on the kernel's own file, and would miss a change in one that it calls.
    function.__qualname__ += _fingerprint(Path(function.__code__.co_filename).parent)
    try:
        return numba.njit(cache=True, **options)(function)
    except RuntimeError:  # neither the installation nor the user's cache folder is writable
        return numba.njit(**options)(function)


@cache
def _fingerprint(folder: Path) -> str:
    source = b"".join(path.read_bytes() for path in sorted(folder.glob("*.py")))
    return f"_{zlib.crc32(source):08x}"
