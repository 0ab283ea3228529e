"""From images to a Summary: drawing their patches, counting them, and merging in saved parts."""

import hashlib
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
from natstats.images.linear import LinearImage, strips
from natstats.images.read import Reader
from natstats.images.sampling import (
    Protocol,
    contrast_in_stack,
)
from natstats.images.sources import Images, listed
from natstats.implementations import FAST
from natstats.sets.summary import HASH_BYTES, Summary, merged, summary_of
from natstats.stats.histograms import (
    COLUMNS,
    WIDTH,
    Counted,
    columns_of,
    contrast_bins,
)

_CONTRAST = np.arange(WIDTH, dtype=np.uint16)[COLUMNS["contrast"]]
#: An image's digest starts with this many bytes for what was counted, and ends with its `_hash`.
#: Copies are known by the start alone, which is the same however their pixels are stored.
COUNTED_BYTES = 16
#: `_hash` sums 64-bit words in lines of this many. A prime seldom lines up with an image's rows.
_WORDS = 251


class _Image(NamedTuple):
    drawn: Drawn
    hash: bytes


def _hash(codes: Array) -> bytes:
    """A short hash of all the stored values, which no seed and no encoding changes.

    It takes the sums along and across the lines of words, which is far quicker than taking each.
    """
    found, portable = hashlib.sha256(str(codes.shape).encode()), codes.dtype.newbyteorder("<")
    for rows in strips(codes.shape):
        data = np.ascontiguousarray(codes[rows], portable).reshape(-1).view("u1")
        end = len(data) - len(data) % (8 * _WORDS)
        lines = data[:end].view("<u8").reshape(-1, _WORDS)
        for axis in (0, 1):
            found.update(lines.sum(axis).astype("<u8").data)
        found.update(data[end:].data)
    return found.digest()[:HASH_BYTES]


def _draw(protocol: Protocol, seed: int, image: LinearImage) -> _Image:
    codes = image.stored if image.codes is None else image.codes
    return _Image(draw_high_contrast(protocol, seed, image), _hash(codes))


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
        _Image(Drawn(kept, of_all, 0.0), _hash(pixels)) if clear else None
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
    for (image, of_pixels), columns, bins in zip(images, of_points, of_contrast, strict=True):
        amounts = np.ones(len(_CONTRAST) + columns.size, np.uint16)
        amounts[: len(_CONTRAST)] = np.bincount(bins, minlength=len(_CONTRAST))
        # Sorted, since the order of the patches depends on how they were drawn.
        parts = np.sort(image.patches[:, 1, 1]), np.sort(columns[:, 0]), amounts[: len(_CONTRAST)]
        of_counts = hashlib.sha256(b"".join(map(np.ndarray.tobytes, parts))).digest()
        digest = of_counts[:COUNTED_BYTES] + of_pixels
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
            if (digest := counted.digest[:COUNTED_BYTES]) in seen:
                log.assume(COPY)
                continue
            seen.add(digest)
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
                yield name, Summary.load(item) if isinstance(item, Path) else item

    total, digests = None, set()
    for name, part in each_part():
        if total is not None and part.images and part.digest() in digests:
            total.assumed[COPY] += part.images
            continue
        digests.add(part.digest())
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
