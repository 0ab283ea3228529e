"""Test whether two sets of images differ."""

from argparse import ArgumentParser, Namespace

from natstats.cli.options import OUTPUT_OPTIONS, READ_OPTIONS, add_options


def add_arguments(parser: ArgumentParser) -> None:
    add_options(parser, READ_OPTIONS, OUTPUT_OPTIONS)
    for side in "AB":
        parser.add_argument(
            side.lower(), metavar=side, help="a file, folder, quoted glob or summary"
        )
    parser.add_argument("--paired", action="store_true", help="match the files by name")
    parser.add_argument(
        "--fail-if-different", action="store_true", help="exit with 1 if they differ"
    )


def run(arguments: Namespace) -> int:
    from natstats._base import InputError
    from natstats.cli.outputs import check_paths, report
    from natstats.cli.reading import open_batch
    from natstats.stats.comparison import run_comparison, why_undecidable

    check_paths(arguments)
    with open_batch(arguments) as batch:
        result = run_comparison(
            arguments.a, arguments.b, batch, paired=arguments.paired, seed=arguments.seed
        )
    report(result, arguments)
    if arguments.fail_if_different and not result.decidable:
        raise InputError(
            f"there are too few images to decide, so this gate could never fail: "
            f"{why_undecidable(result)}"
        )
    return int(arguments.fail_if_different and result.different)
