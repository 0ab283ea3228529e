"""How many threads to use, and what they must not do at once."""

import os
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

#: Workers hold this around any library call that uses `ast`. In early releases of Python 3.11, two
#: threads that parse at once can get a SystemError (CPython issue 106905).
USING_AST = threading.Lock()


def thread_count() -> int:
    """The cores that this process may use, or NUMBA_NUM_THREADS if that is set."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    asked = os.environ.get("NUMBA_NUM_THREADS", "")
    return max(1, int(asked) if asked.isdigit() else cores or 1)


_lock, _limit, _fits = threading.Lock(), ExitStack(), 0


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """The limit is the whole process's, so of fits that overlap, only the last to end lifts it."""
    import scipy.linalg  # noqa: F401  # SciPy has a BLAS of its own, which must be loaded first
    from threadpoolctl import threadpool_limits

    global _fits
    with _lock:
        if not _fits:
            _limit.enter_context(threadpool_limits(1, "blas"))
        _fits += 1
    try:
        yield
    finally:
        with _lock:
            _fits -= 1
            if not _fits:
                _limit.close()
