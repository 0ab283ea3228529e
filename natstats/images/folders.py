"""Finding the files below a folder, or among the matches of a pattern."""

import fnmatch
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from natstats._base import InputError, PathLike
from natstats.images.arrays import holds_points, is_saved_summary
from natstats.images.formats import is_plainly_no_image

#: What a NAS, Windows or macOS hides from its users, without a dot before the name.
_HIDDEN = {"@eaDir", "@__thumb", "@Recycle", "@Recently-Snapshot", "#recycle", "#snapshot"}
_HIDDEN |= {"$RECYCLE.BIN", "System Volume Information", "Thumbs.db", "__MACOSX"}


def expand(name: PathLike) -> list[Path]:
    """A file itself, or the files below a folder or among a pattern's matches, in name order.

    Text, hidden files and saved points are passed over. Any other file or folder that cannot be
    read stays in the list, so that the attempt to read it gives the reason.
    """
    if not os.fspath(name):
        raise InputError(
            'a path is empty, perhaps from an unset variable; the working folder is "."'
        )
    path = Path(os.path.expanduser(name))
    if os.path.isdir(path):
        return _in_order(_below(path)) or [path]
    if os.path.lexists(path) or not _has_wildcard(str(path)):
        return [path]
    found: set[Path] = set()
    for match in _matches(Path(), path.parts):
        if os.path.isdir(match):
            found.update(_below(match))
        elif not (is_plainly_no_image(match) or holds_points(match)):
            found.add(match)
    return _in_order(found) or [path]


def _in_order(paths: Iterable[Path]) -> list[Path]:
    return sorted(paths, key=lambda path: path.parts)  # much quicker than comparing the paths


def _has_wildcard(text: str) -> bool:
    return re.search(r"[*?[]", text) is not None


def _is_hidden(name: str) -> bool:
    return name.startswith(".") or name in _HIDDEN


def _walk(top: Path) -> Iterator[tuple[Path, list[str] | None]]:
    """Each folder once, with the names of its files, or with None if it cannot be read."""
    seen, failures = set(), list[OSError]()
    for parent, folders, files in os.walk(top, onerror=failures.append, followlinks=True):
        if os.path.realpath(parent) in seen:  # links may form a loop
            folders.clear()
            continue
        seen.add(os.path.realpath(parent))
        folders[:] = sorted(name for name in folders if not _is_hidden(name))
        yield Path(parent), [name for name in files if not _is_hidden(name)]
    yield from ((Path(failure.filename), None) for failure in failures)


def _below(top: Path) -> Iterator[Path]:
    for folder, names in _walk(top):
        if names is None:
            yield folder
        for path in (folder / name for name in names or ()):
            # A summary that was saved beside its images would count them twice.
            is_summary = path.suffix.lower() == ".npz" and is_saved_summary(path)
            if not (is_summary or holds_points(path) or is_plainly_no_image(path)):
                yield path


def _matches(base: Path, parts: tuple[str, ...]) -> Iterator[Path]:
    """As `glob`, which however follows loops of links and hides folders that it cannot read."""
    if not parts or (parts == ("**",) and os.path.isdir(base)):
        yield base
    elif not os.path.isdir(base):
        return
    elif parts[0] == "**":
        for folder, names in _walk(base):
            yield from [folder] if names is None else _matches(folder, parts[1:])
    elif not _has_wildcard(parts[0]):
        if os.path.lexists(base / parts[0]):
            yield from _matches(base / parts[0], parts[1:])
        elif not os.access(base, os.X_OK):
            yield base
    else:
        try:
            names = fnmatch.filter(os.listdir(base), parts[0])
        except OSError:
            yield base
            return
        for name in names:
            if not _is_hidden(name) or parts[0].startswith("."):
                yield from _matches(base / name, parts[1:])
