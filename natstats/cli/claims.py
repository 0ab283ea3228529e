"""The commands that concern the papers: validate and fetch."""

from argparse import Namespace
from typing import Any

from natstats.cli.options import FORMAT_OPTION, OUTPUT_OPTIONS, Options, command, flag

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


def suite_options(arguments: Namespace) -> dict[str, Any]:
    """Those of VALIDATE_OPTIONS that `validate` takes."""
    names = ["papers", "implementation", "baseline", "update_baseline"]
    return {n: getattr(arguments, n) for n in [*names, "offline", "full", "van_hateren", "brown"]}


def check_baseline_is_safe(baseline: str | None, *outputs: str | None) -> None:
    import os

    from natstats._base import InputError

    if baseline and os.path.realpath(baseline) in map(os.path.realpath, filter(None, outputs)):
        raise InputError(f"{baseline}: an output would overwrite the baseline")


@command(
    {
        "-k": {
            "dest": "keyword",
            "default": "",
            "metavar": "TEXT",
            "help": "only rows with this in their name",
        },
        "-v --verbose": flag("list every row, with its note"),
    },
    VALIDATE_OPTIONS,
    OUTPUT_OPTIONS,
)
def validate(arguments: Namespace) -> int:
    """Rerun the claims of the papers."""
    import sys
    from contextlib import redirect_stdout
    from dataclasses import replace

    from natstats._base import say
    from natstats.cli.outputs import check_paths, check_writable, show
    from natstats.papers.validate import validate
    from natstats.report.validation import report

    check_paths(arguments)
    check_baseline_is_safe(arguments.baseline, arguments.json, arguments.html)
    if arguments.update_baseline:
        check_writable(arguments.baseline, folder=None)
    with redirect_stdout(sys.stderr):  # what a user's code prints would spoil the table
        result = validate(
            keyword=arguments.keyword, seed=arguments.seed, **suite_options(arguments)
        )
    lacking = arguments.require_data and any(row.unreached for row in result.rows)
    if lacking:
        say("--require-data was given, and a data set is out of reach")
    if not result.ok:
        say("a row has drifted, or its verdict is not the one that its claim expects")
    listed = result.listed or arguments.verbose
    show(report(replace(result, listed=listed, page=arguments.html)), arguments)
    return int(lacking or not result.ok)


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
