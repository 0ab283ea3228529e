"""Importing a user's code as `python` would: under its own name, and from its source."""

import importlib
import importlib.util
import os
import re
import sys
import sysconfig
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

from natstats._base import InputError, PathLike

#: The folders from which a user's code has been imported into this process.
_folders: set[Path] = set()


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
        with _searching_first(folder_of(text)):
            if is_file(text):
                return _import_file(Path(text).resolve(), Path(text).read_bytes())
            return importlib.import_module(text)
    except KeyboardInterrupt:
        raise
    except BaseException as error:
        raise InputError(f"{text}: cannot be imported: {type(error).__name__}: {error}") from error


@contextmanager
def _searching_first(folder: Path) -> Iterator[None]:
    """Afterwards the folder comes last, so that a user's html.py cannot replace a library's."""
    if _SourceFinder not in sys.meta_path:
        sys.meta_path.insert(sys.meta_path.index(PathFinder), _SourceFinder)
    _folders.add(folder)
    for name, module in list(sys.modules.items()):
        if _home(module) in _folders - {folder} and _holds(folder, name):
            del sys.modules[name]  # another folder's helper of the same name
    importlib.invalidate_caches()
    sys.path.insert(0, str(folder))
    try:
        yield
    finally:
        with suppress(ValueError):  # the module may have taken it off
            sys.path.remove(str(folder))
        if str(folder) not in sys.path:
            sys.path.append(str(folder))


def _holds(folder: Path, name: str) -> bool:
    top = folder / name.partition(".")[0]
    return top.is_dir() or top.with_suffix(".py").is_file()


def _home(module: object) -> Path | None:
    """The folder in which a module of the user's was found, or None for a library's."""
    loader = getattr(module, "__dict__", {}).get("__loader__")
    if not isinstance(loader, _SourceLoader):
        return None
    return Path(loader.path).parents[loader.name.count(".") + loader.is_package(loader.name)]


@cache
def _import_file(path: Path, source: bytes) -> ModuleType:
    """A file is run again only once it has changed."""
    for name in map(os.fsdecode, re.findall(rb"(?m)^[ \t]+(?:from|import) +(\w+)", source)):
        if _holds(path.parent, name) and any(_holds(x, name) for x in _folders - {path.parent}):
            raise ImportError(f"another folder has {name} too; import it at the top of the file")
    name, loader = path.stem, _SourceLoader(path.stem, str(path))
    spec = importlib.util.spec_from_file_location(name, path, loader=loader)
    assert spec is not None
    module = importlib.util.module_from_spec(spec)
    if name not in sys.modules or _home(sys.modules[name]):  # a library keeps its name
        sys.modules[name] = module
    try:
        loader.exec_module(module)
    except BaseException:
        if sys.modules.get(name) is module:
            del sys.modules[name]
        raise
    return module


class _SourceLoader(SourceFileLoader):
    """Python trusts bytecode if the source has the same size and was changed in the same second."""

    def get_code(self, fullname: str) -> CodeType:
        return self.source_to_code(self.get_data(self.path), self.path)


class _SourceFinder:
    """Gives that loader to all modules but Python's, natstats's and the installed ones."""

    @staticmethod
    def find_spec(
        name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path, target)
        if spec and spec.origin and type(spec.loader) is SourceFileLoader:
            file = Path(spec.origin)
            is_installed = not {"site-packages", "dist-packages"}.isdisjoint(file.parts)
            if not (is_installed or any(map(file.is_relative_to, _NOT_THE_USERS))):
                spec.loader = _SourceLoader(name, spec.origin)
        return spec


_NOT_THE_USERS = Path(sysconfig.get_path("stdlib")), Path(__file__).parents[1]
