"""From images to a Summary: the histograms of a set, how they were drawn, and their file."""

import bisect
import hashlib
import json
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, field
from functools import cache, partial
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from natstats._base import Array, InputError, PathLike, atomic_write, check_seed, naming
from natstats._fast import FAST, Implementation
from natstats.images import COPY, EncodingKind, ReadLog, Remark
from natstats.images.arrays import SUMMARY_KEY, is_saved_summary
from natstats.images.batch import Batch, Images, Work, listed
from natstats.images.linear import LinearImage
from natstats.images.read import Reader
from natstats.images.sampling import (
    Protocol,
    contrast_in_stack,
    contrast_of,
    log_patches,
    top_fraction,
)
from natstats.reference.binary import binary_classes
from natstats.reference.e8 import voronoi_sites
from natstats.stats import Estimate
from natstats.stats.histograms import (
    COLUMNS,
    GROUPS,
    OF_POINTS,
    PARTS,
    SHAPES,
    WIDTH,
    Counted,
    Histograms,
    columns_of,
    contrast_bins,
    group_sizes,
)
from natstats.stats.statistics import STATISTICS, share_within

FORMAT = 3
#: The most that a file may inflate to. The histograms take 24 MB, and the rest is the log.
MAX_BYTES = 500_000_000
#: At most this many images keep their own features, for `compare`.
SAMPLE = 1000
#: One of those: a hash of its histograms, and its features as little-endian float32. The sample
#: keeps the lowest hashes, and so merges in any order.
Sampled = tuple[int, bytes]

_CONTRAST = np.arange(WIDTH, dtype=np.uint16)[COLUMNS["contrast"]]
#: The histograms that an image's hash is taken of.
_KEYED = slice(COLUMNS["edge"].start, COLUMNS["patch"].stop)
_SHARES = [("edge", 10), ("edge", 26), ("binary", 10), ("binary", 30)]
#: The features of an image, in percent. The shares of the 50 binary classes follow these.
#: Saved summaries hold them in this order.
FEATURES = [f"within_{degrees}_of_{name}" for name, degrees in _SHARES]
FEATURES += [f"{moment}_e{k}" for moment in ("energy", "mean") for k in range(1, 9)]
#: After the classes comes the share of missing pixels, which is NaN before format 3.
MISSING = len(FEATURES) + 50


@dataclass(eq=False, repr=False)
class Summary(Histograms, ReadLog):
    """What `summarize` keeps of a set of images. Its size is bounded.

    `a + b` and `sum(summaries)` give exactly what summarising all the images together gives,
    if no image is in two of them.

    Attributes
    ----------
    images, patches : int
        How many were used.
    missing : float or None
        The mean percentage of missing pixels. Files in formats 1 and 2 do not hold it.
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
        facts["encodings"] = sorted(self.encodings)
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
        skipped=[Remark(*remark) for remark in header["skipped"]],
        doubts=[Remark(*remark) for remark in header["doubts"]],
        encodings=set(header.get("encodings") or _encodings_in(header["assumed"])),
    )
    if summary.images <= GROUPS:
        summary.sample = sorted(
            (_key(np.hstack([x["edge"], x["binary"], x["patch"]])), _packed(x))
            for x in _each_group(summary)
        )
    elif "sample_keys" in stored:
        values = stored["sample_features"].astype("<f4").reshape(min(summary.images, SAMPLE), -1)
        lacking = MISSING + 1 - values.shape[1]
        values = np.pad(values, [(0, 0), (0, lacking)], constant_values=np.nan)
        keys = stored["sample_keys"].tolist()
        summary.sample = [(key, row.tobytes()) for key, row in zip(keys, values, strict=True)]
    return summary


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
        for k, histograms in enumerate(_each_group(part), done):
            for name in names:
                counts[name][k % GROUPS] += histograms[name]
        done += part.images
        total.extend(part)
    if all(part.sample is not None for part in parts):
        total.sample = sorted(image for part in parts for image in part.sample or ())[:SAMPLE]
    return total


def summary_of(images: Iterable[Counted], protocol: Protocol, seed: int) -> Summary:
    """Add up the histograms of single images. Image k goes to group k modulo GROUPS."""
    rows, count, lowest = np.zeros((GROUPS, WIDTH), np.int32), 0, list[tuple[int, int, Counted]]()
    for count, image in enumerate(images, 1):
        row = rows[(count - 1) % GROUPS]
        before = row[_KEYED].copy()
        _add(image, row)
        bisect.insort(lowest, (_key(row[_KEYED] - before), count, image))
        del lowest[SAMPLE:]
    sample = []
    for key, _, image in lowest:
        _add(image, row := np.zeros(WIDTH, np.int32))
        sample.append((key, _packed({name: row[part] for name, part in COLUMNS.items()})))
    found = Histograms.of_rows(rows[:count].copy(), group_sizes(count), SHAPES)
    return Summary(found.counts, found.sizes, protocol, [int(seed)], sorted(sample))


def _add(image: Counted, row: Array) -> None:
    np.add.at(row, image.columns, image.amounts.astype(row.dtype))
    row[COLUMNS["missing"]] += (parts := round(PARTS * image.missing)), PARTS - parts


def features(histograms: Mapping[str, Array]) -> Array:
    """The features on which sets are compared, of one image or of several together."""
    shares = [share_within(histograms[name], degrees) for name, degrees in _SHARES]
    cells = histograms["cell"]
    occupied, patches = np.flatnonzero(cells > 0), histograms["patch"].sum()
    moments = cells[occupied].astype(float) @ _site_moments().take(occupied, axis=0)
    classes = np.bincount(binary_classes(), histograms["patch"], minlength=50)
    missing = histograms.get("missing", np.array([np.nan]))
    shares_of_patches = 100 * np.append(moments, classes) / patches
    return np.concatenate([shares, shares_of_patches, 100 * missing[:1] / missing.sum()])


def group_features(histograms: Histograms) -> Array:
    return np.array([features(group) for group in _each_group(histograms)])


@cache
def _site_moments() -> Array:
    return np.hstack([voronoi_sites() ** 2, voronoi_sites()])


def _each_group(histograms: Histograms) -> Iterator[dict[str, Array]]:
    for k in range(len(histograms.sizes)):
        yield {name: counts[k] for name, counts in histograms.counts.items()}


def _key(distances: Array) -> int:
    return int.from_bytes(hashlib.sha256(distances.astype("<u4").data).digest()[:8])


def _packed(histograms: Mapping[str, Array]) -> bytes:
    return features(histograms).astype("<f4").tobytes()


def _stacked(sample: list[Sampled]) -> Array:
    return np.frombuffer(b"".join(values for _, values in sample), "<f4").reshape(len(sample), -1)


class _Drawn(NamedTuple):
    #: The high-contrast patches of one image, and the contrasts of all that were drawn.
    patches: Array
    contrast: Array
    missing: float


def _draw(protocol: Protocol, seed: int, image: Array | LinearImage) -> _Drawn:
    patches = log_patches(image := LinearImage.of(image), protocol, seed)
    contrast = contrast_of(patches)
    kept = top_fraction(contrast, protocol.kept)
    if not len(kept):
        raise InputError(
            f"it is too small, sparse or flat: of {len(patches)} complete patches, none is kept"
        )
    return _Drawn(np.ascontiguousarray(patches[kept]), contrast, image.missing_share)


def _draw_stack(protocol: Protocol, images: Array) -> list[_Drawn | None]:
    """Tiny images give all their patches, so the draw matters only if some tie at the cut-off."""
    logs = np.log(images)
    contrast = contrast_in_stack(logs)
    kept = round(protocol.kept * contrast.shape[1])
    if not kept or contrast.shape[1] > protocol.drawn:
        return [None] * len(images)
    ranked = np.sort(contrast, axis=1)
    is_clear = ranked[:, -kept] - ranked[:, -kept - 1] > 1e-9
    image, corner = np.nonzero((contrast >= ranked[:, -kept, None]) & is_clear[:, None])
    windows = sliding_window_view(logs, (3, 3), axis=(1, 2))
    patches = iter(windows[image, *np.divmod(corner, logs.shape[2] - 2)].reshape(-1, kept, 3, 3))
    return [
        _Drawn(next(patches), x, 0.0) if clear else None
        for x, clear in zip(contrast, is_clear, strict=True)
    ]


def drawing(protocol: Protocol, seed: int) -> Work:
    """How workers get the histograms that a Summary keeps."""
    return Work(partial(_draw, protocol, seed), _count, partial(_draw_stack, protocol))


def image_points(
    image: Array | LinearImage, protocol: Protocol, seed: int, implementation: Implementation = FAST
) -> Array:
    """The high-contrast patches of one image, on the sphere."""
    return implementation.to_sphere(_draw(protocol, seed, image).patches)


def _count(images: list[_Drawn]) -> list[Counted]:
    """Count the patches of several images, with few calls for them all."""
    patches, contrasts, _ = zip(*images, strict=True)
    of_points = _together(lambda some: columns_of(FAST.to_sphere(some)).astype(np.uint16), patches)
    of_contrast, counted = _together(contrast_bins, contrasts), []
    for image, columns, bins in zip(images, of_points, of_contrast, strict=True):
        amounts = np.ones(len(_CONTRAST) + columns.size, np.uint16)
        amounts[: len(_CONTRAST)] = np.bincount(bins, minlength=len(_CONTRAST))
        # Sorted, since the order of the patches depends on how they were drawn.
        parts = np.sort(image.patches[:, 1, 1]), np.sort(columns[:, 0]), amounts[: len(_CONTRAST)]
        digest = hashlib.sha256(b"".join(part.tobytes() for part in parts)).digest()[:16]
        counted.append(Counted(np.append(_CONTRAST, columns), amounts, image.missing, digest))
    return counted


def _with_points(images: list[_Drawn]) -> list[tuple[Counted, Array]]:
    return list(zip(_count(images), (FAST.to_sphere(x.patches) for x in images), strict=True))


def _together(function: Callable[[Array], Array], arrays: Sequence[Array]) -> list[Array]:
    """Apply a function of rows to each array, in one call."""
    results = function(np.concatenate(arrays))
    return np.split(results, np.cumsum([len(array) for array in arrays[:-1]]))


def is_summary(item: Any) -> bool:
    if isinstance(item, Path):
        # A summary may have any other name. Searching every picture for one would take time.
        may_be_one = item.suffix.lower() not in (".png", ".jpg", ".jpeg", ".iml", ".imc")
        return may_be_one and is_saved_summary(item)
    return isinstance(item, Summary)


def gather(
    images: Any, batch: Batch, seed: int, on_points: Callable[[Array], None] | None = None
) -> Summary:
    """Summarise images, and merge in any summaries among them."""
    check_seed(seed)
    protocol, items = Protocol.of_paper(batch.reader.kind), listed(images)
    work, seen = drawing(protocol, seed), set[bytes]()
    if on_points:  # their order is that of the draw, so none is taken from a stack
        work = Work(work.single, _with_points)

    def each_image(run: Iterable[Any], log: ReadLog) -> Iterator[Counted]:
        for _, found in batch.named_map(work, run, log):
            counted = found[0] if on_points else found
            if counted.digest in seen:
                log.assume(COPY)
                continue
            seen.add(counted.digest)
            if on_points:
                on_points(found[1])
            yield counted

    def each_part() -> Iterator[tuple[str, Summary]]:
        for stored, group in groupby(items, is_summary):
            run = list(group) if isinstance(items, list) else group  # noqa: B031  (it has a total)
            if not stored:
                part = summary_of(each_image(run, log := ReadLog()), protocol, seed)
                part.extend(log)
                yield "the images", part
            for item in run if stored else ():
                name = str(item) if isinstance(item, Path) else "a Summary"
                if on_points:
                    raise InputError(f"{name}: a summary keeps no points; give its images")
                yield name, Summary.load(item) if isinstance(item, Path) else item

    total, digests = None, set()
    for name, part in each_part():
        if total is not None and part.images and part.digest() in digests:
            total.assumed[COPY] += part.images
            continue
        digests.add(part.digest())
        with naming(name):
            total = merged([part] if total is None else [total, part])
    if total is None or not total.images:
        raise (total or ReadLog()).nothing_usable()
    return total


def summarize(
    images: Images | Summary,
    *,
    seed: int = 0,
    executor: Executor | None = None,
    strict: bool = False,
    **reading: Any,
) -> Summary:
    """Draw high-contrast patches by the paper's protocol, and count where they lie.

    Parameters
    ----------
    images : iterable
        Files, folders, patterns, Pillow images, arrays, batches of arrays, and summaries, saved
        or not. Identical copies of an image count once.
    seed : int
        The result depends on this and the pixels, not on names or on the workers.
    executor : concurrent.futures.Executor, optional
        By default, a thread for each core.
    strict : bool
        Raise ValueError for an unusable image, instead of skipping it with a warning.
    **reading
        `kind`, `transfer`, `missing`, `variable`, `channel_axis` and `value_range`, as for
        `read_image`.

    Returns
    -------
    Summary
    """
    summary = gather(images, Batch(Reader(**reading), executor, strict), seed)
    summary.warn()
    return summary
