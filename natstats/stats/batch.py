"""Streaming images through workers, in order and in bounded memory."""

import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, closing
from dataclasses import dataclass
from functools import partial
from itertools import groupby, islice
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from tqdm import tqdm

from natstats._base import InputError, thread_count
from natstats.images.linear import LinearImage
from natstats.images.read import Image, Notes, Reader, Reading
from natstats.images.sources import Source, sources
from natstats.stats.remarks import Log, Remark

T = TypeVar("T")
Images = Image | Iterable[Image]
Finish = Callable[[list[Any]], list[Any]]

#: An image counts as small if its file or its array is no larger than this.
_SMALL_BYTES = 32_768
#: A worker takes up to this many small images at once, or this many larger files.
_SMALL_RUN, _FILE_RUN = 64, 16
#: Small images keep Python itself busy, and threads that fight for it halve each other's speed.
_ONE_AT_A_TIME = threading.Lock()


class _Done(NamedTuple):
    result: Any
    notes: Notes


def _read(reader: Reader, source: Source) -> Reading | str:
    """The image, or the reason why it is unusable."""
    try:
        return reader.read(source)
    except InputError as error:
        return str(error)


def _attempt(work: Callable[[LinearImage], Any], reading: Reading | str) -> _Done | str:
    try:
        return reading if isinstance(reading, str) else _Done(work(reading.image), reading.notes)
    except InputError as error:
        return str(error)


def _task(
    reader: Reader, work: Callable[[LinearImage], Any], finish: Finish | None, run: list[Source]
) -> list[_Done | str]:
    if len(run) > 1 and _is_small(run[0]):
        with _ONE_AT_A_TIME:
            outcomes = [_attempt(work, reading) for reading in _read_ahead(reader, run)]
    else:
        outcomes = [_attempt(work, _read(reader, source)) for source in run]
    usable = [outcome.result for outcome in outcomes if isinstance(outcome, _Done)]
    if not (finish and usable):
        return outcomes
    finished = iter(finish(usable))
    return [o._replace(result=next(finished)) if isinstance(o, _Done) else o for o in outcomes]


def _read_ahead(reader: Reader, run: list[Source]) -> Iterator[Reading | str]:
    """Read small images in a row, which keeps the reader's code in the processor's cache."""
    waiting = []
    for source in run:
        waiting.append(reading := _read(reader, source))
        # A small file may hold a large picture, and those must not pile up.
        if isinstance(reading, Reading) and reading.image.stored.size > _SMALL_BYTES:
            yield from waiting
            waiting = []
    yield from waiting


def _is_small(image: Source) -> bool:
    return image.stored_bytes() <= _SMALL_BYTES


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

    def sources(self, items: Iterable[Any]) -> Iterator[Source]:
        """The single images among files, arrays and batches. Folders must be `listed` first."""
        return sources(items, self.reader.variable, self.reader.channel_axis)

    def map(self, work: Callable[[Any], T], items: Iterable[Any], log: Log) -> Iterator[T]:
        """Yield `work(image)` of each usable image, as a LinearImage, and log the rest."""
        return (result for _, result in self.named_map(work, items, log))

    def named_map(
        self,
        work: Callable[[LinearImage], Any],
        items: Iterable[Any],
        log: Log,
        finish: Finish | None = None,
    ) -> Iterator[tuple[str, Any]]:
        """The same, with the name of each image.

        `finish` is a second step for the workers. It turns a list of results of `work` into a
        list of final ones, and so can treat many small images in a few calls.
        """
        total = len(items) if isinstance(items, list) else None
        task = partial(_task, self.reader, work, finish)
        images, is_local = self.sources(items), isinstance(self.executor, ThreadPoolExecutor | None)
        singly = ([image] for image in images)
        runs = _runs(images, _FILE_RUN if is_local else 1, total or 0) if finish else singly
        with closing(self._in_order(task, runs)) as outcomes:
            for name, done in tqdm(outcomes, total=total, unit="image", disable=None, leave=False):
                if not isinstance(done, str):
                    log.assumed.update(done.notes.assumed)
                    log.doubts += [Remark(name, doubt) for doubt in done.notes.doubts]
                    yield name, done.result
                elif self.strict:
                    raise InputError(f"{name}: {done}")
                else:
                    log.skipped.append(Remark(name, done))

    def _in_order(
        self, task: Callable[[list[Source]], list[T]], runs: Iterable[list[Source]]
    ) -> Generator[tuple[str, T], None, None]:
        pending: deque[tuple[list[str], Future[list[T]]]] = deque()

        def oldest() -> Iterator[tuple[str, T]]:
            names, future = pending[0]
            while self.check_workers and not wait([future], timeout=1).done:
                self.check_workers()
            yield from zip(names, future.result(), strict=True)
            pending.popleft()

        threads = thread_count()
        with ExitStack() as stack:
            pool = self.executor or stack.enter_context(ThreadPoolExecutor(threads))
            stack.callback(lambda: [future.cancel() for _, future in pending])
            for run in runs:
                pending.append(([source.name for source in run], pool.submit(task, run)))
                # Waiting names cost nothing, and a cluster needs many. Waiting arrays cost memory.
                is_cheap = isinstance(run[0].content, Path) and self.executor
                while len(pending) > max(
                    min(256, 1024 // len(run)) if is_cheap else 0, 4 * threads
                ):
                    yield from oldest()
            while pending:
                yield from oldest()
