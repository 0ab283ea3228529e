"""The drift gate: whether the code still gives what it gave when a baseline was recorded."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from natstats.harness.baseline import Baseline, Record, section_of
from natstats.harness.row import Basis, Row


@dataclass
class Drift:
    """How the rows of a run stand to a baseline."""

    compared: int = 0
    #: Why each row that fails the gate does, by its name.
    moved: dict[str, str] = field(default_factory=dict)
    #: The rows that the baseline lacks, and those whose data no baseline stands for.
    unrecorded: list[str] = field(default_factory=list)
    incomparable: list[str] = field(default_factory=list)
    #: The rows of the baseline that their paper no longer has.
    dropped: list[str] = field(default_factory=list)
    #: The rows that fell short in the baseline and are the same now, with the shortfall of each.
    known_shortfalls: dict[str, str] = field(default_factory=dict)


def drift_from(baseline: Baseline, rows: Iterable[Row]) -> Drift:
    drift = Drift(dropped=baseline.dropped)
    for row in rows:
        if before := baseline.record_of(row):
            drift.compared += 1
            cause = _change(row, before)
            # Our own default baseline is for checking the papers, and so excuses nothing.
            if row.shortfall and before.fell_short and not cause and baseline.role != "default":
                drift.known_shortfalls[row.name] = row.shortfall
        else:
            (drift.unrecorded if section_of(row) else drift.incomparable).append(row.name)
            cause = _why_it_should_have_been_compared(row, baseline)
        if cause:
            drift.moved[row.name] = cause
    return drift


def _why_it_should_have_been_compared(row: Row, baseline: Baseline) -> str:
    is_recorded = any(row.name in records for records in baseline.sections.values())
    if is_recorded and not (row.was_measured or row.unreached):
        return f"it no longer runs. {row.measurement.not_run}".removesuffix(".")
    if baseline.role == "default":
        return ""
    if is_recorded and row.basis != Basis.REAL:
        names = " and ".join(sorted(dataset.name for dataset in row.unreached))
        cause = f"{names} out of reach" if names else "your own images in use"
        return f"it cannot be compared, with {cause}"
    # A row that no baseline could hold, as one that was not run, is only listed. So is a new one.
    is_lacking = section_of(row) and baseline.role == "named"
    return "the baseline lacks it; record it with --update-baseline" if is_lacking else ""


#: By default a value may move by this share of itself, or near zero by this much. That is far more
#: than another processor's rounding gives, and less than a change of method does.
_DRIFT, _DRIFT_AT_ZERO = 1e-3, 1e-6
#: A half-width is recorded to three digits, and is noisier than its value.
_WIDTH_DRIFT = 0.1


def _change(row: Row, before: Record) -> str:
    now, claim = Record.of(row), row.claim
    if now.verdict != before.verdict:
        return (
            f"it was {before.measured} and {before.verdict}, and is now {now.measured} and "
            f"{now.verdict}"
        )
    allowed = claim.drift
    if allowed is None:
        allowed = (
            0 if claim.rounding == 0 else max(_DRIFT * abs(before.measured or 0), _DRIFT_AT_ZERO)
        )
    if not _within(now.measured, before.measured, allowed):
        return f"the value moved from {before.measured} to {now.measured}, by more than {allowed:g}"
    # A trained model's interval moves with its optimum, as its value does.
    leeway = _WIDTH_DRIFT * (now.half_width or 0) + 1e-9
    if claim.drift is None and not _within(now.half_width, before.half_width, leeway):
        return f"the interval's half-width moved from {before.half_width} to {now.half_width}"
    return ""


def _within(now: float | None, before: float | None, allowed: float) -> bool:
    return now == before if now is None or before is None else abs(now - before) <= allowed
