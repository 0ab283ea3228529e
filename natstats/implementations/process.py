"""A module in a process of its own, where nothing that it does can touch ours or another's.

The process is a fresh interpreter, as under multiprocessing's `spawn`. It is started directly,
since `spawn` would run the caller's main script again.
"""

import os
import pickle
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager, suppress
from typing import IO, Any, Self

from natstats._base import InputError, PathLike
from natstats.implementations import keeper
from natstats.implementations.worker import Worker

#: Seconds that a call may take. Plain Python loops need some minutes for the largest case of check.
TIMEOUT = 600.0
#: An import may compile kernels, so a short timeout for calls does not apply to it.
_LEAST_FOR_IMPORT = 120.0
#: Seconds in which a process that has been told to end may flush its output.
_GRACE = 2

_START = """import sys
sys.path[:] = sys.argv[1:]
del sys.argv[1:]
from natstats.implementations.worker import serve
serve()"""


class ProcessEnded(InputError):
    """The module's process died in a call, or was killed for taking too long."""


class ModuleProcess:
    """A context manager. If the process has ended, the next call starts another."""

    def __init__(self, source: PathLike, timeout: float = TIMEOUT) -> None:
        if not timeout > 0:
            raise InputError(f"--timeout takes a number of seconds above 0, not {timeout:g}")
        self.name, self._timeout = os.fspath(source), timeout
        self._process: subprocess.Popen[bytes] | None = None
        self._offers: tuple[str, ...] | None = None

    def __enter__(self) -> Self:
        """Start the interpreter, and do not wait for it."""
        command, pipe = [sys.executable, "-u", "-c", _START, *map(str, sys.path)], subprocess.PIPE
        # In a group of its own, the module's workers can be paused and killed along with it.
        self._process = subprocess.Popen(command, stdin=pipe, stdout=pipe, process_group=_GROUP)
        self._keeper = subprocess.Popen(
            [sys.executable, "-P", keeper.__file__, str(self._process.pid)],
            stdin=pipe,
            stdout=subprocess.DEVNULL,
            process_group=_GROUP,
        )
        self._offers = None
        return self

    def __exit__(self, error: object, *_: object) -> None:
        self._end(0 if error else _GRACE)

    @property
    def offers(self) -> tuple[str, ...]:
        """Import the module if that is still to be done. InputError if it cannot be used."""
        if self._process is None:
            self.__enter__()
        if self._offers is None:
            try:
                self._offers = self._ask(
                    max(self._timeout, _LEAST_FOR_IMPORT), Worker.load, self.name
                )
            except ProcessEnded as error:
                raise InputError(f"{self.name}: cannot be imported: {error}") from error
        return self._offers

    def call(self, name: str, *arguments: Any) -> Any:
        return self.ask(Worker.call, name, *arguments)

    def ask(self, method: Callable[..., Any], *arguments: Any) -> Any:
        """What this method of the Worker returns. If it fails, an InputError gives the cause."""
        assert self.offers
        return self._ask(self._timeout, method, *arguments)

    def _ask(self, timeout: float, method: Callable[..., Any], *arguments: Any) -> Any:
        process, answer = self._process, Future[Any]()
        assert process
        request = process.stdin, process.stdout, (method, arguments), answer
        with self._running():
            threading.Thread(target=_exchange, args=request, daemon=True).start()
            deadline = time.monotonic() + timeout
            # Workers that the module has forked keep the pipe open, even once it is dead.
            while not wait([answer], 0.1).done and process.poll() is None:
                if time.monotonic() > deadline:
                    self._end(0)
                    raise ProcessEnded(f"it did not return within {timeout:g} s (see --timeout)")
        if not answer.done() or answer.exception():
            self._end(_GRACE)
            raise ProcessEnded(_how_it_ended(process.returncode))
        if isinstance(answer.result(), InputError):
            raise answer.result()
        return answer.result()

    @contextmanager
    def _running(self) -> Iterator[None]:
        """Between calls it is paused, or threads that it leaves spinning would slow the others."""
        self._signal("SIGCONT")
        try:
            yield
        finally:
            self._signal("SIGSTOP")

    def _signal(self, name: str) -> None:
        if self._process and sys.platform != "win32":
            with suppress(OSError):  # the whole group may have ended
                os.killpg(self._process.pid, signal.Signals[name])

    def _end(self, grace: float) -> None:
        if (process := self._process) is None:
            return
        assert process.stdin
        assert process.stdout
        if grace:
            self._signal("SIGCONT")
            with suppress(OSError, subprocess.TimeoutExpired):
                process.stdin.close()
                process.wait(grace)
        keeper.kill_with_workers(process.pid)
        process.kill()  # in case it has left its group
        process.wait()
        with self._keeper:
            self._keeper.kill()
        self._process = None
        # A thread that is still reading holds the pipe's lock, so only its raw file is closed.
        for pipe in (process.stdin, process.stdout):
            pipe.raw.close()  # type: ignore[attr-defined]


_GROUP = None if sys.platform == "win32" else 0


def _exchange(
    requests: IO[bytes], answers: IO[bytes], request: object, answer: Future[Any]
) -> None:
    try:
        pickle.dump(request, requests, protocol=5)
        requests.flush()
        answer.set_result(pickle.load(answers))
    except Exception as error:  # a closed pipe, or half an answer
        answer.set_exception(error)


def _how_it_ended(status: int) -> str:
    if status < 0:
        return f"its process was killed ({signal.strsignal(-status)})"
    return f"it ended its process, with the exit status {status}"
