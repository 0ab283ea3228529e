"""The command line's arguments. The work is in `natstats.report.commands`."""

import argparse
import os
import sys
import traceback
from collections.abc import Sequence
from importlib.metadata import version
from typing import Any

#: Shared with `pytest validation/`.
VALIDATE_OPTIONS: dict[str, dict[str, Any]] = {
    "--offline": {"action": "store_true", "help": "fetch nothing; use the cache or stand-ins"},
    "--require-data": {"action": "store_true", "help": "fail if a data set is out of reach"},
    "--full": {
        "action": "store_true",
        "help": "use the paper's Monte Carlo sizes, and vary the likelihood protocol",
    },
    "--van-hateren": {"metavar": "DIR", "help": "your own folder of van Hateren's .iml files"},
    "--brown": {"metavar": "DIR", "help": "your own folder of Brown's .bin range scans"},
}
OUTPUT_OPTIONS: dict[str, dict[str, Any]] = {
    "--seed": {
        "type": int,
        "default": 0,
        "metavar": "N",
        "help": "of all random draws (default: 0)",
    },
    "--json": {"metavar": "FILE", "help": "write the results as JSON"},
    "--html": {"metavar": "FILE", "help": "write one self-contained page"},
    "--figures": {"metavar": "DIR", "help": "save the figures as PDF and PNG"},
}
_READ_OPTIONS: dict[str, dict[str, Any]] = {
    "--kind": {
        "choices": ["optical", "range", "disparity"],
        "default": "optical",
        "help": "default: optical",
    },
    "--transfer": {
        "choices": ["auto", "srgb", "linear", "log"],
        "default": "auto",
        "help": "how values are encoded (default: sRGB for 8-bit photographs, otherwise linear)",
    },
    "--missing": {"type": float, "metavar": "VALUE", "help": "a further code for a missing pixel"},
    "--variable": {"metavar": "NAME", "help": "the array to take from .mat, .npz and .exr files"},
    "--strict": {
        "action": "store_true",
        "help": "stop at an unusable file, instead of skipping it",
    },
    "--jobs": {
        "type": int,
        "metavar": "N",
        "help": "images to work on at once (default: all cores)",
    },
    "--scheduler": {"metavar": "ADDRESS", "help": "work on this Dask cluster"},
}


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="natstats", description="Natural image statistics, checked."
    )
    parser.add_argument("--version", action="version", version=f"natstats {version('natstats')}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, summary: str, *shared: dict[str, Any]) -> argparse.ArgumentParser:
        # An abbreviation that works today would break as soon as a similar flag is added.
        sub = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        for options in shared:
            for flag, settings in options.items():
                sub.add_argument(flag, **settings)
        return sub

    sub = command("validate", "rerun the papers' claims", VALIDATE_OPTIONS, OUTPUT_OPTIONS)
    sub.add_argument("-k", dest="keyword", default="", metavar="TEXT", help="only rows named so")

    sub = command("fetch", "list the data sets, or fetch those named")
    sub.add_argument("names", nargs="*", metavar="NAME")

    sub = command(
        "analyze", "hold images against the published statistics", _READ_OPTIONS, OUTPUT_OPTIONS
    )
    sub.add_argument("paths", nargs="+", metavar="PATH", help="files, folders, globs or summaries")
    sub.add_argument("--save", metavar="FILE", help="save the summary, to merge or compare later")
    sub.add_argument("--points", metavar="FILE", help="export the sphere points as .npy or .mat")

    sub = command(
        "compare", "test whether two sets of images differ", _READ_OPTIONS, OUTPUT_OPTIONS
    )
    for side in "AB":
        sub.add_argument(side.lower(), metavar=side, help="a file, folder, quoted glob or summary")
    sub.add_argument("--paired", action="store_true", help="match the files by name")
    sub.add_argument("--fail-if-different", action="store_true", help="exit with 1 if they differ")

    sub = command("likelihood", "score density models on images", _READ_OPTIONS, OUTPUT_OPTIONS)
    sub.add_argument("paths", nargs="+", metavar="PATH", help="files, folders or globs")
    sub.add_argument("--patch-size", type=int, default=16, metavar="N", help="default: 16")
    sub.add_argument("--components", type=int, metavar="N", help="default: half the pixels")
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    """Exit status: 0 fine, 1 a gate failed, 2 bad usage or input, 3 a bug, 130 interrupted."""
    arguments = _parser().parse_args(argv)
    try:
        from natstats.report import commands

        return commands.run(arguments)
    except KeyboardInterrupt:
        print("natstats: interrupted", file=sys.stderr)
        return 130
    except BrokenPipeError:  # as under `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except Exception:  # Python's own status for a crash is 1, which a gate would take for a verdict
        traceback.print_exc()
        return 3
