"""Loading a module of kernels once, and checking it before it is trusted."""

import gc
import importlib
import importlib.util
import os
import threading
import warnings
from collections import Counter
from collections.abc import Callable
from concurrent.futures import Future
from types import ModuleType

#: Calls some kernels of a module, which compiles them, and tells whether they are right.
Probe = Callable[[ModuleType], bool]
_loading: dict[Probe, Future[ModuleType | None]] = {}
_work_done: Counter[Probe] = Counter()
_lock = threading.Lock()


def load(name: str, agrees: Probe, work: int = 1, after: int = 0) -> ModuleType | None:
    """A module of kernels, checked once in a process. None if it fails, or too little is asked."""
    with _lock:
        _work_done[agrees] += work
        if _work_done[agrees] <= after:
            return None
        if agrees not in _loading:
            future = _loading[agrees] = Future[ModuleType | None]()
            # Ctrl-C inside one of LLVM's callbacks is a segfault. Only the main thread gets it.
            threading.Thread(target=_prepare, args=(name, agrees, future), daemon=False).start()
    return _loading[agrees].result()


def _prepare(name: str, agrees: Probe, future: Future[ModuleType | None]) -> None:
    # numba makes millions of objects, and collecting among them takes a tenth of its time.
    was_collecting = gc.isenabled()
    gc.disable()
    try:
        future.set_result(_checked(name, agrees))
    except BaseException as error:  # such as a warning that the user has made an error
        future.set_exception(error)
    finally:
        if was_collecting:
            gc.enable()


def _checked(name: str, agrees: Probe) -> ModuleType | None:
    is_off = os.environ.get("NUMBA_DISABLE_JIT", "0") not in ("", "0")
    if is_off or not importlib.util.find_spec("numba"):
        return None
    try:
        module = importlib.import_module(f"natstats._fast.{name}")
        if agrees(module):
            return module
        cause = "disagrees with the reference"
    except Exception as error:  # the kernels rest on parts of numba that may change
        cause = f"cannot be loaded ({type(error).__name__}: {str(error).strip()[:200]})"
    message = f"A fast kernel in {name} {cause}, so slower NumPy code is used."
    warnings.warn(message, RuntimeWarning, stacklevel=1)
    return None
