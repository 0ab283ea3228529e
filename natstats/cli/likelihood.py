"""Score density models on your images."""

from argparse import ArgumentParser, Namespace

from natstats.cli.options import OUTPUT_OPTIONS, READ_OPTIONS, add_options


def add_arguments(parser: ArgumentParser) -> None:
    add_options(parser, READ_OPTIONS, OUTPUT_OPTIONS)
    parser.add_argument("paths", nargs="+", metavar="PATH", help="files, folders or globs")
    parser.add_argument(
        "--patch-size", type=int, default=16, metavar="N", help="at most 32 (default: 16)"
    )
    parser.add_argument("--components", type=int, metavar="N", help="default: half the pixels")


def run(arguments: Namespace) -> int:
    from natstats.cli.outputs import check_paths, report
    from natstats.cli.reading import open_batch
    from natstats.stats.likelihood_table import tabulate_likelihoods

    check_paths(arguments)
    sizes = {"patch_size": arguments.patch_size, "components": arguments.components}
    with open_batch(arguments) as batch:
        result = tabulate_likelihoods(arguments.paths, batch, seed=arguments.seed, **sizes)
    report(result, arguments)
    return 0
