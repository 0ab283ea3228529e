"""Check your implementation of the searches against the reference."""

import os
import sys
from argparse import ArgumentParser, Namespace
from contextlib import redirect_stdout

from natstats.cli.options import OUTPUT_OPTIONS, add_options


def add_arguments(parser: ArgumentParser) -> None:
    add_options(
        parser, {flag: kind for flag, kind in OUTPUT_OPTIONS.items() if flag != "--figures"}
    )
    parser.set_defaults(figures=None)
    parser.add_argument(
        "module", metavar="MODULE", help="a dotted name, a .py file, fast or reference"
    )


def run(arguments: Namespace) -> int:
    from natstats._base import InputError
    from natstats.cli.outputs import check_paths, report
    from natstats.harness.check import check

    check_paths(arguments)
    for output in filter(None, (arguments.json, arguments.html)):
        if os.path.realpath(output) == os.path.realpath(arguments.module):
            raise InputError(f"{output}: the output would overwrite the module")
    with redirect_stdout(sys.stderr):  # what a user's code prints would spoil the table
        result = check(arguments.module, seed=arguments.seed)
    report(result, arguments)
    return 0 if result.ok else 1
