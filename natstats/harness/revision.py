"""Exporting a revision of a user's repository, as the other side of a gate.

The working tree and the index are never touched.
"""

import os
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from natstats._base import InputError, PathLike, removed_on_termination
from natstats.harness.cache import cache_folder
from natstats.implementations.importing import folder_of, is_file
from natstats.implementations.process import TIMEOUT, ModuleProcess


class Revision(NamedTuple):
    #: As the user gave it.
    name: str
    commit: str
    working_tree: Path
    #: Holds the revision's files, and keeps whatever its code compiles for the next run.
    folder: Path
    #: Where natstats was started, or else the top of the repository, as a place in that folder.
    working_folder: Path

    def holds(self, source: PathLike) -> bool:
        """Whether a module of the working tree is in this repository."""
        return folder_of(source).is_relative_to(self.working_tree)

    def counterpart(self, source: PathLike) -> str:
        """The revision's copy of a file. A dotted name stays as it is."""
        if not is_file(source):
            return os.fspath(source)
        inside = Path(source).resolve().relative_to(self.working_tree)
        if not (self.folder / inside).is_file():
            raise InputError(
                f"--against {self.name}: that revision has no {inside.as_posix()}. Commit the "
                "file, and give a revision that has it"
            )
        return str(self.folder / inside)

    def process(self, source: PathLike, timeout: float = TIMEOUT) -> ModuleProcess:
        return ModuleProcess(
            self.counterpart(source),
            timeout,
            folder=self.working_folder,
            working_tree=self.working_tree,
        )

    @contextmanager
    def blamed(self) -> Iterator[None]:
        """Say of any InputError that it is the revision's, and what to do."""
        try:
            yield
        except InputError as error:
            cause = str(error).replace(f"{self.folder}{os.sep}", "").removesuffix(".")
            raise InputError(
                f"--against {self.name}: {cause}. A revision has only its committed files, without "
                "submodules and without what was built. Give one that runs with those alone"
            ) from error


def exported(name: str, folder: Path) -> Revision:
    """This revision of the repository that holds the folder."""
    try:
        top = Path(_git(folder, "rev-parse", "--show-toplevel")).resolve()
    except InputError as error:
        raise InputError(
            f"--against {name}: {folder} is in no git repository that can be read ({error}). Run "
            "it in a clone, or give two modules to bench and a --baseline to validate"
        ) from error
    commit = _commit(name, top)
    export = cache_folder().resolve() / ".revisions" / commit
    if not export.is_dir():
        _export(top, commit, export)
    here = Path.cwd().resolve()
    working_folder = export / here.relative_to(top) if here.is_relative_to(top) else export
    working_folder.mkdir(parents=True, exist_ok=True)  # the revision may lack it
    return Revision(name, commit, top, export, working_folder)


def _commit(name: str, top: Path) -> str:
    try:
        return _git(top, "rev-parse", "--verify", "--end-of-options", f"{name}^{{commit}}")
    except InputError as error:
        remedy = "Give a branch, a tag or a commit; a branch that was only fetched is origin/NAME"
        if _git(top, "rev-parse", "--is-shallow-repository") == "true":
            remedy = (
                "This is a shallow clone, so run `git fetch --unshallow`, or give GitHub's "
                "actions/checkout `fetch-depth: 0`"
            )
        raise InputError(f"--against {name}: {top} has no such revision. {remedy}") from error


def _export(top: Path, commit: str, export: Path) -> None:
    """Through an index of its own, since `git archive` leaves out what is marked export-ignore."""
    export.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=export.parent) as name, removed_on_termination(Path(name)):
        files, index = Path(name, "files"), os.path.join(name, "index")
        (files / ".git").mkdir(parents=True)  # which marks the project, as it does in the clone
        _git(top, "read-tree", commit, GIT_INDEX_FILE=index)
        _git(top, "checkout-index", "--all", f"--prefix={files.as_posix()}/", GIT_INDEX_FILE=index)
        try:
            files.rename(export)
        except OSError:
            if not export.is_dir():  # or another run got there first
                raise


def _git(folder: Path, *arguments: str, **settings: str) -> str:
    # In a hook, git sets these for its own repository, and relative to its own folder.
    of_a_hook = "GIT_DIR", "GIT_INDEX_FILE", "GIT_WORK_TREE"
    environment = {key: x for key, x in os.environ.items() if key not in of_a_hook} | settings
    try:
        done = subprocess.run(["git", *arguments], cwd=folder, env=environment, capture_output=True)
    except OSError as error:
        raise InputError(f"git cannot be run there: {error.strerror}") from error
    if done.returncode:
        raise InputError(f"git says: {os.fsdecode(done.stderr).strip()}")
    return os.fsdecode(done.stdout).strip()
