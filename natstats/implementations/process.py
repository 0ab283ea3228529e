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
from collections.abc import Callable
from concurrent.futures import wait
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, Self

from natstats._base import InputError, PathLike, holding, in_background
from natstats.implementations import keeper
from natstats.implementations.adapter import CallFailed
from natstats.implementations.importing import located
from natstats.implementations.worker import Worker

#: Seconds that a call may take. Plain Python loops need some minutes for the largest case of check.
TIMEOUT = 600.0
#: An import may compile kernels, so a short timeout for calls does not apply to it.
_LEAST_FOR_IMPORT = 120.0
#: Seconds in which a process that has been told to end may clean up.
_GRACE = 5

_START = """import sys
sys.path[:] = sys.argv[1:]
del sys.argv[1:]
from natstats.implementations.worker import serve
serve()"""


class ProcessEnded(CallFailed):
    """The module's process died in a call, or was killed for taking too long."""


class ModuleProcess:
    """A context manager, within which a call starts the process if there is none.

    Threads may share it, and their calls then take turns.
    """

    def __init__(
        self,
        source: PathLike,
        timeout: float = TIMEOUT,
        *,
        folder: Path | None = None,
        working_tree: Path | None = None,
    ) -> None:
        """It starts in `folder`. A revision's module may import nothing from the `working_tree`."""
        if not timeout > 0:
            raise InputError(f"--timeout takes a number of seconds above 0, not {timeout:g}")
        self.name, self.timeout = os.fspath(source), timeout
        # A user's paper may change the working folder before the process starts.
        self._source, self._folder = located(self.name), folder or Path.cwd()
        self._working_tree = working_tree
        self._child: _Child | None = None
        self._offers: tuple[str, ...] = ()
        self._lock, self._is_open = threading.RLock(), False

    def __enter__(self) -> Self:
        self._is_open = True
        return self

    def __exit__(self, *_: object) -> None:
        self._is_open = False
        if child := self._child:
            child.end(_GRACE)

    def start(self) -> Self:
        """Start the interpreter, and do not wait for it."""
        if not self._is_open:
            raise ProcessEnded("natstats has ended its process")
        if self._child is None or self._child.has_ended:
            self._child = _Child(self._folder)
        return self

    def restart(self) -> None:
        with holding(self._lock):
            if self._child:
                self._child.end(_GRACE)
            self.start()

    @property
    def offers(self) -> tuple[str, ...]:
        """What the module offers, once `load` has imported it."""
        return self._offers

    def load(self) -> Self:
        """Import the module if that is still to be done. InputError if it cannot be used."""
        with holding(self._lock):
            child = self.start()._child
            assert child
            if not child.has_module:
                timeout = max(self.timeout, _LEAST_FOR_IMPORT)
                try:
                    self._offers = child.ask(timeout, Worker.load, self._source, self._working_tree)
                except ProcessEnded as error:
                    raise InputError(f"{self.name}: cannot be imported: {error}") from error
                except CallFailed as error:
                    raise InputError(str(error).replace(self._source, self.name, 1)) from error
                child.has_module = True
        return self

    def call(self, name: str, *arguments: Any) -> Any:
        return self.ask(Worker.call, name, *arguments)

    def ask(self, method: Callable[..., Any], *arguments: Any) -> Any:
        """What this method of the Worker returns. If it fails, CallFailed gives the cause."""
        with holding(self._lock):
            child = self.load()._child
            assert child
            return child.ask(self.timeout, method, *arguments)


class _Child:
    """One interpreter that serves requests, and its keeper."""

    def __init__(self, folder: Path) -> None:
        # In a group of its own, the module's workers can be paused and killed along with it.
        start = partial(subprocess.Popen, stdin=subprocess.PIPE, process_group=_GROUP)
        command = [sys.executable, "-u", "-c", _START, *map(os.path.abspath, sys.path)]
        self._process: Any = start(command, stdout=subprocess.PIPE, cwd=folder)
        command = [sys.executable, "-P", keeper.__file__, str(self._process.pid)]
        self._keeper = start(command, stdout=subprocess.DEVNULL)
        self.has_module = self.has_ended = self._is_busy = False
        self._ending = threading.Lock()

    def ask(self, timeout: float, method: Callable[..., Any], *arguments: Any) -> Any:
        deadline, self._is_busy = time.monotonic() + timeout, True
        try:
            self._signal("SIGCONT")
            answer = in_background(partial(self._exchange, (method, arguments)))
            # Workers that the module has forked keep the pipe open, even once it is dead.
            while not wait([answer], 0.1).done and self._process.poll() is None:
                if time.monotonic() > deadline:
                    self.end(0)
                    raise ProcessEnded(f"it did not return within {timeout:g} s (see --timeout)")
        except BaseException:  # or this call's answer would be taken for the next one's
            self.end(_GRACE)
            raise
        self._is_busy = False
        if not answer.done() or answer.exception():
            self.end(_GRACE)
            raise ProcessEnded(_how_it_ended(self._process.returncode))
        with self._ending:
            # Between calls it is paused, or threads that it leaves spinning would slow the others.
            self._signal("SIGSTOP")
        if isinstance(answer.result(), InputError):
            raise answer.result()
        return answer.result()

    def _exchange(self, request: object) -> Any:
        pickle.dump(request, self._process.stdin, protocol=5)
        self._process.stdin.flush()
        return pickle.load(self._process.stdout)

    def _signal(self, name: str) -> None:
        if not self.has_ended and sys.platform != "win32":
            with suppress(OSError):  # the whole group may have ended
                os.killpg(self._process.pid, signal.Signals[name])

    def end(self, grace: float) -> None:
        """Interrupt any call as Ctrl-C would, let the process exit, and kill what is left."""
        with self._ending:
            if self.has_ended:
                return
            try:
                self._signal("SIGCONT")
                if self._is_busy:
                    self._signal("SIGINT")
                # A thread that is using a pipe holds its lock, so only the raw files are closed.
                in_background(self._process.stdin.raw.close)
                with suppress(subprocess.TimeoutExpired):
                    self._process.wait(grace)
            finally:  # a second Ctrl-C cuts the grace short
                self.has_ended = True
                keeper.kill_with_workers(self._process.pid)
                self._process.kill()  # in case it has left its group
                self._process.wait()
                self._process.stdin.raw.close()
                self._process.stdout.raw.close()
                with self._keeper:
                    self._keeper.kill()


_GROUP = None if sys.platform == "win32" else 0


def _how_it_ended(status: int) -> str:
    if status < 0:
        return f"its process was killed ({signal.strsignal(-status)})"
    return f"it ended its process, with the exit status {status}"
