"""What runs in a module's own process: it imports the module, and then answers requests.

A request is a pickled method of `Worker` with its arguments. The answer is the result, or an
InputError with the cause.
"""

import os
import pickle
import sys
from collections.abc import Callable
from typing import Any

from natstats._base import InputError, one_blas_thread
from natstats.implementations import stopwatch
from natstats.implementations.adapter import OUR_MODULES, adapt, cause_of, copied
from natstats.implementations.importing import folder_of
from natstats.implementations.stopwatch import Cost


class Worker:
    own: dict[str, Any]

    def load(self, source: str) -> tuple[str, ...]:
        """Import the module, and say what it offers."""
        if source not in OUR_MODULES:
            sys.path.insert(0, str(folder_of(source)))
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


def serve() -> None:
    # The pipes move out of the way, so that what the module prints, even from C, is no answer.
    requests, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    worker = Worker()
    with requests, answers:
        while requests.peek(1):
            method, arguments = pickle.load(requests)
            try:
                answer = pickle.dumps(method(worker, *arguments), protocol=5)
            except BaseException as error:
                answer = pickle.dumps(InputError(cause_of(error)))
            answers.write(answer)
            answers.flush()
            del arguments, answer  # or they would count in the next call's memory
