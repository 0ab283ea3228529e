"""What runs in a module's own process: it imports the module, and then answers requests.

A request is a pickled method of `Worker` with its arguments. The answer is the result, or an
InputError with the cause.
"""

import os
import pickle
import signal
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from statistics import fmean
from types import ModuleType
from typing import Any

from natstats._base import InputError, keep_freed_memory, one_blas_thread
from natstats.implementations import stopwatch
from natstats.implementations.adapter import OUR_MODULES, CallFailed, adapt, cause_of, copied
from natstats.implementations.importing import SourceLoader, folder_of, is_file
from natstats.implementations.project import Origins, is_installed, search_path
from natstats.implementations.stopwatch import Cost


class Worker:
    def __init__(self) -> None:
        self.own: dict[str, Any] = {}
        self._origins: list[Origins] = []

    def load(self, source: str, working_tree: Path | None) -> tuple[str, ...]:
        """Import the module, and say what it offers."""
        if source not in OUR_MODULES:
            self.enter_project(source, working_tree)
        self.own = dict(adapt(source).own)
        self._children_at_import = stopwatch.children_seconds()
        return tuple(self.own)

    def enter_project(self, source: str, working_tree: Path | None) -> None:
        """From now on import as `python` would in this module's folder, and its project's first."""
        folder = folder_of(source)
        sys.path[:0] = map(str, search_path(folder))
        if not self._origins:
            sys.meta_path.insert(sys.meta_path.index(PathFinder), _FromSource)
        self._origins.append(origins := Origins(folder, working_tree))
        if working_tree and not is_file(source):  # or both sides might import one copy of it
            origins.names.add(source.partition(".")[0])

    def check_origins(self) -> None:
        for origins in self._origins:
            origins.check()

    def call(self, name: str, *arguments: Any) -> Any:
        return self.own[name](*arguments)

    def time(self, name: str, *arguments: Any) -> tuple[Any, Cost]:
        arrays, cost = stopwatch.timed(self.own[name].work, *copied(arguments))
        return self.own[name].in_our_form(arrays, *arguments), cost

    def time_peer(self, work: Callable[..., Any], *arguments: Any) -> tuple[Any, Cost]:
        with one_blas_thread():  # the peers are faster so, and the searches bring their own threads
            return stopwatch.timed(work, *arguments)

    def time_the_last(self, time: Callable[..., Any], *calls: tuple[Any, ...]) -> tuple[Any, Cost]:
        """The earlier calls warm the processor's caches, and count only if they take long."""
        results, costs = zip(*(time(self, *arguments) for arguments in calls), strict=True)
        timed = [cost for cost in costs[:-1] if cost.seconds > _LONGEST_WARM_UP] + [costs[-1]]
        seconds, worked = fmean(x.seconds for x in timed), fmean(x.processor_seconds for x in timed)
        return results[-1], Cost(seconds, worked, sum(cost.grown_bytes for cost in costs))

    def profile(self, name: str, *arguments: Any) -> list[tuple[str, float]]:
        return stopwatch.hotspots(self.own[name].work, *arguments)

    def peak_memory(self, time: Callable[..., Any], *arguments: Any) -> int | None:
        return stopwatch.peak_memory(partial(time, self, *arguments))

    def keep_freed_memory(self) -> None:
        keep_freed_memory()

    def has_workers(self) -> bool:
        return stopwatch.children_seconds() > self._children_at_import or stopwatch.has_children()


#: In seconds. Cold caches cost far less, so a longer call has stalled, or is slow anyway.
_LONGEST_WARM_UP = 0.01


class _FromSource:
    """Has the user's own files loaded from their source, and never from stale bytecode."""

    @staticmethod
    def find_spec(
        name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path, target)
        is_source = (
            spec and type(spec.loader) is SourceFileLoader and not name.startswith("natstats.")
        )
        if spec and spec.origin and is_source and not is_installed(Path(spec.origin)):
            spec.loader = SourceLoader(name, spec.origin)
        return spec


def serve() -> None:
    # The pipes move out of the way, so that what the module prints, even from C, is no answer.
    requests, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job would ignore it
    worker = Worker()
    # Ctrl-C, or the end of natstats, may cut a message off.
    with suppress(KeyboardInterrupt, OSError, EOFError, pickle.UnpicklingError), requests, answers:
        while requests.peek(1):
            answers.write(_answer(worker, *pickle.load(requests)))
            answers.flush()


def _answer(worker: Worker, method: Callable[..., Any], arguments: tuple[Any, ...]) -> bytes:
    try:
        answer = pickle.dumps(method(worker, *arguments), protocol=5)
    except BaseException as error:
        return pickle.dumps(CallFailed(cause_of(error)))
    try:
        worker.check_origins()
    except InputError as error:
        return pickle.dumps(error)
    return answer
