"""Importing a user's file or module under its own name, with its neighbours and its project's."""

import importlib
import importlib.util
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

from natstats._base import InputError, PathLike
from natstats.implementations.project import search_path


def is_file(name: PathLike) -> bool:
    """Whether this names a file, as opposed to a module on the path."""
    text = os.fspath(name)
    return text.lower().endswith(".py") or Path(text).name != text


def located(name: Any) -> Any:
    """The name of a file as an absolute path, and any other name or object as it is."""
    return os.path.abspath(name) if isinstance(name, str | os.PathLike) and is_file(name) else name


def folder_of(name: PathLike) -> Path:
    """Where a module's neighbours are looked for first. For a dotted name, the working folder."""
    return Path(name).resolve().parent if is_file(name) else Path.cwd()


def import_user_module(name: PathLike) -> ModuleType:
    """Import a dotted name or a .py file, or raise InputError with the cause."""
    text = os.fspath(name)
    if not text:
        raise InputError("the module's name is empty; give a dotted name or a .py file")
    if is_file(text) and not (text.lower().endswith(".py") and os.path.isfile(text)):
        raise InputError(f"{text}: there is no such .py file")
    try:
        with _searching_first([str(folder) for folder in search_path(folder_of(text))]):
            if is_file(text):
                return _import_file(Path(text).resolve(), Path(text).read_bytes())
            return importlib.import_module(text)
    except KeyboardInterrupt:
        raise
    except BaseException as error:
        raise InputError(f"{text}: cannot be imported: {type(error).__name__}: {error}") from error


@contextmanager
def _searching_first(folders: list[str]) -> Iterator[None]:
    """Afterwards the folders come last, so that a user's html.py cannot replace a library's."""
    importlib.invalidate_caches()
    sys.path[:0] = folders
    try:
        yield
    finally:
        for folder in folders:
            with suppress(ValueError):  # the module may have taken it off
                sys.path.remove(folder)
            if folder not in sys.path:
                sys.path.append(folder)


@cache
def _import_file(path: Path, source: bytes) -> ModuleType:
    """A file is run again only once it has changed."""
    name, loader = path.stem, SourceLoader(path.stem, str(path))
    spec = importlib.util.spec_from_file_location(name, path, loader=loader)
    assert spec is not None
    module = importlib.util.module_from_spec(spec)
    earlier = sys.modules.get(name)
    if earlier is None or isinstance(earlier.__loader__, SourceLoader):  # a library keeps its name
        sys.modules[name] = module
    try:
        loader.exec_module(module)
    except BaseException:
        if sys.modules.get(name) is module:
            del sys.modules[name]
        raise
    return module


class SourceLoader(SourceFileLoader):
    """Python trusts bytecode if the source has the same size and was changed in the same second."""

    def get_code(self, fullname: str) -> CodeType:
        return self.source_to_code(self.get_data(self.path), self.path)
