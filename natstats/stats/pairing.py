"""Matching originals with their processed copies."""

import os
import unicodedata
from pathlib import Path
from typing import Any

from natstats._base import InputError
from natstats.stats.batch import Batch, listed
from natstats.stats.summarize import gather, is_summary
from natstats.stats.summary import Remark, Summary


def _by_name(given: Any, images: list[Any]) -> dict[str, Any]:
    """Files by their path below the given folder, or the one they share, less the extension."""
    if not all(os.path.lexists(path) and not path.is_dir() for path in images[:1]):
        raise InputError(f"{images[0]}: no image is there")
    is_folder = isinstance(given, str | os.PathLike) and os.path.isdir(given)
    parents = [Path(given).absolute()] if is_folder else [p.absolute().parent for p in images]
    root = os.path.commonpath(parents) if parents else ""
    named: dict[str, Any] = {}
    for path in images:
        # macOS stores accents apart from their letters.
        name = unicodedata.normalize("NFC", str(path.absolute().relative_to(root).with_suffix("")))
        if named.setdefault(name, path) != path:
            raise InputError(f"{path}: cannot be paired, since {named[name]} has the same name")
    return named


def gather_pairs(a: Any, b: Any, batch: Batch, seed: int) -> list[Summary]:
    """Two summaries whose groups correspond. A file whose partner is unusable is left out too."""
    if isinstance(a, Summary) and isinstance(b, Summary) and not a.skipped + b.skipped:
        return [a, b]
    sides = [list(listed(images)) for images in (a, b)]
    everything = sides[0] + sides[1]
    if any(map(is_summary, everything)):
        raise InputError("a summary keeps no names to pair by; give the images")
    if all(isinstance(image, Path) for image in everything):
        keyed: list[dict[Any, Any]] = [_by_name(a, sides[0]), _by_name(b, sides[1])]
    elif len(sides[0]) == len(sides[1]):
        keyed = [dict(enumerate(side)) for side in sides]
    else:
        raise InputError(f"cannot pair {len(sides[0])} images with {len(sides[1])}")

    keys = sorted(keyed[0].keys() & keyed[1].keys())
    if not keys:
        raise InputError(f"no file in {a} has the name of one in {b}, so none can be paired")
    left_out = [
        [Remark(str(side[key]), "it has no partner") for key in sorted(side.keys() - keys)]
        for side in keyed
    ]
    if batch.strict and (alone := left_out[0] + left_out[1]):
        raise InputError("{}: {}".format(*alone[0]))
    both = [gather([side[key] for key in keys], batch, seed) for side in keyed]
    if any(summary.skipped for summary in both):
        reasons = [dict(summary.skipped) for summary in both]
        for number, key in enumerate(list(keys)):
            names = [str(s[key]) if isinstance(s[key], Path) else f"array {number}" for s in keyed]
            if any(name in known for name, known in zip(names, reasons, strict=True)):
                keys.remove(key)
                for remarks, name, known in zip(left_out, names, reasons, strict=True):
                    remarks.append(Remark(name, known.get(name, "its partner is unusable")))
        both = [gather([side[key] for key in keys], batch, seed) for side in keyed]
    for summary, remarks in zip(both, left_out, strict=True):
        summary.skipped += remarks
    return both
