"""`validate --against`: what a revision of the user's module or paper gives is the baseline.

The revision is measured in a process of its own, since its paper and its packages have the same
names as the working tree's. Each of its rows is measured once, and cached.
"""

import hashlib
import math
import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from importlib.metadata import version
from pathlib import Path

from natstats._base import InputError, say
from natstats.harness.baseline import Baseline
from natstats.harness.revision import Revision, exported
from natstats.harness.row import Row
from natstats.harness.validation import Plan
from natstats.implementations import OUR_MODULES, located
from natstats.implementations.importing import folder_of, is_file
from natstats.implementations.process import ModuleProcess
from natstats.implementations.project import Origins
from natstats.implementations.worker import Worker
from natstats.papers.planning import BUILT_IN, Options, paper_names, prepare


def planned(
    options: Options,
    *,
    default_baseline: Path | None = None,
    guard: Callable[[list[Row]], None] = lambda rows: None,
) -> Plan:
    """As `prepare`, and under --against with the way to get the revision's baseline."""
    if options.against is None:
        return prepare(options, default_baseline=default_baseline, guard=guard)
    if options.baseline is not None or options.update_baseline:
        raise InputError("--against takes the place of a baseline, so give only one of the two")
    if options.van_hateren is not None or options.brown is not None:
        raise InputError("--against compares rows on the public data, and not on your own copies")
    sources = [x for x in [options.implementation, *paper_names(options.papers)] if not _is_ours(x)]
    if not (sources and all(isinstance(source, str | os.PathLike) for source in sources)):
        raise InputError(
            "--against needs your own --implementation or --paper, by its file or name"
        )
    revision = exported(options.against, folder_of(sources[0]))
    old = _as_of(revision, options)
    cached = revision.folder.with_name(f"{revision.commit}-{_key(old, revision)}.json")
    plan = prepare(options, guard=guard)
    papers = [paper for paper in paper_names(options.papers) if not _is_ours(paper)]
    run = replace(plan.run, origins=[Origins(folder_of(paper)) for paper in papers])
    return replace(plan, run=run, baseline_for=partial(_baseline, revision, old, cached, plan.rows))


def _is_ours(source: object) -> bool:
    return source in (*OUR_MODULES, *BUILT_IN)


def _as_of(revision: Revision, options: Options) -> Options:
    """The same run on the revision's files. A paper from outside the repository stays as it is."""

    def old(source: str) -> str:
        is_in_repository = not _is_ours(source) and revision.holds(source)
        return revision.counterpart(source) if is_in_repository else located(source)

    return replace(
        options,
        implementation=old(options.implementation),
        papers=list(map(old, paper_names(options.papers))),
        against=None,
        tolerances={},  # its rows are recorded even if it fails `check`
        working_tree=revision.working_tree,
    )


def _key(options: Options, revision: Revision) -> str:
    """Besides the commit, all that a revision's rows depend on."""
    sources = [options.implementation, *paper_names(options.papers)]
    files = [Path(x).read_bytes() for x in sources if is_file(x) and os.path.isfile(x)]
    folder = "" if all(_is_ours(x) or is_file(x) for x in sources) else revision.working_folder
    facts = version("natstats"), options.seed, options.full, options.quick, sources, files, folder
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:16]


def _baseline(
    revision: Revision, options: Options, cached: Path, planned: list[Row], selected: Sequence[Row]
) -> Baseline:
    known = Baseline.load(cached, planned, options.seed, "updated").sections["real"]
    if (lacking := {row.name for row in selected} - known.keys()) or not cached.exists():
        say(f"measuring {revision.name} ({revision.commit[:7]}), whose rows are then cached")
        with (
            revision.blamed(),
            ModuleProcess("fast", math.inf, folder=revision.working_folder) as process,
        ):
            process.ask(_record_revision, options, lacking, cached)
    return replace(Baseline.load(cached, planned, options.seed, "revision"), revision=revision.name)


def _record_revision(worker: Worker, options: Options, names: set[str], cached: Path) -> None:
    """This runs in the revision's process."""
    for paper in paper_names(options.papers):
        if isinstance(paper, str) and not _is_ours(paper):
            worker.enter_project(paper, options.working_tree)
    plan = prepare(options)
    rows = plan.measure([row for row in plan.rows if row.name in names]).values()
    worker.check_origins()  # before anything is cached
    faults = plan.gate.module.faults if plan.gate.module else {}
    for row in rows:
        # Such a row would count as new, and so would pass without having been compared.
        if row.error or (not row.was_measured and row.used & faults.keys()):
            raise InputError(f"{row.name} cannot be measured there: {row.error or row.note}")
    baseline = Baseline.load(cached, plan.rows, options.seed, "updated")
    offers = plan.run.implementation.offers if plan.gate.module else ()
    baseline.update(rows, offers=[*offers, *(row.name for row in plan.rows)])
