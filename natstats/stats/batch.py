"""Streaming images through workers, in order and in bounded memory."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sized
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Generic, NamedTuple, Protocol, TypeVar

import numpy as np
from tqdm import tqdm

from natstats._base import Array, InputError, thread_count
from natstats.images.paths import expand
from natstats.images.read import Image, Reader
from natstats.stats.summary import Remark

T = TypeVar("T")
Images = Image | Iterable[Image]


def listed(images: Any) -> Iterable[Any]:
    """Expand folders and patterns. An iterator stays lazy, since it may be making its arrays."""
    if isinstance(images, np.ndarray) and images.ndim == 3 and images.shape[2] <= 4:
        images = [images]
    if (
        not isinstance(images, Iterable)
        or isinstance(images, str)
        or getattr(images, "ndim", 0) == 2
    ):
        images = [images]
    found = (
        image
        for item in images
        for image in (expand(item) if isinstance(item, str | os.PathLike) else [item])
    )
    return list(found) if isinstance(images, Sized) else found


class Log(Protocol):
    """Where a batch writes what it assumed, skipped and doubted."""

    assumed: Any
    skipped: list[Remark]
    doubts: list[Remark]


class _Outcome(NamedTuple, Generic[T]):
    result: T | None
    assumed: list[str]
    doubts: list[str]
    error: str = ""


def _attempt(reader: Reader, work: Callable[[Array], T], image: Image) -> _Outcome[T]:
    try:
        reading = reader.read(image)
        return _Outcome(work(reading.values), reading.assumed, reading.doubts)
    except InputError as error:
        return _Outcome(None, [], [], str(error))


@dataclass(frozen=True)
class Batch:
    reader: Reader
    executor: Executor | None = None
    strict: bool = False

    def map(self, work: Callable[[Array], T], images: Iterable[Image], log: Log) -> Iterator[T]:
        """Yield `work(linear values)` for each usable image, and log the rest."""
        total = len(images) if isinstance(images, Sized) else None
        with closing(self._in_order(partial(_attempt, self.reader, work), images)) as outcomes:
            for name, outcome in tqdm(
                outcomes, total=total, unit="image", disable=None, leave=False
            ):
                if outcome.error and self.strict:
                    raise InputError(f"{name}: {outcome.error}")
                if outcome.error:
                    log.skipped.append(Remark(name, outcome.error))
                    continue
                log.assumed.update(outcome.assumed)
                log.doubts += [Remark(name, doubt) for doubt in outcome.doubts]
                yield outcome.result

    def _in_order(self, task: Callable[[Image], Any], images: Iterable[Image]) -> Any:
        pending: deque[tuple[str, Future[Any]]] = deque()
        with ExitStack() as stack:
            pool = self.executor or stack.enter_context(ThreadPoolExecutor(thread_count()))
            stack.callback(lambda: [future.cancel() for _, future in pending])
            for number, image in enumerate(images):
                is_file = isinstance(image, Path)
                # A worker elsewhere has another working folder.
                future = pool.submit(task, image.absolute() if isinstance(image, Path) else image)
                pending.append((str(image) if is_file else f"array {number}", future))
                # Waiting names cost nothing, and a cluster needs many. Waiting arrays cost memory.
                while len(pending) > (256 if is_file and self.executor else 4 * thread_count()):
                    yield pending[0][0], pending[0][1].result()
                    pending.popleft()
            while pending:
                yield pending[0][0], pending[0][1].result()
                pending.popleft()


def nothing_usable(skipped: list[Remark]) -> InputError:
    if len(skipped) == 1:
        return InputError("{}: {}".format(*skipped[0]))
    lines = "".join(f"\n  {path}: {reason}" for path, reason in skipped)
    return InputError(f"no usable image{':' if skipped else ' was found'}{lines}")
