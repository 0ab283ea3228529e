"""The baseline's file: what each row gave when it was recorded."""

import json
import math
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple

from natstats._base import InputError, PathLike, atomic_write, locked
from natstats.harness.row import Basis, Row
from natstats.harness.verdict import Verdict

FORMAT = 1
#: In bytes, which is room for some 100,000 rows.
LARGEST = 16_000_000
#: Real data and stand-ins have a section each.
_SECTIONS = (Basis.REAL.value, Basis.STAND_IN.value)
#: What a run does with a baseline. It is held to one that the user "named", to a folder's
#: "default" or to what a "revision" gave; or it is recorded in one that is "updated".
Role = Literal["named", "default", "revision", "updated"]


class Record(NamedTuple):
    """What a baseline keeps of a row. None stands for a number that is not finite."""

    measured: float | None
    half_width: float | None
    verdict: str
    paper: str
    #: Whether the row failed by itself, whatever it was compared with.
    fell_short: bool

    @classmethod
    def of(cls, row: Row) -> "Record":
        def kept(number: float, digits: int) -> float | None:
            return float(f"{number:.{digits}g}") if math.isfinite(number) else None

        estimate = row.measurement.overall
        numbers = kept(estimate.value, 9), kept(estimate.half_width, 3)
        return cls(*numbers, row.verdict.value, row.paper.name, bool(row.shortfall))

    def written_over(self, stored: dict[str, Any]) -> dict[str, Any]:
        """With the keys that a user has added to the record that it replaces."""
        entry = stored | self._asdict()
        return {key: value for key, value in entry.items() if key != "fell_short" or value}


def section_of(row: Row) -> str | None:
    """None for a row that was not run, read a user's own copy, or mixed in a stand-in."""
    is_mixed = row.basis == Basis.STAND_IN and row.unreached != row.read
    return row.basis.value if row.basis in _SECTIONS and not is_mixed else None


@dataclass(frozen=True)
class Baseline:
    path: PathLike
    seed: int
    #: The records of each section, by the name of the row.
    sections: dict[str, dict[str, Record]]
    #: Every row of the run's papers, whether it was selected or not.
    planned: Sequence[Row] = ()
    role: Role = "named"
    #: For a revision, its name, and all that it has: its module's functions and its papers' rows.
    revision: str = ""
    offers: tuple[str, ...] = ()

    @classmethod
    def load(
        cls, path: PathLike, planned: Sequence[Row] = (), seed: int = 0, role: Role = "named"
    ) -> "Baseline":
        """Read a baseline of this seed. One that is to be updated need not exist yet."""
        stored, sections = _read(path, planned, seed, role == "updated")
        offers = tuple(stored["offers"]) if role == "revision" else ()
        return cls(path, seed, sections, planned, role, offers=offers)

    @property
    def label(self) -> str:
        return self.revision or os.fspath(self.path)

    @property
    def dropped(self) -> list[str]:
        """The records of the run's papers that are none of their rows any more."""
        papers, names = {row.paper.name for row in self.planned}, {row.name for row in self.planned}
        records = (each for section in self.sections.values() for each in section.items())
        return sorted({name for name, record in records if record.paper in papers} - names)

    def record_of(self, row: Row) -> Record | None:
        record = self.sections.get(section_of(row) or "", {}).get(row.name)
        return record if record and record.paper == row.paper.name else None

    def would_spoil(self, row: Row) -> bool:
        """Whether the row has no finite value, where its record has one."""
        before = self.record_of(row)
        return bool(before and before.measured is not None and Record.of(row).measured is None)

    def update(self, rows: Iterable[Row], **notes: object) -> None:
        """Record these rows and notes, delete the `dropped`, and keep all else in the file."""
        with locked(self.path):
            # Another run may have written the file since this one began.
            stored, sections = _read(self.path, self.planned, self.seed, may_be_new=True)
            latest = replace(self, sections=sections)
            for row in rows:
                if (section := section_of(row)) is None or latest.would_spoil(row):
                    continue
                if row.name in sections[section] and not latest.record_of(row):
                    raise InputError(
                        f"{self.path}: its {row.name} is another paper's; rename one of the claims"
                    )
                entry = Record.of(row).written_over(stored[section].get(row.name, {}))
                stored[section][row.name] = entry
            # Only what this run found in the file, since the other's paper may be a newer one.
            dropped = set(self.dropped)
            for section in _SECTIONS:
                kept = _in_order((x for x in stored[section] if x not in dropped), self.planned)
                stored[section] = {name: stored[section][name] for name in kept}
            with atomic_write(self.path) as file:
                file.write(json.dumps(stored | notes, indent=1).encode() + b"\n")


def _in_order(names: Iterable[str], planned: Sequence[Row]) -> list[str]:
    """By paper, as they first came, and within a paper in the order of its claims."""
    place, by_start = {row.name: k for k, row in enumerate(planned)}, dict[str, list[str]]()
    for name in names:
        by_start.setdefault(name.partition(".")[0], []).append(name)
    return [x for some in by_start.values() for x in sorted(some, key=lambda x: place.get(x, 0))]


def _read(
    path: PathLike, planned: Sequence[Row], seed: int, may_be_new: bool
) -> tuple[dict[str, Any], dict[str, dict[str, Record]]]:
    """The whole content, with any keys that a user has added, and its records."""
    try:
        is_empty = os.path.isfile(path) and not os.path.getsize(path)
        if may_be_new and os.fspath(path) and (is_empty or not os.path.exists(path)):
            stored: Any = {"format": FORMAT, "seed": seed} | {name: {} for name in _SECTIONS}
        else:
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
        papers, expected = _papers_by_family(planned), {row.name: row.expected for row in planned}
        sections = {
            section: {
                name: _record(name, entry, papers, expected)
                for name, entry in stored[section].items()
            }
            for section in _SECTIONS
        }
    except OSError as error:
        raise InputError(f"{path}: the baseline cannot be read: {error.strerror}") from error
    except KeyError as error:
        raise InputError(f"{path}: it is not a baseline, since it has no {error}") from error
    except (ValueError, TypeError, AttributeError, RecursionError) as error:
        raise InputError(f"{path}: it is not a readable baseline: {error}") from error
    if stored["seed"] != seed:
        raise InputError(f"{path}: it was recorded at seed {stored['seed']}, not at {seed}")
    return stored, sections


def _papers_by_family(planned: Sequence[Row]) -> dict[str, str]:
    """For the claim a.b.c of the paper a, each of a.b.c, a.b and a belongs to that paper."""

    def families(row: Row) -> Iterator[str]:
        yield (family := row.claim.id)
        while family != row.paper.name:
            yield (family := family.rpartition(".")[0])

    return {family: row.paper.name for row in planned for family in families(row)}


def _record(name: str, entry: Any, papers: dict[str, str], expected: dict[str, Verdict]) -> Record:
    """Releases before 0.4.0 did not write a record's paper, so that is found from its name.

    The record a.b.c could be claim c of a paper a.b. It is taken as paper a's only if that has
    claims below a.b too. Releases before 0.5.0 did not write `fell_short`, which the verdict shows.
    """
    claim = name.partition(":")[0]
    with suppress(KeyError, TypeError, OverflowError, AttributeError):
        paper = entry.get("paper") or papers.get(claim) or papers.get(claim.rpartition(".")[0], "")
        facts = entry["measured"], entry["half_width"], entry["verdict"]
        fell_short = entry.get("fell_short") is True or (
            name in expected and facts[2] != expected[name]
        )
        record = Record(*facts, paper, fell_short)
        are_numbers = (x is None or (type(x) is not bool and math.isfinite(x)) for x in record[:2])
        if all(are_numbers) and record.verdict in list(Verdict) and isinstance(paper, str):
            return record
    raise ValueError(
        f"the record of {name} needs 'measured' and 'half_width' as numbers, and a 'verdict' such "
        "as 'reproduced'"
    )
