"""The command line. Commands import what they need as they run, so that `--help` is instant."""

import argparse
import io
import os
import sys
import traceback
import warnings
from argparse import BooleanOptionalAction, Namespace
from collections.abc import Callable, Sequence
from importlib.metadata import version
from typing import Any

from natstats._base import InputError, say, without_numbers

Options = dict[str, dict[str, Any]]


def option(metavar: str | tuple[str, ...], help: str, **settings: Any) -> dict[str, Any]:
    return {"metavar": metavar, "help": help, **settings}


def flag(help: str) -> dict[str, Any]:
    return {"action": "store_true", "help": help}


FORMAT_OPTION: Options = {
    "--format": {
        "choices": ["plain", "markdown", "latex", "csv"],
        "default": "plain",
        "help": "how to print tables (default: plain)",
    }
}
OUTPUT_OPTIONS: Options = {
    "--seed": option("N", "the seed of all random draws (default: 0)", type=int, default=0),
    "--json": option("FILE", "write the results as JSON"),
    "--html": option("FILE", "write one self-contained page"),
    "--figures": option("DIR", "save the figures as PDF and PNG"),
    **FORMAT_OPTION,
}
READ_OPTIONS: Options = {
    "--kind": {
        "choices": ["optical", "range", "disparity"],
        "default": "optical",
        "help": "default: optical",
    },
    "--transfer": option(
        "{auto,srgb,linear,log}",
        "how values are encoded, for all sets or for each, as in auto,srgb (default: as "
        "the file declares, or else sRGB for 8-bit photographs and linear for the rest)",
        default="auto",
    ),
    "--missing": option("VALUE", "a further code for a missing pixel", type=float),
    "--variable": option("NAME", "the array to take from .mat, .npz and .exr files"),
    "--channel-axis": option(
        "AXIS",
        "the axis of an array that holds its colours, where its shape does not say",
        type=int,
    ),
    "--value-range": option(
        ("LOW", "HIGH"), "the stored values of black and white, such as -1 1", type=float, nargs=2
    ),
    "--strict": {
        "action": BooleanOptionalAction,
        "help": "stop at an unusable file, instead of skipping it (default: only in a gate)",
    },
    "--jobs": option("N", "images to work on at once (default: all cores)", type=int),
    "--scheduler": option("ADDRESS", "work on this Dask cluster"),
}


Command = Callable[[Namespace], int]
#: By name, each command and its arguments.
COMMANDS: dict[str, tuple[Command, Options]] = {}


def command(*groups: Options) -> Callable[[Command], Command]:
    """Declare the command of this function's name. Its docstring is the help."""

    def register(run: Command) -> Command:
        COMMANDS[run.__name__] = run, {k: v for group in groups for k, v in group.items()}
        return run

    return register


def _parser() -> argparse.ArgumentParser:
    from natstats.cli import claims, code, images  # noqa: F401  (they declare the commands)

    parser = argparse.ArgumentParser(
        prog="natstats", description="Natural image statistics, checked."
    )
    parser.add_argument("--version", action="version", version=f"natstats {version('natstats')}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, (run, options) in COMMANDS.items():
        # An abbreviation that works today would break as soon as a similar flag is added.
        command = commands.add_parser(
            name, help=run.__doc__, description=run.__doc__, allow_abbrev=False
        )
        for flags, settings in options.items():
            command.add_argument(*flags.split(), **settings)
        command.set_defaults(run=run)
    return parser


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
    arguments = _parser().parse_args(argv)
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
