"""How numba kernels are compiled, and kept on disk."""

import hashlib
import os
import pickle
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import Any

import numba
from numba.core import caching, serialize

from natstats._base import InputError, atomic_write
from natstats._fast.lanes import WIDTH

# Python's error model checks every division, which keeps loops from being vectorised.
_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}


def part(function: Callable[..., Any] | None = None, /, **options: Any) -> Any:
    """Compile a function that only kernels call."""
    if function is None:
        return partial(part, **options)
    options["no_cpython_wrapper"] = True
    return numba.njit(**_OPTIONS, **options)(function)


def kernel(function: Callable[..., Any] | None = None, /, **options: Any) -> Any:
    """Compile a function that releases the GIL, cached on disk wherever that is possible."""
    if function is None:
        return partial(kernel, **options)
    compiled: Any = numba.njit(**_OPTIONS, **options)(function)
    with suppress(RuntimeError):  # neither the installation nor the user's cache folder is writable
        compiled._cache = _Cache(function)
    return compiled


class _Cache(caching.FunctionCache):
    """numba's cache in its usual folder, with files of our own."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        name = f"{function.__module__.rpartition('.')[2]}.{function.__name__}"
        self._cache_file: Any = _CheckedFiles(Path(self.cache_path), name)

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(OSError, InputError):  # a full disk only costs the next run a compilation
            super().save_overload(sig, data)


class _CheckedFiles:
    """A file for each key, which starts with a checksum, since damaged machine code may run."""

    def __init__(self, folder: Path, name: str) -> None:
        self.folder, self.name = folder, name

    def path(self, key: Any) -> Path:
        # numba's key has the processor and the kernel's own code, but nothing that it calls.
        whole = f"{key} {WIDTH} {numba.__version__} {sys.version}"
        digest = hashlib.sha256(whole.encode() + _source()).hexdigest()
        return self.folder / f"{self.name}-{digest[:16]}.nbc"

    def load(self, key: Any) -> Any:
        path = self.path(key)
        with suppress(OSError):
            stored = path.read_bytes()
            if stored[:32] == _checksum(path, stored[32:]):
                return pickle.loads(stored[32:])
        return None

    def save(self, key: Any, data: Any) -> None:
        path, payload = self.path(key), serialize.dumps(data)
        with atomic_write(path) as file:
            file.write(_checksum(path, payload) + payload)


def _checksum(path: Path, payload: bytes) -> bytes:
    return hashlib.sha256(os.fsencode(path.name) + payload).digest()


@cache
def _source() -> bytes:
    """A hash of the kernels, and of the reference, whose constants they compile in."""
    package = Path(__file__).parents[1]
    paths = sorted([*package.glob("_fast/*.py"), *package.glob("reference/*.py")])
    return hashlib.sha256(b"".join(path.read_bytes() for path in paths)).digest()
