"""The parser of the command line, built from the commands' own declarations."""

import argparse
from importlib.metadata import version

from natstats.cli.options import COMMANDS


def parser() -> argparse.ArgumentParser:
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
