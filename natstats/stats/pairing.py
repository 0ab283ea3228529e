"""Matching originals with their processed copies."""

import os
import unicodedata
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from natstats._base import InputError
from natstats.images import Remark
from natstats.images.batch import Batch, listed
from natstats.images.files import is_readable
from natstats.images.stored import Source
from natstats.stats.summary import Summary, gather, is_summary


class Side(NamedTuple):
    """One of two sets: its images in the order of their partners, and those that have none."""

    paired: list[Source]
    left_out: list[Remark]


def match(a: Any, b: Any, batch: Batch) -> tuple[Side, Side]:
    """Pair files by name, less the extension, and arrays by their order."""
    return match_sources(a, b, [list(batch.sources(_images_only(x))) for x in (a, b)], batch)


def match_sources(a: Any, b: Any, items: list[list[Source]], batch: Batch) -> tuple[Side, Side]:
    """The same, where `items` holds the images that `a` and `b` were split into."""
    others: list[list[Remark]] = [[], []]
    keyed: list[dict[Any, Source]]
    if _have_names(items[0]) and _have_names(items[1]):
        others = [_no_images(sources, batch) for sources in items]
        keyed = [_by_name(a, items[0], others[0]), _by_name(b, items[1], others[1])]
    elif len(items[0]) == len(items[1]):
        keyed = [dict(enumerate(sources)) for sources in items]
    else:
        raise InputError(f"cannot pair {len(items[0])} images with {len(items[1])}")
    keys = sorted(keyed[0].keys() & keyed[1].keys())
    if not keys:
        raise InputError(f"no file in {a} has the name of one in {b}, so none can be paired")
    first, second = (
        Side(
            [side[key] for key in keys],
            skipped
            + [Remark(side[key].name, "it has no partner") for key in sorted(side.keys() - keys)],
        )
        for side, skipped in zip(keyed, others, strict=True)
    )
    if batch.strict and (alone := first.left_out + second.left_out):
        raise InputError("{}: {}".format(*alone[0]))
    return first, second


def _images_only(given: Any) -> Iterator[Any]:
    is_one_path = isinstance(given, str | os.PathLike)
    for item in listed(given):
        if is_summary(item):
            raise InputError("a summary keeps no names to pair by; give the images")
        if is_one_path and item == Path(given) and not os.path.isfile(item):
            raise InputError(f"{item}: no image is there")
        yield item


def _have_names(sources: list[Source]) -> bool:
    """Whether these are files. The images of a single batch file have only their order."""
    is_one_batch = len(sources) > 1 and len({source.path for source in sources}) == 1
    return all(source.path for source in sources) and not is_one_batch


def _no_images(sources: list[Source], batch: Batch) -> list[Remark]:
    """The files in formats that are not read, such as a raw file beside its JPEG."""
    remarks = []
    for source in sources:
        if source.path and not is_readable(source.path):
            try:
                batch.reader.read(source)
            except InputError as error:
                remarks.append(Remark(source.name, str(error)))
    return remarks


def _by_name(given: Any, sources: list[Source], skipped: list[Remark]) -> dict[Any, Source]:
    """Files by their path below the given folder, or the one they share, less the extension."""
    unreadable = {remark.path for remark in skipped}
    files = [(s.path.absolute(), s) for s in sources if s.path and s.name not in unreadable]
    is_folder = isinstance(given, str | os.PathLike) and os.path.isdir(given)
    parents = [Path(given).absolute()] if is_folder else [path.parent for path, _ in files]
    root = os.path.commonpath(parents) if parents else ""
    named: dict[Any, Source] = {}
    for path, source in files:
        # macOS stores accents apart from their letters.
        name = unicodedata.normalize("NFC", str(path.relative_to(root).with_suffix("")))
        other = named.setdefault((name, source.frame or 0), source)
        if other.name != source.name:
            raise InputError(
                f"{source.name}: cannot be paired, since {other.name} has the same name"
            )
    return named


def gather_pairs(a: Any, b: Any, batch: Batch, seed: int) -> list[Summary]:
    """Two summaries whose groups correspond. A file whose partner is unusable is left out too."""
    if isinstance(a, Summary) and isinstance(b, Summary) and not a.skipped + b.skipped:
        return [a, b]
    sides = match(a, b, batch)
    both = [gather(side.paired, batch, seed) for side in sides]
    if any(summary.skipped for summary in both):
        sides = _without_unusable(sides, [dict(summary.skipped) for summary in both])
        both = [gather(side.paired, batch, seed) for side in sides]
    for summary, side in zip(both, sides, strict=True):
        summary.skipped += side.left_out
    return both


def _without_unusable(sides: tuple[Side, Side], reasons: list[dict[str, str]]) -> tuple[Side, Side]:
    kept = Side([], list(sides[0].left_out)), Side([], list(sides[1].left_out))
    for pair in zip(sides[0].paired, sides[1].paired, strict=True):
        causes = [known.get(source.name) for source, known in zip(pair, reasons, strict=True)]
        for side, source, cause in zip(kept, pair, causes, strict=True):
            if any(causes):
                side.left_out.append(Remark(source.name, cause or "its partner is unusable"))
            else:
                side.paired.append(source)
    return kept
