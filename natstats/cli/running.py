"""Running a command, and turning whatever ends it into a message and an exit status."""

import argparse
import io
import os
import sys
import traceback
import warnings
from collections.abc import Sequence
from contextlib import suppress
from typing import NoReturn

from natstats._base import InputError, remove_unfinished, say, without_numbers
from natstats.cli.parser import parser


def _run(arguments: argparse.Namespace) -> int:
    seen = set()

    def warn_once(message: Warning | str, *_: object, **__: object) -> None:
        if (kind := without_numbers(str(message))) not in seen:
            seen.add(kind)
            say(f"warning: {message}")

    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with warnings.catch_warnings():
            warnings.showwarning = warn_once
            status = arguments.run(arguments)
        print(end="", flush=True)  # a full disk should fail here, and not as Python exits
        return status
    except BrokenPipeError:
        raise
    except (InputError, OSError) as error:
        say(f"error: {error}")
    except MemoryError:
        say("error: the machine ran out of memory; --jobs 1 works on one image at a time")
    except ImportError as error:
        say(f"error: a library could not be loaded, so the installation needs repair: {error}")
    try:
        print(end="", flush=True)
    except OSError:
        _discard_output()
    return 2


def _discard_output() -> None:
    """Python would otherwise try again to write it as it exits, and change the exit status."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command, and return its exit status.

    That is 0 if all is well, 1 if a gate failed, 2 for bad usage, bad input or a fault of the
    machine, 3 for a bug, 130 after Ctrl-C, and 141 if the output pipe was closed.
    """
    arguments = parser().parse_args(argv)
    try:
        return _run(arguments)
    except KeyboardInterrupt:
        print("natstats: interrupted", file=sys.stderr)
        return 130
    except BrokenPipeError:  # as under `| head`
        _discard_output()
        return 141
    except Exception:  # Python's own status for a crash is 1, which a gate would take for a verdict
        traceback.print_exc()
        return 3


def run_and_exit() -> NoReturn:
    """The program itself. After Ctrl-C it does not wait for the threads that are still at work."""
    if (status := main()) == 130:
        remove_unfinished()
        with suppress(OSError):
            sys.stdout.flush()
        os._exit(status)
    sys.exit(status)
