"""A set that keeps its images apart, and can read any of them again."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import permutations
from typing import Any, NamedTuple

from natstats._base import Array, InputError
from natstats.images import COPY, ReadLog
from natstats.images.batch import Batch, Work
from natstats.images.linear import LinearImage
from natstats.images.stored import Source, Stored
from natstats.sets.spool import Spool
from natstats.sets.summarizing import is_summary
from natstats.sets.thumbnails import sampled_places, thumbnails_of
from natstats.stats.histograms import Counted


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
        batch = batch.with_one_white(items)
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
    return (
        counting.single(image),
        image.shape,
        thumbnails_of(image[sampled_places(*image.shape)])[0],
    )


def _stack_with_scenes(counting: Work, images: Array) -> list[Any]:
    results, shape = counting.stacked(images) if counting.stacked else [], images.shape[1:]
    rows, columns = sampled_places(*shape)
    thumbnails = thumbnails_of(images[:, rows, columns])
    return [x and (x, shape, y) for x, y in zip(results, thumbnails, strict=True)]


def _finish(counting: Work, found: list[Any]) -> list[Any]:
    results, *scenes = zip(*found, strict=True)
    return list(zip(counting.finish(list(results)), *scenes, strict=True))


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


class Pair(NamedTuple):
    original: Member
    copy: Member
    #: The share of the original's pixels that the copy has lost.
    lost: float = 0.0


def map_pairs(
    a: ImageSet, b: ImageSet, work: Callable[..., Any], pairs: Iterable[Pair]
) -> Iterator[Any]:
    """`work(reader, original, reader, copy)` for the sources of each pair, on the workers."""
    tasks = (
        partial(work, a.batch.reader, a.spool[x.source], b.batch.reader, b.spool[y.source])
        for x, y, _ in pairs
    )
    return b.batch.each(tasks)
