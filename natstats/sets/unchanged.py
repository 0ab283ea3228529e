"""The quick way to find that two sets are equal, which reads each image once and draws no patch."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from functools import partial
from itertools import chain, islice, zip_longest
from pathlib import Path
from typing import Any, NamedTuple

from natstats._base import InputError
from natstats.images import ReadLog
from natstats.images.batch import Batch
from natstats.images.read import Reader
from natstats.images.stored import Source
from natstats.sets.equality import are_equal, declared_unit
from natstats.sets.image_set import Listing
from natstats.sets.pairs_by_name import places_by_key


class Unchanged(NamedTuple):
    pairs: int
    #: Of reading each set.
    logs: list[ReadLog]


class _Equal(NamedTuple):
    names: list[str]
    logs: list[ReadLog]
    pixels: int


def if_unchanged(
    given: Sequence[Any], items: Sequence[Iterable[Any]], both: list[Batch], *, paired: bool
) -> Unchanged | None:
    """None unless every image equals the one at its place in the other set, and is its partner.

    It gives up at the first that does not, and leaves the reason to the full comparison. That must
    read the images again, so iterators are left to it from the start.
    """
    if not all(isinstance(side, list) for side in items):
        return None
    readers = [batch.with_one_white(x).reader for batch, x in zip(both, items, strict=True)]
    listings, logs = [Listing(side, []) for side in given], [ReadLog(), ReadLog()]

    def each_task() -> Iterator[Callable[[], _Equal | None]]:
        for sources in zip_longest(*map(Batch.sources, both, items)):
            for listing, source in zip(listings, sources, strict=True):
                listing.sources.extend([source.without_pixels()] if source else [])
            yield partial(_if_equal, readers, sources)

    # The first pair goes alone. It shows how large the images are, and most unlike sets end there.
    tasks, batch = each_task(), both[1]
    (first,) = list(batch.each(islice(tasks, 1))) or [None]
    if not first:
        return None
    with closing(batch.each_frame(tasks, len(list(items[1])) - 1, first.pixels)) as rest:
        for found in chain([first], rest):
            if not found:
                return None
            for log, own, name in zip(logs, found.logs, found.names, strict=True):
                log.extend(own, name)
    if paired:
        originals, copies = places_by_key(*listings)
        if originals != copies:
            return None
    return Unchanged(len(listings[0].sources), logs)


def _if_equal(readers: list[Reader], sources: Sequence[Source | None]) -> _Equal | None:
    first, second = sources
    if not (first and second):
        return None
    names, logs = [first.name, second.name], [ReadLog(), ReadLog()]
    try:
        original = readers[0].frame(first, logs[0])
        if readers[0] == readers[1] and _are_same_bytes(first.content, second.content):
            return _Equal(names, [logs[0], logs[0]], math.prod(original.shape))
        copy = readers[1].frame(second, logs[1])
    except (InputError, OSError):
        return None
    unit = declared_unit(original, copy, is_depth := readers[0].kind != "optical")
    is_equal = unit and are_equal(original, copy, unit, is_depth)
    return _Equal(names, logs, math.prod(original.shape)) if is_equal else None


def _are_same_bytes(first: object, second: object) -> bool:
    """Then only one of the files need be decoded, which is most of the work."""
    return (
        isinstance(first, Path)
        and isinstance(second, Path)
        and (first.suffix, first.stat().st_size) == (second.suffix, second.stat().st_size)
        and first.read_bytes() == second.read_bytes()
    )
