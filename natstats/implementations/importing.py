"""Importing a user's code, given as a dotted name or as a .py file."""

import importlib
import importlib.util
import os
import re
import sys
import zlib
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import ModuleType

from natstats._base import InputError, PathLike

#: The folders of the user's code, the latest first, and those of them that we put on the path.
_folders: list[Path] = []
_added: list[str] = []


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


def _search_also(folder: Path, source: bytes = b"") -> None:
    """Search this folder before the user's earlier ones, and forget their modules of its names.

    Two versions of a program have helpers of one name, and each must get its own.
    """
    others = [other for other in _folders if other != folder]
    clashes = (_names_in(folder) & {name for other in others for name in _names_in(other)}) - {
        "natstats"
    }
    for name in clashes:
        if re.search(rb"^[ \t]+(from|import) +%s\b" % re.escape(os.fsencode(name)), source, re.M):
            raise ImportError(f"another version also has {name}; import it at the top of the file")
        places = getattr(sys.modules.get(name), "__path__", None) or [
            getattr(sys.modules.get(name), "__file__", None)
        ]
        if any(place and Path(place).parent in others for place in places):
            for loaded in [key for key in sys.modules if key.partition(".")[0] == name]:
                del sys.modules[loaded]
    # After the libraries, so that a user's random.py cannot stand in for theirs.
    _folders[:] = [folder, *others]
    sys.path[:] = [entry for entry in sys.path if entry not in _added]
    _added[:] = [str(each) for each in _folders if str(each) not in sys.path]
    sys.path += _added
    importlib.invalidate_caches()


def _names_in(folder: Path) -> set[str]:
    return {path.stem for path in folder.glob("*") if path.suffix == ".py" or path.is_dir()}


def _import_file(path: Path) -> ModuleType:
    # Files of one name in two folders are two modules.
    name = f"{path.stem.replace('.', '_')}_{zlib.crc32(os.fsencode(path)):08x}"
    if name not in sys.modules:
        _search_also(path.parent, path.read_bytes())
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
