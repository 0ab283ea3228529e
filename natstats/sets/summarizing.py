"""From images to a Summary: drawing their patches, counting them, and merging in saved parts."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor
from functools import partial
from itertools import accumulate, groupby, pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from natstats._base import Array, InputError, check_seed, naming
from natstats.images import COPY, ReadLog
from natstats.images.arrays import is_saved_summary
from natstats.images.batch import Batch, Work
from natstats.images.high_contrast import draw_high_contrast, keep_highest
from natstats.images.linear import LinearImage
from natstats.images.read import Reader
from natstats.images.sampling import Protocol, contrast_in_stack, missing_shares
from natstats.images.sources import Images, listed
from natstats.implementations import FAST
from natstats.sets.digests import digest_of, hash_of_each, hashes_of
from natstats.sets.summary import Summary, merged, summary_of
from natstats.stats.histograms import COLUMNS, WIDTH, Counted, columns_of, contrast_histograms

_CONTRAST = np.arange(WIDTH, dtype=np.uint16)[COLUMNS["contrast"]]


class _Image(NamedTuple):
    #: Those of high contrast, and the histogram of contrast of all that were drawn.
    patches: Array
    histogram: Array
    missing: float
    hashes: bytes


def _draw(protocol: Protocol, seed: int, image: LinearImage) -> _Image:
    patches, contrast, missing = draw_high_contrast(protocol, seed, image)
    return _Image(patches, contrast_histograms(contrast[None])[0], missing, hashes_of(image))


def _draw_stack(protocol: Protocol, images: Array, codes: Array) -> list[_Image | None]:
    """Tiny images give all their patches, so the draw matters only if some tie at the cut-off."""
    logs = np.log(images)
    contrast = contrast_in_stack(logs)
    if contrast.shape[1] > protocol.drawn:
        return [None] * len(images)
    image, corner, _ = keep_highest(contrast, protocol.kept, ties="shared")
    counts, histograms = np.bincount(image, minlength=len(images)), contrast_histograms(contrast)
    # Contrasts are rounded to ten decimals, so a tie may hide behind a gap in the last of them.
    np.minimum.at(lowest := np.full(len(images), np.inf), image, contrast[image, corner])
    contenders = np.count_nonzero(contrast >= lowest[:, None] - 1e-9, axis=1)
    is_clear = (counts > 0) & (contenders == np.rint(protocol.kept * histograms.sum(axis=1)))
    row, column = np.divmod(corner, logs.shape[2] - 2)
    tall = LinearImage(logs.reshape(-1, logs.shape[2], 1), None)
    patches = _parts(tall.patches(image * logs.shape[1] + row, column, 3), counts)
    found = map(_Image, patches, histograms, missing_shares(images), hash_of_each(codes))
    return [each if clear else None for each, clear in zip(found, is_clear, strict=True)]


def drawing(protocol: Protocol, seed: int) -> Work:
    """How workers get the histograms that a Summary keeps."""
    return Work(partial(_draw, protocol, seed), _count, partial(_draw_stack, protocol))


def _count(images: list[_Image]) -> list[Counted]:
    """Count the patches of several images, with few calls for them all."""
    patches = [image.patches for image in images]
    columns = columns_of(FAST.to_sphere(np.concatenate(patches))).astype(np.uint16)
    return list(map(_counted, images, _parts(columns, map(len, patches))))


def _counted(image: _Image, columns: Array) -> Counted:
    amounts = np.ones(len(_CONTRAST) + columns.size, np.uint16)
    amounts[: len(_CONTRAST)] = image.histogram
    # Sorted, since the order of the patches depends on how they were drawn.
    parts = np.sort(image.patches[:, 1, 1]), np.sort(columns[:, 0]), amounts[: len(_CONTRAST)]
    digest = digest_of(b"".join(map(np.ndarray.tobytes, parts)), image.hashes)
    return Counted(np.concatenate([_CONTRAST, columns.ravel()]), amounts, image.missing, digest)


def _with_points(images: list[_Image]) -> list[tuple[Counted, Array]]:
    points = (FAST.to_sphere(image.patches) for image in images)
    return list(zip(_count(images), points, strict=True))


def _parts(rows: Array, lengths: Iterable[int]) -> list[Array]:
    return [rows[start:end] for start, end in pairwise(accumulate(lengths, initial=0))]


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
