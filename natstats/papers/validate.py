"""From the names of papers and the options of a run to a Validation."""

import os
from collections.abc import Callable, Sequence
from importlib import import_module
from pathlib import Path
from typing import Any

from natstats._base import InputError, PathLike
from natstats.harness import Paper, Run
from natstats.harness.fetch import Fetcher
from natstats.harness.validation import Validation
from natstats.images.folders import expand
from natstats.implementations import import_user_module, located
from natstats.papers.datasets import BROWN, VAN_HATEREN

DEFAULT = ("lpm2003", "zw2009")
BUILT_IN = (*DEFAULT, "carlsson2008", "theis2011", "bsds300")
PaperName = Paper | PathLike


def load_papers(names: PaperName | Sequence[PaperName] | None) -> list[Paper]:
    """Each name is that of a built-in paper, a module or a .py file."""
    papers: list[Paper] = []
    listed = [names] if isinstance(names, Paper | str | os.PathLike) else names or DEFAULT
    for name in list(map(located, listed)):
        if isinstance(name, Paper):
            papers.append(name)
            continue
        try:
            ours = f"natstats.papers.{name}"
            module = import_module(ours) if name in BUILT_IN else import_user_module(name)
        except InputError as error:
            if isinstance(error.__cause__, ModuleNotFoundError) and error.__cause__.name == name:
                error.args = (f"{error}. The built-in papers are {', '.join(BUILT_IN)}",)
            raise
        found = [value for value in vars(module).values() if isinstance(value, Paper)]
        if not any(paper.declared for paper in found):
            raise InputError(f"{name}: it declares no Paper with a claim")
        papers += found
    return list(dict.fromkeys(papers))


def prepare(
    *,
    papers: PaperName | Sequence[PaperName] | None,
    seed: int,
    full: bool,
    quick: bool,
    offline: bool,
    implementation: Any,
    van_hateren: PathLike | None,
    brown: PathLike | None,
    baseline: PathLike | None,
    update_baseline: bool,
    guard: Callable[[Validation], None] = lambda planned: None,
) -> Validation:
    """Check the arguments of `validate`, then call `guard`, and then check the implementation.

    Paths are resolved before any of the user's code is imported, since that may change the folder.
    """
    own = {}
    if van_hateren is not None:
        own[VAN_HATEREN] = _own_files(van_hateren, ".iml", ".imc")
    if brown is not None:
        own[BROWN] = _own_files(brown, ".bin")
    run = Run(seed, full, _quick=quick, _fetcher=Fetcher(offline=offline), _own=own)
    name = os.fspath(implementation) if isinstance(implementation, str | os.PathLike) else ""
    source, baseline = located(implementation), baseline and os.path.abspath(baseline)
    guard(planned := Validation.plan(load_papers(papers), run, baseline, update_baseline))
    return planned.with_code(source, name)


def _own_files(folder: PathLike, *suffixes: str) -> list[Path]:
    """The files with the first of the suffixes that the folder has at all."""
    if not os.path.isdir(os.path.expanduser(folder)):
        raise InputError(f"{folder}: no such folder")
    for suffix in suffixes:
        if files := [path.absolute() for path in expand(folder) if path.suffix.lower() == suffix]:
            return files
    raise InputError(f"{folder}: it holds no {' or '.join(suffixes)} file")


def validate(
    *,
    keyword: str = "",
    offline: bool = False,
    full: bool = False,
    quick: bool = False,
    seed: int = 0,
    van_hateren: PathLike | None = None,
    brown: PathLike | None = None,
    papers: PaperName | Sequence[PaperName] | None = None,
    implementation: Any = "fast",
    baseline: PathLike | None = None,
    update_baseline: bool = False,
) -> Validation:
    """Rerun the claims of some papers.

    Parameters
    ----------
    keyword : str
        Run only the rows that have this text in their id, data set or statement.
    offline : bool
        Fetch nothing. Data sets that are not in the cache get stand-ins, if they have any.
    full : bool
        Use the paper's Monte Carlo sizes, and try other protocols for the rows that differ.
    quick : bool
        Use smaller Monte Carlo samples, for a slow implementation. Intervals are then wider.
    seed : int
    van_hateren, brown : path, optional
        A folder with your own copy of that collection, to run the paper's exact protocol on.
    papers : list, optional
        `Paper` objects, or the names of built-in papers, modules or .py files. The default is
        "lpm2003" and "zw2009".
    implementation : str, path or module
        Whose functions to use: "fast", "reference", or your own module, which must pass
        `natstats check` first. The result's `ok` is false if no row calls it.
    baseline : path, optional
        The result's `ok` is false if a row has moved from this file, or cannot be compared with it.
    update_baseline : bool
        Record the rows in that file instead.

    Returns
    -------
    Validation
    """
    result = prepare(
        papers=papers,
        seed=seed,
        full=full,
        quick=quick,
        offline=offline,
        implementation=implementation,
        van_hateren=van_hateren,
        brown=brown,
        baseline=baseline,
        update_baseline=update_baseline,
    ).complete(keyword)
    if result.unwritten:
        raise InputError(result.unwritten)
    return result
