"""Whether two sets of images differ: a permutation test on images, never on patches."""

import math
from concurrent.futures import Executor
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from scipy.stats import permutation_test

from natstats._base import Array, InputError
from natstats.images.read import Reader
from natstats.reference.e8 import voronoi_sites
from natstats.stats.batch import Batch, Images
from natstats.stats.curves import class_counts
from natstats.stats.distances import share_within
from natstats.stats.estimate import Estimate
from natstats.stats.pairing import gather_pairs
from natstats.stats.summarize import gather, warn_of
from natstats.stats.summary import Summary, counts, protocol_of

LEVEL = 0.05
_SHARES = [("edge", 10), ("edge", 26), ("binary", 10), ("binary", 30)]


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


def _features(summary: Summary) -> dict[str, Array]:
    features = {
        f"within_{degrees}_of_{name}": np.array(
            [share_within(h, degrees) for h in counts(summary, name)]
        )
        for name, degrees in _SHARES
    }
    cells = counts(summary, "cell")
    shares = 100 * cells / cells.sum(axis=1, keepdims=True)
    for name, power in (("energy", 2), ("mean", 1)):
        moments = shares @ voronoi_sites() ** power
        features |= {f"{name}_e{k + 1}": moments[:, k] for k in range(8)}
    return features


def _class_shares(summary: Summary) -> Array:
    found = class_counts(counts(summary, "patch"))
    return 100 * found / found.sum(axis=1, keepdims=True)


def _difference(a: Array, b: Array, paired: bool) -> tuple[Array, Array]:
    """b - a and its standard error, from arrays of the shape (..., images, features)."""
    parts = [b - a] if paired else [a, b]
    variance = np.sum([x.var(axis=-2) / max(x.shape[-2] - 1, 1) for x in parts], axis=0)
    return b.mean(axis=-2) - a.mean(axis=-2), np.sqrt(variance)


def _test(a: Array, b: Array, paired: bool, seed: int) -> list[Difference]:
    """Each feature's t against the permutation distribution of the largest (Westfall and Young)."""
    both, n = np.vstack([a, b]), min(len(a), len(b))

    def size(first: Array, second: Array) -> Array:
        difference, error = _difference(both[first], both[second], paired)
        return abs(difference) / (error + 1e-9)

    labels = np.arange(len(a)), np.arange(len(a), len(both))
    p_values = np.ones(a.shape[1])
    if n > 1:
        largest = permutation_test(
            labels,
            lambda first, second, axis: size(first.astype(int), second.astype(int)).max(axis=-1),
            permutation_type="samples" if paired else "independent",
            vectorized=True,
            n_resamples=1999,
            batch=100,
            rng=np.random.default_rng(seed),
        ).null_distribution
        sampled = len(largest) == 1999  # or else every permutation was tried, this one included
        beaten = (largest[:, None] >= size(*labels) * (1 - 1e-9)).sum(axis=0)
        p_values = (beaten + sampled) / (len(largest) + sampled)
    rows = zip(a.mean(axis=0), b.mean(axis=0), *_difference(a, b, paired), p_values, strict=True)
    return [
        Difference(float(x), float(y), *Estimate.from_error(value, error, n), float(p))
        for x, y, value, error, p in rows
    ]


def compare_summaries(a: Summary, b: Summary, *, paired: bool, seed: int) -> Comparison:
    if protocol_of(a) != protocol_of(b):
        raise InputError(f"cannot compare {a.kind} data with {b.kind} data; see --kind")
    if paired and a.images != b.images:
        raise InputError(f"cannot pair {a.images} images with {b.images}")
    first, second = _features(a), _features(b)
    x = np.column_stack([*first.values(), _class_shares(a)])
    y = np.column_stack([*second.values(), _class_shares(b)])
    differences = _test(x, y, paired, seed)
    statistics, classes = dict(zip(first, differences, strict=False)), differences[len(first) :]
    orders = 2 ** len(x) if paired else math.comb(len(x) + len(y), len(x))
    decidable = min(len(x), len(y)) > 1 and (1 + (len(x) == len(y))) / orders <= LEVEL
    p_value = min(difference.p_value for difference in differences)
    return Comparison(p_value <= LEVEL, p_value, decidable, paired, statistics, a, b, classes)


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
    strict: bool = False,
) -> Comparison:
    """Test whether two sets of images have the same local statistics.

    Parameters
    ----------
    a, b : Summary, or anything that `summarize` takes
    paired : bool
        Match files by name, less the extension. Arrays, and the images of two Summary
        objects, are matched by their order.
    seed, kind, executor, transfer, missing, variable, strict
        As for `summarize`.

    Returns
    -------
    Comparison
    """
    batch = Batch(Reader(kind, transfer, missing, variable), executor, strict)
    result = run_comparison(a, b, batch, paired=paired, seed=seed)
    for given, summary in ((a, result.a), (b, result.b)):
        if not isinstance(given, Summary):
            warn_of(summary)
    return result
