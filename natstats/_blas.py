"""Fits use one BLAS thread. Their products are small, and more threads stall on a busy machine."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from threadpoolctl import threadpool_limits

_lock, _limit, _fits = threading.Lock(), ExitStack(), 0


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """The limit is the whole process's, so of fits that overlap, only the last to end lifts it."""
    import scipy.linalg  # noqa: F401  # SciPy has a BLAS of its own, which must be loaded first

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
