"""Pairing originals with their copies by the names of files, or by the order of arrays."""

import os
import re
import unicodedata
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from natstats._base import InputError
from natstats.images import ReadLog, Remark
from natstats.images.formats import is_readable
from natstats.sets.image_set import ImageSet, Listing, Pair


def places_by_key(a: Listing, b: Listing) -> tuple[dict[Any, int], dict[Any, int]]:
    """The places of each set's images, under keys that partners share.

    Files go by name, less the extension. Arrays go by their order, as does one file against one.
    """
    # A file that is no image, such as a raw file beside its JPEG, is nobody's partner.
    places = [
        [k for k, s in enumerate(side.sources) if not s.path or is_readable(s.path)]
        for side in (a, b)
    ]
    if _has_names(a) and _has_names(b) and not (_is_one_file(a) and _is_one_file(b)):
        first, second = map(_by_name, (a, b), places)
    elif len(places[0]) == len(places[1]):
        first, second = map(_in_order, (a, b), places)
    else:
        raise InputError(f"cannot pair {len(places[0])} images with {len(places[1])}")
    if not first.keys() & second.keys():
        raise InputError(
            f"no file in {a.given} has the name of one in {b.given}, so none can be paired"
        )
    return first, second


def as_named(a: ImageSet, b: ImageSet, log: ReadLog) -> list[Pair]:
    first, second = places_by_key(a.listing, b.listing)
    pairs = []
    for key in sorted(first.keys() | second.keys(), key=lambda key: (_natural(key[0]), key)):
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


def _is_one_file(side: Listing) -> bool:
    """Whether it was given by itself, and is not all that a folder or a pattern happens to hold."""
    is_path = isinstance(side.given, str | os.PathLike)
    return len(side.sources) == 1 and (
        not is_path or os.path.isfile(os.path.expanduser(side.given))
    )


def _has_names(side: Listing) -> bool:
    """Whether these are files. The images of a single batch file have only their order."""
    paths = [source.path for source in side.sources]
    return all(paths) and not (len(paths) > 1 and len(set(paths)) == 1)


def _natural(name: str) -> list[Any]:
    """A key by which 2 comes before 10."""
    return [int(part) if k % 2 else part for k, part in enumerate(re.split(r"(\d+)", name))]


def in_natural_order(side: Listing, places: Iterable[int]) -> list[int]:
    """A list keeps its own order. The files of a folder or a pattern go by their names."""
    if isinstance(side.given, str | os.PathLike):
        return sorted(places, key=lambda place: _natural(side.sources[place].name))
    return list(places)


def _in_order(side: Listing, places: list[int]) -> dict[Any, int]:
    return {("", k): place for k, place in enumerate(in_natural_order(side, places))}


def _by_name(side: Listing, places: list[int]) -> dict[Any, int]:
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
