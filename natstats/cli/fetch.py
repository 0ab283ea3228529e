"""List the data sets, or fetch those named."""

from argparse import ArgumentParser, Namespace

from natstats.cli.options import FORMAT_OPTION, add_options


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("names", nargs="*", metavar="NAME")
    add_options(parser, FORMAT_OPTION)


def run(arguments: Namespace) -> int:
    from natstats._base import InputError
    from natstats.cli.outputs import print_out
    from natstats.harness.fetch import Fetcher
    from natstats.papers.collection import COLLECTION, fetch_collection, image_folder
    from natstats.papers.datasets import DOWNLOADABLE, megabytes
    from natstats.report.tables import Table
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
