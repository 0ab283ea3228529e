"""List the data sets, or fetch those named."""

from argparse import ArgumentParser, Namespace

from tabulate import tabulate

from natstats.cli.options import FORMAT_OPTION, add_options


def add_arguments(parser: ArgumentParser) -> None:
    add_options(parser, FORMAT_OPTION)
    parser.add_argument("names", nargs="*", metavar="NAME")


def run(arguments: Namespace) -> int:
    from natstats._base import InputError
    from natstats.harness import registry
    from natstats.harness.fetch import Fetcher

    if unknown := [name for name in arguments.names if name not in registry.DATASETS]:
        raise InputError(f"no data set is named {unknown[0]}; try {', '.join(registry.DATASETS)}")
    fetcher = Fetcher()
    fetched = {name: fetcher.fetch(name) for name in arguments.names}
    rows = []
    for name, dataset in registry.DATASETS.items():
        size = sum(source.size or 0 for source in registry.sources(name))
        shown = f"{size / 1e6:.1f} MB" if size else "13 GB"
        rows.append(
            [name, shown, "yes" if fetcher.is_cached(name) else "no", dataset.what, dataset.terms]
        )
    print(tabulate(rows, ["data set", "size", "cached", "contents", "terms"]))
    print(f"\nThe cache is {fetcher.cache}")
    for name, files in fetched.items():
        print(f"{name}: {files[0].parent if files else 'out of reach'}")
    return 0 if all(fetched.values()) else 1
