"""Rank sets of images by their distance from a reference."""

import math
from argparse import ArgumentParser, Namespace

from natstats.cli.options import OUTPUT_OPTIONS, READ_OPTIONS, add_options


def add_arguments(parser: ArgumentParser) -> None:
    add_options(parser, READ_OPTIONS, OUTPUT_OPTIONS)
    parser.add_argument(
        "reference", metavar="REFERENCE", help="a file, folder, quoted glob or summary"
    )
    parser.add_argument(
        "candidates", nargs="+", metavar="CANDIDATE", help="a file, folder or quoted glob"
    )
    parser.add_argument("--paired", action="store_true", help="match the files by name")
    parser.add_argument(
        "--maps", metavar="DIR", help="save a map of where each image departs from the reference"
    )
    parser.add_argument(
        "--fail-above",
        type=float,
        metavar="BITS",
        help="exit with 1 if the whole interval of a distance or a contrast lies above this",
    )


def run(arguments: Namespace) -> int:
    from natstats._base import InputError, check_seed
    from natstats.cli.outputs import check_paths, check_writable, report, say
    from natstats.cli.reading import open_batch
    from natstats.images.sources import listed
    from natstats.stats.ranking import LEAST_IMAGES, LEAST_PATCHES, run_ranking, write_maps

    limit, candidates = arguments.fail_above, {name: name for name in arguments.candidates}
    if limit is not None and not 0 <= limit < math.inf:
        raise InputError(f"--fail-above takes a number of bits that is 0 or more, not {limit}")
    if len(candidates) < len(arguments.candidates):
        raise InputError("a candidate is given twice")
    check_seed(arguments.seed)
    check_paths(arguments)
    check_writable(folder=arguments.maps)
    with open_batch(arguments) as batch:
        result = run_ranking(arguments.reference, candidates, batch, paired=arguments.paired)

    def save_maps() -> None:
        with open_batch(arguments) as batch:
            write_maps(result, {name: listed(name) for name in candidates}, batch, arguments.maps)

    report(result, arguments, *([save_maps] if arguments.maps else []))
    if limit is None:
        return 0
    if few := [candidate.name for candidate in result.candidates if not candidate.decidable]:
        raise InputError(
            f"{', '.join(few)}: there are too few images to decide: the gate needs at least "
            f"{LEAST_IMAGES} images and {LEAST_PATCHES:,} high-contrast patches on each side"
        )
    failed = [c.name for c in result.candidates if max(c.distance.low, c.contrast.low) > limit]
    for name in failed:
        say(f"{name} is more than {limit:g} bits from the reference")
    return int(bool(failed))
