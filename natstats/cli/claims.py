"""The commands that concern the papers: validate and fetch."""

import sys
from argparse import Namespace
from contextlib import redirect_stdout
from dataclasses import replace
from typing import TYPE_CHECKING

from natstats.cli.options import FORMAT_OPTION, OUTPUT_OPTIONS, Options, command, flag

if TYPE_CHECKING:
    from natstats.harness.validation import Validation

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
        "help": "whose searches to use: fast (default), reference, or your own module or .py file, "
        "which must pass `natstats check`",
    },
    "--baseline": {
        "metavar": "FILE",
        "help": "fail if a row has drifted from this baseline, or cannot be compared with it",
    },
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


def prepared(arguments: Namespace, seed: int, outputs: Namespace) -> "Validation":
    """Check the VALIDATE_OPTIONS, the paths of the outputs, and then the implementation."""
    from natstats.cli.outputs import guard
    from natstats.papers.validate import prepare

    names = ["papers", "implementation", "baseline", "update_baseline", "offline", "full"]
    options = {name: getattr(arguments, name) for name in [*names, "van_hateren", "brown"]}
    result = prepare(seed=seed, **options)
    inputs = [*(arguments.papers or []), arguments.implementation, arguments.baseline]
    inputs += [arguments.van_hateren, arguments.brown]
    updated = [arguments.baseline] * arguments.update_baseline
    guard(outputs, inputs, figures=result.figure_names, updated=updated)
    return replace(result.checked(), require_data=arguments.require_data)


@command(
    {
        "-k": {
            "dest": "keyword",
            "default": "",
            "metavar": "TEXT",
            "help": "only rows with this in their name or statement",
        },
        "-v --verbose": flag("list every row, with its statement, source, code and note"),
    },
    VALIDATE_OPTIONS,
    OUTPUT_OPTIONS,
)
def validate(arguments: Namespace) -> int:
    """Rerun the claims of the papers."""
    from natstats._base import say
    from natstats.cli.outputs import show
    from natstats.report.validation import outcome, report

    with redirect_stdout(sys.stderr):  # what a user's code prints would spoil the table
        result = prepared(arguments, arguments.seed, arguments).complete(arguments.keyword)
    if not result.ok:
        say(outcome(result))
    result = replace(result, listed=result.listed or arguments.verbose, page=arguments.html)
    show(report(result), arguments)
    return 2 if result.unwritten else int(not result.ok)


@command({"names": {"nargs": "*", "metavar": "NAME"}}, FORMAT_OPTION)
def fetch(arguments: Namespace) -> int:
    """List the data sets, or fetch those named."""
    from natstats._base import InputError
    from natstats.cli.outputs import print_out
    from natstats.harness.fetch import Fetcher
    from natstats.papers.datasets import (
        COLLECTION,
        DOWNLOADABLE,
        fetch_collection,
        image_folder,
        megabytes,
    )
    from natstats.report import Table
    from natstats.report.text import render

    known = {dataset.name: dataset for dataset in (*DOWNLOADABLE, COLLECTION)}
    if unknown := [name for name in arguments.names if name not in known]:
        raise InputError(f"no data set is named {unknown[0]}; try {', '.join(known)}")
    fetcher = Fetcher()
    fetched = {
        name: fetch_collection(fetcher) if known[name] is COLLECTION else fetcher.fetch(known[name])
        for name in arguments.names
    }
    facts = [(d, f"{megabytes(d):.1f} MB", not fetcher.lacking(d)) for d in DOWNLOADABLE]
    facts.append((COLLECTION, "13 GB", image_folder(fetcher).is_dir()))
    rows = [
        [d.name, size, "yes" if cached else "no", d.contents, d.terms] for d, size, cached in facts
    ]
    table = Table(["data set", "size", "cached", "contents", "terms"], rows)
    places = [
        f"{name}: {files[0].parent if files else 'out of reach'}" for name, files in fetched.items()
    ]
    print_out(render([table, f"The cache is {fetcher.cache}", *places], arguments.format))
    return 0 if all(fetched.values()) else 1
