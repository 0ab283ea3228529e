"""A Summary: the histograms of a set of images, how they were drawn, and their file."""

import bisect
import hashlib
import json
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import numpy as np

from natstats._base import Array, InputError, PathLike, atomic_write
from natstats.images import ReadLog, Remark
from natstats.images.arrays import SUMMARY_KEY
from natstats.images.sampling import Protocol
from natstats.reference.binary import binary_classes
from natstats.reference.e8 import voronoi_sites
from natstats.stats.estimate import Estimate
from natstats.stats.histograms import (
    COLUMNS,
    GROUPS,
    OF_POINTS,
    SHAPES,
    WIDTH,
    Entries,
    Histograms,
    group_sizes,
)
from natstats.stats.statistics import STATISTICS, share_within

FORMAT = 2
#: At most this many images keep their own features, for `compare`.
SAMPLE = 1000
#: One of those: a hash of its histograms, and its features as little-endian float32. The sample
#: keeps the lowest hashes, and so merges in any order.
Sampled = tuple[int, bytes]

_SHARES = [("edge", 10), ("edge", 26), ("binary", 10), ("binary", 30)]
#: The features of an image, in percent. The shares of the 50 binary classes follow these.
#: Saved summaries hold them in this order.
FEATURES = [f"within_{degrees}_of_{name}" for name, degrees in _SHARES]
FEATURES += [f"{moment}_e{k}" for moment in ("energy", "mean") for k in range(1, 9)]


@dataclass(eq=False, repr=False)
class Summary(Histograms, ReadLog):
    """What `summarize` keeps of a set of images. Its size is bounded.

    `a + b` and `sum(summaries)` give exactly what summarising all the images together gives.

    Attributes
    ----------
    images, patches : int
        How many were used.
    assumed, skipped, doubts
        What was assumed in reading them, the files left out, and those that look wrong.
    """

    protocol: Protocol
    seeds: list[int] = field(default_factory=list)
    #: In order of hash. It is None once any part is of format 1 and has more images than groups.
    sample: list[Sampled] | None = None

    @property
    def kind(self) -> str:
        return self.protocol.kind

    @property
    def patches(self) -> int:
        return int(self.counts["cell"].sum())

    def statistics(self) -> dict[str, Estimate | None]:
        """Each statistic as (value, low, high), or None if there are too few patches for it."""
        return {name: s.estimate(self.counts[s.histogram]) for name, s in STATISTICS.items()}

    def digest(self) -> str:
        """Identifies the data by what was drawn from them."""
        totals = (self.total(name).astype("<u8").tobytes() for name in OF_POINTS)
        return hashlib.sha256(b"".join(totals)).hexdigest()

    def single_features(self) -> Array | None:
        """The features of each image, or of a random SAMPLE of them, if any were kept."""
        if self.images <= GROUPS:
            return group_features(self)
        return None if self.sample is None else _stacked(self.sample).astype(float)

    def __repr__(self) -> str:
        return f"Summary(kind={self.kind!r}, images={self.images})"

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Summary)
            and (self.protocol, self.images) == (other.protocol, other.images)
            and all(np.array_equal(self.counts[name], other.counts[name]) for name in OF_POINTS)
        )

    def __add__(self, other: "Summary") -> "Summary":
        return merged([self, other]) if isinstance(other, Summary) else NotImplemented

    def __radd__(self, other: int) -> "Summary":
        is_start_of_sum = isinstance(other, int) and other == 0
        return merged([self]) if is_start_of_sum else NotImplemented

    def save(self, path: PathLike) -> None:
        """Write a versioned .npz file, under exactly this name."""
        names = "images", "assumed", "skipped", "doubts", "seeds"
        facts = {name: getattr(self, name) for name in names}
        header = json.dumps({"format": FORMAT, "protocol": self.protocol._asdict(), **facts})
        arrays = {name: counts.astype(np.uint32) for name, counts in self.counts.items()}
        if self.sample is not None and self.images > GROUPS:  # or the groups are the sample
            arrays["sample_keys"] = np.array([key for key, _ in self.sample], np.uint64)
            arrays["sample_features"] = _stacked(self.sample)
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


def _from_arrays(stored: Mapping[str, Array]) -> Summary:
    header = json.loads(str(stored[SUMMARY_KEY]))
    if header["format"] not in range(1, FORMAT + 1):
        raise ValueError(f"its format {header['format']} needs a newer natstats")
    sizes = group_sizes(header["images"])
    counts = {
        name: stored[name].astype(np.uint32, casting="safe").view("i4").reshape(len(sizes), *shape)
        for name, shape in SHAPES.items()
        if name in OF_POINTS or name in stored
    }
    if not counts["cell"].any(axis=1).all():
        raise ValueError("one of its groups has no patches")
    summary = Summary(
        counts,
        sizes,
        Protocol(**header["protocol"]),
        header["seeds"],
        assumed=Counter(header["assumed"]),
        skipped=[Remark(*remark) for remark in header["skipped"]],
        doubts=[Remark(*remark) for remark in header["doubts"]],
    )
    if summary.images <= GROUPS:
        summary.sample = sorted((_key(x), _packed(x)) for x in _each_group(summary))
    elif "sample_keys" in stored:
        shape = min(summary.images, SAMPLE), len(FEATURES) + 50
        values = stored["sample_features"].astype("<f4").reshape(shape)
        keys = stored["sample_keys"].tolist()
        summary.sample = [(key, row.tobytes()) for key, row in zip(keys, values, strict=True)]
    return summary


def merged(parts: Sequence[Summary]) -> Summary:
    """What summarising the images of all the parts together would give."""
    protocol, sizes, done = parts[0].protocol, group_sizes(sum(p.images for p in parts)), 0
    names = [name for name in SHAPES if all(name in part.counts for part in parts)]
    counts = {name: np.zeros((len(sizes), *SHAPES[name]), np.int32) for name in names}
    total = Summary(counts, sizes, protocol, sorted({s for part in parts for s in part.seeds}))
    for part in parts:
        if part.protocol != protocol:
            raise InputError(f"cannot merge {part.kind} data with {total.kind} data; see --kind")
        for k, histograms in enumerate(_each_group(part), done):
            for name in names:
                counts[name][k % GROUPS] += histograms[name]
        done += part.images
        total.extend(part)
    if all(part.sample is not None for part in parts):
        total.sample = sorted(image for part in parts for image in part.sample or ())[:SAMPLE]
    return total


def summary_of(images: Iterable[Entries], protocol: Protocol, seed: int) -> Summary:
    """Add up the histograms of single images. Image k goes to group k modulo GROUPS."""
    rows, count, sample = np.zeros((GROUPS, WIDTH), np.int32), 0, list[Sampled]()
    for count, entries in enumerate(images, 1):
        row = np.zeros(WIDTH, np.int32)
        np.add.at(row, entries.columns, entries.amounts)
        rows[(count - 1) % GROUPS] += row
        key = _key(histograms := {name: row[part] for name, part in COLUMNS.items()})
        if len(sample) < SAMPLE or key <= sample[-1][0]:
            bisect.insort(sample, (key, _packed(histograms)))
            del sample[SAMPLE:]
    found = Histograms.of_rows(rows[:count].copy(), group_sizes(count), SHAPES)
    return Summary(found.counts, found.sizes, protocol, [int(seed)], sample)


def features(histograms: Mapping[str, Array]) -> Array:
    """The features on which sets are compared, of one image or of several together."""
    shares = [share_within(histograms[name], degrees) for name, degrees in _SHARES]
    cells = histograms["cell"]
    occupied, patches = np.flatnonzero(cells > 0), histograms["patch"].sum()
    moments = cells[occupied].astype(float) @ _site_moments().take(occupied, axis=0)
    classes = np.bincount(binary_classes(), histograms["patch"], minlength=50)
    return np.concatenate([shares, 100 * moments / patches, 100 * classes / patches])


def group_features(histograms: Histograms) -> Array:
    return np.array([features(group) for group in _each_group(histograms)])


@cache
def _site_moments() -> Array:
    return np.hstack([voronoi_sites() ** 2, voronoi_sites()])


def _each_group(histograms: Histograms) -> Iterator[dict[str, Array]]:
    for k in range(len(histograms.sizes)):
        yield {name: counts[k] for name, counts in histograms.counts.items()}


def _key(histograms: Mapping[str, Array]) -> int:
    distances = np.concatenate([histograms[name] for name in ("edge", "binary", "patch")])
    return int.from_bytes(hashlib.sha256(distances.astype("<u4").data).digest()[:8])


def _packed(histograms: Mapping[str, Array]) -> bytes:
    return features(histograms).astype("<f4").tobytes()


def _stacked(sample: list[Sampled]) -> Array:
    return np.frombuffer(b"".join(values for _, values in sample), "<f4").reshape(len(sample), -1)


def counts(summary: Histograms, name: str) -> Array:  # SHIM
    return summary.counts[name]


def of_points(
    groups: Iterable[Array], protocol: Protocol, implementation: Any = None
) -> Summary:  # SHIM
    found = Histograms.of_points(groups, *filter(None, [implementation]))
    return Summary(found.counts, found.sizes, protocol)
