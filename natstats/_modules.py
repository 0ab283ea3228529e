"""Importing a user's code, given as a dotted name or as a .py file."""

import importlib
import importlib.util
import os
import sys
import zlib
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
    is_file = text.endswith(".py") or Path(text).name != text
    if is_file and not (text.endswith(".py") and os.path.isfile(text)):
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
        spec = importlib.util.spec_from_file_location(name, path)
        assert spec is not None
        assert spec.loader is not None
        sys.modules[name] = importlib.util.module_from_spec(spec)
        try:
            spec.loader.exec_module(sys.modules[name])
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]
