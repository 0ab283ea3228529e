"""A set whose images are kept apart, so that they can be paired, grouped and read again."""

import pickle
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache, partial
from itertools import permutations
from typing import IO, Any, NamedTuple

import numpy as np

from natstats._base import Array, InputError
from natstats.images import COPY, ReadLog
from natstats.images.batch import Batch, Work
from natstats.images.linear import LinearImage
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
