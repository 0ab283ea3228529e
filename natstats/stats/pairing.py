"""Matching originals with their processed copies: by name, by order, or by what they show.

For that, a set keeps its images apart, and can read any of them again.
"""

import os
import pickle
import re
import tempfile
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache, partial
from itertools import permutations
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np

from natstats._base import Array, InputError, naming
from natstats.images import COPY, ReadLog, Remark
from natstats.images.batch import Batch, Work
from natstats.images.files import is_readable
from natstats.images.linear import LinearImage, either, grid
from natstats.images.read import Reader
from natstats.images.stored import Source, Stored
from natstats.stats.histograms import Counted
from natstats.stats.summary import is_summary

#: The side of a thumbnail.
SIDE = 17
#: Beyond this many bytes, histograms and arrays wait in a temporary file.
_IN_MEMORY = 200_000_000


class Spool:
    """Holds objects by number, in bounded memory."""

    def __init__(self) -> None:
        self._items: list[Any] = []
        self._bytes = 0
        self._file: IO[bytes] | None = None

    def put(self, item: object, size: int) -> int:
        self._bytes += size
        if size and self._bytes > _IN_MEMORY:
            try:
                self._file = self._file or tempfile.TemporaryFile()  # noqa: SIM115  (see `close`)
                place = self._file.seek(0, 2)
                pickle.dump(item, self._file, protocol=5)
                self._file.flush()
            except OSError as error:
                raise OSError(
                    f"{tempfile.gettempdir()}: a temporary file cannot be written: "
                    f"{error.strerror}. Free some space there, or set TMPDIR to another folder"
                ) from error
            item = place
        self._items.append(item)
        return len(self._items) - 1

    def __getitem__(self, number: int) -> Any:
        if self._file and isinstance(place := self._items[number], int):
            self._file.seek(place)
            return pickle.load(self._file)
        return self._items[number]

    def close(self) -> None:
        if self._file:
            with suppress(OSError):  # a full disk has been reported already
                self._file.close()


class Member(NamedTuple):
    """One usable image. Its source and its histograms are in the spool, under these numbers."""

    name: str
    source: int
    counted: int
    digest: bytes
    missing: float
    shape: tuple[int, int]
    thumbnail: Array


class ImageSet(ReadLog):
    """Reads the `items` that were listed from what the user has `given`."""

    def __init__(
        self, given: Any, items: Iterable[Any], batch: Batch, counting: Work, spool: Spool
    ) -> None:
        super().__init__()
        self.given, self.batch, self.counting, self.spool = given, batch, counting, spool
        #: Every image in turn, usable or not, without its pixels.
        self.sources: list[Source] = []
        #: The usable ones, by their places among those.
        self.members: dict[int, Member] = {}
        kept, emptied = [], InputError("its pixels were not kept")

        def remembered() -> Iterator[Source]:
            for source in batch.sources(map(_no_summary, items)):
                size = source.content.pixels.nbytes if isinstance(source.content, Stored) else 0
                kept.append(spool.put(source, size))
                self.sources.append(source._replace(content=emptied) if size else source)
                yield source

        work = Work(
            partial(_with_scene, counting),
            partial(_finish, counting),
            partial(_stack_with_scenes, counting),
        )
        for name, (counted, shape, thumbnail) in batch.named_map(work, remembered(), self):
            place = len(self.members) + len(self.skipped)
            facts = self.keep(counted), counted.digest, counted.missing, shape, thumbnail
            self.members[place] = Member(name, kept[place], *facts)
        if not self.members:
            raise self.nothing_usable()
        #: The first of each group of identical copies.
        self.distinct = list({m.digest: m for m in reversed(self.members.values())}.values())
        self.distinct.sort(key=lambda member: member.source)
        self.note_copies(len(self.members) - len(self.distinct))

    def keep(self, counted: Counted) -> int:
        return self.spool.put(counted, counted.columns.nbytes + counted.amounts.nbytes)

    def note_copies(self, count: int) -> None:
        self.assumed[COPY] = count
        self.assumed = +self.assumed


def _no_summary(item: Any) -> Any:
    if is_summary(item):
        raise InputError("a summary keeps no single images, and no names to pair by; give those")
    return item


def _with_scene(counting: Work, image: LinearImage) -> tuple[Any, ...]:
    return counting.single(image), image.shape, _thumbnails(image[_sampled_places(*image.shape)])[0]


def _stack_with_scenes(counting: Work, images: Array) -> list[Any]:
    results, shape = counting.stacked(images) if counting.stacked else [], images.shape[1:]
    rows, columns = _sampled_places(*shape)
    thumbnails = _thumbnails(images[:, rows, columns])
    return [x and (x, shape, y) for x, y in zip(results, thumbnails, strict=True)]


def _finish(counting: Work, found: list[Any]) -> list[Any]:
    results, *scenes = zip(*found, strict=True)
    return list(zip(counting.finish(list(results)), *scenes, strict=True))


@lru_cache(16)
def _sampled_places(rows: int, columns: int) -> tuple[Array, ...]:
    """Up to 12 x 12 pixels for each of a thumbnail's, as (samples, SIDE * SIDE) indices."""

    def along(length: int) -> Array:
        count = SIDE * min(-(-length // SIDE), 12)
        return ((np.arange(count) + 0.5) * length / count).astype(int).reshape(SIDE, -1).T

    places = np.broadcast_arrays(along(rows)[:, None, :, None], along(columns)[None, :, None, :])
    return tuple(axis.reshape(-1, SIDE * SIDE) for axis in places)


def _thumbnails(samples: Array) -> Array:
    """Log means, with NaN for holes. A floor keeps noise in the shadows from standing out."""
    sums, known = np.fmax(samples, 0).sum(axis=-2), (samples > 0).sum(axis=-2)
    with np.errstate(all="ignore"):
        overall = sums.sum(axis=-1, keepdims=True) / known.sum(axis=-1, keepdims=True)
        logs = np.log(sums / known / overall + 0.05)
    return logs.astype(np.float32).reshape(-1, SIDE, SIDE)


def check_encodings(a: ReadLog, b: ReadLog, name_a: str, name_b: str) -> str:
    """Refuse sets that differ in a curve for want of a declaration, or say why that is unknown."""
    for (first, decoded), (second, linear) in permutations([(name_a, a), (name_b, b)]):
        if "curve" not in decoded.encodings or decoded.encodings == linear.encodings:
            continue
        if "undeclared" in linear.encodings:
            raise InputError(
                f"{first} would be decoded from sRGB or a like curve, and {second} taken as linear "
                "only because it declares no encoding. Give one for each set in turn, as in "
                "--transfer auto,srgb or --transfer auto,linear, or transfer=('auto', 'srgb'). "
                "A summary needs it when it is made"
            )
        if "unknown" in linear.encodings:
            return (
                f"{first} was decoded from sRGB or a like curve, and {second} was taken as linear. "
                "A summary before format 3 cannot tell whether it was declared to be"
            )
    return ""


#: Two images show one scene if the gradients of their thumbnails correlate this well.
SAME_SCENE, PLAINLY_SAME = 0.6, 0.9
#: Below the first they have nothing in common, unless those gradients spread by under the second.
_NO_LIKENESS, _PLAIN = 0.2, 0.1
#: Partners may differ by this share of a side, as when a border is cropped.
SIZE_SLACK = 0.1
#: A black pixel is a clipped shadow, and no loss, if its original has under this share of the
#: median light.
SHADOW = 0.1
#: A photograph may lose this share of its pixels even so, as where a codec rings beside a shadow.
BLACK_SLACK = 0.01
_DIRECTIONS = np.random.default_rng(0).standard_normal((2 * SIDE * (SIDE - 1), 64), np.float32)


class Pair(NamedTuple):
    original: Member
    copy: Member
    #: The share of the original's pixels that the copy has lost.
    lost: float = 0.0


def pairs_of(a: ImageSet, b: ImageSet, log: ReadLog, *, paired: bool) -> tuple[list[Pair], bool]:
    """The images that belong together, and whether the sets are to be treated as pairs.

    If `paired`, names or order say which they are. Copies without a partner are then listed as
    skipped in `b`, and originals in `log`. Otherwise they are recognised by their scenes.
    """
    if paired:
        named = _as_named(a, b, log)
        pairs = list({(x.digest, y.digest): Pair(x, y) for x, y, _ in named}.values())
        b.note_copies(len(named) - len(pairs))
        _check_partners(pairs, a.distinct, b)
    else:
        pairs = _by_scene(a.distinct, b.distinct)
        if b.batch.strict and len(pairs) == len(b.distinct) < len(a.distinct):
            matched = {pair.original.digest for pair in pairs}
            alone = next(member for member in a.distinct if member.digest not in matched)
            raise InputError(f"{alone.name}: it has no partner, though the other set is of copies")
        if not len(pairs) == len(a.distinct) == len(b.distinct):
            return pairs, False
    return list(_without_holes(a, b, pairs)), True


def _as_named(a: ImageSet, b: ImageSet, log: ReadLog) -> list[Pair]:
    """Pair files by name, less the extension, and arrays by their order."""
    # A file that is no image, such as a raw file beside its JPEG, is nobody's partner.
    places = [
        [k for k, s in enumerate(side.sources) if not s.path or is_readable(s.path)]
        for side in (a, b)
    ]
    if _has_names(a) and _has_names(b):
        first, second = map(_by_name, (a, b), places)
    elif len(places[0]) == len(places[1]):
        first, second = map(_in_order, (a, b), places)
    else:
        raise InputError(f"cannot pair {len(places[0])} images with {len(places[1])}")
    if not first.keys() & second.keys():
        raise InputError(
            f"no file in {a.given} has the name of one in {b.given}, so none can be paired"
        )
    pairs = []
    for key in sorted(first.keys() | second.keys()):
        x, y = a.members.get(first.get(key, -1)), b.members.get(second.get(key, -1))
        if x and y:
            pairs.append(Pair(x, y))
        elif alone := x or y:
            is_named_twice = key in first and key in second
            reason = "its partner is unusable" if is_named_twice else "it has no partner"
            if b.batch.strict:
                raise InputError(f"{alone.name}: {reason}")
            (log if x else b).skipped.append(Remark(alone.name, reason))
    if not pairs:
        raise InputError("no usable image has a partner that is usable too")
    return pairs


def _has_names(side: ImageSet) -> bool:
    """Whether these are files. The images of a single batch file have only their order."""
    paths = [source.path for source in side.sources]
    return all(paths) and not (len(paths) > 1 and len(set(paths)) == 1)


def _in_order(side: ImageSet, places: list[int]) -> dict[Any, int]:
    """A list keeps its own order. The files of a folder or a pattern go by theirs, 2 before 10."""

    def natural(place: int) -> list[Any]:
        parts = re.split(r"(\d+)", side.sources[place].name)
        return [int(part) if k % 2 else part for k, part in enumerate(parts)]

    is_path = isinstance(side.given, str | os.PathLike)
    return dict(enumerate(sorted(places, key=natural) if is_path else places))


def _by_name(side: ImageSet, places: list[int]) -> dict[Any, int]:
    """Files by their path below the given folder, or the one they share, less the extension."""
    paths = {k: Path(side.sources[k].path or "").absolute() for k in places}
    is_folder = isinstance(side.given, str | os.PathLike) and os.path.isdir(side.given)
    parents = [Path(side.given).absolute()] if is_folder else [p.parent for p in paths.values()]
    root, named = os.path.commonpath(parents), dict[Any, int]()
    for place, path in paths.items():
        # macOS stores accents apart from their letters.
        name = unicodedata.normalize("NFC", str(path.relative_to(root).with_suffix("")))
        source = side.sources[place]
        other = side.sources[named.setdefault((name, source.frame or 0), place)]
        if other.name != source.name:
            raise InputError(
                f"{source.name}: cannot be paired, since {other.name} has the same name"
            )
    return named


def _check_partners(pairs: list[Pair], originals: list[Member], b: ImageSet) -> None:
    """Refuse partners of different sizes, and a copy that is plainly another image's."""
    by_digest, known = {member.digest: member for member in originals}, _gradients(originals)
    copies = _gradients([pair.copy for pair in pairs])
    own = np.einsum("ij,ij->i", _gradients([pair.original for pair in pairs]), copies)
    unlike, are_faithful = np.flatnonzero(own < SAME_SCENE), np.median(own) > PLAINLY_SAME
    nearest, likeness = _most_alike(copies[unlike], known)
    is_plain = likeness > PLAINLY_SAME
    others = dict(zip(unlike[is_plain].tolist(), nearest[is_plain], strict=True))
    for k, (original, copy, _) in enumerate(pairs):
        if not np.allclose(copy.shape, original.shape, rtol=SIZE_SLACK):
            sizes = ["{} x {}".format(*member.shape) for member in (copy, original)]
            raise InputError(
                f"{copy.name} is {sizes[0]} pixels, and its partner {original.name} is {sizes[1]}. "
                "Resizing changes the statistics, so give partners of one size"
            )
        other = originals[others[k]] if k in others else by_digest.get(copy.digest, original)
        if other.digest != original.digest:
            raise InputError(
                f"{copy.name} is paired with {original.name}, but is plainly a copy of "
                f"{other.name}. Mend the names or the order, or leave out --paired"
            )
        # A test of the whole set cannot see a few ruined frames. A plain original has no scene.
        if (
            are_faithful
            and own[k] < _NO_LIKENESS
            and np.nan_to_num(np.diff(original.thumbnail)).std() > _PLAIN
        ):
            reason = f"it does not show the scene of {original.name}, as the other copies do theirs"
            if b.batch.strict:
                raise InputError(f"{copy.name}: {reason}")
            b.doubt(reason, copy.name)


def _by_scene(originals: list[Member], copies: list[Member]) -> list[Pair]:
    """Each image gets at most one partner, the most alike first, whatever the names and order."""
    originals, copies = (sorted(side, key=lambda m: m.digest) for side in (originals, copies))
    known, sought = _gradients(originals), _gradients(copies)
    nearest, likeness = _most_alike(sought, known)
    by_digest = {member.digest: j for j, member in enumerate(originals)}
    for k, member in enumerate(copies):
        if member.digest in by_digest:
            nearest[k], likeness[k] = by_digest[member.digest], 2  # before any mere likeness
    # Among thousands of plain pictures, some are alike by chance. Few matches must be close ones.
    is_common = np.count_nonzero(likeness > SAME_SCENE) >= min(len(originals), len(copies)) / 4
    least, projected = SAME_SCENE if is_common else PLAINLY_SAME, _projected(known)
    is_free, pairs = np.ones(len(originals), bool), []
    for k in np.argsort(-likeness, kind="stable")[: np.count_nonzero(likeness > least)]:
        if not is_free[j := nearest[k]]:  # as among the frames of a video
            j = np.where(is_free, projected @ _projected(sought[k, None])[0], -2).argmax()
        if is_free[j] and (likeness[k] == 2 or known[j] @ sought[k] > least):
            is_free[j] = False
            pairs.append(Pair(originals[j], copies[k]))
    return sorted(pairs, key=lambda pair: pair.original.source)


def _gradients(members: list[Member]) -> Array:
    """A unit vector for each image, such that dot products are correlations."""
    thumbnails = np.array([member.thumbnail for member in members])
    parts = [np.nan_to_num(np.diff(thumbnails, axis=k), copy=False) for k in (1, 2)]
    # Without its mean, one smooth ramp is not like every other.
    centred = [(x - x.mean(axis=(1, 2), keepdims=True)).reshape(len(members), -1) for x in parts]
    return _unit(np.hstack(centred))


def _unit(vectors: Array) -> Array:
    return vectors / (np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-6)


def _projected(vectors: Array) -> Array:
    """64 fixed random directions keep high correlations to about 0.03, and make searches quick."""
    return _unit(vectors @ _DIRECTIONS)


def _most_alike(sought: Array, known: Array) -> tuple[Array, Array]:
    """For each sought vector, the index of the most alike known one, and their correlation."""
    rows, columns = _projected(sought), _projected(known).T.copy()
    blocks = np.array_split(rows, len(rows) // 256 + 1)
    nearest = np.concatenate([(block @ columns).argmax(axis=1) for block in blocks])
    return nearest, np.einsum("ij,ij->i", sought, known[nearest])


def _without_holes(a: ImageSet, b: ImageSet, pairs: list[Pair]) -> Iterator[Pair]:
    """Count each copy again without the pixels that its original lacks, and find what it lost."""
    # Most photographs have a few black pixels, which do not repay reading them again.
    trifle = 1e-3 if b.batch.reader.kind == "optical" else 0
    again = [
        x.shape == y.shape and x.digest != y.digest and max(x.missing, y.missing) > trifle
        for x, y, _ in pairs
    ]
    chosen = (pair for pair, is_chosen in zip(pairs, again, strict=True) if is_chosen)
    recounted = map_pairs(a, b, partial(_recount, b.counting), chosen)
    for (original, copy, _), is_chosen in zip(pairs, again, strict=True):
        # Where the sizes differ, the pixels cannot be matched, and only their shares count.
        excess = max(copy.missing - original.missing, 0) * (original.shape != copy.shape)
        counted, lost = next(recounted) if is_chosen else (None, excess)
        yield Pair(original, copy._replace(counted=b.keep(counted)) if counted else copy, lost)


def map_pairs(
    a: ImageSet, b: ImageSet, work: Callable[..., Any], pairs: Iterable[Pair]
) -> Iterator[Any]:
    """`work(reader, original, reader, copy)` for the sources of each pair, on the workers."""
    tasks = (
        partial(work, a.batch.reader, a.spool[x.source], b.batch.reader, b.spool[y.source])
        for x, y, _ in pairs
    )
    return b.batch.each(tasks)


def _recount(
    counting: Work, reader_a: Reader, first: Source, reader_b: Reader, second: Source
) -> tuple[Counted | None, float]:
    with naming(first.name):
        original = reader_a.read(first)
    with naming(second.name):
        copy, lost, counted = reader_b.read(second), 0.0, None
        if copy.shape != original.shape:
            raise InputError("it or its partner has changed during the run")
        if copy.missing is not None:
            values = original[copy.missing]  # NaN where the original has none either
            sample = grid(original, 64)
            is_optical = reader_a.kind == "optical" and (sample > 0).any()
            least = SHADOW * np.nanmedian(sample) if is_optical else 0
            present = copy.missing.size * (1 - original.missing_share)
            lost = np.count_nonzero(values > least) / present
        if original.missing is not None:
            masked = replace(copy, missing=either(copy.missing, original.missing))
            (counted,) = counting.finish([counting.single(masked)])
    return counted, 0.0 if reader_a.kind == "optical" and lost < BLACK_SLACK else lost
