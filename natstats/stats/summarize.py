"""From images to a Summary."""

import warnings
from collections.abc import Callable
from concurrent.futures import Executor
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any

from natstats._base import Array, InputError, check_seed
from natstats._implementation import FAST, Implementation
from natstats.images.formats import is_saved_summary
from natstats.images.read import Reader
from natstats.images.sampling import Protocol, high_contrast, log_patches
from natstats.stats.batch import Batch, Images, listed, nothing_usable
from natstats.stats.summary import Summary, add_image, histograms, protocol_of


def image_points(
    image: Array, protocol: Protocol, seed: int, implementation: Implementation = FAST
) -> Array:
    """The high-contrast patches of one image, on the sphere."""
    patches = log_patches(image, protocol, seed)
    kept = high_contrast(patches, protocol.kept)
    if not len(kept):
        raise InputError(
            f"it is too small, sparse or flat: of {len(patches)} complete patches, none is kept"
        )
    return implementation.to_sphere(kept)


def _bin(protocol: Protocol, seed: int, keep: bool, image: Array) -> tuple[Array, Array | None]:
    points = image_points(image, protocol, seed)
    return histograms(points), points if keep else None


def is_summary(item: Any) -> bool:
    return isinstance(item, Summary) or (isinstance(item, Path) and is_saved_summary(item))


def gather(
    images: Any, batch: Batch, seed: int, on_points: Callable[[Array], None] | None = None
) -> Summary:
    """Summarise images, and merge in any summaries among them."""
    check_seed(seed)
    protocol, items = Protocol.of_paper(batch.reader.kind), listed(images)
    total: Summary | None = None
    for stored, run in groupby(items, is_summary):
        if stored:
            for item in run:
                name = item if isinstance(item, Path) else "a Summary"
                part = Summary.load(item) if isinstance(item, Path) else item
                if on_points:
                    raise InputError(f"{name}: a summary keeps no points; give its images")
                total = _merge(total, part, f"{name}: ")
            continue
        part = Summary(protocol, _seeds=[int(seed)])
        work = partial(_bin, protocol, seed, bool(on_points))
        for row, points in batch.map(work, list(run) if isinstance(items, list) else run, part):
            add_image(part, row)
            if on_points and points is not None:
                on_points(points)
        total = _merge(total, part, "")
    if total is None or not total.images:
        raise nothing_usable(total.skipped if total else [])
    return total


def _merge(total: Summary | None, part: Summary, name: str) -> Summary:
    if total is not None and protocol_of(total) != protocol_of(part):
        raise InputError(f"{name}cannot merge {part.kind} data with {total.kind} data; see --kind")
    return part if total is None else total + part


def warn_of(log: Any) -> None:
    for label, remarks in (("skipped ", log.skipped), ("", log.doubts)):
        for path, reason in remarks:
            warnings.warn(f"{label}{path}: {reason}", stacklevel=3)


def summarize(
    images: Images | Summary,
    *,
    kind: str = "optical",
    seed: int = 0,
    executor: Executor | None = None,
    transfer: str = "auto",
    missing: float | None = None,
    variable: str | None = None,
    strict: bool = False,
) -> Summary:
    """Draw high-contrast patches by the paper's protocol, and count where they lie.

    Parameters
    ----------
    images : iterable
        Files, folders, patterns, 2-D arrays of linear values, and summaries, saved or not.
    kind, transfer, missing, variable
        As for `read_image`.
    seed : int
        The result depends on this and the pixels, not on names or on the workers.
    executor : concurrent.futures.Executor, optional
        By default, a thread for each core.
    strict : bool
        Raise ValueError for an unusable image, instead of skipping it with a warning.

    Returns
    -------
    Summary
    """
    summary = gather(
        images, Batch(Reader(kind, transfer, missing, variable), executor, strict), seed
    )
    warn_of(summary)
    return summary
