"""Refusing, before any work, an output that would cost the user a file."""

import os
import re
from argparse import Namespace
from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np

from natstats._base import InputError, PathLike, is_stream
from natstats.images.arrays import is_saved_summary
from natstats.images.folders import expand
from natstats.images.formats import holds_pictures
from natstats.images.pictures import check_figures

_CODE = re.compile(
    r"\.(py[ixw]?|ipynb|sh|c|h|cpp|cu|rs|m|jl|r|js|ts|go|java|so|toml|ya?ml|cfg|ini)"
)
_KEPT_RECORDS = re.compile(rb'\{\s*"format": \d+,\s*("seed": \d+,\s*"real"|"runs")')


def guard(
    arguments: Namespace,
    inputs: Iterable[PathLike | None] = (),
    *,
    figures: Callable[[], Iterable[str]] = tuple,
    updated: Iterable[str | None] = (),
) -> None:
    """Refuse, before any work, an output that cannot be written or would cost the user a file.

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
    files = {f"--{k}": getattr(arguments, k, None) for k in ("json", "html", "save", "points")}
    folders = [getattr(arguments, k, None) for k in ("figures", "maps")]
    named = [name for name in (*files.values(), *updated) if name is not None]
    if "" in (*named, *folders):
        raise InputError("the path of an output is empty, perhaps from an unset variable")
    for name in [*named, *(os.path.join(folder, "figure") for folder in filter(None, folders))]:
        _check_writable(name)
    targets = {flag: name for flag, name in files.items() if name and not is_stream(name)}
    read = [path for name in inputs if name and targets for path in expand(name)]
    taken = {_identity(path) for path in [*read, *updated] if path}
    for flag, name in targets.items():
        is_renewed = flag == "--save" and is_saved_summary(name)
        is_ours = is_renewed or (flag == "--points" and _holds_points(name))
        if _identity(name) in taken and not is_renewed:
            raise InputError(f"{name}: {flag} would overwrite an input or another output")
        if os.path.isfile(name) and not is_ours and (what := _precious(Path(name).resolve())):
            raise InputError(f"{name}: {flag} would overwrite {what}")
        taken.add(_identity(name))
    if folders[0]:
        check_figures(folders[0], figures())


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


def _precious(path: Path) -> str:
    with path.open("rb") as file:
        start = file.read(100)
    if _CODE.fullmatch(path.suffix.lower()) or path.name == "Makefile" or start.startswith(b"#!"):
        return "code"
    if _KEPT_RECORDS.match(start):
        return "a baseline or a history"
    return "an image, or other data of yours" if start and holds_pictures(path) else ""


def _check_writable(name: str) -> None:
    if os.path.isdir(name):
        raise InputError(f"{name}: cannot be written: it is a folder")
    parent = next(path for path in Path(name).absolute().parents if os.path.exists(path))
    if not (is_stream(name) or (parent.is_dir() and os.access(parent, os.W_OK))):
        raise InputError(f"{name}: cannot be written: {parent} is not a writable folder")


def _holds_points(path: str) -> bool:
    """Whether an earlier --points wrote this file."""
    from scipy.io import loadmat, whosmat

    try:
        if not path.lower().endswith(".mat"):
            points = np.load(path, mmap_mode="r", allow_pickle=False)
        elif [name for name, _, _ in whosmat(path)] == ["points"]:
            points = loadmat(path)["points"]
        else:
            return False
        return points.shape[1:] == (8,) and np.allclose(np.linalg.norm(points[:9], axis=1), 1)
    except Exception:  # whatever cannot be read is not ours
        return False
