"""Rerun the claims of the papers."""

from argparse import ArgumentParser, Namespace
from typing import Any

from natstats.cli.options import OUTPUT_OPTIONS, Options, add_options

#: Shared with the pytest plugin.
VALIDATE_OPTIONS: Options = {
    "--paper": {
        "action": "append",
        "dest": "papers",
        "metavar": "NAME",
        "help": "lpm2003, zw2009, carlsson2008, bsds300, or your own module or .py file; may be "
        "repeated (default: the first two)",
    },
    "--implementation": {
        "default": "fast",
        "metavar": "MODULE",
        "help": "whose searches to use: fast (default), reference, or your own module or .py file",
    },
    "--baseline": {"metavar": "FILE", "help": "fail if a row has drifted from this baseline"},
    "--update-baseline": {
        "action": "store_true",
        "help": "record the rows that run in the baseline",
    },
    "--offline": {"action": "store_true", "help": "fetch nothing; use the cache or stand-ins"},
    "--require-data": {"action": "store_true", "help": "fail if a data set is out of reach"},
    "--full": {
        "action": "store_true",
        "help": "use the paper's Monte Carlo sizes, and try other protocols for the rows that "
        "differ",
    },
    "--van-hateren": {"metavar": "DIR", "help": "your own folder of van Hateren's .iml files"},
    "--brown": {"metavar": "DIR", "help": "your own folder of Brown's .bin range scans"},
}


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "-k", dest="keyword", default="", metavar="TEXT", help="only rows with this in their name"
    )
    parser.add_argument(
        "-v", "--verbose", action="store_true", help="list every row, with its note"
    )
    add_options(parser, VALIDATE_OPTIONS, OUTPUT_OPTIONS)


def suite_options(arguments: Namespace) -> dict[str, Any]:
    """Those of VALIDATE_OPTIONS that `validate` takes."""
    names = ["papers", "implementation", "baseline", "update_baseline"]
    return {n: getattr(arguments, n) for n in [*names, "offline", "full", "van_hateren", "brown"]}


def check_baseline_is_safe(baseline: str | None, *outputs: str | None) -> None:
    import os

    from natstats._base import InputError

    if baseline and os.path.realpath(baseline) in map(os.path.realpath, filter(None, outputs)):
        raise InputError(f"{baseline}: an output would overwrite the baseline")


def run(arguments: Namespace) -> int:
    import sys
    from contextlib import redirect_stdout
    from dataclasses import replace

    from natstats.cli.outputs import check_paths, check_writable, report, say
    from natstats.papers.validate import validate

    check_paths(arguments)
    check_baseline_is_safe(arguments.baseline, arguments.json, arguments.html)
    if arguments.update_baseline:
        check_writable(arguments.baseline, folder=None)
    with redirect_stdout(sys.stderr):  # what a user's code prints would spoil the table
        result = validate(
            keyword=arguments.keyword, seed=arguments.seed, **suite_options(arguments)
        )
    lacking = arguments.require_data and any(row.unreached for row in result._rows)
    if lacking:
        say("--require-data was given, and a data set is out of reach")
    if not result.ok:
        say("a row has drifted, or its verdict is not the one that its claim expects")
    listed = result._listed or arguments.verbose
    report(replace(result, _listed=listed, _page=arguments.html), arguments)
    return int(lacking or not result.ok)
