"""The files that a command writes."""

import os
from pathlib import Path

import numpy as np

from natstats._base import Array, InputError, atomic_write
from natstats.report.document import Document, Result, write_json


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
