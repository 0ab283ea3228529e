"""The commands that concern the papers: validate and fetch."""

import os
import sys
from argparse import Namespace
from contextlib import redirect_stdout
from dataclasses import fields, replace
from pathlib import Path
from typing import TYPE_CHECKING

from natstats.cli.options import (
    FORMAT_OPTION,
    OUTPUT_OPTIONS,
    TOLERANCE_OPTION,
    Options,
    command,
    flag,
    option,
)

if TYPE_CHECKING:
    from natstats.harness.validation import Plan, Validation

_PAPER = (
    "lpm2003 and zw2009 (the default), carlsson2008, theis2011, bsds300, "
    "or your own module or .py file"
)
_CODE = "fast (default), reference, or your own module or .py file"
#: Shared with the pytest plugin.
VALIDATE_OPTIONS: Options = {
    "--paper": option("NAME", f"{_PAPER}; may be repeated", action="append", dest="papers"),
    "--implementation": option("MODULE", f"whose functions to use: {_CODE}", default="fast"),
    "--baseline": option("FILE", "fail if a row has drifted from FILE, or cannot be compared"),
    "--update-baseline": flag("record the rows that run in the baseline"),
    "--against": option("REV", "fail if a row has drifted from what this git revision gives"),
    **TOLERANCE_OPTION,
    "--offline": flag("fetch nothing; use the cache or stand-ins"),
    "--require-data": flag("fail if a data set is out of reach"),
    "--full": flag("use the paper's Monte Carlo sizes, and try other protocols for what differs"),
    "--quick": flag("use smaller Monte Carlo samples, for a slow implementation"),
    "--van-hateren": option("DIR", "your own folder of van Hateren's .iml files"),
    "--brown": option("DIR", "your own folder of Brown's .bin range scans"),
}
_ROWS: Options = {
    "-k": option("TEXT", "only rows with TEXT in name or statement", dest="keyword", default=""),
    "-v --verbose": flag("list every row, with its statement, source, code and note"),
}


def planned(arguments: Namespace, default_baseline: Path | None = None) -> "Plan":
    """Check the VALIDATE_OPTIONS, the paths of the outputs, and then the implementation."""
    from natstats.cli.overwriting import guard, make_absolute
    from natstats.harness.checks import parse_tolerances
    from natstats.harness.figures import figure_names
    from natstats.harness.row import Row
    from natstats.papers import against
    from natstats.papers.planning import Options as RunOptions

    make_absolute(arguments)
    baseline = arguments.baseline or default_baseline
    named = [*(arguments.papers or []), arguments.implementation, baseline]
    inputs = [os.path.abspath(x) for x in (*named, arguments.van_hateren, arguments.brown) if x]
    updated = [os.path.abspath(baseline)] if baseline and arguments.update_baseline else []

    def guard_outputs(rows: list[Row]) -> None:
        own = {row.dataset for row in rows if row.dataset and row.dataset.base_url}
        data = [dataset.url(file) for dataset in own for file in dataset.files]  # perhaps on disk
        guard(arguments, inputs + data, figures=lambda: figure_names(rows), updated=updated)

    names = vars(arguments).keys() & {field.name for field in fields(RunOptions)}
    given = {name: getattr(arguments, name) for name in names}
    options = RunOptions(**given, tolerances=parse_tolerances(arguments.tolerance))
    return against.planned(options, default_baseline=default_baseline, guard=guard_outputs)


def written(result: "Validation", arguments: Namespace) -> "Validation":
    """Write the outputs. One that fails changes the outcome, so the JSON comes last."""
    from natstats._base import InputError
    from natstats.cli.outputs import write
    from natstats.report.validation import report

    for output in ("figures", "html", "json"):
        try:
            write(report(result), **{output: getattr(arguments, output)})
        except InputError as error:
            errors = dict.fromkeys(filter(None, [result.error, str(error)]))
            result = replace(result, error="; ".join(errors))
    return result


@command(_ROWS, VALIDATE_OPTIONS, OUTPUT_OPTIONS)
def validate(arguments: Namespace) -> int:
    """Rerun the claims of the papers."""
    from natstats._base import InputError, say, tune_for_threads
    from natstats.cli.outputs import print_out
    from natstats.report import as_text
    from natstats.report.validation import failures, report

    tune_for_threads()
    with redirect_stdout(sys.stderr):  # what a user's code prints would spoil the table
        result = planned(arguments).carry_out(arguments.keyword)
    for row in result.rows:
        if row.error and not isinstance(row.error, InputError):  # our own bug, or the machine's
            raise row.error
    result = written(replace(result, listed=result.listed or arguments.verbose), arguments)
    if arguments.format == "csv":  # which holds the rows alone
        for line in [*failures(result), result.outcome.last_line]:
            say(line)
    elif not (result.ok or sys.stdout.isatty()):  # the log of a failed job should say why
        for line in [
            *(f"error: {x.error}" for x in result.rows if x.error),
            result.outcome.last_line,
        ]:
            say(line)
    print_out(as_text(report(result, page=arguments.html), arguments.format))
    return result.outcome.status


@command({"names": {"nargs": "*", "metavar": "NAME"}}, FORMAT_OPTION)
def fetch(arguments: Namespace) -> int:
    """List the data sets, or fetch those named."""
    from natstats._base import InputError
    from natstats.cli.outputs import print_out
    from natstats.harness.fetch import Fetcher
    from natstats.papers import datasets
    from natstats.report import Table, render

    fetcher = Fetcher()
    known = {dataset.name: dataset for dataset in (*datasets.DOWNLOADABLE, datasets.COLLECTION)}
    if unknown := [name for name in arguments.names if name not in known]:
        raise InputError(f"no data set is named {unknown[0]}; try {', '.join(known)}")
    fetched = {
        name: fetcher.fetch(known[name])
        if known[name].files
        else datasets.fetch_collection(fetcher)
        for name in arguments.names
    }
    rows = [datasets.describe(fetcher, dataset) for dataset in known.values()]
    table = Table(["data set", "size", "cached", "contents", "terms"], rows)
    places = [
        f"{name}: {files[0].parent if files else 'out of reach'}" for name, files in fetched.items()
    ]
    print_out(render([table, f"The cache is {fetcher.cache}", *places], arguments.format))
    return 0 if all(fetched.values()) else 1
