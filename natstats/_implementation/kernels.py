"""Loading a module of `natstats._fast`, if it is there and agrees with the reference."""

import gc
import importlib
import importlib.util
import os
import threading
import warnings
from collections.abc import Callable
from concurrent.futures import Future
from types import ModuleType

_loading: dict[str, Future[ModuleType | None]] = {}
_lock = threading.Lock()


def load(name: str, agrees: Callable[[ModuleType], bool]) -> ModuleType | None:
    """The module, compiled and checked once in a process, or None if the reference must serve.

    `agrees` must call each of its kernels, so that all compiling happens here.
    """
    with _lock:
        if name not in _loading:
            future = _loading[name] = Future[ModuleType | None]()
            # Ctrl-C inside one of LLVM's callbacks is a segfault. Only the main thread gets it.
            threading.Thread(target=_prepare, args=(name, agrees, future), daemon=False).start()
    return _loading[name].result()


def _prepare(
    name: str, agrees: Callable[[ModuleType], bool], future: Future[ModuleType | None]
) -> None:
    # numba makes millions of objects, and collecting among them takes a tenth of its time.
    was_collecting = gc.isenabled()
    gc.disable()
    try:
        future.set_result(_checked(name, agrees) if _is_available() else None)
    except BaseException as error:  # such as a warning that the user has made an error
        future.set_exception(error)
    finally:
        if was_collecting:
            gc.enable()


def _is_available() -> bool:
    if os.environ.get("NUMBA_DISABLE_JIT", "0") not in ("", "0"):
        return False
    return all(map(importlib.util.find_spec, ("numba", "natstats._fast")))


def _checked(name: str, agrees: Callable[[ModuleType], bool]) -> ModuleType | None:
    try:
        module = importlib.import_module(f"natstats._fast.{name}")
        if agrees(module):
            return module
        cause = "disagrees with the reference"
    except Exception as error:  # the kernels rest on parts of numba that may change
        cause = f"cannot be loaded ({type(error).__name__}: {str(error).strip()[:200]})"
    warnings.warn(
        f"The fast kernel {name} {cause}, so the slower reference is used.",
        RuntimeWarning,
        stacklevel=1,
    )
    return None
