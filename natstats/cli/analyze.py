"""Hold your images against the published statistics."""

from argparse import ArgumentParser, Namespace
from functools import partial
from pathlib import Path

from natstats.cli.options import OUTPUT_OPTIONS, READ_OPTIONS, add_options


def add_arguments(parser: ArgumentParser) -> None:
    add_options(parser, READ_OPTIONS, OUTPUT_OPTIONS)
    parser.add_argument(
        "paths", nargs="+", metavar="PATH", help="files, folders, globs or summaries"
    )
    parser.add_argument(
        "--save", metavar="FILE", help="save the summary, to merge or compare later"
    )
    parser.add_argument("--points", metavar="FILE", help="export the sphere points as .npy or .mat")


def run(arguments: Namespace) -> int:
    from natstats._base import Array, InputError
    from natstats.cli.outputs import check_paths, report, write_points
    from natstats.cli.reading import open_batch
    from natstats.stats.summarize import gather

    check_paths(arguments)
    if arguments.points and Path(arguments.points).suffix.lower() not in (".npy", ".mat"):
        raise InputError(f"{arguments.points}: --points writes .npy or .mat")
    points: list[Array] = []
    with open_batch(arguments) as batch:
        on_points = points.append if arguments.points else None
        summary = gather(arguments.paths, batch, arguments.seed, on_points)
    writers = []
    if arguments.save:
        writers.append(partial(summary.save, arguments.save))
    if arguments.points:
        writers.append(partial(write_points, points, arguments.points))
    report(summary, arguments, *writers)
    return 0
