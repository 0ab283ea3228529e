"""A set that keeps its images apart, and can read any of them again."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import permutations
from typing import Any, NamedTuple, TypeVar

import numpy as np

from natstats._base import Array, InputError
from natstats.images import ReadLog
from natstats.images.batch import Batch, Work
from natstats.images.frame import Frame
from natstats.images.linear import LinearImage
from natstats.images.stored import Source
from natstats.sets.spool import Spool
from natstats.sets.summarizing import is_summary
from natstats.sets.thumbnails import SIDE, sampled_places, thumbnails_of
from natstats.sets.views import Levels, Side, View, as_shown, view_of
from natstats.stats.histograms import Counted

T = TypeVar("T")


class Member(NamedTuple):
    """One readable image. Its source and its histograms are in the spool, under these numbers."""

    name: str
    source: int
    counted: int
    digest: bytes
    missing: float
    shape: tuple[int, int]
    thumbnail: Array
    #: The light of its bright areas.
    level: float

    @property
    def is_blank(self) -> bool:
        """Whether it has no patch to measure, and so no histograms."""
        return not self.digest


class _Read(NamedTuple):
    #: What the counting has made of an image so far, or None if it is blank.
    counted: Any
    shape: tuple[int, int]
    thumbnail: Array
    level: float


class Listing(NamedTuple):
    """What the user has given, and every image of it in turn, readable or not, without pixels."""

    given: Any
    sources: list[Source]


class ImageSet(ReadLog):
    """Reads the `items` that were listed from what the user has `given`.

    A set that goes to `pairs_of` `keeps_blanks`, since each may be held against a partner.
    If it `needs_patches`, they may not all be blank.
    """

    def __init__(
        self,
        given: Any,
        items: Iterable[Any],
        batch: Batch,
        counting: Work,
        spool: Spool,
        keeps_blanks: bool = False,
        needs_patches: bool = True,
    ) -> None:
        super().__init__()
        batch = batch.with_one_white(items)
        self.batch, self.counting, self.spool = batch, counting, spool
        self.listing = Listing(given, [])
        #: The readable images, by their places in the listing.
        self.members: dict[int, Member] = {}
        kept = []

        def remembered() -> Iterator[Source]:
            for source in batch.sources(map(_no_summary, items)):
                kept.append(spool.put(source, source.bytes_held))
                self.listing.sources.append(source.without_pixels())
                yield source

        work = Work(
            partial(_with_scene, counting),
            partial(_finish, counting),
            partial(_stack_with_scenes, counting),
            _blank if keeps_blanks else None,
        )
        for name, (counted, *looks) in batch.named_map(work, remembered(), self):
            place = len(self.members) + len(self.skipped)
            facts: tuple[int, bytes, float] = -1, b"", 1
            if counted:
                facts = self.keep(counted), counted.digest, counted.missing
            self.members[place] = Member(name, kept[place], *facts, *looks)
        #: Those that have patches.
        self.usable = [member for member in self.members.values() if not member.is_blank]
        if not self.members:
            raise self.nothing_usable()
        if needs_patches and not self.usable:
            raise InputError(
                f"{name}: like every image of its set, it is constant or full of holes"
            )
        levels = [member.level for member in self.usable or self.members.values() if member.level]
        self.level = float(np.median(levels)) if levels else 1.0

    def keep(self, counted: Counted) -> int:
        return self.spool.put(counted, counted.columns.nbytes + counted.amounts.nbytes)

    def side(self, member: Member) -> Side:
        return Side(self.batch.reader, self.spool[member.source], Levels(self.level, member.level))


def _no_summary(item: Any) -> Any:
    if is_summary(item):
        raise InputError("a summary keeps no single images, and no names to pair by; give those")
    return item


def _with_scene(counting: Work, image: LinearImage) -> _Read:
    (looks,) = thumbnails_of(image[sampled_places(*image.shape)])
    return _Read(counting.single(image), image.shape, *looks)


def _stack_with_scenes(counting: Work, images: Array, codes: Array) -> list[_Read | None]:
    results, shape = counting.stacked(images, codes) if counting.stacked else [], images.shape[1:]
    rows, columns = sampled_places(*shape)
    thumbnails = thumbnails_of(images[:, rows, columns])
    return [x and _Read(x, shape, *looks) for x, looks in zip(results, thumbnails, strict=True)]


def _blank(frame: Frame) -> _Read:
    with np.errstate(all="ignore"):
        level = np.nan_to_num(frame.conversion.of_codes(np.array(frame.greatest)), posinf=0)
    return _Read(None, frame.shape, np.full((SIDE, SIDE), np.nan, np.float32), max(float(level), 0))


def _finish(counting: Work, found: list[_Read]) -> list[_Read]:
    begun = [image.counted for image in found if image.counted]
    finished = iter(counting.finish(begun) if begun else ())
    return [image._replace(counted=image.counted and next(finished)) for image in found]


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
                "Its summary cannot tell whether it was declared to be"
            )
    return ""


class Pair(NamedTuple):
    original: Member
    copy: Member

    @property
    def has_patches(self) -> bool:
        return not (self.original.is_blank or self.copy.is_blank)


def map_pairs(
    a: ImageSet, b: ImageSet, work: Callable[..., T], pairs: Sequence[Pair]
) -> Iterator[T]:
    """`work(reader, original, reader, copy)` for the sources of each pair, on the workers."""

    def task(pair: Pair) -> Callable[[], T]:
        first, second = (a.spool[member.source] for member in pair)
        return partial(work, a.batch.reader, first, b.batch.reader, second)

    return _on_workers(b.batch, task, pairs, [pair.copy for pair in pairs])


def map_views(
    a: ImageSet, b: ImageSet, work: Callable[[View, View], T], pairs: Sequence[Pair]
) -> Iterator[T]:
    """`work(original, copy)` for the whole views of each pair."""

    def task(pair: Pair) -> Callable[[], T]:
        return partial(_on_views, work, a.side(pair.original), b.side(pair.copy))

    return _on_workers(b.batch, task, pairs, [pair.copy for pair in pairs])


def map_members(images: ImageSet, work: Callable[[View], T]) -> Iterator[T]:
    """`work(view)` for each usable image."""

    def task(member: Member) -> Callable[[], T]:
        return partial(_on_view, work, images.side(member))

    return _on_workers(images.batch, task, images.usable, images.usable)


def _on_views(work: Callable[[View, View], T], first: Side, second: Side) -> T:
    return work(view_of(*first), view_of(*second))


def _on_view(work: Callable[[View], T], side: Side) -> T:
    return work(as_shown(view_of(*side)))


def _on_workers(
    batch: Batch, task: Callable[[Any], Callable[[], T]], items: Sequence[Any], sized: list[Member]
) -> Iterator[T]:
    pixels = max((math.prod(member.shape) for member in sized), default=0)
    return batch.each_frame(map(task, items), len(items), pixels)
