"""The drift gate: whether the code still gives what it gave when a baseline was recorded."""

import json
import math
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from natstats._base import InputError, PathLike, atomic_write
from natstats.harness.claim import Verdict
from natstats.harness.row import Row

FORMAT = 1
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
    #: What changed, by the name of the row.
    moved: dict[str, str] = field(default_factory=dict)
    #: The rows that the baseline lacks, and those whose data no baseline stands for.
    unrecorded: list[str] = field(default_factory=list)
    incomparable: list[str] = field(default_factory=list)
    #: The rows of the baseline that their paper no longer has.
    dropped: list[str] = field(default_factory=list)


@dataclass
class Baseline:
    seed: int = 0
    #: Real data and stand-ins have a section each, which holds records by the name of the row.
    sections: dict[str, dict[str, Record]] = field(
        default_factory=lambda: {name: {} for name in _SECTIONS}
    )

    @classmethod
    def load(cls, path: PathLike) -> "Baseline":
        try:
            stored = json.loads(Path(path).read_bytes())
            if stored["format"] != FORMAT:
                raise ValueError(f"its format is {stored['format']!r}; upgrade natstats")
            sections = {
                section: {name: _record(entry) for name, entry in stored[section].items()}
                for section in _SECTIONS
            }
            return cls(int(stored["seed"]), sections)
        except OSError as error:
            raise InputError(f"{path}: the baseline cannot be read: {error.strerror}") from error
        except KeyError as error:
            raise InputError(f"{path}: it is not a baseline, since it has no {error}") from error
        except (ValueError, TypeError, AttributeError, OverflowError, RecursionError) as error:
            raise InputError(f"{path}: it is not a readable baseline: {error}") from error

    def save(self, path: PathLike) -> None:
        stored = {
            section: {name: record._asdict() for name, record in records.items()}
            for section, records in self.sections.items()
        }
        text = json.dumps({"format": FORMAT, "seed": self.seed, **stored}, indent=1)
        with atomic_write(path) as file:
            file.write(text.encode() + b"\n")

    def compare(self, rows: list[Row], planned: list[Row]) -> Drift:
        """How these rows, out of all those of their papers, stand to the baseline."""
        drift = Drift(dropped=self._dropped(planned))
        for row in rows:
            could_run = not (row.unreached or row.own_files)
            if could_run and not row.was_measured and row.name in self.sections["real"]:
                drift.compared += 1
                drift.moved[row.name] = f"it no longer runs. {row.measurement.not_run}"
            elif not (section := _section(row)):
                drift.incomparable.append(row.name)
            elif row.name not in self.sections[section]:
                drift.unrecorded.append(row.name)
            else:
                drift.compared += 1
                if change := _change(row, self.sections[section][row.name]):
                    drift.moved[row.name] = change
        return drift

    def update(self, rows: list[Row], planned: list[Row]) -> None:
        """Record these rows, out of all those of their papers.

        Rows that did not run are kept, unless their paper no longer has the claim.
        """
        for row in rows:
            if section := _section(row):
                self.sections[section][row.name] = Record.of(row)
        names, dropped = [row.name for row in planned], self._dropped(planned)
        for section, records in self.sections.items():
            kept = [name for name in records if name not in dropped]
            # By paper, as they first came, and within a paper in the order of its claims.
            first = list(dict.fromkeys(name.partition(".")[0] for name in kept))
            kept.sort(
                key=lambda n: (first.index(n.partition(".")[0]), n in names and names.index(n))
            )
            self.sections[section] = {name: records[name] for name in kept}

    def _dropped(self, planned: list[Row]) -> list[str]:
        papers = tuple({f"{row.paper.name}." for row in planned})
        recorded = {name for records in self.sections.values() for name in records}
        return sorted(n for n in recorded - {row.name for row in planned} if n.startswith(papers))


def _record(entry: dict[str, Any]) -> Record:
    numbers = entry["measured"], entry["half_width"]
    value, width = (None if number is None else float(number) for number in numbers)
    return Record(value, width, Verdict(entry["verdict"]).value)


def _section(row: Row) -> str | None:
    """None for a row that was not measured, read a user's own copy, or mixed in a stand-in."""
    if row.verdict == Verdict.STAND_IN:
        return "stand-in" if row.unreached == row.read else None
    return "real" if row.expected else None


def _change(row: Row, before: Record) -> str:
    now, claim = Record.of(row), row.claim
    if now.verdict != before.verdict:
        return f"the verdict was {before.verdict}, and is now {now.verdict}"
    allowed = claim.drift
    if allowed is None:
        allowed = 0 if claim.rounding == 0 else max(1e-3 * abs(before.measured or 0), 1e-6)
    if not _within(now.measured, before.measured, allowed):
        return f"the value moved from {before.measured} to {now.measured}, by more than {allowed:g}"
    # A trained model's interval moves with its optimum, as its value does.
    leeway = 0.1 * (now.half_width or 0) + 1e-9
    if claim.drift is None and not _within(now.half_width, before.half_width, leeway):
        return f"the interval's half-width moved from {before.half_width} to {now.half_width}"
    return ""


def _within(now: float | None, before: float | None, allowed: float) -> bool:
    return now == before if now is None or before is None else abs(now - before) <= allowed
