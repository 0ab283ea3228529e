"""Whether two sets of images differ: a permutation test on images, never on patches."""

import math
from collections.abc import Callable
from concurrent.futures import Executor
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from natstats._base import Array, InputError
from natstats.images import ReadLog, Remark
from natstats.images.batch import Batch, Images
from natstats.images.read import Reader
from natstats.images.stored import described_in
from natstats.stats.estimate import Estimate
from natstats.stats.histograms import GROUPS
from natstats.stats.pairing import gather_pairs
from natstats.stats.summary import FEATURES, SAMPLE, Summary, gather, group_features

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
SUMMARISE_AGAIN = (
    f"a summary in format 1 keeps only sums of its images once it has over {GROUPS}, and the other "
    "set is too small to be pooled likewise; summarise those images again with this release"
)


@dataclass(frozen=True)
class Comparison:
    """What `compare` returns."""

    #: Whether `p_value` is at most 0.05.
    different: bool
    p_value: float
    #: False if there are too few images for any difference to reach that level.
    decidable: bool
    paired: bool
    #: The test looks at these features, and at the classes.
    statistics: dict[str, Difference]
    a: Summary
    b: Summary
    #: The shares of the 50 binary classes, which are what a codec changes most.
    classes: list[Difference] = field(repr=False)
    #: What looks wrong about the comparison itself. The summaries have their own doubts.
    doubts: list[Remark] = field(default_factory=list, repr=False)
    #: Says so if the test used pools of images, or a sample of them.
    basis: str = field(default="", repr=False)


class _Rows(NamedTuple):
    """The features that are permuted. Each row stands for about as many images as any other."""

    a: Array
    b: Array
    basis: str = ""
    #: Single images were needed, and a summary has kept none.
    lacks_sample: bool = False


def _exchangeable_rows(a: Summary, b: Summary, paired: bool) -> _Rows:
    """A mean of many images varies less than one image does, so the two must never be permuted."""
    larger = max(a.images, b.images)
    if larger <= GROUPS:
        return _Rows(group_features(a), group_features(b))
    pool = -(-larger // GROUPS)
    groups = [GROUPS if side.images == larger else side.images // pool for side in (a, b)]
    if not paired and (larger <= SAMPLE or min(groups) < _AMPLE_GROUPS):
        first, second = a.single_features(), b.single_features()
        if first is not None and second is not None:
            sampled = f"The test uses a random {SAMPLE:,} images of a set that has more."
            return _Rows(first, second, sampled if larger > SAMPLE else "")
    return _Rows(
        group_features(a.dealt(max(groups[0], 1))),
        group_features(b.dealt(max(groups[1], 1))),
        f"The test pools the images in groups of about {pool:,}.",
        lacks_sample=min(groups) < 2 <= min(a.images, b.images),
    )


def decoding_doubt(a: ReadLog, b: ReadLog, name_a: str, name_b: str) -> str:
    """What to say if the two sets were decoded differently, or else nothing."""
    first, second = (sorted(described_in(side.assumed)) for side in (a, b))
    if first == second or not (first and second):
        return ""
    return (
        f"the two sets were decoded differently, which alone can make them differ: {name_a} was "
        f"{' or '.join(first)}, and {name_b} was {' or '.join(second)}. If both are encoded "
        "alike, say how with --transfer"
    )


def compare_summaries(a: Summary, b: Summary, *, paired: bool, seed: int) -> Comparison:
    if a.protocol != b.protocol:
        raise InputError(f"cannot compare {a.kind} data with {b.kind} data; see --kind")
    if paired and a.images != b.images:
        raise InputError(f"cannot pair {a.images} images with {b.images}")
    rows = _exchangeable_rows(a, b, paired)
    found = differences(rows.a, rows.b, paired, seed)
    p_value = min(difference.p_value for difference in found)
    doubts = [Remark("A and B", reason)] if (reason := decoding_doubt(a, b, "A", "B")) else []
    if rows.lacks_sample:
        doubts.append(Remark("A" if a.images > b.images else "B", SUMMARISE_AGAIN))
    return Comparison(
        different=p_value <= LEVEL,
        p_value=p_value,
        decidable=least_p_value(len(rows.a), len(rows.b), paired) <= LEVEL,
        paired=paired,
        statistics=dict(zip(FEATURES, found, strict=False)),
        a=a,
        b=b,
        classes=found[len(FEATURES) :],
        doubts=doubts,
        basis=rows.basis,
    )


def why_undecidable(result: Comparison) -> str:
    if any(doubt.reason == SUMMARISE_AGAIN for doubt in result.doubts):
        return SUMMARISE_AGAIN
    return "the test needs at least " + ("6 pairs" if result.paired else "4 images on each side")


def run_comparison(a: object, b: object, batch: Batch, *, paired: bool, seed: int) -> Comparison:
    both = gather_pairs(a, b, batch, seed) if paired else [gather(x, batch, seed) for x in (a, b)]
    return compare_summaries(*both, paired=paired, seed=seed)


def compare(
    a: Images | Summary,
    b: Images | Summary,
    *,
    paired: bool = False,
    seed: int = 0,
    kind: str = "optical",
    executor: Executor | None = None,
    transfer: str = "auto",
    missing: float | None = None,
    variable: str | None = None,
    channel_axis: int | None = None,
    value_range: tuple[float, float] | None = None,
    strict: bool = False,
) -> Comparison:
    """Test whether two sets of images have the same local statistics.

    Parameters
    ----------
    a, b : Summary, or anything that `summarize` takes
    paired : bool
        Match files by name, less the extension. Arrays, and the images of two Summary
        objects, are matched by their order.
    seed, kind, executor, transfer, missing, variable, channel_axis, value_range, strict
        As for `summarize`.

    Returns
    -------
    Comparison
    """
    reader = Reader(kind, transfer, missing, variable, channel_axis, value_range)
    result = run_comparison(a, b, Batch(reader, executor, strict), paired=paired, seed=seed)
    log = ReadLog(doubts=list(result.doubts))
    for given, summary in ((a, result.a), (b, result.b)):
        if not isinstance(given, Summary):
            log.extend(summary)
    log.warn()
    return result
