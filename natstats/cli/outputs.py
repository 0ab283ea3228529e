"""What a command prints, and the files that it writes."""

import os
import sys
from argparse import Namespace
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from natstats._base import Array, InputError, atomic_write, is_stream, say
from natstats.images.arrays import is_saved_summary
from natstats.images.files import expand, is_readable
from natstats.report import Report
from natstats.report.text import as_json, as_text

Writer = Callable[[], None]


def check_paths(arguments: Namespace) -> None:
    """Refuse a bad destination before the work, and any that would cost the user an image."""
    sides = [getattr(arguments, x) for x in ("a", "b", "reference") if hasattr(arguments, x)]
    sides += getattr(arguments, "candidates", [])
    given = [*getattr(arguments, "paths", []), *sides]
    inputs = [os.path.realpath(path) for item in given for path in expand(item)]
    if not sides and (repeats := len(inputs) - len(set(inputs))):
        say(f"warning: {repeats} of the files are repeats, which makes the intervals too narrow")
    files = {flag: getattr(arguments, flag, None) for flag in ("json", "html", "save", "points")}
    check_writable(*files.values(), folder=getattr(arguments, "figures", None))
    taken = set(inputs)
    for flag, name in files.items():
        if not name or is_stream(name):
            continue
        is_renewed = flag == "save" and is_saved_summary(name)
        if os.path.realpath(name) in taken and not is_renewed:
            raise InputError(f"{name}: --{flag} would overwrite an input or another output")
        is_ours = is_renewed or (flag == "points" and _holds_points(name))
        if os.path.exists(name) and is_readable(Path(name)) and not is_ours:
            raise InputError(f"{name}: --{flag} would overwrite an image, or other data of yours")
        taken.add(os.path.realpath(name))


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
    except Exception:  # whatever cannot be read is not ours, unless it is an empty placeholder
        return os.path.isfile(path) and not os.path.getsize(path)


def check_writable(*files: str | None, folder: str | None) -> None:
    """Refuse a bad destination before the work, and not after it."""
    if "" in (*files, folder):
        raise InputError("the path of an output is empty, perhaps from an unset variable")
    for name in filter(None, files):
        if os.path.isdir(name):
            raise InputError(f"{name}: cannot be written: it is a folder")
    for name in filter(None, [*files, folder and os.path.join(folder, "figure")]):
        parent = next(path for path in Path(name).absolute().parents if os.path.exists(path))
        if not (is_stream(name) or (parent.is_dir() and os.access(parent, os.W_OK))):
            raise InputError(f"{name}: cannot be written: {parent} is not a writable folder")


def show(report: Report, arguments: Namespace, *others: Writer) -> None:
    """Print the report, write the files that the arguments ask for, and call any other writers."""
    # On a terminal the plain report, which lists these too, is in plain sight.
    if not (sys.stdout and sys.stdout.isatty() and arguments.format != "csv"):
        for line in report.warnings:
            say(f"warning: {line}")
    files = arguments.json, arguments.html, getattr(arguments, "figures", None)
    _attempt_all(
        *others,
        partial(write, report, *files, seed=arguments.seed),
        lambda: print_out(as_text(report, arguments.format)),
    )


def print_out(text: str) -> None:
    try:
        print(text, flush=True)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise InputError(f"standard output cannot be written: {error.strerror}") from error


def _attempt_all(*writers: Writer) -> None:
    """Let no output's failure cost the user the others, and report the failures at the end."""
    failures: list[Exception] = []
    for writer in writers:
        try:
            writer()
        except Exception as error:
            failures.append(error)
    for failure in failures:
        if not isinstance(failure, InputError | BrokenPipeError):
            raise failure
    if messages := [str(failure) for failure in failures if isinstance(failure, InputError)]:
        raise InputError("\n  ".join(messages))
    if failures:
        raise failures[0]


def write(
    report: Report, json: str | None, html: str | None, figures: str | None, seed: int | None = None
) -> None:
    def write_json(path: str) -> None:
        with atomic_write(path) as file:
            file.write(as_json(report, seed).encode())

    writers: list[Writer] = [partial(write_json, json)] if json else []
    if html or figures:  # this loads matplotlib
        from natstats.report.page import save_figures, write_page

        writers += [partial(write_page, report, html, seed)] if html else []
        writers += [partial(save_figures, report, figures)] if figures else []
    _attempt_all(*writers)


def write_points(points: list[Array], path: str) -> None:
    from scipy.io import savemat

    with atomic_write(path) as file:
        if path.lower().endswith(".mat"):
            savemat(file, {"points": np.vstack(points)})
        else:
            np.save(file, np.vstack(points))
