"""Tasks on threads that share the cores. One that has to wait for another lends its core meanwhile.

The threads are daemons, so Ctrl-C never waits for a task to end.
"""

import atexit
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager
from functools import partial
from typing import Any, TypeVar

from natstats._base.threads import thread_count

T = TypeVar("T")
#: Seconds that Python waits for abandoned tasks as it exits. Unloading a BLAS that is at work can
#: crash the process, and a task stops within a fit or so.
_LAST_WAIT = 10


class Abandoned(BaseException):
    """Ends a task whose result nobody wants any more."""


class _Thread(threading.local):
    cores: "Cores | None" = None
    has_core = False


_this = _Thread()


def in_background(work: Callable[[], T]) -> Future[T]:
    future = Future[T]()

    def run() -> None:
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future


def result_of(future: Future[T]) -> T:
    while not wait([future], 0.1).done:  # on Windows, Ctrl-C does not end an endless wait
        pass
    return future.result()


class Cores:
    """Lets so many tasks work at a time."""

    def __init__(self, count: int) -> None:
        self.free, self.is_abandoned = threading.Semaphore(count), False
        self._started: list[Future[Any]] = []

    def start(self, work: Callable[[], T], *, at_once: bool = False) -> Future[T]:
        """Wait for a free core, unless the task is wanted `at_once`, and start it."""

        def run() -> T:
            _this.cores, _this.has_core = self, not at_once
            try:
                _end_if_abandoned()
                return work()
            finally:
                if not at_once:
                    self.free.release()

        if not at_once:
            self.free.acquire()
        self._started.append(future := in_background(run))
        return future

    @property
    def are_all_busy(self) -> bool:
        if is_free := self.free.acquire(blocking=False):
            self.free.release()
        return not is_free

    def abandon(self) -> None:
        """Have each task end when it next asks for something that it shares with others."""
        self.is_abandoned = True
        if unfinished := [future for future in self._started if not future.done()]:
            atexit.register(wait, unfinished, _LAST_WAIT)


def threads_for_a_call() -> int:
    """All the cores, unless the caller is a task, and other tasks are keeping them busy."""
    return 1 if _this.cores and _this.cores.are_all_busy else thread_count()


def _end_if_abandoned() -> None:
    if _this.cores and _this.cores.is_abandoned:
        raise Abandoned


@contextmanager
def _core_lent() -> Iterator[None]:
    if not (_this.cores and _this.has_core):
        yield
        return
    _this.has_core = False
    _this.cores.free.release()
    try:
        yield
    finally:
        _this.cores.free.acquire()
        _this.has_core = True


@contextmanager
def holding(lock: Any) -> Iterator[None]:
    """Hold a lock. A task that had to wait for it gets its core back only once it has let go."""
    _end_if_abandoned()
    if lock.acquire(blocking=False):
        try:
            yield
        finally:
            lock.release()
    else:
        with _core_lent(), lock:
            _end_if_abandoned()
            yield


def side_by_side(work: Callable[[Any], T], items: Iterable[Any]) -> list[T]:
    """`work` for each item, on as many cores as are free."""
    cores = _this.cores or Cores(thread_count())
    with _core_lent():
        return list(map(result_of, [cores.start(partial(work, item)) for item in items]))
