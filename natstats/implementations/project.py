"""A module belongs to its project, whose own packages are imported from there and nowhere else."""

import json
import sys
import sysconfig
import tomllib
from importlib import metadata
from importlib.machinery import all_suffixes
from pathlib import Path

from natstats._base import InputError

# Asking for it imports a module, which must not happen while another is being looked for.
_STANDARD_LIBRARY = sysconfig.get_path("stdlib")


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
        project = project_of(folder)
        self._home, self._working_tree = project or folder, working_tree
        #: The packages and modules that must come from `_home`.
        self.names = _top_level_names(project) if project else set()
        if working_tree:
            self.names |= _installed_copies(self._home, working_tree)
        self._seen: set[str] = set()

    def check(self) -> None:
        """Raise InputError if a module has come from elsewhere since the last check."""
        for name in sorted(sys.modules.keys() - self._seen):
            file = getattr(sys.modules.get(name), "__dict__", {}).get("__file__")
            top = name.partition(".")[0]
            # Every side is measured by one natstats, even if the project is natstats's own clone.
            if isinstance(file, str) and top != "natstats" and self._is_stray(top, Path(file)):
                raise InputError(
                    f"{name} was imported from {file}, which is not the code in {self._home}. "
                    "Keep the project's packages at its top or in src/, import them at the top of "
                    "a paper, and remove what leads elsewhere, such as a change to sys.path"
                )
            self._seen.add(name)

    def _is_stray(self, top: str, file: Path) -> bool:
        if is_installed(file):
            return top in self.names
        if self._working_tree is None:
            return top in self.names and not file.is_relative_to(self._home)
        file = file.resolve()  # a committed link may lead back to the working tree
        is_foreign = top in self.names or file.is_relative_to(self._working_tree)
        return is_foreign and not any(map(file.is_relative_to, self._revision()))

    def _revision(self) -> list[Path]:
        """The top of the export, which may hold several projects."""
        return [each for each in (self._home, *self._home.parents) if (each / ".git").exists()][:1]


def _installed_copies(project: Path, working_tree: Path) -> set[str]:
    """What both sides would share: installs of the working tree, or under the project's name."""
    name = _name(project)
    copies = list(metadata.distributions(name=name)) if name else []
    for each in metadata.distributions():
        url = json.loads(each.read_text("direct_url.json") or "{}").get("url", "")
        if f"{url}/".startswith(f"{working_tree.as_uri()}/"):
            copies.append(each)
    files = (file for each in copies for file in each.files or ())
    importable = tuple(all_suffixes())
    names = {file.parts[0].partition(".")[0] for file in files if file.name.endswith(importable)}
    return names - sys.modules.keys()  # Python imports the hooks of editable installs as it starts


def _name(project: Path) -> str:
    try:
        return tomllib.loads((project / "pyproject.toml").read_text("utf-8"))["project"]["name"]
    except (OSError, ValueError, KeyError):
        return ""


def is_installed(file: Path) -> bool:
    """Whether a file is Python's own or an installed one. An environment may lie in a project."""
    in_packages = not {"site-packages", "dist-packages"}.isdisjoint(file.parts)
    return in_packages or file.is_relative_to(_STANDARD_LIBRARY)


def _top_level_names(project: Path) -> set[str]:
    modules = {path.stem for pattern in ("*.py", "src/*.py") for path in project.glob(pattern)}
    # At the root, a folder of scripts is no package. In src/ it is one, even with no __init__.py.
    files = (path for pattern in ("*/__init__.py", "src/*/*.py") for path in project.glob(pattern))
    return (modules | {path.parent.name for path in files}) - sys.stdlib_module_names - {"__main__"}
