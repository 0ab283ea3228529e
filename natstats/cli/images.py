"""The commands that read images: analyze, compare, rank and likelihood."""

import math
from argparse import Namespace
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from natstats._base import Array, InputError, check_seed, locked
from natstats.cli.cluster import WorkerWatch, connected
from natstats.cli.options import OUTPUT_OPTIONS, READ_OPTIONS, Options, command, flag, option

if TYPE_CHECKING:
    from natstats.images.batch import Batch


_SET = "a file, folder, quoted glob or summary"


def _pair_options(tolerance: float) -> Options:
    return {
        "--paired": flag("match the files by name"),
        "--picture-tolerance": option(
            "PERCENT",
            "allow for noise: how far a copy's tiles may be from its original's, in percent of "
            f"white. At 0, a pair must be equal (default: {tolerance:g})",
            type=float,
            default=tolerance,
        ),
    }


@command(
    READ_OPTIONS,
    OUTPUT_OPTIONS,
    {
        "paths": option("PATH", "files, folders, globs or summaries", nargs="+"),
        "--save": option("FILE", "save the summary, to merge or compare later"),
        "--points": option("FILE", "export the sphere points as .npy or .mat"),
    },
)
def analyze(arguments: Namespace) -> int:
    """Hold your images against the published statistics."""
    from natstats.cli.outputs import show
    from natstats.cli.overwriting import check_replaceable, guard
    from natstats.images.arrays import is_saved_summary, save_points
    from natstats.report.summary import set_figures, summary_report
    from natstats.sets.summarizing import gather

    guard(arguments, arguments.paths, figures=set_figures)
    if arguments.points and Path(arguments.points).suffix.lower() not in (".npy", ".mat"):
        raise InputError(f"{arguments.points}: --points writes .npy or .mat")

    def write(option: str, writer: Callable[[str], None]) -> None:
        name = getattr(arguments, option)
        check_replaceable(name, option)  # a file may have appeared during the run
        writer(name)

    points: list[Array] = []
    # Another run may be adding to the same summary, between our reading and our writing.
    may_grow = arguments.save and is_saved_summary(arguments.save)
    with locked(arguments.save) if may_grow else nullcontext():
        with _batches(arguments) as (batch,):
            on_points = points.append if arguments.points else None
            summary = gather(arguments.paths, batch, arguments.seed, on_points)
        writers = [partial(write, "save", summary.save)] if arguments.save else []
        if arguments.points:
            writers.append(partial(write, "points", partial(save_points, points)))
        show(summary_report(summary), arguments, *writers)
    return 0


@command(
    READ_OPTIONS,
    OUTPUT_OPTIONS,
    {side.lower(): option(side, _SET) for side in "AB"},
    _pair_options(tolerance=0),
    {
        "--fail-if-different": flag("exit with 1 if they differ"),
        "-v --verbose": flag("list every feature, and not only those that differ"),
    },
)
def compare(arguments: Namespace) -> int:
    """Test whether two sets of images differ."""
    from natstats.cli.image_gates import check_other_files, status_of_comparison
    from natstats.cli.outputs import show
    from natstats.cli.overwriting import guard
    from natstats.report.comparison import comparison_report
    from natstats.report.summary import set_figures
    from natstats.sets.comparison import run_comparison

    guard(arguments, [arguments.a, arguments.b], figures=partial(set_figures, compared=True))
    if arguments.fail_if_different:
        check_other_files(arguments.a, arguments.b)
    with _batches(arguments, 2, is_gate=arguments.fail_if_different) as both:
        result = run_comparison(
            arguments.a,
            arguments.b,
            both,
            paired=arguments.paired,
            seed=arguments.seed,
            tolerance=arguments.picture_tolerance,
        )
    show(comparison_report(result, arguments.verbose), arguments)
    return status_of_comparison(result) if arguments.fail_if_different else 0


@command(
    READ_OPTIONS,
    OUTPUT_OPTIONS,
    _pair_options(tolerance=10),
    {
        "reference": option("REFERENCE", _SET),
        "candidates": option("CANDIDATE", "a file, folder or quoted glob", nargs="+"),
        "--maps": option("DIR", "save a map of where each image departs from the reference"),
        "--ssim": flag("add scikit-image's PSNR and SSIM of the pairs"),
        "--fail-above": option(
            "BITS",
            "pass only if the whole intervals of each distance and contrast are below this, and "
            "no frame fails",
            type=float,
        ),
    },
)
def rank(arguments: Namespace) -> int:
    """Rank sets of images by their distance from a reference."""
    from natstats.cli.image_gates import check_other_files, status_of_ranking
    from natstats.cli.outputs import show
    from natstats.cli.overwriting import guard
    from natstats.report.ranking import FIGURES, report
    from natstats.sets import ranking
    from natstats.sets.spool import Spool

    limit, candidates = arguments.fail_above, {name: name for name in arguments.candidates}
    if limit is not None and not 0 <= limit < math.inf:
        raise InputError(f"--fail-above takes a number of bits that is 0 or more, not {limit}")
    if len(candidates) < len(arguments.candidates):
        raise InputError("a candidate is given twice")
    check_seed(arguments.seed)
    guard(arguments, [arguments.reference, *candidates], figures=lambda: FIGURES)
    if limit is not None:
        for name in candidates:
            check_other_files(arguments.reference, name)
    options = ranking.Options(arguments.paired, arguments.ssim, arguments.picture_tolerance, limit)
    with (
        _batches(arguments, 1 + len(candidates), is_gate=limit is not None) as readers,
        closing(Spool()) as spool,
    ):
        result, writers = ranking.run_ranking(
            arguments.reference, candidates, readers, spool, options, arguments.maps
        )
        show(report(result), arguments, *writers)
    return 0 if limit is None else status_of_ranking(result, limit)


@command(
    READ_OPTIONS,
    OUTPUT_OPTIONS,
    {
        "paths": option("PATH", "files, folders or globs", nargs="+"),
        "--patch-size": option("N", "at most 32 (default: 16)", type=int, default=16),
        "--components": option("N", "default: half the pixels", type=int),
    },
)
def likelihood(arguments: Namespace) -> int:
    """Score density models on your images."""
    from natstats.cli.outputs import show
    from natstats.cli.overwriting import guard
    from natstats.report.likelihood import likelihood_report
    from natstats.sets.likelihood_table import tabulate_likelihoods

    guard(arguments, arguments.paths, figures=lambda: ["likelihood"])
    with _batches(arguments) as (batch,):
        result = tabulate_likelihoods(
            arguments.paths, batch, arguments.seed, arguments.patch_size, arguments.components
        )
    show(likelihood_report(result), arguments)
    return 0


@contextmanager
def _batches(
    arguments: Namespace, sets: int = 1, *, is_gate: bool = False
) -> Iterator[list["Batch"]]:
    """From the options for reading images to the workers that read each set."""
    from natstats.images.batch import Batch
    from natstats.images.read import Reader

    if arguments.jobs is not None and (arguments.jobs < 1 or arguments.scheduler):
        raise InputError("--jobs must be at least 1, and does not go with --scheduler")
    names = "kind", "missing", "variable", "channel_axis", "value_range"
    strict = is_gate if arguments.strict is None else arguments.strict
    reader = Reader(**{name: getattr(arguments, name) for name in names})
    found = Batch(reader, strict=strict).for_sets(sets, arguments.transfer)
    if arguments.scheduler:
        with connected(arguments.scheduler) as client:
            pool, watch = client.get_executor(pure=False), WorkerWatch(client, arguments.scheduler)
            yield [replace(batch, executor=pool, check_workers=watch.check) for batch in found]
    elif arguments.jobs:
        with ThreadPoolExecutor(arguments.jobs) as pool:
            yield [replace(batch, executor=pool) for batch in found]
    else:
        yield found
