"""Histograms of points on the sphere, kept for a bounded number of groups of images."""

import bisect
import hashlib
import json
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from natstats._base import Array, InputError, PathLike, atomic_write
from natstats._implementation import FAST, Implementation
from natstats.images.containers import SUMMARY_KEY
from natstats.images.sampling import Protocol
from natstats.stats import features
from natstats.stats.binning import COLUMNS, SHAPES, WIDTH, histograms, histograms_in
from natstats.stats.estimate import Estimate
from natstats.stats.remarks import Remark
from natstats.stats.statistics import STATISTICS

FORMAT = 2
GROUPS = 200
#: At most this many images keep their own features, for `compare`.
SAMPLE = 1000
#: The histograms of the points, which are all that format 1 has.
_OF_POINTS = slice(COLUMNS["contrast"].start)


class _Sampled(NamedTuple):
    """One image of the sample, which keeps the lowest keys and so merges in any order."""

    #: A hash of the image's histograms.
    key: int
    #: Little-endian float32.
    features: bytes


@dataclass(eq=False)
class Summary:
    """What `summarize` keeps of a set of images. Its size is bounded.

    `a + b` and `sum(summaries)` give exactly what summarising all the images together gives.

    Attributes
    ----------
    images, patches : int
        How many were used.
    assumed : dict
        Each assumption made in reading, and for how many images.
    skipped, doubts : list of (path, reason)
        The files that were left out, and those that were used but look wrong.
    """

    _protocol: Protocol
    #: Row k sums the images whose number is k modulo GROUPS.
    _groups: list[Array] = field(default_factory=list, repr=False)
    images: int = 0
    assumed: Counter[str] = field(default_factory=Counter, repr=False)
    skipped: list[Remark] = field(default_factory=list, repr=False)
    doubts: list[Remark] = field(default_factory=list, repr=False)
    _seeds: list[int] = field(default_factory=list, repr=False)
    #: In order of key. It is None once any part is of format 1 and has more images than groups.
    _sample: list[_Sampled] | None = field(default_factory=list, repr=False)
    #: False once any image has come without its histogram of contrast.
    _has_contrast: bool = field(default=True, repr=False)

    @property
    def kind(self) -> str:
        return self._protocol.kind

    @property
    def patches(self) -> int:
        return sum(int(row[COLUMNS["cell"]].sum()) for row in self._groups)

    def statistics(self) -> dict[str, Estimate | None]:
        """Each statistic as (value, low, high), or None if there are too few patches for it."""
        return {name: s.estimate(counts(self, s.histogram)) for name, s in STATISTICS.items()}

    def _digest(self) -> str:
        """Identifies the data by what was drawn from them."""
        total = np.sum(self._groups, axis=0, dtype="<u8")
        return hashlib.sha256(total[_OF_POINTS].tobytes()).hexdigest()

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Summary)
            and (self._protocol, self.images) == (other._protocol, other.images)
            and all(
                np.array_equal(ours[_OF_POINTS], theirs[_OF_POINTS])
                for ours, theirs in zip(self._groups, other._groups, strict=True)
            )
        )

    def __add__(self, other: "Summary") -> "Summary":
        return merged([self, other]) if isinstance(other, Summary) else NotImplemented

    def __radd__(self, other: int) -> "Summary":
        is_start_of_sum = isinstance(other, int) and other == 0
        return merged([self]) if is_start_of_sum else NotImplemented

    def save(self, path: PathLike) -> None:
        """Write a versioned .npz file, under exactly this name."""
        facts = {name: getattr(self, name) for name in ("images", "assumed", "skipped", "doubts")}
        facts |= {"protocol": self._protocol._asdict(), "seeds": self._seeds}
        header = json.dumps({"format": FORMAT, **facts})
        names = [name for name in SHAPES if name != "contrast" or self._has_contrast]
        arrays = {name: counts(self, name).astype(np.uint32) for name in names}
        if self._sample is not None and self.images > GROUPS:  # or the groups are the sample
            arrays["sample_keys"] = np.array([image.key for image in self._sample], np.uint64)
            arrays["sample_features"] = _stacked(self._sample)
        with atomic_write(path) as file:
            np.savez_compressed(file, **{SUMMARY_KEY: header}, **arrays)  # type: ignore[arg-type]

    @classmethod
    def load(cls, path: PathLike) -> "Summary":
        """Read what `save` wrote, in this release or in an earlier one."""
        try:
            with open(path, "rb") as file, np.load(file, allow_pickle=False) as stored:
                return _from_arrays(stored)
        except (MemoryError, ImportError):
            raise
        except Exception as error:  # zip, zlib, JSON and NumPy each fail in their own way
            raise InputError(f"{path}: not a readable summary: {error}") from error


def merged(parts: Sequence[Summary]) -> Summary:
    """What summarising the images of all the parts together would give."""
    total = Summary(parts[0]._protocol)
    for part in parts:
        if part._protocol != total._protocol:
            raise InputError(f"cannot merge two protocols: {total._protocol}, and {part._protocol}")
        images = total.images + part.images
        for row in part._groups:
            _add_row(total, row)
        total.images = images
        total.assumed.update(part.assumed)
        total.skipped += part.skipped
        total.doubts += part.doubts
    total._seeds = sorted({seed for part in parts for seed in part._seeds})
    total._has_contrast = all(part._has_contrast for part in parts)
    sampled = sorted(image for part in parts for image in part._sample or ())
    total._sample = None if any(part._sample is None for part in parts) else sampled[:SAMPLE]
    return total


def _from_arrays(stored: Mapping[str, Array]) -> Summary:
    header = json.loads(str(stored[SUMMARY_KEY]))
    if header["format"] not in (1, FORMAT):
        raise ValueError(f"its format {header['format']} needs a newer natstats")
    groups, has_contrast = min(header["images"], GROUPS), "contrast" in stored
    rows = np.zeros((groups, WIDTH), np.uint32)
    for name, part in COLUMNS.items():
        if name != "contrast" or has_contrast:
            np.copyto(rows[:, part], stored[name].reshape(rows[:, part].shape), casting="safe")
    if not rows[:, COLUMNS["cell"]].any(axis=1).all():
        raise ValueError("one of its groups has no patches")
    sample = None
    if header["images"] <= GROUPS:
        sample = sorted(_sampled(_key(row), row) for row in rows)
    elif "sample_keys" in stored:
        shape = min(header["images"], SAMPLE), features.COUNT
        values = stored["sample_features"].astype("<f4").reshape(shape)
        keys = stored["sample_keys"].tolist()
        sample = [_Sampled(key, row.tobytes()) for key, row in zip(keys, values, strict=True)]
    return Summary(
        Protocol(**header["protocol"]),
        list(rows),
        header["images"],
        Counter(header["assumed"]),
        [Remark(*remark) for remark in header["skipped"]],
        [Remark(*remark) for remark in header["doubts"]],
        header["seeds"],
        sample,
        has_contrast,
    )


def add_image(summary: Summary, row: Array) -> None:
    """Add the histograms of one image."""
    _add_row(summary, row)
    summary._has_contrast &= bool(row[COLUMNS["contrast"]].any())
    sample, key = summary._sample, _key(row)
    if sample is not None and (len(sample) < SAMPLE or key <= sample[-1].key):
        bisect.insort(sample, _sampled(key, row))
        del sample[SAMPLE:]


def _add_row(summary: Summary, row: Array) -> None:
    group = summary.images % GROUPS
    if group == len(summary._groups):
        summary._groups.append(row)
    else:
        summary._groups[group] = summary._groups[group] + row  # rows may be shared: no +=
    summary.images += 1


def _key(row: Array) -> int:
    distances = row[COLUMNS["edge"].start : COLUMNS["patch"].stop]
    return int.from_bytes(hashlib.sha256(distances.astype("<u4").data).digest()[:8])


def _sampled(key: int, row: Array) -> _Sampled:
    return _Sampled(key, features.features(histograms_in(row)).astype("<f4").tobytes())


def _stacked(sample: list[_Sampled]) -> Array:
    values = np.frombuffer(b"".join(image.features for image in sample), "<f4")
    return values.reshape(-1, features.COUNT)


def counts(summary: Summary, name: str) -> Array:
    """One histogram for each group. Those of contrast are whole only if `has_contrast`."""
    rows = np.array([row[COLUMNS[name]] for row in summary._groups], dtype=np.int64)
    return rows.reshape(-1, *SHAPES[name])


def has_contrast(summary: Summary) -> bool:
    return summary._has_contrast


def pooled_features(summary: Summary, groups: int = GROUPS) -> Array:
    """The features of the images, when they are dealt into at most this many groups."""
    rows = summary._groups
    pools = (np.sum(rows[k::groups], axis=0) for k in range(min(groups, len(rows))))
    return np.array([features.features(histograms_in(pool)) for pool in pools])


def single_features(summary: Summary) -> Array | None:
    """The features of each image, or of a random SAMPLE of them, if the summary has kept any."""
    if summary.images <= GROUPS:
        return pooled_features(summary)
    return None if summary._sample is None else _stacked(summary._sample).astype(float)


def protocol_of(summary: Summary) -> Protocol:
    return summary._protocol


def of_points(
    groups: Iterable[Array], protocol: Protocol, implementation: Implementation = FAST
) -> Summary:
    """Summarise arrays of points, each of which counts as an image."""
    summary = Summary(protocol)
    for points in groups:
        add_image(summary, histograms(points, implementation))
    return summary
