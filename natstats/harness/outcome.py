"""How a run ends. The command, pytest and `validate()` only show what `outcome` returns."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from natstats._base import counted
from natstats.harness.baseline import Baseline
from natstats.harness.checks import CheckedModule, tolerances_in_words
from natstats.harness.drift import Drift, drift_from
from natstats.harness.row import Basis, Row
from natstats.harness.verdict import Verdict
from natstats.implementations import FUNCTIONS, TABLES


@dataclass(frozen=True)
class Gate:
    """What a run is held to, besides the verdicts that its claims expect."""

    baseline: Baseline | None = None
    #: The user's module, if `--implementation` names one.
    module: CheckedModule | None = None
    quick: bool = False
    require_data: bool = False


class OtherTests(NamedTuple):
    """What pytest found beside the rows' own results."""

    failed: int = 0
    #: The plain tests that pytest never got to, and the data sets for want of which it skipped any.
    unfinished: int = 0
    lacking: frozenset[str] = frozenset()


class Outcome(NamedTuple):
    #: Every selected row, measured or not.
    rows: list[Row]
    #: The exit status: 1 if the run fails, and 2 if it could not do what it was asked to.
    status: int
    #: Why each row that fails does, by its name.
    failures: dict[str, str]
    #: PASS, INCOMPLETE or FAIL, and why.
    last_line: str
    is_complete: bool
    drift: Drift | None
    #: The rows that have another verdict without --quick, and are inconclusive with it.
    undecided: list[str]


def outcome(
    selected: Sequence[Row],
    measured: Mapping[str, Row],
    gate: Gate,
    others: OtherTests = OtherTests(),  # noqa: B008  # it cannot change
    error: str = "",
) -> Outcome:
    """Decide a run. `error` says why one of its files could not be written."""
    rows = [measured.get(row.name) or row.not_run(_NEVER_JUDGED) for row in selected]
    baseline = gate.baseline
    drift = drift_from(baseline, rows) if baseline and baseline.role != "updated" else None
    failures = {row.name: cause for row in rows if (cause := _failure(row, gate, drift))}
    causes = _causes(rows, gate, drift, error)
    if failures:
        causes[f"{len(failures)} of {counted(len(rows), 'row')} failed"] = 1
    if others.failed and not causes:  # or the rows' own tests would be counted again
        causes[f"no row fails, but {counted(others.failed, 'test')} did"] = 1
    lacks = _lacks(rows, others)
    undecided = [row.name for row in rows if row.unexpected and _is_excused(row, gate)]
    if gate.quick:
        lacks.append(f"--quick earns no pass, and left {counted(len(undecided), 'row')} undecided")
    fine = _what_was_fine(baseline, drift)
    if causes:
        line = f"FAIL: {'; '.join(causes)}."
    elif lacks:
        line = f"INCOMPLETE: {'; '.join(lacks)}. Otherwise {fine}."
    else:
        line = f"PASS: {fine}."
    status = next(iter(causes.values()), 0)
    last_line = " ".join([line, *_remarks(rows, gate)])
    return Outcome(rows, status, failures, last_line, not lacks, drift, undecided)


def _what_was_fine(baseline: Baseline | None, drift: Drift | None) -> str:
    if not (baseline and drift and drift.compared):
        return "no verdict is unexpected"
    no_drift = "no row has drifted" + (f" from {baseline.revision}" if baseline.revision else "")
    if drift.known_shortfalls:
        return f"{no_drift}, with {counted(len(drift.known_shortfalls), 'known shortfall')}"
    return f"no verdict is unexpected, and {no_drift}"


def _causes(rows: Sequence[Row], gate: Gate, drift: Drift | None, error: str) -> dict[str, int]:
    """Why the run fails as a whole, each with its exit status. The first may explain the rest."""
    causes, module, baseline = {}, gate.module, gate.baseline
    if module and module.faults:
        faults = "; ".join(f"{name} {fault}" for name, fault in module.faults.items())
        causes[f"{module.implementation.name} fails `natstats check` ({faults})"] = 1
    if raised := [row.name for row in rows if row.error]:
        causes[f"{', '.join(raised)} raised errors"] = 2
    if error:
        causes[error] = 2
    if module and (cause := _why_it_was_not_measured(module, rows)):
        causes[cause] = 2
    if baseline and (gone := _no_longer_offered(baseline, module)):
        causes[f"{', '.join(gone)} of {baseline.label} is no longer offered"] = 2
    if baseline and baseline.role != "default" and drift and not drift.compared:
        causes[f"NOTHING WAS GATED, since no row could be compared with {baseline.label}"] = 1
    return causes


def _no_longer_offered(revision: Baseline, module: CheckedModule | None) -> list[str]:
    now = {row.name for row in revision.planned}.union(
        module.implementation.offers if module else ()
    )
    return [name for name in revision.offers if name not in now]


_NEVER_JUDGED = "Its test was skipped, or did not reach its end."


def _failure(row: Row, gate: Gate, drift: Drift | None) -> str:
    """Why a row fails, if it does. A move from the baseline is always given, with both values."""
    moved = drift.moved.get(row.name, "") if drift else ""
    if cause := _fault(row, gate, drift):
        return f"{cause}; {moved}" if moved and row.was_measured else cause
    return f"DRIFT: {moved}" if moved else ""


def _fault(row: Row, gate: Gate, drift: Drift | None) -> str:
    if gate.module and (wrong := [name for name in gate.module.faults if name in row.used]):
        return f"it called {' and '.join(wrong)}, which `natstats check` finds wrong"
    if row.error:
        return str(row.error)
    if row.unreached and gate.require_data:
        return "--require-data was given, and its data are out of reach"
    is_known = drift and row.name in drift.known_shortfalls
    if row.shortfall and not is_known and (row.measurement.fault or not _is_excused(row, gate)):
        return row.shortfall
    if gate.baseline and gate.baseline.role == "updated" and gate.baseline.would_spoil(row):
        return "it has no finite value, so its record was kept"
    return ""


def _is_excused(row: Row, gate: Gate) -> bool:
    return gate.quick and row.verdict == Verdict.INCONCLUSIVE


def _why_it_was_not_measured(module: CheckedModule, rows: Sequence[Row]) -> str:
    theirs = module.implementation
    used = theirs.used.union(*(row.used for row in rows))  # pytest's plain tests count too
    if used.intersection(theirs.offers):
        return ""
    wanted = ", ".join(name for name in FUNCTIONS + TABLES if name in used)
    return (
        f"no row called {theirs.name}, which offers {', '.join(theirs.offers)}. These rows would "
        f"call {wanted or 'no function of an implementation'}"
    )


def _lacks(rows: Sequence[Row], others: OtherTests) -> list[str]:
    """All that keeps a run without failures from being a pass."""
    found, lacks = Counter(row.basis for row in rows), []
    if stand_ins := found[Basis.STAND_IN]:
        lacks.append(f"{stand_ins} of {counted(len(rows), 'row')} ran on stand-ins")
    if not_run := found[Basis.NOT_RUN]:
        lacks.append(f"{not_run} of {counted(len(rows), 'row')} did not run")
    if others.unfinished:
        lacks.append(f"pytest ended before {counted(others.unfinished, 'other test')}")
    if names := {dataset.name for row in rows for dataset in row.unreached} | others.lacking:
        lacks.append(f"{', '.join(sorted(names))} could not be reached")
    return lacks


def _remarks(rows: Sequence[Row], gate: Gate) -> list[str]:
    """Whose code and data the verdict is about, if not ours."""
    remarks, every = [], counted(len(rows), "row")
    if gate.module:
        theirs = gate.module.implementation
        ran = sum(not row.used.isdisjoint(theirs.offers) for row in rows)
        remarks.append(f"{ran} of {every} ran the code of {theirs.name}.")
        remarks += filter(None, [tolerances_in_words(gate.module.tolerances)])
    if own := sum(row.basis == Basis.OWN_DATA for row in rows):
        remarks.append(f"{own} of {every} ran on your own data, where no verdict is expected.")
    return remarks
