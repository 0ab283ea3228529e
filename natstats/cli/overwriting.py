"""Refusing, before any work, an output that would cost the user a file."""

import json
import mmap
import os
import re
from argparse import Namespace
from collections.abc import Callable, Iterable
from pathlib import Path

from natstats._base import InputError, PathLike, is_stream
from natstats.images.arrays import is_saved_points, is_saved_summary
from natstats.images.folders import expand
from natstats.images.pictures import check_figures

#: How templates/base.html begins. It must go on matching the pages of earlier releases.
_PAGE_START = re.compile(
    rb'<!doctype html>\s*<html lang="en">\s*<head>\s*(<meta [^>]*>\s*)+'
    rb'<link rel="icon" href="data:,">\s*<title>natstats: '
)


def _is_json_result(path: str) -> bool:
    """Baselines and histories have a format too, but name no command and no versions."""
    with open(path, "rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        if data[:1] != b"{" or data.find(b'"natstats"') < 0:  # a large stranger is never loaded
            return False
        try:
            content = json.loads(data[:])
            return {"format", "command"} <= content.keys() and "natstats" in content["versions"]
        except (ValueError, KeyError, TypeError, RecursionError):
            return False


def _is_page(path: str) -> bool:
    with open(path, "rb") as file:
        return bool(_PAGE_START.match(file.read(1024)))


#: What each option writes, and how to know it again.
_KINDS: dict[str, tuple[str, Callable[[str], bool]]] = {
    "json": ("a JSON result", _is_json_result),
    "html": ("a page", _is_page),
    "save": ("a summary", is_saved_summary),
    "points": ("an array of points", is_saved_points),
}


def guard(
    arguments: Namespace,
    inputs: Iterable[PathLike | None] = (),
    *,
    figures: Callable[[], Iterable[str]] = tuple,
    updated: Iterable[str | None] = (),
) -> None:
    """Refuse, before any work, an output that cannot be written or would cost the user a file.

    A file is replaced only if it is empty, or natstats wrote it as an output of that kind.

    Parameters
    ----------
    arguments
        Any of `json`, `html`, `save`, `points`, `figures` and `maps`.
    inputs
        The files, folders and patterns that the run reads. Other names do no harm.
    figures
        Gives the name of each figure that the run may save.
    updated
        The files that the run reads and then rewrites, such as a baseline.
    """
    files = {option: getattr(arguments, option, None) for option in _KINDS}
    folders = [getattr(arguments, k, None) for k in ("figures", "maps")]
    named = [name for name in (*files.values(), *updated) if name is not None]
    if "" in (*named, *folders):
        raise InputError("the path of an output is empty, perhaps from an unset variable")
    for name in [*named, *(os.path.join(folder, "figure") for folder in filter(None, folders))]:
        _check_writable(name)
    targets = {option: name for option, name in files.items() if name and not is_stream(name)}
    read = [path for name in inputs if name and targets for path in expand(name)]
    drawn = list(figures()) if folders[0] else []
    pictures = [f"{folders[0]}/{name}.{suffix}" for name in drawn for suffix in ("png", "pdf")]
    taken = {_identity(path) for path in [*read, *updated, *pictures] if path}
    for option, name in targets.items():
        is_grown = option == "save" and is_saved_summary(name)  # images are added to a summary
        if _identity(name) in taken and not is_grown:
            raise InputError(f"{name}: --{option} would overwrite an input or another output")
        check_replaceable(name, option)
        taken.add(_identity(name))
    if folders[0]:
        check_figures(folders[0], drawn)


def make_absolute(arguments: Namespace) -> None:
    """Fix where the outputs go, before a user's code can change the working folder."""
    for name in ("json", "html", "figures"):
        if path := getattr(arguments, name):
            setattr(arguments, name, os.path.abspath(path))


def _identity(path: PathLike) -> object:
    """The same for all the names of one file, even where case is ignored."""
    try:
        return os.stat(path)[1:3]
    except (OSError, ValueError):
        return os.path.realpath(path)


def check_replaceable(name: str, option: str) -> None:
    if is_stream(name):  # nothing is replaced there, even if standard output goes to a file
        return
    kind, is_ours = _KINDS[option]
    try:
        if not os.path.isfile(name) or not os.path.getsize(name) or is_ours(name):
            return
    except OSError as error:
        raise InputError(f"{name}: exists and cannot be read: {error.strerror}") from error
    raise InputError(
        f"{name}: --{option} would overwrite a file that is not {kind} from natstats; "
        "delete it, or choose another name"
    )


def _check_writable(name: str) -> None:
    if os.path.isdir(name):
        raise InputError(f"{name}: cannot be written: it is a folder")
    if is_stream(name):
        return
    path = Path(name).absolute()
    parent = next(filter(os.path.exists, path.parents), path.anchor)  # a drive may be absent
    if not (os.path.isdir(parent) and os.access(parent, os.W_OK)):
        raise InputError(f"{name}: cannot be written: {parent} is not a writable folder")
