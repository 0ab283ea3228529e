"""How many threads to use, and what they must not do at once."""

import os
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import lru_cache
from typing import Any

#: Workers hold this around any library call that uses `ast`. In early releases of Python 3.11, two
#: threads that parse at once can get a SystemError (CPython issue 106905).
USING_AST = threading.Lock()


def thread_count() -> int:
    """The cores that this process may use, or NUMBA_NUM_THREADS if that is set."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    asked = os.environ.get("NUMBA_NUM_THREADS", "")
    return max(1, int(asked) if asked.isdigit() else cores or 1)


@lru_cache(1)
def _thread_pools(modules_imported: int) -> Any:
    """Finding them takes longer than a small fit, so it is done again only after an import."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


_lock, _limit, _fits = threading.Lock(), ExitStack(), 0


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """The limit is the whole process's, so of fits that overlap, only the last to end lifts it."""
    import scipy.linalg  # noqa: F401  # SciPy has a BLAS of its own, which must be loaded first

    global _fits
    with _lock:
        if not _fits:
            _limit.enter_context(_thread_pools(len(sys.modules)).limit(limits=1, user_api="blas"))
        _fits += 1
    try:
        yield
    finally:
        with _lock:
            _fits -= 1
            if not _fits:
                _limit.close()
