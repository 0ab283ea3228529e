"""From images to a Summary."""

import hashlib
from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from functools import partial
from itertools import accumulate, groupby, pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from natstats._base import Array, InputError, check_seed
from natstats._implementation import FAST, Implementation
from natstats.images.containers import is_saved_summary
from natstats.images.linear import LinearImage
from natstats.images.read import Reader
from natstats.images.sampling import Protocol, contrast_of, log_patches, top_fraction
from natstats.images.sources import listed
from natstats.stats.batch import Batch, Images
from natstats.stats.binning import contrast_bins, histograms_in, histograms_of_each
from natstats.stats.remarks import Copies, nothing_usable, warn_of
from natstats.stats.summary import Summary, add_image, protocol_of

#: A summary may have any other name. Searching every picture for one would take time.
_NEVER_SUMMARIES = {".png", ".jpg", ".jpeg", ".iml", ".imc"}


class _Drawn(NamedTuple):
    #: The high-contrast patches of one image.
    patches: Array
    #: The contrasts of all the patches that were drawn from it.
    contrast: Array


def _draw(protocol: Protocol, seed: int, image: Array | LinearImage) -> _Drawn:
    patches = log_patches(image, protocol, seed)
    contrast = contrast_of(patches)
    kept = top_fraction(contrast, protocol.kept)
    if not len(kept):
        raise InputError(
            f"it is too small, sparse or flat: of {len(patches)} complete patches, none is kept"
        )
    return _Drawn(np.ascontiguousarray(patches[kept]), contrast)


def image_points(
    image: Array | LinearImage, protocol: Protocol, seed: int, implementation: Implementation = FAST
) -> Array:
    """The high-contrast patches of one image, on the sphere."""
    return implementation.to_sphere(_draw(protocol, seed, image).patches)


class _Counted(NamedTuple):
    row: Array
    #: The same for two images only if they gave the same patches.
    digest: bytes
    points: Array | None


def _count(keep_points: bool, images: list[_Drawn]) -> list[_Counted]:
    patches, contrasts = zip(*images, strict=True)
    points = _together(FAST.to_sphere, patches)
    rows, counted = histograms_of_each(points), []
    for k, bins in enumerate(_together(contrast_bins, contrasts)):
        histogram = histograms_in(rows[k])["contrast"]
        histogram[:] = np.bincount(bins, minlength=len(histogram))
        digest = hashlib.sha256(patches[k].data).digest()
        counted.append(_Counted(rows[k], digest, points[k] if keep_points else None))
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
    total: Summary | None = None
    copies = Copies()
    for stored, group in groupby(items, is_summary):
        run = list(group) if isinstance(items, list) else group  # noqa: B031  (a list has a total)
        if stored:
            for item in run:
                name = item if isinstance(item, Path) else "a Summary"
                part = Summary.load(item) if isinstance(item, Path) else item
                if on_points:
                    raise InputError(f"{name}: a summary keeps no points; give its images")
                total = _merge(total, part, f"{name}: ")
            continue
        part = Summary(protocol, _seeds=[int(seed)])
        draw, count = partial(_draw, protocol, seed), partial(_count, bool(on_points))
        for source, counted in batch.named_map(draw, run, part, count):
            add_image(part, counted.row)
            copies.add(source, counted.digest)
            if on_points and counted.points is not None:
                on_points(counted.points)
        total = _merge(total, part, "")
    if total is None or not total.images:
        raise nothing_usable(total.skipped if total else [])
    total.doubts += copies.doubts("which makes the intervals too narrow")
    return total


def _merge(total: Summary | None, part: Summary, name: str) -> Summary:
    if total is not None and protocol_of(total) != protocol_of(part):
        raise InputError(f"{name}cannot merge {part.kind} data with {total.kind} data; see --kind")
    return part if total is None else total + part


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
    warn_of(summary.skipped, summary.doubts)
    return summary
