"""The drift gate: whether the code still gives what it gave when a baseline was recorded."""

import json
import math
import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from natstats._base import InputError, PathLike, atomic_write, locked
from natstats.harness.row import Row
from natstats.harness.verdict import Verdict

FORMAT = 1
#: In bytes, which is room for some 100,000 rows.
LARGEST = 16_000_000
_SECTIONS = ("real", "stand-in")


class Record(NamedTuple):
    """What a baseline keeps of a row. None stands for a number that is not finite."""

    measured: float | None
    half_width: float | None
    verdict: str
    #: The name of its paper. Earlier releases did not write it.
    paper: str | None = None

    @classmethod
    def of(cls, row: Row) -> "Record":
        def kept(number: float, digits: int) -> float | None:
            return float(f"{number:.{digits}g}") if math.isfinite(number) else None

        estimate = row.measurement.overall
        return cls(
            kept(estimate.value, 9), kept(estimate.half_width, 3), row.verdict.value, row.paper.name
        )

    def as_stored(self) -> dict[str, Any]:
        return {key: value for key, value in self._asdict().items() if key != "paper" or value}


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


@dataclass
class Baseline:
    path: PathLike
    seed: int = 0
    #: Real data and stand-ins have a section each, which holds records by the name of the row.
    sections: dict[str, dict[str, Record]] = field(
        default_factory=lambda: {name: {} for name in _SECTIONS}
    )
    #: False for a folder's default, which nobody named. It excuses the rows that it cannot gate.
    is_named: bool = True

    @classmethod
    def load(cls, path: PathLike) -> "Baseline":
        try:
            with open(path, "rb") as file:
                if len(text := file.read(LARGEST + 1)) > LARGEST:
                    raise ValueError(f"it is over the limit of {LARGEST // 10**6} MB")
            stored = json.loads(text)
            for key in ("format", "seed"):
                if type(stored[key]) is not int:
                    raise ValueError(f"its {key} must be a whole number, not {stored[key]!r}")
            if stored["format"] != FORMAT:
                advice = "; upgrade natstats" if stored["format"] > FORMAT else ""
                raise ValueError(f"its format is {stored['format']}, not {FORMAT}{advice}")
            sections = {
                section: {name: _record(name, entry) for name, entry in stored[section].items()}
                for section in _SECTIONS
            }
            return cls(path, stored["seed"], sections)
        except OSError as error:
            raise InputError(f"{path}: the baseline cannot be read: {error.strerror}") from error
        except KeyError as error:
            raise InputError(f"{path}: it is not a baseline, since it has no {error}") from error
        except (ValueError, TypeError, AttributeError, RecursionError) as error:
            raise InputError(f"{path}: it is not a readable baseline: {error}") from error

    @classmethod
    def at_seed(cls, path: PathLike, seed: int, *, may_be_new: bool) -> "Baseline":
        is_empty = os.path.isfile(path) and not os.path.getsize(path)
        if may_be_new and os.fspath(path) and (is_empty or not os.path.exists(path)):
            return cls(path, seed)
        if (baseline := cls.load(path)).seed != seed:
            raise InputError(f"{path}: it was recorded at seed {baseline.seed}, not at {seed}")
        return baseline

    def compare(self, rows: list[Row], planned: list[Row]) -> Drift:
        """How these rows, out of all those of their papers, stand to the baseline."""
        drift = Drift(dropped=self._dropped(planned))
        for row in rows:
            if self._record_of(row):
                drift.compared += 1
            else:
                (drift.unrecorded if _section(row) else drift.incomparable).append(row.name)
            if fault := self.fault(row):
                drift.moved[row.name] = fault
        return drift

    def fault(self, row: Row) -> str:
        """Why a row fails the gate, if it does."""
        if before := self._record_of(row):
            return _change(row, before)
        is_recorded = any(row.name in records for records in self.sections.values())
        if is_recorded and not (row.was_measured or row.unreached):
            return f"it no longer runs. {row.measurement.not_run}".removesuffix(".")
        if not self.is_named:
            return ""
        if is_recorded and _section(row) != "real":
            names = " and ".join(sorted(dataset.name for dataset in row.unreached))
            cause = f"{names} out of reach" if names else "your own images in use"
            return f"it cannot be compared, with {cause}"
        # A row that no baseline could hold, as one that was not run, is only listed.
        return "the baseline lacks it; record it with --update-baseline" if _section(row) else ""

    def _record_of(self, row: Row) -> Record | None:
        record = self.sections.get(_section(row), {}).get(row.name)
        return record if record and record.paper in (None, row.paper.name) else None

    def would_spoil(self, row: Row) -> bool:
        """Whether the row has no finite value, where its record has one."""
        before = self._record_of(row)
        return bool(before and before.measured is not None and Record.of(row).measured is None)

    def record(self, rows: list[Row], planned: list[Row]) -> list[str]:
        """Write these rows to the file. Delete and name those that their paper no longer has."""
        with locked(self.path):
            # Another run may have written the file since this one began.
            latest = Baseline.at_seed(self.path, self.seed, may_be_new=True)
            for row in rows:
                if row.name in latest.sections.get(_section(row), ()) and not latest._record_of(
                    row
                ):
                    raise InputError(
                        f"{self.path}: its {row.name} is another paper's; rename one of the claims"
                    )
                if _section(row) and not latest.would_spoil(row):
                    latest.sections[_section(row)][row.name] = Record.of(row)
            # Only what this run found in the file, since the other's paper may be a newer one.
            dropped = self._dropped(planned)
            stored: dict[str, Any] = {"format": FORMAT, "seed": self.seed}
            for section, records in latest.sections.items():
                for name in dropped:
                    records.pop(name, None)
                stored[section] = {x: records[x].as_stored() for x in _in_order(records, planned)}
            with atomic_write(self.path) as file:
                file.write(json.dumps(stored, indent=1).encode() + b"\n")
        return dropped

    def _dropped(self, planned: list[Row]) -> list[str]:
        """The records of these rows' papers that are none of the rows."""
        papers, names = {row.paper.name for row in planned}, {row.name for row in planned}
        # Without its paper's name, a.b.c could be claim c of a paper a.b. It is taken as paper a's
        # only if that has claims below a.b too.
        families = papers | {
            prefix for row in planned for prefix in _prefixes(row.claim.id, row.paper.name)
        }
        gone = set()
        for records in self.sections.values():
            for name, record in records.items():
                family = name.partition(":")[0].rpartition(".")[0]
                if name not in names and (
                    record.paper in papers if record.paper else family in families
                ):
                    gone.add(name)
        return sorted(gone)


def _prefixes(claim_id: str, paper: str) -> Iterator[str]:
    """For the claim a.b.c of the paper a: a.b.c and a.b."""
    while claim_id != paper:
        yield claim_id
        claim_id = claim_id.rpartition(".")[0]


def _in_order(names: Iterable[str], planned: list[Row]) -> list[str]:
    """By paper, as they first came, and within a paper in the order of its claims."""
    place, by_start = {row.name: k for k, row in enumerate(planned)}, dict[str, list[str]]()
    for name in names:
        by_start.setdefault(name.partition(".")[0], []).append(name)
    return [x for some in by_start.values() for x in sorted(some, key=lambda x: place.get(x, 0))]


def _record(name: str, entry: Any) -> Record:
    with suppress(KeyError, TypeError, OverflowError):
        record = Record(
            entry["measured"], entry["half_width"], entry["verdict"], entry.get("paper")
        )
        are_numbers = (x is None or (type(x) is not bool and math.isfinite(x)) for x in record[:2])
        if (
            all(are_numbers)
            and record.verdict in list(Verdict)
            and isinstance(record.paper, str | None)
        ):
            return record
    raise ValueError(
        f"the record of {name} needs 'measured' and 'half_width' as numbers, and a 'verdict' such "
        "as 'reproduced'"
    )


def _section(row: Row) -> str:
    """Empty for a row that was not measured, read a user's own copy, or mixed in a stand-in."""
    if row.verdict == Verdict.STAND_IN:
        return "stand-in" if row.unreached == row.read else ""
    return "real" if row.expected else ""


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
