"""Whether two sets of images differ: a permutation test on images, never on patches."""

import math
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Executor
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain, islice
from typing import Any, NamedTuple

import numpy as np

from natstats._base import Array, InputError, check_seed
from natstats.images import ReadLog, Remark
from natstats.images.batch import Batch, Images, batches, listed
from natstats.images.sampling import Protocol
from natstats.stats import Estimate
from natstats.stats.histograms import GROUPS
from natstats.stats.pairing import BLACK_SLACK, ImageSet, Member, Spool, check_encodings, pairs_of
from natstats.stats.summary import (
    FEATURES,
    MISSING,
    SAMPLE,
    Summary,
    drawing,
    gather,
    group_features,
    is_summary,
    summary_of,
)

_RESAMPLES = 1999


class Difference(NamedTuple):
    """One feature's mean over the images of each set, in percent, and b - a with its interval.

    The p-value allows for all the features that were looked at.
    """

    a: float
    b: float
    value: float
    low: float
    high: float
    p_value: float


def least_p_value(rows_a: int, rows_b: int, paired: bool) -> float:
    """The smallest p-value that sets of these sizes can give."""
    if min(rows_a, rows_b) < 2:
        return 1
    orders = 2**rows_a if paired else math.comb(rows_a + rows_b, rows_a)
    return (1 + (rows_a == rows_b)) / orders


def differences(a: Array, b: Array, paired: bool, seed: int) -> list[Difference]:
    """Test each column of two (rows, features) arrays.

    If the sets do not differ their rows must be exchangeable, and so must stand for equal numbers
    of images.
    """
    fewest = min(len(a), len(b))
    p_values = _p_values(a, b, paired, seed) if fewest > 1 else np.ones(a.shape[1])
    variances = [x.var(axis=0) / max(len(x) - 1, 1) for x in ([b - a] if paired else [a, b])]
    columns = zip(a.mean(axis=0), b.mean(axis=0), np.sqrt(sum(variances)), p_values, strict=True)
    return [
        Difference(float(x), float(y), *Estimate.from_error(y - x, error, fewest), float(p))
        for x, y, error, p in columns
    ]


def _p_values(a: Array, b: Array, paired: bool, seed: int) -> Array:
    from scipy.stats import permutation_test

    t_of = _paired_t(a, b) if paired else _welch_t(a, b)
    rows = np.arange(len(a)), np.arange(len(a), len(a) + len(b))
    largest = permutation_test(
        rows,
        lambda first, second, axis: t_of(first.astype(int)).max(axis=-1),
        permutation_type="samples" if paired else "independent",
        vectorized=True,
        n_resamples=_RESAMPLES,
        batch=100,
        rng=np.random.default_rng(seed),
    ).null_distribution
    sampled = len(largest) == _RESAMPLES  # or else every permutation was tried, this one included
    beaten = (largest[:, None] >= t_of(rows[0]) * (1 - 1e-6) - 1e-9).sum(axis=0)
    return (beaten + sampled) / (len(largest) + sampled)


def _t(difference: Array, variance: Array) -> Array:
    # The features are scaled to about 1. The floor keeps rounding from ranking those that
    # are constant within each set.
    return abs(difference) / np.sqrt(variance + 1e-8)


def _welch_t(a: Array, b: Array) -> Callable[[Array], Array]:
    """Each feature's t, as a function of which rows of the two sets are dealt to the first."""
    both = np.vstack([a, b])
    both = (both - both.mean(axis=0)) / (both.std(axis=0) + 1e-6)
    powers = np.hstack([both, both**2])
    totals = powers.sum(axis=0)

    def mean_and_variance(sums: Array, count: int) -> tuple[Array, Array]:
        mean, square = np.split(sums / count, 2, axis=-1)
        return mean, (square - mean**2) / (count - 1)

    def t_of(first: Array) -> Array:
        chosen = np.zeros((*first.shape[:-1], len(both)))
        np.put_along_axis(chosen, first, 1, axis=-1)
        sums = chosen @ powers
        mean_a, variance_a = mean_and_variance(sums, len(a))
        mean_b, variance_b = mean_and_variance(totals - sums, len(b))
        return _t(mean_b - mean_a, variance_a + variance_b)

    return t_of


def _paired_t(a: Array, b: Array) -> Callable[[Array], Array]:
    """The same for pairs, where dealing a row of the second set to the first swaps that pair."""
    change = (b - a) / (np.sqrt(np.mean((b - a) ** 2, axis=0)) + 1e-6)
    square = np.mean(change**2, axis=0)

    def t_of(first: Array) -> Array:
        mean = np.where(first < len(a), 1.0, -1.0) @ change / len(a)
        return _t(mean, (square - mean**2) / (len(a) - 1))

    return t_of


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
        side[:] = np.maximum(side - 100 * BLACK_SLACK * (kind == "optical"), 0)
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
    **reading: Any,
) -> Comparison:
    """Test whether two sets of images have the same local statistics.

    Parameters
    ----------
    a, b : Summary, or anything that `summarize` takes
    paired : bool
        Match files by name, less the extension. Arrays, and the images of two Summary
        objects, are matched by their order. Without it, images are paired by their scenes.
    transfer : str, or one for each set
    seed, executor, strict, **reading
        As for `summarize`.

    Returns
    -------
    Comparison
    """
    both = batches(2, transfer, executor, strict, **reading)
    result = run_comparison(a, b, both, paired=paired, seed=seed)
    log = ReadLog(doubts=list(result.doubts))
    for given, summary in ((a, result.a), (b, result.b)):
        if not isinstance(given, Summary):
            log.extend(summary)
    log.warn()
    return result
