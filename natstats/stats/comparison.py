"""Whether two sets of images differ: a permutation test on images, never on patches."""

from concurrent.futures import Executor
from dataclasses import dataclass, field
from typing import NamedTuple

from natstats._base import Array, InputError
from natstats.images.encoding import described_in
from natstats.images.read import Reader
from natstats.stats import features
from natstats.stats.batch import Batch, Images
from natstats.stats.pairing import gather_pairs
from natstats.stats.permutation import Difference, differences, least_p_value
from natstats.stats.remarks import Log, Remark, warn_of
from natstats.stats.summarize import gather
from natstats.stats.summary import (
    GROUPS,
    SAMPLE,
    Summary,
    pooled_features,
    protocol_of,
    single_features,
)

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
    _basis: str = field(default="", repr=False)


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
        return _Rows(pooled_features(a), pooled_features(b))
    pool = -(-larger // GROUPS)
    groups = [GROUPS if side.images == larger else side.images // pool for side in (a, b)]
    if not paired and (larger <= SAMPLE or min(groups) < _AMPLE_GROUPS):
        first, second = single_features(a), single_features(b)
        if first is not None and second is not None:
            sampled = f"The test uses a random {SAMPLE:,} images of a set that has more."
            return _Rows(first, second, sampled if larger > SAMPLE else "")
    return _Rows(
        pooled_features(a, max(groups[0], 1)),
        pooled_features(b, max(groups[1], 1)),
        f"The test pools the images in groups of about {pool:,}.",
        lacks_sample=min(groups) < 2 <= min(a.images, b.images),
    )


def decoding_doubt(a: Log, b: Log, name_a: str, name_b: str) -> str:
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
    if protocol_of(a) != protocol_of(b):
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
        statistics=dict(zip(features.NAMES, found, strict=False)),
        a=a,
        b=b,
        classes=found[len(features.NAMES) :],
        doubts=doubts,
        _basis=rows.basis,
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
    sides = ((a, result.a), (b, result.b))
    fresh = [summary for given, summary in sides if not isinstance(given, Summary)]
    warn_of(
        [remark for summary in fresh for remark in summary.skipped],
        result.doubts + [remark for summary in fresh for remark in summary.doubts],
    )
    return result
