"""From images to a Summary."""

import hashlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Executor
from functools import partial
from itertools import accumulate, groupby, pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from natstats._base import Array, InputError, check_seed, naming
from natstats._fast import FAST, Implementation
from natstats.images import Copies, ReadLog
from natstats.images.arrays import is_saved_summary
from natstats.images.batch import Batch, Images, listed
from natstats.images.linear import LinearImage
from natstats.images.read import Reader
from natstats.images.sampling import Protocol, contrast_of, log_patches, top_fraction
from natstats.stats.histograms import COLUMNS, Entries, columns_of, contrast_bins
from natstats.stats.summary import Summary, merged, summary_of

#: A summary may have any other name. Searching every picture for one would take time.
_NEVER_SUMMARIES = {".png", ".jpg", ".jpeg", ".iml", ".imc"}


def _draw(protocol: Protocol, seed: int, image: Array | LinearImage) -> tuple[Array, Array]:
    """The high-contrast patches of one image, and the contrasts of all that were drawn."""
    patches = log_patches(image, protocol, seed)
    contrast = contrast_of(patches)
    kept = top_fraction(contrast, protocol.kept)
    if not len(kept):
        raise InputError(
            f"it is too small, sparse or flat: of {len(patches)} complete patches, none is kept"
        )
    return np.ascontiguousarray(patches[kept]), contrast


def image_points(
    image: Array | LinearImage, protocol: Protocol, seed: int, implementation: Implementation = FAST
) -> Array:
    """The high-contrast patches of one image, on the sphere."""
    return implementation.to_sphere(_draw(protocol, seed, image)[0])


class _Counted(NamedTuple):
    entries: Entries
    #: The same for two images only if they gave the same patches.
    digest: bytes
    points: Array | None


def _count(keep_points: bool, images: list[tuple[Array, Array]]) -> list[_Counted]:
    patches, contrasts = zip(*images, strict=True)
    points = _together(FAST.to_sphere, patches)
    columns, counted = _together(columns_of, points), []
    for k, bins in enumerate(_together(contrast_bins, contrasts)):
        found = np.append(columns[k], bins + COLUMNS["contrast"].start)
        entries = Entries(found, np.ones(len(found), np.int32))
        digest = hashlib.sha256(patches[k].data).digest()
        counted.append(_Counted(entries, digest, points[k] if keep_points else None))
    return counted


def _together(function: Callable[[Array], Array], arrays: Sequence[Array]) -> list[Array]:
    """Apply a function of rows to each array, in one call."""
    results = function(np.concatenate(arrays))
    return [
        results[start:stop] for start, stop in pairwise(accumulate(map(len, arrays), initial=0))
    ]


def is_summary(item: Any) -> bool:
    if isinstance(item, Path):
        may_be_one = item.suffix.lower() not in _NEVER_SUMMARIES
        return may_be_one and is_saved_summary(item)
    return isinstance(item, Summary)


def gather(
    images: Any, batch: Batch, seed: int, on_points: Callable[[Array], None] | None = None
) -> Summary:
    """Summarise images, and merge in any summaries among them."""
    check_seed(seed)
    protocol, items = Protocol.of_paper(batch.reader.kind), listed(images)
    draw, count = partial(_draw, protocol, seed), partial(_count, bool(on_points))
    copies = Copies()

    def each_image(run: Iterable[Any], log: ReadLog) -> Iterator[Entries]:
        for name, counted in batch.named_map(draw, run, log, count):
            copies.add(name, counted.digest)
            if on_points and counted.points is not None:
                on_points(counted.points)
            yield counted.entries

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

    total = None
    for name, part in each_part():
        with naming(name):
            total = merged([part] if total is None else [total, part])
    if total is None or not total.images:
        raise (total or ReadLog()).nothing_usable()
    total.doubts += copies.doubts("which makes the intervals too narrow")
    return total


def summarize(
    images: Images | Summary,
    *,
    kind: str = "optical",
    seed: int = 0,
    executor: Executor | None = None,
    transfer: str = "auto",
    missing: float | None = None,
    variable: str | None = None,
    channel_axis: int | None = None,
    value_range: tuple[float, float] | None = None,
    strict: bool = False,
) -> Summary:
    """Draw high-contrast patches by the paper's protocol, and count where they lie.

    Parameters
    ----------
    images : iterable
        Files, folders, patterns, Pillow images, arrays, batches of arrays, and summaries, saved
        or not. An array's values are taken as linear unless `transfer` says otherwise.
    kind, transfer, missing, variable, channel_axis, value_range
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
    reader = Reader(kind, transfer, missing, variable, channel_axis, value_range)
    summary = gather(images, Batch(reader, executor, strict), seed)
    summary.warn()
    return summary
