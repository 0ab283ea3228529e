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
from numba.core.registry import cpu_target

from natstats._base import atomic_write

#: How many float32 make a vector. More than a register holds would spill. Float64 come in eights.
WIDTH = 16 if "+avx512f" in cpu_target.target_context.codegen().magic_tuple()[2] else 8
# Python's error model checks every division, which keeps loops from being vectorised.
_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}


def part(**options: Any) -> Any:
    """Compile a function that only kernels call."""
    options["no_cpython_wrapper"] = True
    return numba.njit(**_OPTIONS, **options)


#: For the parts of a kernel that work on lanes.
inline = part(forceinline=True, fastmath={"contract"}, _nrt=False)


def kernel(function: Callable[..., Any] | None = None, /, **options: Any) -> Any:
    """Compile a function that releases the GIL, cached on disk wherever that is possible."""
    if function is None:
        return partial(kernel, **options)
    compiled: Any = numba.njit(**_OPTIONS, **options)(function)
    # The cache's interface is private to numba, so any failure in it costs only the cache.
    with suppress(Exception):
        compiled._cache = _Cache(function, compiled._cache)
    return compiled


class _Cache:
    """numba's cache in its usual folder, with a checksum in each file: damaged code may run."""

    def __init__(self, function: Callable[..., Any], no_cache: Any) -> None:
        from numba.core.caching import FunctionCache

        # What we know nothing of is left to the cache that does nothing.
        self._no_cache, self._theirs = no_cache, FunctionCache(function)
        self._theirs._cache_file = self  # type: ignore[assignment]
        self._name = f"{function.__module__.rpartition('.')[2]}.{function.__name__}"

    def __getattr__(self, name: str) -> Any:
        return getattr(self._no_cache, name)

    def load_overload(self, *arguments: Any, **options: Any) -> Any:
        with suppress(Exception):
            return self._theirs.load_overload(*arguments, **options)

    def save_overload(self, *arguments: Any, **options: Any) -> None:
        with suppress(Exception):  # a full disk too
            self._theirs.save_overload(*arguments, **options)

    def load(self, key: Any) -> Any:
        stored = (path := self._path(key)).read_bytes()
        return pickle.loads(stored[32:]) if stored[:32] == _checksum(path, stored[32:]) else None

    def save(self, key: Any, data: Any) -> None:
        from numba.core.serialize import dumps

        path, payload = self._path(key), dumps(data)
        with atomic_write(path) as file:
            file.write(_checksum(path, payload) + payload)

    def _path(self, key: Any) -> Path:
        # numba's key has the processor and the kernel's own code, but nothing that it calls.
        whole = f"{key} {WIDTH} {numba.__version__} {sys.version}"
        digest = hashlib.sha256(whole.encode() + _source()).hexdigest()
        return Path(self._theirs.cache_path, f"{self._name}-{digest[:16]}.nbc")


def _checksum(path: Path, payload: bytes) -> bytes:
    return hashlib.sha256(os.fsencode(path.name) + payload).digest()


@cache
def _source() -> bytes:
    """A hash of the kernels, and of the reference, whose constants they compile in."""
    package = Path(__file__).parents[1]
    paths = sorted([*package.glob("_fast/*.py"), *package.glob("reference/**/*.py")])
    return hashlib.sha256(b"".join(path.read_bytes() for path in paths)).digest()
