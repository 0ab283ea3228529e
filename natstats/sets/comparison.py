"""Whether two sets of images differ. Images are permuted, and never patches."""

from collections.abc import Iterable, Sequence
from concurrent.futures import Executor
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain, islice
from typing import Any

import numpy as np

from natstats._base import Array, InputError, check_seed
from natstats.images import ReadLog, Remark
from natstats.images.batch import Batch
from natstats.images.read import Reader
from natstats.images.sampling import Protocol
from natstats.images.sources import Images, listed
from natstats.sets.features import FEATURES, MISSING, group_features
from natstats.sets.image_set import ImageSet, Member, check_encodings
from natstats.sets.lost_pixels import BLACK_SLACK
from natstats.sets.pairing import pairs_of
from natstats.sets.permutation import Difference, differences, least_p_value
from natstats.sets.spool import Spool
from natstats.sets.summarizing import drawing, gather, is_summary
from natstats.sets.summary import SAMPLE, Summary, summary_of
from natstats.stats.histograms import GROUPS

#: The customary rate of false alarms.
LEVEL = 0.05
#: With this many groups on each side, pools of all the images beat a sample of single ones.
_AMPLE_GROUPS = 30
#: No chance explains a copy that has lost this share of its original's pixels.
_GROSS_LOSS = 0.1


@dataclass(frozen=True)
class Comparison:
    """What `compare` returns."""

    p_value: float
    #: False if there are too few images for any difference to reach 0.05. `note` then says why.
    decidable: bool
    #: Whether the images were given as pairs, or were all recognised as such.
    paired: bool
    #: The test looks at these features, and at the classes.
    statistics: dict[str, Difference]
    a: Summary
    b: Summary
    #: The shares of the 50 binary classes, which are what a codec changes most.
    classes: list[Difference] = field(repr=False)
    #: What looks wrong about the comparison itself. The summaries have their own doubts.
    doubts: list[Remark] = field(default_factory=list, repr=False)
    #: What the test rests on, where that is not plain.
    note: str = field(default="", repr=False)
    #: How many scenes were recognised in both sets, if they were not given as pairs.
    shared_scenes: int = 0

    @property
    def different(self) -> bool:
        return self.p_value <= LEVEL


def _exchangeable_rows(a: Summary, b: Summary, paired: bool) -> tuple[Array, Array, str]:
    """The features to permute, and a note. Each row stands for about as many images as any other.

    A mean of many images varies less than one image does, so the two must never be permuted.
    """
    larger = max(a.images, b.images)
    if larger <= GROUPS:
        return group_features(a), group_features(b), ""
    pool = -(-larger // GROUPS)
    groups = [GROUPS if side.images == larger else side.images // pool for side in (a, b)]
    if not paired and (larger <= SAMPLE or min(groups) < _AMPLE_GROUPS):
        first, second = a.single_features(), b.single_features()
        if first is not None and second is not None:
            note = f"The test uses a random {SAMPLE:,} images of a set that has more."
            return first, second, note if larger > SAMPLE else ""
    first, second = (
        group_features(x.dealt(max(n, 1))) for x, n in zip((a, b), groups, strict=True)
    )
    if min(groups) < 2 <= min(a.images, b.images):
        note = (
            f"A summary in format 1 keeps only sums once it has over {GROUPS} images, and the "
            "other set is too small to be pooled likewise; summarise those images again."
        )
        return first, second, note
    return first, second, f"The test pools the images in groups of about {pool:,}."


def compare_summaries(
    a: Summary, b: Summary, *, paired: bool, seed: int, lost: Sequence[float] = ()
) -> Comparison:
    """`lost` has the share of pixels that each copy in B has lost, if the images are at hand."""
    if a.protocol != b.protocol:
        raise InputError(f"cannot compare {a.kind} data with {b.kind} data; see --kind")
    if paired and a.images != b.images:
        raise InputError(f"cannot pair {a.images} images with {b.images}")
    doubts = [Remark("A and B", reason)] if (reason := check_encodings(a, b, "A", "B")) else []
    first, second, note = _exchangeable_rows(a, b, paired)
    if len(lost):
        groups = np.arange(len(lost)) % GROUPS
        first[:, MISSING], second[:, MISSING] = 0, 100 * np.bincount(groups, lost) / b.sizes
    is_known = _count_only_losses(first[:, MISSING], second[:, MISSING], a.kind)
    *found, missing = differences(first, second, paired, seed)
    if max(lost, default=0) > _GROSS_LOSS:
        missing = missing._replace(p_value=0.0)
        note += f" An image of B has lost {max(lost):.0%} of its partner's pixels."
    if not is_known:
        note += " A summary before format 3 has no count of missing pixels, so none was compared."
    p_value = min(difference.p_value for difference in (*found, missing))
    could_fail = least_p_value(len(first), len(second), paired) <= LEVEL
    decidable = p_value <= LEVEL or (could_fail and min(a.images, b.images) >= 4)
    if not decidable:
        note += f" The test needs at least {'6 pairs' if paired else '4 images on each side'}."
    statistics = dict(zip(FEATURES, found, strict=False)) | {"lost_pixels": missing}
    classes = found[len(FEATURES) :]
    return Comparison(p_value, decidable, paired, statistics, a, b, classes, doubts, note.strip())


def _count_only_losses(a: Array, b: Array, kind: str) -> bool:
    """Clear these percentages of missing pixels unless B has more. Say whether they were known."""
    is_known = not np.isnan([a.sum(), b.sum()]).any()
    for side in (a, b):
        side[:] = np.maximum(side - (100 * BLACK_SLACK if kind == "optical" else 0), 0)
    if not b.mean() > a.mean():
        a[:], b[:] = 0, 0
    return is_known


def run_comparison(a: Any, b: Any, both: list[Batch], *, paired: bool, seed: int) -> Comparison:
    check_seed(seed)
    if isinstance(a, Summary) and isinstance(b, Summary) and not (paired and a.skipped + b.skipped):
        return compare_summaries(a, b, paired=paired, seed=seed)
    items, has_summary = zip(_peeked(a), _peeked(b), strict=True)
    if any(has_summary) and not paired:
        result = compare_summaries(*map(gather, items, both, [seed] * 2), paired=False, seed=seed)
        note = "A summary has no pixels, so scenes that both sets show could not be paired."
        return replace(result, note=f"{result.note} {note}".strip())
    protocol = Protocol.of_paper(both[0].reader.kind)
    counting = drawing(protocol, seed)

    def test(x: Iterable[Member], y: Iterable[Member], lost: Sequence[float] = ()) -> Comparison:
        sides = [summary_of((spool[m.counted] for m in side), protocol, seed) for side in (x, y)]
        for summary, log in zip(sides, (first, second), strict=True):
            summary.extend(log)
        return compare_summaries(*sides, paired=bool(lost), seed=seed, lost=lost)

    with closing(Spool()) as spool:
        first, second = map(partial(ImageSet, counting=counting, spool=spool), (a, b), items, both)
        check_encodings(first, second, "A", "B")
        pairs, are_pairs = pairs_of(first, second, first, paired=paired)
        if paired:
            return test(*zip(*pairs, strict=True))
        if are_pairs:
            result = test(*zip(*pairs, strict=True))
            note = "Both sets show the same scenes, so they were treated as pairs."
        else:
            result, note = test(first.distinct, second.distinct), ""
        # Shared scenes hide a difference from the unpaired test, so they get a test of their own.
        if not are_pairs and len(pairs) >= max(7, min(result.a.images, result.b.images) / 4):
            result = _either(result, test(*zip(*pairs, strict=True)))
            note = f"{len(pairs):,} shared scenes were also tested as pairs; p allows for both."
    return replace(result, shared_scenes=len(pairs), note=f"{note} {result.note}".strip())


def _peeked(given: Any) -> tuple[Iterable[Any], bool]:
    """The items of a set, and whether there is a summary among them, or at an iterator's start."""
    if isinstance(items := listed(given), list):
        return items, any(map(is_summary, items))
    # The first item is used before the next is asked for, so a buffer may still be refilled.
    start = list(islice(items, 1))
    return chain(start, items), any(map(is_summary, start))


def _either(whole: Comparison, shared: Comparison) -> Comparison:
    """The clearer of two tests of the same sets, with Bonferroni's correction."""

    def doubled(difference: Difference) -> Difference:
        return difference._replace(p_value=min(2 * difference.p_value, 1.0))

    clearer = min(whole, shared, key=lambda result: result.p_value)
    return replace(
        whole,
        p_value=min(2 * clearer.p_value, 1.0),
        statistics={name: doubled(difference) for name, difference in clearer.statistics.items()},
        classes=list(map(doubled, clearer.classes)),
    )


def compare(
    a: Images | Summary,
    b: Images | Summary,
    *,
    paired: bool = False,
    seed: int = 0,
    executor: Executor | None = None,
    strict: bool = False,
    transfer: str | Sequence[str] = "auto",
    kind: str = "optical",
    missing: float | None = None,
    variable: str | None = None,
    channel_axis: int | None = None,
    value_range: tuple[float, float] | None = None,
) -> Comparison:
    """Test whether two sets of images have the same local statistics.

    Parameters
    ----------
    a, b : Summary, or anything that `summarize` takes
    paired : bool
        Match files by name, less the extension. Arrays, and the images of two Summary
        objects, are matched by their order. Without it, images are paired by their scenes.
    transfer : str, or one for each set
    seed, executor, strict, kind, missing, variable, channel_axis, value_range
        As for `summarize`.

    Returns
    -------
    Comparison
    """
    reader = Reader(kind, "auto", missing, variable, channel_axis, value_range)
    both = Batch(reader, executor, strict).for_sets(2, transfer)
    result = run_comparison(a, b, both, paired=paired, seed=seed)
    log = ReadLog(doubts=list(result.doubts))
    for given, summary in ((a, result.a), (b, result.b)):
        if not isinstance(given, Summary):
            log.extend(summary)
    log.warn()
    return result
