"""The command line. Each command is a module with `add_arguments` and `run`.

Those modules import what they need inside `run`, so that `--help` is instant.
"""

import argparse
import io
import os
import sys
import traceback
import warnings
from collections.abc import Sequence
from importlib import import_module
from importlib.metadata import version
from importlib.util import find_spec

_COMMANDS = (
    "validate",
    "check",
    "fetch",
    "analyze",
    "compare",
    "rank",
    "likelihood",
    "leaderboard",
)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="natstats", description="Natural image statistics, checked."
    )
    parser.add_argument("--version", action="version", version=f"natstats {version('natstats')}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name in _COMMANDS:
        if not find_spec(f"natstats.cli.{name}"):
            continue
        module = import_module(f"natstats.cli.{name}")
        # An abbreviation that works today would break as soon as a similar flag is added.
        command = commands.add_parser(
            name, help=module.__doc__, description=module.__doc__, allow_abbrev=False
        )
        module.add_arguments(command)
        command.set_defaults(run=module.run)
    return parser


def _run(arguments: argparse.Namespace) -> int:
    from natstats._base import InputError
    from natstats.cli.outputs import say

    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: say(f"warning: {message}")
            return arguments.run(arguments)
    except InputError as error:
        say(f"error: {error}")
        return 2


def main(argv: Sequence[str] | None = None) -> int:
    """Exit status: 0 fine, 1 a gate failed, 2 bad usage or input, 3 a bug, 130 interrupted."""
    arguments = _parser().parse_args(argv)
    try:
        return _run(arguments)
    except KeyboardInterrupt:
        print("natstats: interrupted", file=sys.stderr)
        return 130
    except BrokenPipeError:  # as under `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except Exception:  # Python's own status for a crash is 1, which a gate would take for a verdict
        traceback.print_exc()
        return 3
