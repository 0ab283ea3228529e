"""From the files, folders and patterns that people name to a list of image files."""

import glob
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from natstats._base import PathLike
from natstats.images.formats import SUFFIXES, is_saved_summary

# Pictures that cannot be read are listed, to be reported. Other files are passed over.
_UNSUPPORTED = {".gif", ".heic", ".heif", ".avif", ".jxl", ".jp2", ".hdr", ".psd", ".dcm", ".fits"}
_UNSUPPORTED |= {".dng", ".cr2", ".cr3", ".nef", ".arw", ".raf", ".orf", ".rw2"}


def expand(name: PathLike) -> list[Path]:
    """A file itself, or the images below a folder or among a pattern's matches, in name order."""
    path = Path(os.path.expanduser(name))
    if os.path.isdir(path):
        return sorted(_images(_below(path))) or [path]  # reading it will say that it has none
    if os.path.lexists(path) or not (matches := glob.glob(str(path), recursive=True)):
        return [path]  # if it is absent, reading it will say so
    found = (_below(Path(match)) if os.path.isdir(match) else [Path(match)] for match in matches)
    return sorted({image for paths in found for image in _images(paths)})


def _below(folder: Path) -> Iterator[Path]:
    """All files but summaries, since one saved beside its images would count them twice."""
    seen = set()
    for parent, folders, files in os.walk(folder, followlinks=True):
        if os.path.realpath(parent) in seen:  # links may form a loop
            folders.clear()
            continue
        seen.add(os.path.realpath(parent))
        folders[:] = sorted(name for name in folders if not name.startswith((".", "__MACOSX")))
        paths = (Path(parent, name) for name in files)
        yield from (p for p in paths if not (p.suffix.lower() == ".npz" and is_saved_summary(p)))


def _images(paths: Iterable[Path]) -> Iterator[Path]:
    wanted = SUFFIXES | _UNSUPPORTED
    return (path for path in paths if path.suffix.lower() in wanted and path.name[0] != ".")
