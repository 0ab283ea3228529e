"""The drift gate: whether the code still gives what it gave when a baseline was recorded."""

import json
import math
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from natstats._base import InputError, PathLike, atomic_write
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

    @classmethod
    def of(cls, row: Row) -> "Record":
        def kept(number: float, digits: int) -> float | None:
            return float(f"{number:.{digits}g}") if math.isfinite(number) else None

        estimate = row.measurement.overall
        return cls(kept(estimate.value, 9), kept(estimate.half_width, 3), row.verdict.value)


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
    #: False for a folder's default, which nobody named. It excuses rows on other data.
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
        if may_be_new and os.fspath(path) and not os.path.exists(path):
            return cls(path, seed)
        if (baseline := cls.load(path)).seed != seed:
            raise InputError(f"{path}: it was recorded at seed {baseline.seed}, not at {seed}")
        return baseline

    def compare(self, rows: list[Row], planned: list[Row]) -> Drift:
        """How these rows, out of all those of their papers, stand to the baseline."""
        drift, recorded = Drift(dropped=self._dropped(planned)), self._names()
        for row in rows:
            section = _section(row)
            if before := self.sections.get(section, {}).get(row.name):
                drift.compared += 1
                fault = _change(row, before)
            elif row.name not in recorded or section == "real":
                (drift.unrecorded if section else drift.incomparable).append(row.name)
                fault = _renaming(row, recorded, drift.dropped)
                if row.name in recorded:
                    fault = "it was recorded on stand-ins alone; record it with --update-baseline"
            else:
                drift.incomparable.append(row.name)
                fault = self._why_not_compared(row)
            if fault:
                drift.moved[row.name] = fault
        return drift

    def _why_not_compared(self, row: Row) -> str:
        if not (row.was_measured or row.unreached):
            return f"it no longer runs. {row.measurement.not_run}"
        names = " and ".join(sorted(dataset.name for dataset in row.unreached))
        cause = f"{names} out of reach" if names else "your own images in use"
        return f"it cannot be compared, with {cause}" if self.is_named else ""

    def would_spoil(self, row: Row) -> bool:
        """Whether the row has no finite value, where its record has one."""
        before = self.sections.get(_section(row), {}).get(row.name)
        return bool(before and before.measured is not None and Record.of(row).measured is None)

    def record(self, rows: list[Row], planned: list[Row]) -> None:
        """Write these rows to the file. Others are kept, unless their paper no longer has them."""
        with _locked(Path(self.path).resolve().parent):
            # Another run may have written the file since this one began.
            latest = Baseline.at_seed(self.path, self.seed, may_be_new=True)
            for row in rows:
                if _section(row) and not latest.would_spoil(row):
                    latest.sections[_section(row)][row.name] = Record.of(row)
            stored: dict[str, Any] = {"format": FORMAT, "seed": self.seed}
            # Only what this run found in the file, since the other's paper may be a newer one.
            dropped, place = self._dropped(planned), {row.name: k for k, row in enumerate(planned)}
            for section, records in latest.sections.items():
                kept = [name for name in records if name not in dropped]
                # By paper, as they first came, and within a paper in the order of its claims.
                papers = list(dict.fromkeys(name.partition(".")[0] for name in kept))
                kept.sort(
                    key=lambda name: (papers.index(name.partition(".")[0]), place.get(name, 0))
                )
                stored[section] = {name: records[name]._asdict() for name in kept}
            with atomic_write(self.path) as file:
                file.write(json.dumps(stored, indent=1).encode() + b"\n")

    def _names(self) -> set[str]:
        return {name for records in self.sections.values() for name in records}

    def _dropped(self, planned: list[Row]) -> list[str]:
        papers = tuple({f"{row.paper.name}." for row in planned})
        gone = self._names() - {row.name for row in planned}
        return sorted(name for name in gone if name.startswith(papers))


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """Lock the folder, since the file is replaced. Some systems have no such locks."""
    with ExitStack() as stack:
        with suppress(ImportError, OSError):
            import fcntl

            folder.mkdir(parents=True, exist_ok=True)
            stack.callback(os.close, descriptor := os.open(folder, os.O_RDONLY))
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield


def _record(name: str, entry: Any) -> Record:
    with suppress(KeyError, TypeError, OverflowError):
        record = Record(*(entry[key] for key in Record._fields))
        are_numbers = (x is None or (type(x) is not bool and math.isfinite(x)) for x in record[:2])
        if all(are_numbers) and record.verdict in list(Verdict):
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


def _renaming(row: Row, recorded: set[str], dropped: list[str]) -> str:
    """A new row beside a vanished one may be the same one renamed, which must not slip through."""
    is_new_claim = all(name.partition(":")[0] != row.claim.id for name in recorded)
    start = f"{row.paper.name}." if is_new_claim else f"{row.claim.id}:"
    old = [name for name in dropped if f"{name}:".startswith(start)]
    if not old or row.own_files:
        return ""
    return f"the baseline lacks it, but has {old[0]}, which is gone; if so intended, update it"


#: By default a value may move by this share of itself, or near zero by this much. That is far more
#: than another processor's rounding gives, and less than a change of method does.
_DRIFT, _DRIFT_AT_ZERO = 1e-3, 1e-6
#: A half-width is recorded to three digits, and is noisier than its value.
_WIDTH_DRIFT = 0.1


def _change(row: Row, before: Record) -> str:
    now, claim = Record.of(row), row.claim
    if now.verdict != before.verdict:
        return f"the verdict was {before.verdict}, and is now {now.verdict}"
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
