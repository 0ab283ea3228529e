"""From the files, folders and patterns that people name to a list of image files."""

import glob
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from natstats._base import PathLike
from natstats.data.formats import SUFFIXES

# Pictures that cannot be read are listed, to be reported. Other files are passed over.
_UNSUPPORTED = {".gif", ".heic", ".heif", ".avif", ".jxl", ".jp2", ".hdr", ".psd", ".dcm", ".fits"}
_UNSUPPORTED |= {".dng", ".cr2", ".cr3", ".nef", ".arw", ".raf", ".orf", ".rw2"}


def expand(name: PathLike) -> list[Path]:
    """A file itself, or the images below a folder or among a pattern's matches, in name order."""
    path = Path(name).expanduser()
    if os.path.isdir(path):
        return sorted(_images(_below(path)))
    if os.path.lexists(path) or not (matches := glob.glob(str(path), recursive=True)):
        return [path]  # if it is absent, reading it will say so
    found = (_below(Path(match)) if os.path.isdir(match) else [Path(match)] for match in matches)
    return sorted({image for paths in found for image in _images(paths)})


def _below(folder: Path) -> Iterator[Path]:
    for parent, folders, files in os.walk(folder):
        folders[:] = [name for name in folders if not name.startswith((".", "__MACOSX"))]
        yield from (Path(parent, name) for name in files)


def _images(paths: Iterable[Path]) -> Iterator[Path]:
    wanted = SUFFIXES | _UNSUPPORTED
    return (path for path in paths if path.suffix.lower() in wanted and path.name[0] != ".")
