"""From the names of papers and the options of a run to a Plan."""

import filecmp
import os
import zlib
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

from natstats._base import InputError, PathLike, counted, say
from natstats.harness import Paper, Run
from natstats.harness.baseline import Baseline, Role
from natstats.harness.checks import Tolerances, checked
from natstats.harness.checks.rules import check_tolerances
from natstats.harness.fetch import Fetcher
from natstats.harness.outcome import Gate
from natstats.harness.row import Row
from natstats.harness.validation import Plan, rows_of
from natstats.images.folders import expand
from natstats.implementations import FAST, OUR_MODULES, adapt, import_user_module, located
from natstats.implementations.process import ModuleProcess
from natstats.papers.datasets import BROWN, VAN_HATEREN

DEFAULT = ("lpm2003", "zw2009")
BUILT_IN = (*DEFAULT, "carlsson2008", "theis2011", "bsds300")
PaperName = Paper | PathLike


def paper_names(given: PaperName | Sequence[PaperName] | None) -> list[Any]:
    return [given] if isinstance(given, Paper | str | os.PathLike) else list(given or DEFAULT)


def load_papers(names: PaperName | Sequence[PaperName] | None) -> list[Paper]:
    """Each name is that of a built-in paper, a module or a .py file."""
    papers: list[Paper] = []
    for name in list(map(located, paper_names(names))):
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


@dataclass(frozen=True, kw_only=True)
class Options:
    """What is asked of a run, by any front. `validate` explains each."""

    papers: PaperName | Sequence[PaperName] | None = None
    implementation: Any = "fast"
    baseline: PathLike | None = None
    update_baseline: bool = False
    against: str | None = None
    tolerances: Tolerances = field(default_factory=dict)
    offline: bool = False
    require_data: bool = False
    full: bool = False
    quick: bool = False
    seed: int = 0
    van_hateren: PathLike | None = None
    brown: PathLike | None = None
    #: For the side of an exported revision, from where nothing may be imported.
    working_tree: Path | None = None


def prepare(
    options: Options,
    *,
    default_baseline: Path | None = None,
    guard: Callable[[list[Row]], None] = lambda rows: None,
) -> Plan:
    """Check the options, show the rows to `guard`, and then check the implementation.

    Paths are resolved before a user's paper is imported, since that may change the folder.
    `default_baseline` gates those runs that are like the one that it records.
    """
    run, (path, role) = _run(options), _baseline(options, default_baseline)
    source = options.implementation
    module = (
        source
        if isinstance(source, ModuleType)
        else ModuleProcess(source, working_tree=options.working_tree)
    )
    rows = rows_of(load_papers(options.papers), run)
    baseline = None if path is None else Baseline.load(path, rows, run.seed, role)
    guard(rows)
    gate = Gate(baseline, quick=options.quick, require_data=options.require_data)
    if source in OUR_MODULES:
        check_tolerances(options.tolerances, offers=())
        return Plan(
            replace(run, implementation=FAST if source == "fast" else adapt(source)), rows, gate
        )
    theirs = checked(module, run.seed, options.tolerances)
    return Plan(
        replace(run, implementation=theirs.implementation), rows, replace(gate, module=theirs)
    )


def _run(options: Options) -> Run:
    if options.full and options.quick:
        raise InputError("--full and --quick do not go together")
    own = {}
    if options.van_hateren is not None:
        own[VAN_HATEREN] = _own_files(options.van_hateren, ".iml", ".imc")
    if options.brown is not None:
        own[BROWN] = _own_files(options.brown, ".bin")
    fetcher = Fetcher(offline=options.offline)
    return Run(options.seed, options.full, quick=options.quick, fetcher=fetcher, own_copies=own)


def _baseline(options: Options, default: Path | None) -> tuple[PathLike | None, Role]:
    path = options.baseline
    resized = "--full" if options.full else "--quick" if options.quick else ""
    if path is None:
        is_like_default = not (options.seed or resized) and options.implementation == "fast"
        path = default if is_like_default else None
    elif resized:
        raise InputError(f"{path}: a baseline holds for the default sizes, not for {resized}")
    if options.update_baseline and path is None:
        raise InputError("--update-baseline needs --baseline FILE")
    role: Role = "default" if options.baseline is None else "named"
    return path and os.path.abspath(path), "updated" if options.update_baseline else role


def _own_files(folder: PathLike, *suffixes: str) -> list[Path]:
    """The files with the first of the suffixes that the folder has at all."""
    if not os.path.isdir(os.path.expanduser(folder)):
        raise InputError(f"{folder}: no such folder")
    for suffix in suffixes:
        if files := [path.absolute() for path in expand(folder) if path.suffix.lower() == suffix]:
            return _distinct(files)
    raise InputError(f"{folder}: it holds no {' or '.join(suffixes)} file")


def _distinct(files: list[Path]) -> list[Path]:
    """Copies would count as independent images, and so would narrow every interval."""
    by_size_and_middle, kept = dict[tuple[int, int], list[Path]](), []
    for path in files:
        with suppress(OSError), path.open("rb") as file:  # reading it will give the cause
            file.seek((size := path.stat().st_size) // 2)
            alike = by_size_and_middle.setdefault((size, zlib.crc32(file.read(4096))), [])
            if any(filecmp.cmp(path, other, shallow=False) for other in alike):
                continue
            alike.append(path)
        kept.append(path)
    if copies := len(files) - len(kept):
        say(f"leaving out {counted(copies, 'file')} whose content is that of another file")
    return kept
