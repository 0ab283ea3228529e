"""Importing a user's code, given as a dotted name or as a .py file."""

import importlib
import importlib.util
import os
import sys
import zlib
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import ModuleType

from natstats._base import InputError, PathLike


def import_user_module(name: PathLike) -> ModuleType:
    """Import a module once, or raise InputError with the cause.

    A dotted name is also looked for in the working folder, and a file can import its neighbours.
    """
    text = os.fspath(name)
    if not text:
        raise InputError("the module's name is empty; give a dotted name or a .py file")
    is_python = text.lower().endswith(".py")
    is_file = is_python or Path(text).name != text
    if is_file and not (is_python and os.path.isfile(text)):
        raise InputError(f"{text}: there is no such .py file")
    try:
        if is_file:
            return _import_file(Path(text).resolve())
        _search_also(Path.cwd())
        return importlib.import_module(text)
    except (Exception, SystemExit) as error:
        raise InputError(f"{text}: cannot be imported: {type(error).__name__}: {error}") from error


def _search_also(folder: Path) -> None:
    # Last on the path, so that a user's random.py cannot stand in for the library's.
    if str(folder) not in sys.path:
        sys.path.append(str(folder))
    importlib.invalidate_caches()


def _import_file(path: Path) -> ModuleType:
    # Files of one name in two folders are two modules.
    name = f"{path.stem.replace('.', '_')}_{zlib.crc32(os.fsencode(path)):08x}"
    if name not in sys.modules:
        _search_also(path.parent)
        loader = SourceFileLoader(name, str(path))  # by default, only a lower-case suffix has one
        spec = importlib.util.spec_from_file_location(name, path, loader=loader)
        assert spec is not None
        sys.modules[name] = importlib.util.module_from_spec(spec)
        try:
            loader.exec_module(sys.modules[name])
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]
