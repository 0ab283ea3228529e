"""From images to a Summary: drawing their patches, counting them, and merging in saved parts."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Executor
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from natstats._base import Array, InputError, check_seed, naming
from natstats.images import COPY, ReadLog
from natstats.images.arrays import is_saved_summary
from natstats.images.batch import Batch, Work
from natstats.images.high_contrast import Drawn, draw_high_contrast, keep_highest
from natstats.images.linear import LinearImage
from natstats.images.read import Reader
from natstats.images.sampling import (
    Protocol,
    contrast_in_stack,
)
from natstats.images.sources import Images, listed
from natstats.implementations import FAST
from natstats.sets.digests import digest_of, hash_of, hashes_of
from natstats.sets.summary import Summary, merged, summary_of
from natstats.stats.histograms import (
    COLUMNS,
    WIDTH,
    Counted,
    columns_of,
    contrast_bins,
)

_CONTRAST = np.arange(WIDTH, dtype=np.uint16)[COLUMNS["contrast"]]


class _Image(NamedTuple):
    drawn: Drawn
    hashes: bytes


def _draw(protocol: Protocol, seed: int, image: LinearImage) -> _Image:
    return _Image(draw_high_contrast(protocol, seed, image), hashes_of(image))


def _draw_stack(protocol: Protocol, images: Array, codes: Array) -> list[_Image | None]:
    """Tiny images give all their patches, so the draw matters only if some tie at the cut-off."""
    logs = np.log(images)
    contrast = contrast_in_stack(logs)
    if contrast.shape[1] > protocol.drawn:
        return [None] * len(images)
    image, corner, _ = keep_highest(contrast, protocol.kept, ties="shared")
    counts = np.bincount(image, minlength=len(images))
    # Contrasts are rounded to ten decimals, so a tie may hide behind a gap in the last of them.
    np.minimum.at(lowest := np.full(len(images), np.inf), image, contrast[image, corner])
    contenders = np.count_nonzero(contrast >= lowest[:, None] - 1e-9, axis=1)
    is_clear = (counts > 0) & (contenders == round(protocol.kept * contrast.shape[1]))
    windows = sliding_window_view(logs, (3, 3), axis=(1, 2))
    patches = np.split(windows[image, *np.divmod(corner, logs.shape[2] - 2)], counts.cumsum()[:-1])
    return [
        _Image(Drawn(kept, of_all, 0.0), hash_of(pixels)) if clear else None
        for pixels, kept, of_all, clear in zip(codes, patches, contrast, is_clear, strict=True)
    ]


def drawing(protocol: Protocol, seed: int) -> Work:
    """How workers get the histograms that a Summary keeps."""
    return Work(partial(_draw, protocol, seed), _count, partial(_draw_stack, protocol))


def _count(images: list[_Image]) -> list[Counted]:
    """Count the patches of several images, with few calls for them all."""
    patches, contrasts, _ = zip(*(image.drawn for image in images), strict=True)
    of_points = _together(lambda some: columns_of(FAST.to_sphere(some)).astype(np.uint16), patches)
    of_contrast, counted = _together(contrast_bins, contrasts), []
    for (image, hashes), columns, bins in zip(images, of_points, of_contrast, strict=True):
        amounts = np.ones(len(_CONTRAST) + columns.size, np.uint16)
        amounts[: len(_CONTRAST)] = np.bincount(bins, minlength=len(_CONTRAST))
        # Sorted, since the order of the patches depends on how they were drawn.
        parts = np.sort(image.patches[:, 1, 1]), np.sort(columns[:, 0]), amounts[: len(_CONTRAST)]
        digest = digest_of(b"".join(map(np.ndarray.tobytes, parts)), hashes)
        counted.append(Counted(np.append(_CONTRAST, columns), amounts, image.missing, digest))
    return counted


def _with_points(images: list[_Image]) -> list[tuple[Counted, Array]]:
    points = (FAST.to_sphere(image.drawn.patches) for image in images)
    return list(zip(_count(images), points, strict=True))


def _together(function: Callable[[Array], Array], arrays: Sequence[Array]) -> list[Array]:
    """Apply a function of rows to each array, in one call."""
    results = function(np.concatenate(arrays))
    return np.split(results, np.cumsum([len(array) for array in arrays[:-1]]))


def is_summary(item: Any) -> bool:
    if isinstance(item, Path):
        # A summary may have any other name. Searching every picture for one would take time.
        may_be_one = item.suffix.lower() not in (".png", ".jpg", ".jpeg", ".iml", ".imc")
        return may_be_one and is_saved_summary(item)
    return isinstance(item, Summary)


def check_is_whole(summary: Summary, name: str, *, strict: bool) -> None:
    """What would stop at an unusable image also stops at a summary that left one out."""
    if strict and summary.skipped:
        raise InputError(
            f"{name}: it lacks {len(summary.skipped):,} of its set's images, which could not be "
            f"used ({summary.skipped[0].reason}). Mend them and summarise the set again, or give "
            "--no-strict to leave them out"
        )


def gather(
    images: Any, batch: Batch, seed: int, on_points: Callable[[Array], None] | None = None
) -> Summary:
    """Summarise images, and merge in any summaries among them."""
    check_seed(seed)
    protocol, items = Protocol.of_paper(batch.reader.kind), listed(images)
    batch = batch.with_one_white(items)
    work, seen = drawing(protocol, seed), set[bytes]()
    if on_points:  # their order is that of the draw, so none is taken from a stack
        work = Work(work.single, _with_points)

    def each_image(run: Iterable[Any], log: ReadLog) -> Iterator[Counted]:
        for _, found in batch.named_map(work, run, log):
            counted = found[0] if on_points else found
            if counted.digest in seen:
                log.assume(COPY)
                continue
            seen.add(counted.digest)
            if on_points:
                on_points(found[1])
            yield counted

    def each_part() -> Iterator[tuple[str, Summary]]:
        for stored, group in groupby(items, is_summary):
            run = list(group) if isinstance(items, list) else group  # noqa: B031  (it has a total)
            if not stored:
                part = summary_of(each_image(run, log := ReadLog()), protocol, seed)
                part.extend(log)
                yield "the images", part
            for item in run if stored else ():
                name = str(item) if isinstance(item, Path) else "a Summary"
                if on_points:
                    raise InputError(f"{name}: a summary keeps no points; give its images")
                part = Summary.load(item) if isinstance(item, Path) else item
                check_is_whole(part, name, strict=batch.strict)
                yield name, part

    total, digests = None, set()
    for name, part in each_part():
        digest = part.digest(), part.hashes.tobytes()
        if total is not None and part.images and digest in digests:
            total.assumed[COPY] += part.images
            continue
        digests.add(digest)
        with naming(name):
            total = merged([part] if total is None else [total, part])
    if total is None or not total.images:
        raise (total or ReadLog()).nothing_usable()
    return total


def summarize(
    images: Images | Summary,
    *,
    seed: int = 0,
    executor: Executor | None = None,
    strict: bool = False,
    kind: str = "optical",
    transfer: str = "auto",
    missing: float | None = None,
    variable: str | None = None,
    channel_axis: int | None = None,
    value_range: tuple[float, float] | None = None,
) -> Summary:
    """Draw high-contrast patches by the paper's protocol, and count where they lie.

    Parameters
    ----------
    images : iterable
        Files, folders, patterns, Pillow images, arrays, batches of arrays, and summaries, saved
        or not. Identical copies of an image count once.
    seed : int
        The result depends on this and the pixels, not on names or on the workers.
    executor : concurrent.futures.Executor, optional
        By default, a thread for each core.
    strict : bool
        Raise ValueError for an unusable image, instead of skipping it with a warning.
    kind, transfer, missing, variable, channel_axis, value_range
        As for `read_image`.

    Returns
    -------
    Summary
    """
    reader = Reader(kind, transfer, missing, variable, channel_axis, value_range)
    summary = gather(images, Batch(reader, executor, strict), seed)
    summary.warn()
    return summary
