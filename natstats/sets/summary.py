"""A Summary: the histograms of a set of images, and how they add up."""

import bisect
import hashlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from natstats._base import Array, InputError, PathLike
from natstats.images import ReadLog, Remark
from natstats.images.sampling import Protocol
from natstats.sets.digests import HASH_BYTES
from natstats.sets.features import each_group, features, group_features
from natstats.sets.summary_file import (
    Additions,
    Contents,
    Sampled,
    read_summary,
    sample_features,
    write_summary,
)
from natstats.stats.estimate import Estimate
from natstats.stats.histograms import (
    COLUMNS,
    GROUPS,
    OF_POINTS,
    PARTS,
    SHAPES,
    WIDTH,
    Counted,
    Histograms,
    group_sizes,
)
from natstats.stats.summary_statistics import STATISTICS

#: At most this many images keep their own features, for `compare`. The sample keeps those with
#: the lowest keys, and so merges in any order.
SAMPLE = 1000
#: The histograms that an image's key is taken of.
_KEYED = slice(COLUMNS["edge"].start, COLUMNS["patch"].stop)
_MAY_OVERLAP = (
    "an overlap could not be ruled out, since a summary that has no hashes of its images was "
    "added to. An image that it already held would count twice; summarise all the images again "
    "to be sure"
)


@dataclass(eq=False, repr=False)
class Summary(Histograms, ReadLog):
    """What `summarize` keeps of a set of images: histograms of bounded size, and short hashes.

    `a + b` and `sum(summaries)` give exactly what summarising all the images together gives.
    They raise ValueError if an image is in two of them.

    Attributes
    ----------
    images, patches : int
        How many were used.
    missing : float or None
        The mean percentage of missing pixels, if it was recorded.
    assumed, skipped, doubts
        What was assumed in reading them, the files left out, and those that look wrong.
        A saved summary keeps the reasons and their counts, and no names.
    """

    protocol: Protocol
    seeds: list[int] = field(default_factory=list)
    #: In order of key. It is None once any part lacks one.
    sample: list[Sampled] | None = None
    #: The distinct hashes of its images, in order, as far as they were recorded.
    hashes: Array = field(default_factory=lambda: np.empty(0, "<u8"))
    additions: Additions = field(default_factory=lambda: Additions({}, {}))

    @property
    def kind(self) -> str:
        return self.protocol.kind

    @property
    def patches(self) -> int:
        return int(self.counts["cell"].sum())

    def statistics(self) -> dict[str, Estimate | None]:
        """Each statistic as (value, low, high), or None if there are too few patches for it."""
        return {name: s.estimate(self.counts[s.histogram]) for name, s in STATISTICS.items()}

    def check_has_patches(self) -> None:
        if self.images and not self.counts["patch"].any():
            raise InputError(
                "this summary has no patches, since its comparison was decided by the pairs "
                "alone; call summarize on the images"
            )

    def digest(self) -> str:
        """Identifies the data by what was drawn from them."""
        totals = (self.total(name).astype("<u8").tobytes() for name in OF_POINTS)
        return hashlib.sha256(b"".join(totals)).hexdigest()

    def single_features(self) -> Array | None:
        """The features of each image, or of a random SAMPLE of them, if any were kept."""
        if self.images <= GROUPS:
            return group_features(self)
        return None if self.sample is None else sample_features(self.sample).astype(float)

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
        self.check_has_patches()
        sample = self.sample if self.images > GROUPS else None  # or the groups are the sample
        facts = self.protocol, self.seeds, sample, self.hashes, self.additions
        write_summary(path, Contents(self, self, *facts))

    @classmethod
    def load(cls, path: PathLike) -> "Summary":
        """Read what `save` wrote, in this release or in an earlier one."""
        histograms, log, protocol, seeds, sample, hashes, additions = read_summary(path)
        if histograms.images <= GROUPS:
            sample = sorted(
                (_key(np.hstack([x["edge"], x["binary"], x["patch"]])), _packed(x))
                for x in each_group(histograms)
            )
        counts, sizes = histograms.counts, histograms.sizes
        summary = cls(counts, sizes, protocol, seeds, sample, hashes, additions)
        summary.extend(log)
        return summary


def merged(parts: Sequence[Summary]) -> Summary:
    """What summarising the images of all the parts together would give."""
    protocol, sizes, done = parts[0].protocol, group_sizes(sum(p.images for p in parts)), 0
    names = [name for name in SHAPES if all(name in part.counts for part in parts)]
    counts = {name: np.zeros((len(sizes), *SHAPES[name]), np.int32) for name in names}
    total = Summary(counts, sizes, protocol, sorted({s for part in parts for s in part.seeds}))
    for part in parts:
        part.check_has_patches()
        if part.protocol != protocol:
            raise InputError(f"cannot merge {part.kind} data with {total.kind} data; see --kind")
        for k, histograms in enumerate(each_group(part), done):
            for name in names:
                counts[name][k % GROUPS] += histograms[name]
        done += part.images
        total.extend(part)
        total.additions.keys.update(part.additions.keys)
        total.additions.members.update(part.additions.members)
    total.hashes = np.unique(np.concatenate([part.hashes for part in parts]))
    filled = [part for part in parts if part.images]
    repeated = _repeated([part.hashes for part in parts])
    if len(filled) > 1 and any(len(part.hashes) < part.images for part in filled):
        # An image without a hash is known only by its histograms, which depend on the seed.
        keys = [np.array([key for key, _ in part.sample or ()], "<u8") for part in filled]
        repeated = max(repeated, _repeated(keys))
        if _MAY_OVERLAP not in (reason for _, reason in total.doubts):
            total.doubts.append(Remark("the images", _MAY_OVERLAP))
    if repeated:
        raise InputError(
            f"{repeated:,} of the images would be counted twice, since a summary holds them "
            "already. Add only the new images to it, or summarise all the images again"
        )
    if all(part.sample is not None for part in parts):
        total.sample = sorted(image for part in parts for image in part.sample or ())[:SAMPLE]
    return total


def _repeated(marks: Sequence[Array]) -> int:
    """How many images are in more than one part, by the hashes or the keys of each part."""
    return sum(len(np.unique(x)) for x in marks) - len(np.unique(np.concatenate(marks)))


def summary_of(images: Iterable[Counted], protocol: Protocol, seed: int) -> Summary:
    """Add up the histograms of single images. Image k goes to group k modulo GROUPS."""
    rows, count, lowest = np.zeros((GROUPS, WIDTH), np.int32), 0, list[tuple[int, int, Counted]]()
    hashes = bytearray()
    for count, image in enumerate(images, 1):
        hashes += image.digest[-HASH_BYTES:]
        row = rows[(count - 1) % GROUPS]
        before = row[_KEYED].copy()
        _add(image, row)
        bisect.insort(lowest, (_key(row[_KEYED] - before), count, image))
        del lowest[SAMPLE:]
    sample = sorted((key, features_of(image).astype("<f4").tobytes()) for key, _, image in lowest)
    found = Histograms.of_rows(rows[:count].copy(), group_sizes(count), SHAPES)
    distinct = np.unique(np.frombuffer(hashes, "<u8"))
    return Summary(found.counts, found.sizes, protocol, [int(seed)], sample, distinct)


def without_patches(images: int, protocol: Protocol, seed: int, log: ReadLog) -> Summary:
    """Of images that were read, and from which nothing was drawn."""
    sizes = group_sizes(images)
    counts = {name: np.zeros((len(sizes), *SHAPES[name]), np.int32) for name in OF_POINTS}
    summary = Summary(counts, sizes, protocol, [int(seed)])
    summary.extend(log)
    return summary


def features_of(image: Counted) -> Array:
    _add(image, row := np.zeros(WIDTH, np.int32))
    return features({name: row[part] for name, part in COLUMNS.items()})


def _add(image: Counted, row: Array) -> None:
    np.add.at(row, image.columns, image.amounts.astype(row.dtype))
    missing, first = round(PARTS * image.missing), COLUMNS["missing"].start
    row[first] += missing
    row[first + 1] += PARTS - missing


def _key(distances: Array) -> int:
    return int.from_bytes(hashlib.sha256(distances.astype("<i4", copy=False).data).digest()[:8])


def _packed(histograms: Mapping[str, Array]) -> bytes:
    return features(histograms).astype("<f4").tobytes()
