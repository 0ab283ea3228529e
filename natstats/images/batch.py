"""Streaming single images through workers, in order."""

import math
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, closing, nullcontext, suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, groupby, islice
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from natstats._base import Array, InputError, thread_count, tracked
from natstats.images.frame import Frame
from natstats.images.linear import LinearImage
from natstats.images.read import Reader
from natstats.images.read_log import ReadLog, Remark
from natstats.images.sources import single_images
from natstats.images.stored import Blank, Source, Stored

T = TypeVar("T")


class Work(NamedTuple):
    """What the workers do with each image."""

    single: Callable[[LinearImage], Any]
    #: A second step. It turns a list of results into final ones, and so needs few calls for many.
    finish: Callable[[list[Any]], list[Any]] = list
    #: The first step for (n, rows, columns) tiny images at once, given with their stored values.
    #: None leaves an image to `single`.
    stacked: Callable[[Array, Array], list[Any]] | None = None
    #: The first step for an image with no patch to measure, from its frame. None refuses it.
    blank: Callable[[Frame], Any] | None = None


#: An image counts as small if its file or its array is no larger than this, or by its pixels.
_SMALL_BYTES = 32_768
_SMALL_PIXELS = 128 * 128
#: A worker takes up to this many small images at once, or this many larger files.
_SMALL_RUN, _FILE_RUN = 256, 16
#: Small images keep Python itself busy, and threads that fight for it halve each other's speed.
_ONE_AT_A_TIME = threading.Lock()


#: What a worker made of an image and the log of reading it, or the reason why it is unusable.
Outcome = tuple[Any, ReadLog] | str


def _task(reader: Reader, work: Work, run: list[Source]) -> list[tuple[str, Outcome]]:
    def attempt(source: Source) -> Outcome:
        log = ReadLog()
        try:
            return work.single(reader.read(source, log)), log
        except InputError as error:
            if work.blank and isinstance(error, Blank):
                return work.blank(reader.frame(source)), log
            return str(error)

    # A JPEG file may be small though its picture is large, and then threads do help.
    are_small = len(run) > 1 and _is_small(run[0]) and not _is_large_picture(reader, run[0])
    with _ONE_AT_A_TIME if are_small else nullcontext():
        run = [_decoded(reader, source) for source in run] if are_small else run
    done = _stacked(reader, work.stacked, run) if are_small and work.stacked else {}
    with _ONE_AT_A_TIME if are_small else nullcontext():
        outcomes = [done.get(k) or attempt(source) for k, source in enumerate(run)]
    usable = [outcome[0] for outcome in outcomes if not isinstance(outcome, str)]
    finished = iter(work.finish(usable) if usable else ())
    outcomes = [o if isinstance(o, str) else (next(finished), o[1]) for o in outcomes]
    return [(source.name, outcome) for source, outcome in zip(run, outcomes, strict=True)]


def _decoded(reader: Reader, source: Source) -> Source:
    """A small file may hold a large picture, and those must not pile up."""
    with suppress(InputError):  # reading it will give the cause
        if isinstance(source.content, Path):
            decoded = source._replace(content=reader.stored(source))
            return decoded if _is_small(decoded) else source
    return source


def _is_large_picture(reader: Reader, source: Source) -> bool:
    with suppress(InputError):  # reading it will give the cause
        return math.prod(reader.stored(source).pixels.shape[:2]) > _SMALL_PIXELS
    return False


def _stacked(
    reader: Reader, work: Callable[[Array, Array], list[Any]], run: list[Source]
) -> dict[int, Outcome]:
    """The outcomes, by place, of the images that can be treated together with the first."""

    def form(image: Stored) -> tuple[Any, ...]:
        return image.pixels.shape, image.pixels.dtype, image.encoding, image.black, image.white

    stored = {k: s.content for k, s in enumerate(run) if isinstance(s.content, Stored)}
    stored = {k: image for k, image in stored.items() if reader.may_be_plain(image)}
    forms, log = {k: form(image) for k, image in stored.items()}, ReadLog()
    alike = [k for k in forms if forms[k] == next(iter(forms.values()))]
    with suppress(InputError):  # likewise
        if len(alike) > 1:
            places, values, codes = reader.read_plain([stored[k] for k in alike], log)
            results = zip(places, work(values, codes) if len(places) else (), strict=True)
            return {alike[k]: (result, log) for k, result in results if result is not None}
    return {}


def _is_small(source: Source) -> bool:
    """The size of its file or its array says roughly how much work it is."""
    if isinstance(source.content, Stored):
        return source.content.pixels.nbytes <= _SMALL_BYTES
    with suppress(OSError):
        return not isinstance(source.content, Path) or source.content.stat().st_size <= _SMALL_BYTES
    return True


def _in_turn(tasks: list[Callable[[], T]]) -> list[T]:
    with _ONE_AT_A_TIME if len(tasks) > 1 else nullcontext():
        return [task() for task in tasks]


def _holds_codes(source: Source) -> bool:
    """Whether it is a file of a format whose type gives its white, so that it needs no look."""
    path = source.content
    return isinstance(path, Path) and path.suffix.lower() in (".png", ".jpg", ".jpeg", ".webp")


def _check_one_white(whites: set[int], name: str) -> None:
    if len(whites) > 1:
        raise InputError(
            f"{name}: some images of its set look as if white were {min(whites)}, and others as if "
            f"it were {max(whites)}; say which, as in --value-range 0 {max(whites)}"
        )


def _runs(images: Iterable[Source], files_at_once: int, total: int) -> Iterator[list[Source]]:
    """Runs are short enough to keep all workers busy. Without a known `total`, they grow."""

    def longest(image: Source) -> int:
        if _is_small(image):
            return _SMALL_RUN
        return files_at_once if isinstance(image.content, Path) else 1

    sent, threads = 0, thread_count()
    for most, alike in groupby(images, longest):
        while run := list(islice(alike, min(most, 1 + max(sent, total - 1) // (2 * threads)))):
            sent += len(run)
            yield run


@dataclass(frozen=True)
class Batch:
    reader: Reader
    executor: Executor | None = None
    strict: bool = False
    #: Called once a second while a result is awaited. It may raise if none can ever come.
    check_workers: Callable[[], None] | None = None

    def for_sets(self, sets: int, transfer: str | Sequence[str]) -> list["Batch"]:
        """One for each set. `transfer` names one encoding for all, or one for each in turn."""
        names = transfer.split(",") if isinstance(transfer, str) else list(transfer)
        if len(names) not in (1, sets):
            raise InputError(f"transfer takes one encoding, or one for each of the {sets} sets")
        names *= sets // len(names)
        return [replace(self, reader=replace(self.reader, transfer=name)) for name in names]

    def sources(self, items: Iterable[Any]) -> Iterator[Source]:
        """The single images among files, arrays and batches. Folders must be `listed` first."""
        return single_images(items, self.reader.array_options)

    def with_one_white(self, items: Iterable[Any]) -> "Batch":
        """Where white must be guessed, the brightest image of the set decides it for all.

        An iterator cannot be read twice, so `named_map` refuses one whose images disagree.
        """
        reader = self.reader
        if reader.transfer != "srgb" or reader.value_range or not isinstance(items, list):
            return self
        unsure = (source for source in self.sources(items) if not _holds_codes(source))
        whites = self.each(partial(reader.guessed_white, source) for source in unsure)
        return replace(self, reader=replace(reader, white=max(whites, default=None)))

    def map(self, work: Callable[[Any], T], items: Iterable[Any], log: ReadLog) -> Iterator[T]:
        """Yield `work(image)` of each usable image, as a LinearImage, and log the rest."""
        return (result for _, result in self.named_map(Work(work), items, log))

    def named_map(
        self, work: Work, items: Iterable[Any], log: ReadLog
    ) -> Iterator[tuple[str, Any]]:
        """The same, with the name of each image."""
        total = len(items) if isinstance(items, list) else None
        images, is_local = self.sources(items), isinstance(self.executor, ThreadPoolExecutor | None)
        runs = _runs(images, _FILE_RUN if is_local and work.stacked else 1, total or 0)
        # Waiting names cost nothing, and a cluster needs many. Waiting arrays cost memory.
        first = next(runs, [])
        are_files = bool(first) and isinstance(first[0].content, Path)
        tasks = (partial(_task, self.reader, work, run) for run in chain([first], runs))
        with closing(self.each(tasks, 256 if are_files and not is_local else 0)) as outcomes:
            every, whites = chain.from_iterable(outcomes), set[int]()
            for name, done in tracked(every, "images", "image", total):
                if not isinstance(done, str):
                    whites |= done[1].guessed_whites
                    _check_one_white(whites, name)
                    log.extend(done[1], name)
                    yield name, done[0]
                elif self.strict:
                    raise InputError(f"{name}: {done}")
                else:
                    log.skipped.append(Remark(name, done))

    def each_frame(
        self, tasks: Iterable[Callable[[], T]], total: int, pixels: int
    ) -> Generator[T, None, None]:
        """As `each`, with a progress bar, for tasks on images of at most so many pixels."""
        tasks, length = iter(tasks), _FILE_RUN if pixels <= _SMALL_PIXELS else 1
        runs = iter(lambda: list(islice(tasks, length)), [])
        with closing(self.each(partial(_in_turn, run) for run in runs)) as results:
            every = chain.from_iterable(results)
            yield from tracked(every, "frames", "frame", total)

    def each(self, tasks: Iterable[Callable[[], T]], ahead: int = 0) -> Generator[T, None, None]:
        """The results of these tasks in order. Only a few, or `ahead`, are under way at once."""
        pending: deque[Future[T]] = deque()

        def oldest() -> T:
            while self.check_workers and not wait([pending[0]], timeout=1).done:
                self.check_workers()
            return pending.popleft().result()

        with ExitStack() as stack:
            pool = self.executor or stack.enter_context(ThreadPoolExecutor(thread_count()))
            stack.callback(lambda: [future.cancel() for future in pending])
            for task in tasks:
                pending.append(pool.submit(task))
                if len(pending) > max(ahead, 4 * thread_count()):
                    yield oldest()
            while pending:
                yield oldest()
