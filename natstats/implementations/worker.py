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
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import ModuleType
from typing import Any

from natstats._base import InputError, one_blas_thread
from natstats.implementations import stopwatch
from natstats.implementations.adapter import OUR_MODULES, CallFailed, adapt, cause_of, copied
from natstats.implementations.importing import SourceLoader, folder_of
from natstats.implementations.project import Origins, is_installed, search_path
from natstats.implementations.stopwatch import Cost


class Worker:
    own: dict[str, Any]
    origins: Origins | None = None

    def load(self, source: str, working_tree: Path | None) -> tuple[str, ...]:
        """Import the module as `python` would in its folder, and say what it offers."""
        if source not in OUR_MODULES:
            folder = folder_of(source)
            sys.path[:0] = map(str, search_path(folder))
            sys.meta_path.insert(sys.meta_path.index(PathFinder), _FromSource)
            self.origins = Origins(folder, working_tree)
        self.own = dict(adapt(source).own)
        return tuple(self.own)

    def call(self, name: str, *arguments: Any) -> Any:
        return self.own[name](*arguments)

    def time(self, name: str, *arguments: Any) -> tuple[Any, Cost]:
        arrays, cost = stopwatch.timed(self.own[name].work, *copied(arguments))
        return self.own[name].in_our_form(arrays, *arguments), cost

    def time_peer(self, work: Callable[..., Any], *arguments: Any) -> tuple[Any, Cost]:
        with one_blas_thread():  # the peers are faster so, and the searches bring their own threads
            return stopwatch.timed(work, *arguments)

    def time_the_last(self, time: Callable[..., Any], *calls: tuple[Any, ...]) -> tuple[Any, Cost]:
        """The earlier calls warm the processor's caches, and count only toward the memory."""
        results, costs = zip(*(time(self, *arguments) for arguments in calls), strict=True)
        return results[-1], costs[-1]._replace(grown_bytes=sum(x.grown_bytes for x in costs))

    def profile(self, name: str, *arguments: Any) -> list[tuple[str, float]]:
        return stopwatch.hotspots(self.own[name].work, *arguments)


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
        if worker.origins:
            worker.origins.check()
    except InputError as error:
        return pickle.dumps(error)
    return answer
