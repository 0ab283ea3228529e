"""A module belongs to its project, whose own packages are imported from there and nowhere else."""

import sys
import sysconfig
from pathlib import Path

from natstats._base import InputError


def project_of(folder: Path) -> Path | None:
    """The nearest folder, from this one upwards, that has a pyproject.toml or a .git."""
    for each in (folder, *folder.parents):
        if (each / "pyproject.toml").is_file() or (each / ".git").exists():
            return each
    return None


def search_path(folder: Path) -> list[Path]:
    """Where the imports of a module in this folder are looked for first."""
    project = project_of(folder)
    roots = [project / "src", project] if project else []
    return list(dict.fromkeys(each for each in (folder, *roots) if each.is_dir()))


class Origins:
    """Watches that what a process imports is its project's own code."""

    def __init__(self, folder: Path, working_tree: Path | None = None) -> None:
        """If the folder is in an exported revision, nothing may come from the `working_tree`."""
        self._roots, self._working_tree = search_path(folder), working_tree
        project = project_of(folder)
        self._home, self._names = project or folder, _top_level_names(project) if project else set()
        self._seen: set[str] = set()

    def check(self) -> None:
        """Raise InputError if a module has come from elsewhere since the last check."""
        for name in sys.modules.keys() - self._seen:
            file = getattr(sys.modules.get(name), "__dict__", {}).get("__file__")
            top = name.partition(".")[0]
            # Every side is measured by one natstats, even if the project is natstats's own clone.
            if isinstance(file, str) and top != "natstats" and self._is_stray(top, Path(file)):
                raise InputError(
                    f"{name} was imported from {file}, which is not the code in {self._home}. "
                    "Remove what leads there, such as a change to sys.path or an import hook"
                )
            self._seen.add(name)

    def _is_stray(self, top: str, file: Path) -> bool:
        if any(map(file.is_relative_to, self._roots)) and not is_installed(file):
            return False
        if self._working_tree and not is_installed(file):
            return top in self._names or file.resolve().is_relative_to(self._working_tree)
        return top in self._names


def is_installed(file: Path) -> bool:
    """Whether a file is Python's own or an installed one. An environment may lie in a project."""
    in_packages = not {"site-packages", "dist-packages"}.isdisjoint(file.parts)
    return in_packages or file.is_relative_to(sysconfig.get_path("stdlib"))


def _top_level_names(project: Path) -> set[str]:
    modules = {path.stem for pattern in ("*.py", "src/*.py") for path in project.glob(pattern)}
    # At the root, a folder of scripts is no package. In src/ it is one, even with no __init__.py.
    files = (path for pattern in ("*/__init__.py", "src/*/*.py") for path in project.glob(pattern))
    return (modules | {path.parent.name for path in files}) - sys.stdlib_module_names - {"__main__"}
