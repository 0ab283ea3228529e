"""Streaming images through workers, in order and in bounded memory."""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Generic, NamedTuple, TypeVar

from tqdm import tqdm

from natstats._base import InputError, thread_count
from natstats.images.linear import LinearImage
from natstats.images.read import Image, Notes, Reader
from natstats.images.sources import Source, sources
from natstats.stats.remarks import Log, Remark

T = TypeVar("T")
Images = Image | Iterable[Image]


class _Done(NamedTuple, Generic[T]):
    result: T
    notes: Notes


def _attempt(reader: Reader, work: Callable[[LinearImage], T], source: Source) -> _Done[T] | str:
    """The result of the work, or the reason why the image is unusable."""
    try:
        reading = reader.read(source)
        return _Done(work(reading.image), reading.notes)
    except InputError as error:
        return str(error)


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
        self, work: Callable[[LinearImage], T], items: Iterable[Any], log: Log
    ) -> Iterator[tuple[str, T]]:
        """The same, with the name of each image."""
        total = len(items) if isinstance(items, list) else None
        task = partial(_attempt, self.reader, work)
        with closing(self._in_order(task, self.sources(items))) as outcomes:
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
        self, task: Callable[[Source], T], images: Iterable[Source]
    ) -> Generator[tuple[str, T], None, None]:
        pending: deque[tuple[str, Future[T]]] = deque()

        def oldest() -> tuple[str, T]:
            name, future = pending[0]
            while self.check_workers and not wait([future], timeout=1).done:
                self.check_workers()
            result = future.result()
            pending.popleft()
            return name, result

        threads = thread_count()
        with ExitStack() as stack:
            pool = self.executor or stack.enter_context(ThreadPoolExecutor(threads))
            stack.callback(lambda: [future.cancel() for _, future in pending])
            for source in images:
                pending.append((source.name, pool.submit(task, source)))
                # Waiting names cost nothing, and a cluster needs many. Waiting arrays cost memory.
                is_cheap = isinstance(source.content, Path) and self.executor
                while len(pending) > (256 if is_cheap else 4 * threads):
                    yield oldest()
            while pending:
                yield oldest()
