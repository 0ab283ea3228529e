"""What a command prints, and the files that it writes."""

import os
import sys
from argparse import Namespace
from pathlib import Path

import numpy as np

from natstats._base import Array, InputError, atomic_write
from natstats.harness.wording import printable
from natstats.images.formats import SUFFIXES, is_saved_summary
from natstats.images.paths import expand
from natstats.report.document import document, write_json
from natstats.report.text import as_text
from natstats.report.views import Document, Result


def check_paths(arguments: Namespace) -> None:
    """Refuse a bad destination before the work, and any that would cost the user an input."""
    given = [*getattr(arguments, "paths", []), *(getattr(arguments, side, "") for side in "ab")]
    inputs = [os.path.realpath(path) for item in filter(None, given) for path in expand(item)]
    if not hasattr(arguments, "a") and (repeats := len(inputs) - len(set(inputs))):
        say(f"warning: {repeats} of the files are repeats, which makes the intervals too narrow")
    files = {flag: getattr(arguments, flag, None) for flag in ("json", "html", "save", "points")}
    check_writable(*files.values(), folder=getattr(arguments, "figures", None))
    taken = set(inputs)
    for flag, name in files.items():
        if not name:
            continue
        is_image = Path(name).suffix.lower() in SUFFIXES and os.path.exists(name)
        renewed = flag == "save" and is_saved_summary(name)
        if not renewed and (os.path.realpath(name) in taken or (is_image and flag != "points")):
            raise InputError(f"{name}: --{flag} would overwrite an input or another output")
        taken.add(os.path.realpath(name))


def say(message: str) -> None:
    print("natstats: " + "\n  ".join(map(printable, message.split("\n  "))), file=sys.stderr)


def report(result: Result, arguments: Namespace) -> None:
    """Print the result, and write the files that the arguments ask for."""
    content = document(result, arguments.seed)
    if not sys.stdout.isatty():  # or the report, which lists them too, is in plain sight
        for key, label in (("skipped", "skipped "), ("doubts", "")):
            for remark in content.get(key, []):
                say(f"warning: {label}{remark['path']}: {remark['reason']}")
    try:
        write(result, content, arguments.json, arguments.html, arguments.figures)
    finally:
        print(as_text(result, content, arguments.format), flush=True)


def check_writable(*files: str | None, folder: str | None) -> None:
    """Refuse a bad destination before the work, and not after it."""
    for name in filter(None, files):
        if os.path.isdir(name):
            raise InputError(f"{name}: cannot be written: it is a folder")
    for name in filter(None, [*files, folder and os.path.join(folder, "figure")]):
        parent = next(path for path in Path(name).absolute().parents if os.path.exists(path))
        if not (parent.is_dir() and os.access(parent, os.W_OK)):
            raise InputError(f"{name}: cannot be written: {parent} is not a writable folder")


def write(
    result: Result, content: Document, json: str | None, html: str | None, figures: str | None
) -> None:
    if json:
        write_json(content, json)
    if html or figures:
        from natstats.report.figures import save_figures
        from natstats.report.page import write_page

        if html:
            write_page(result, content, html)
        if figures:
            save_figures(result, figures)


def write_points(points: list[Array], path: str) -> None:
    from scipy.io import savemat

    with atomic_write(path) as file:
        if path.lower().endswith(".mat"):
            savemat(file, {"points": np.vstack(points)})
        else:
            np.save(file, np.vstack(points))
