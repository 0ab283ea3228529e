"""A Summary: the histograms of a set of images, how they add up, and their file."""

import bisect
import hashlib
import json
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from natstats._base import Array, InputError, PathLike, atomic_write
from natstats.images import EncodingKind, ReadLog, Remark
from natstats.images.arrays import SUMMARY_KEY
from natstats.images.sampling import (
    Protocol,
)
from natstats.sets.features import MISSING, each_group, features, group_features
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

FORMAT = 4
#: The most that a file may inflate to. The histograms take 24 MB, and the rest is the log.
MAX_BYTES = 500_000_000
#: At most this many images keep their own features, for `compare`.
SAMPLE = 1000
#: One of those: a hash of its histograms, and its features as little-endian float32. The sample
#: keeps the lowest hashes, and so merges in any order.
Sampled = tuple[int, bytes]
#: A summary keeps the end of each image's digest, which is a hash of its stored values. Two sets
#: of a million images then share one by chance once in 18 million times.
HASH_BYTES = 8
#: What a loaded summary gives as the path of a file that was skipped or looked wrong.
UNNAMED = "(name not stored)"
#: More remarks than this mean a damaged file.
_MOST_REMARKS = 10**7

#: The histograms that an image's hash is taken of.
_KEYED = slice(COLUMNS["edge"].start, COLUMNS["patch"].stop)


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
        The mean percentage of missing pixels. Files in formats 1 and 2 do not hold it.
    assumed, skipped, doubts
        What was assumed in reading them, the files left out, and those that look wrong.
        A saved summary keeps the reasons and their counts, and no names.
    """

    protocol: Protocol
    seeds: list[int] = field(default_factory=list)
    #: In order of hash. It is None once any part is of format 1 and has more images than groups.
    sample: list[Sampled] | None = None
    #: The distinct hashes of its images, in order. Parts in formats 1 to 3 add none.
    hashes: Array = field(default_factory=lambda: np.empty(0, "<u8"))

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
        facts = {name: getattr(self, name) for name in ("images", "assumed", "seeds")}
        facts["skipped"] = Counter(remark.without_names() for remark in self.skipped)
        facts["doubts"] = Counter(remark.without_names() for remark in self.doubts)
        facts["encodings"] = sorted(self.encodings)
        header = json.dumps({"format": FORMAT, "protocol": self.protocol._asdict(), **facts})
        arrays = {name: counts.astype(np.uint32) for name, counts in self.counts.items()}
        arrays["hashes"] = self.hashes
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
                if sum(member.file_size for member in stored.zip.infolist()) > MAX_BYTES:
                    raise ValueError(f"it inflates to over the limit of {MAX_BYTES // 10**6} MB")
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
        skipped=_remarks(header["skipped"], header["format"]),
        doubts=_remarks(header["doubts"], header["format"]),
        encodings=set(header.get("encodings") or _encodings_in(header["assumed"])),
    )
    if header["format"] >= 4:
        summary.hashes = np.unique(stored["hashes"].astype("<u8", casting="safe"))
    if summary.images <= GROUPS:
        summary.sample = sorted(
            (_key(np.hstack([x["edge"], x["binary"], x["patch"]])), _packed(x))
            for x in each_group(summary)
        )
    elif "sample_keys" in stored:
        values = stored["sample_features"].astype("<f4").reshape(min(summary.images, SAMPLE), -1)
        lacking = MISSING + 1 - values.shape[1]
        values = np.pad(values, [(0, 0), (0, lacking)], constant_values=np.nan)
        keys = stored["sample_keys"].tolist()
        summary.sample = [(key, row.tobytes()) for key, row in zip(keys, values, strict=True)]
    return summary


def _remarks(stored: Any, format: int) -> list[Remark]:
    """Formats 1 to 3 list paths with their reasons. Later ones count each reason."""
    if format < 4:
        return [Remark(*remark) for remark in stored]
    if sum(map(abs, stored.values())) > _MOST_REMARKS:
        raise ValueError(f"it counts over {_MOST_REMARKS:,} files that were skipped or look wrong")
    return [remark for reason, n in stored.items() for remark in [Remark(UNNAMED, reason)] * n]


def _encodings_in(assumed: Iterable[str]) -> set[EncodingKind]:
    """Before format 3, only these sentences said how the images were decoded."""
    found = (re.match(r"\S+ values (taken|decoded) ", text) for text in assumed)
    return {"curve" if match[1] == "decoded" else "unknown" for match in found if match}


def merged(parts: Sequence[Summary]) -> Summary:
    """What summarising the images of all the parts together would give."""
    protocol, sizes, done = parts[0].protocol, group_sizes(sum(p.images for p in parts)), 0
    names = [name for name in SHAPES if all(name in part.counts for part in parts)]
    counts = {name: np.zeros((len(sizes), *SHAPES[name]), np.int32) for name in names}
    total = Summary(counts, sizes, protocol, sorted({s for part in parts for s in part.seeds}))
    for part in parts:
        if part.protocol != protocol:
            raise InputError(f"cannot merge {part.kind} data with {total.kind} data; see --kind")
        for k, histograms in enumerate(each_group(part), done):
            for name in names:
                counts[name][k % GROUPS] += histograms[name]
        done += part.images
        total.extend(part)
    total.hashes = np.unique(np.concatenate([part.hashes for part in parts]))
    if repeated := _repeated(parts):
        raise InputError(
            f"{repeated:,} of the images would be counted twice, since a summary holds them "
            "already. Add only the new images to it, or summarise all the images again"
        )
    if all(part.sample is not None for part in parts):
        total.sample = sorted(image for part in parts for image in part.sample or ())[:SAMPLE]
    return total


def _repeated(parts: Sequence[Summary]) -> int:
    """How many images are known to be in more than one of the parts."""
    marks = [part.hashes for part in parts]
    if any(len(part.hashes) < part.images for part in parts):
        # Formats 1 to 3 know an image only by its histograms, which depend on the seed.
        keys = [np.unique(np.array([key for key, _ in p.sample or ()], "<u8")) for p in parts]
        return max(_excess(marks), _excess(keys))
    return _excess(marks)


def _excess(sets: Sequence[Array]) -> int:
    return sum(map(len, sets)) - len(np.unique(np.concatenate(sets)))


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


def features_of(image: Counted) -> Array:
    _add(image, row := np.zeros(WIDTH, np.int32))
    return features({name: row[part] for name, part in COLUMNS.items()})


def _add(image: Counted, row: Array) -> None:
    np.add.at(row, image.columns, image.amounts.astype(row.dtype))
    row[COLUMNS["missing"]] += (parts := round(PARTS * image.missing)), PARTS - parts


def _key(distances: Array) -> int:
    return int.from_bytes(hashlib.sha256(distances.astype("<u4").data).digest()[:8])


def _packed(histograms: Mapping[str, Array]) -> bytes:
    return features(histograms).astype("<f4").tobytes()


def _stacked(sample: list[Sampled]) -> Array:
    return np.frombuffer(b"".join(values for _, values in sample), "<f4").reshape(len(sample), -1)
