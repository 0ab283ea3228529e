"""Writing a file so that no failure leaves half of it."""

import io
import os
import shutil
import signal
import sys
import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from natstats._base.errors import InputError
from natstats._base.types import PathLike


@contextmanager
def atomic_write(path: PathLike) -> Iterator[BinaryIO]:
    """Open a file that replaces `path` only once it is complete, and keeps its mode.

    A pipe, a device or a standard stream is written to, and never replaced.
    """
    with (
        _naming_the_file(path),
        _write_through(path) if is_stream(path) else _replace(Path(path).resolve()) as file,
    ):
        yield file


@contextmanager
def _naming_the_file(path: PathLike) -> Iterator[None]:
    try:
        yield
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
            found = os.stat(path)
            # On Windows, pipes and devices all have the number 0.
            if found.st_ino and os.path.samestat(found, os.fstat(descriptor)):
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
        with removed_on_termination(partial):
            with partial.open("xb") as file:
                if target.is_file():
                    shutil.copymode(target, partial)
                yield file
            _rename(partial, target)
    finally:
        partial.unlink(missing_ok=True)


#: Seconds for which Windows is asked again to replace a file.
_PATIENCE = 2 if sys.platform == "win32" else 0


def _rename(source: Path, target: Path) -> None:
    """Windows refuses while anyone has the target open, as another run may for a moment."""
    deadline = time.monotonic() + _PATIENCE
    while time.monotonic() < deadline:
        with suppress(PermissionError):
            return os.replace(source, target)
        time.sleep(0.02)
    os.replace(source, target)


#: The files and folders that any thread has yet to complete.
_unfinished: set[Path] = set()


def remove_unfinished() -> None:
    """For a process that is about to end without running any `finally` clause."""
    for path in list(_unfinished):
        with suppress(OSError):
            shutil.rmtree(path) if path.is_dir() else path.unlink()


@contextmanager
def removed_on_termination(*paths: Path) -> Iterator[None]:
    """Have SIGTERM remove these, and those of other threads, which cannot handle a signal."""

    def remove_and_terminate(number: int, frame: object) -> None:
        remove_unfinished()
        signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)

    is_main_thread = threading.current_thread() is threading.main_thread()
    with ExitStack() as stack:
        _unfinished.update(paths)
        stack.callback(_unfinished.difference_update, paths)
        if is_main_thread and signal.getsignal(signal.SIGTERM) == signal.SIG_DFL:
            signal.signal(signal.SIGTERM, remove_and_terminate)
            stack.callback(signal.signal, signal.SIGTERM, signal.SIG_DFL)
        yield


@contextmanager
def locked(path: PathLike) -> Iterator[None]:
    """Keep other runs from updating this file meanwhile."""
    from filelock import FileLock

    target = Path(path).resolve()
    lock = target.with_name(f".{target.name}.lock")  # since the file itself is replaced
    with _naming_the_file(path), FileLock(lock):
        try:
            yield
        finally:
            # filelock starts anew if it finds that it has locked a deleted file. On Windows, an
            # open file cannot be deleted, and filelock removes it afterwards.
            with suppress(OSError):
                lock.unlink()
