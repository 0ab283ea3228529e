"""What every layer shares: the array type, the error for bad input, threads and careful output."""

import io
import os
import re
import shutil
import signal
import sys
import threading
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from numbers import Integral
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

if TYPE_CHECKING:  # so that `natstats --help` need not load NumPy
    from numpy.typing import NDArray

    Array = NDArray[Any]
else:
    Array = Any
PathLike = str | os.PathLike[str]

#: Workers hold this around any library call that uses `ast`. In early releases of Python 3.11, two
#: threads that parse at once can get a SystemError (CPython issue 106905).
USING_AST = threading.Lock()


class InputError(ValueError):
    """Bad input. The message names the file or argument, and the cause."""


@contextmanager
def naming(subject: object) -> Iterator[None]:
    """Put the name of a file or a set before the cause of any InputError."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{subject}: {str(error).removeprefix(f'{subject}: ')}") from error


@contextmanager
def atomic_write(path: PathLike) -> Iterator[BinaryIO]:
    """Open a file that replaces `path` only once it is complete, and keeps its mode.

    A pipe, a device or a standard stream is written to, and never replaced.
    """
    try:
        with _write_through(path) if is_stream(path) else _replace(Path(path).resolve()) as file:
            yield file
    except BrokenPipeError:
        raise
    except OSError as error:
        raise InputError(f"{path}: cannot be written: {error.strerror or error}") from error


def is_stream(path: PathLike) -> bool:
    """Whether this is a pipe, a device, or the file that receives our own output."""
    if not os.path.exists(path) or os.path.isdir(path):
        return False
    return not os.path.isfile(path) or _standard_descriptor(path) is not None


def _standard_descriptor(path: PathLike) -> int | None:
    for descriptor in (1, 2):
        with suppress(OSError):  # it may be closed
            if os.path.samestat(os.stat(path), os.fstat(descriptor)):
                return descriptor
    return None


@contextmanager
def _write_through(path: PathLike) -> Iterator[BinaryIO]:
    buffer = io.BytesIO()  # some writers seek, which a pipe does not allow
    yield buffer
    # Opening /dev/stdout anew would erase what a redirection to a file has received so far.
    descriptor = _standard_descriptor(path)
    with open(path if descriptor is None else os.dup(descriptor), "wb") as stream:
        stream.write(buffer.getvalue())


@contextmanager
def _replace(target: Path) -> Iterator[BinaryIO]:
    partial = target.parent / f".{uuid.uuid4().hex}.partial"
    target.parent.mkdir(parents=True, exist_ok=True)
    try:
        with _removed_on_termination(partial):
            with partial.open("xb") as file:
                if target.is_file():
                    shutil.copymode(target, partial)
                yield file
            partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)


@contextmanager
def _removed_on_termination(path: Path) -> Iterator[None]:
    """SIGTERM ends Python without running any `finally` clause."""

    def remove_and_terminate(number: int, frame: object) -> None:
        path.unlink(missing_ok=True)
        signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)

    is_main_thread = threading.current_thread() is threading.main_thread()
    if not is_main_thread or signal.getsignal(signal.SIGTERM) != signal.SIG_DFL:
        yield
        return
    signal.signal(signal.SIGTERM, remove_and_terminate)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)


def check_seed(seed: int) -> None:
    if not isinstance(seed, Integral) or not 0 <= seed < 2**32:
        raise InputError(f"the seed must be a whole number from 0 to 2^32 - 1, not {seed!r}")


def thread_count() -> int:
    """The cores that this process may use, or NUMBA_NUM_THREADS if that is set."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    asked = os.environ.get("NUMBA_NUM_THREADS", "")
    return max(1, int(asked) if asked.isdigit() else cores or 1)


def printable(text: str) -> str:
    """A file's name may hold escape codes, line breaks, or bytes that are no text at all."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def say(message: str) -> None:
    with suppress(OSError):  # with standard error full, the exit status must still be right
        print("natstats: " + "\n  ".join(map(printable, message.split("\n  "))), file=sys.stderr)


def number(value: float, digits: int = 4) -> str:
    text = f"{value:,.0f}" if 1e4 <= abs(value) < 1e6 else f"{value + 0.0:.{digits}g}"
    return text.replace("e+0", "e").replace("e-0", "e-")


def without_numbers(message: str) -> str:
    """What warnings of one kind have in common."""
    return re.sub(r"\d+([,.e+-]+\d+)*", "", message)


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
