"""Running claims on their data sets, one row each."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tqdm import tqdm

from natstats._base import InputError, PathLike, check_seed
from natstats.harness import registry
from natstats.harness.claim import CLAIMS, Claim, Measurement, Verdict
from natstats.harness.fetch import Fetcher
from natstats.harness.run import Run
from natstats.images.paths import expand
from natstats.papers import lpm2003, zw2009  # noqa: F401  # importing them fills CLAIMS


def row_name(claim: Claim, dataset: str) -> str:
    return f"{claim.id}:{dataset}" if dataset else claim.id


@dataclass(frozen=True)
class Row:
    """One claim, measured on one data set."""

    claim: Claim
    dataset: str
    measurement: Measurement
    verdict: Verdict
    #: The verdict that the claim is known to get, or None on other data than the default.
    expected: Verdict | None

    @property
    def name(self) -> str:
        return row_name(self.claim, self.dataset)

    @property
    def band(self) -> dict[str, float]:
        return self.claim.band(self.measurement)

    @property
    def tolerance(self) -> float:
        return sum(self.band.values())

    @property
    def unexpected(self) -> bool:
        return self.expected not in (None, self.verdict)

    @property
    def control_fails(self) -> bool:
        """Whether the claim comes out false on its control. An exact claim needs none."""
        estimate, control = self.measurement.estimate, self.measurement.control
        if control is None:
            # Only a range of exact readings may stand without one, and it can never pass.
            return not self.claim.control and (
                estimate.half_width == 0 or self.claim.precision == 0
            )
        return self.claim.test(control, self.tolerance) is False

    @property
    def caveat(self) -> bool:
        """Whether the note must be read even if the claim reproduced."""
        return bool(self.claim.explanation) or self.unexpected or "\n" in self.measurement.note

    @property
    def note(self) -> str:
        """What a reader needs to understand the verdict."""
        claim, measurement = self.claim, self.measurement
        if self.verdict == Verdict.STAND_IN:
            return f"Not checked: the data are out of reach, so stand-ins ran. {measurement.note}"
        known = next(iter(claim.expected.values())) == self.verdict == self.expected
        facts, newline, table = measurement.note.partition("\n")
        parts = [measurement.not_run, claim.explanation if known else "", facts]
        if measurement.gaussian:
            gaussian = measurement.gaussian.value
            parts.append(f"A Gaussian with the data's second moments gives {gaussian:.3g}.")
        if self.verdict == Verdict.INCONCLUSIVE:
            parts.insert(0, self._why_inconclusive())
        return " ".join(filter(None, parts)) + newline + table

    def _why_inconclusive(self) -> str:
        claim, estimate = self.claim, self.measurement.estimate
        covers = "covers" if estimate.low <= claim.value <= estimate.high else "does not cover"
        if claim.unsteady:
            return "The result is so near the limit that its side depends on the seed."
        if claim.test(estimate, self.tolerance):
            return "The data pass the test, but so may data that lack the structure in question."
        if claim.relation != "=":
            return "The interval covers the threshold."
        return f"The interval {covers} the published value, and is too wide for a pass."


@dataclass(frozen=True)
class Validation:
    """What `validate` returns."""

    _rows: list[Row] = field(repr=False)
    seed: int
    full: bool
    #: The SHA-256 of each file that was used, by data set. None for a user's own copy.
    _data: dict[str, dict[str, str | None] | None] = field(repr=False)

    @property
    def verdicts(self) -> dict[str, str]:
        """The verdict of each row, by the claim's id, or by id:dataset if it has data."""
        return {row.name: row.verdict.value for row in self._rows}

    @property
    def ok(self) -> bool:
        """Whether each claim that ran on the default data got the verdict that it expects."""
        return not any(row.unexpected for row in self._rows)


def start(
    *,
    seed: int = 0,
    full: bool = False,
    offline: bool = False,
    van_hateren: PathLike | None = None,
    brown: PathLike | None = None,
) -> Run:
    check_seed(seed)
    own = {}
    if van_hateren is not None:
        own["van-hateren"] = _own_files(van_hateren, ".iml", ".imc")
    if brown is not None:
        own["brown"] = _own_files(brown, ".bin")
    return Run(seed, full, Fetcher(offline=offline), own)


def _own_files(folder: PathLike, *suffixes: str) -> list[Path]:
    """The files with the first of the suffixes that the folder has at all."""
    if not os.path.isdir(os.path.expanduser(folder)):
        raise InputError(f"{folder}: no such folder")
    for suffix in suffixes:
        if files := [path for path in expand(folder) if path.suffix.lower() == suffix]:
            return files
    raise InputError(f"{folder}: it holds no {' or '.join(suffixes)} file")


def plan(*, brown: bool = False) -> list[tuple[Claim, str]]:
    """Every claim with each of its data sets, in the order of the papers."""
    return [
        (claim, dataset)
        for claim in CLAIMS
        for dataset in [*claim.expected, *["brown"] * (brown and "lpm-range" in claim.expected)]
    ]


def evaluate(run: Run, claim: Claim, dataset: str) -> Row:
    needed = [name for name in (dataset, *claim.also_reads) if name]
    stand_in = not all([run.files(name) for name in needed])
    measurement = claim.measure(run, dataset)
    if stand_in:
        return Row(claim, dataset, measurement, Verdict.STAND_IN, None)
    expected = None if run.own.keys() & needed else claim.expected[dataset]
    return Row(claim, dataset, measurement, claim.judge(measurement), expected)


def conclude(run: Run, rows: list[Row]) -> Validation:
    used = {name for row in rows for name in (row.dataset, *row.claim.also_reads) if name}
    data: dict[str, Any] = {
        name: None if name in run.own else {s.file: s.sha256 for s in registry.sources(name)}
        for name in sorted(used)
        if run.files(name)
    }
    return Validation(rows, run.seed, run.full, data)


def validate(
    *,
    keyword: str = "",
    offline: bool = False,
    full: bool = False,
    seed: int = 0,
    van_hateren: PathLike | None = None,
    brown: PathLike | None = None,
) -> Validation:
    """Rerun the papers' claims.

    Parameters
    ----------
    keyword : str
        Run only the rows that have this text in their id or data set.
    offline : bool
        Fetch nothing. Data sets that are not in the cache get stand-ins.
    full : bool
        Use the paper's Monte Carlo sizes, and vary the choices of the likelihood table.
    seed : int
    van_hateren, brown : path, optional
        A folder with your own copy of that collection, to run the paper's exact protocol on.

    Returns
    -------
    Validation
    """
    run = start(seed=seed, full=full, offline=offline, van_hateren=van_hateren, brown=brown)
    chosen = [row for row in plan(brown=brown is not None) if keyword.lower() in row_name(*row)]
    if not chosen:
        raise InputError(f"no claim has {keyword!r} in its id or data set")
    progress = tqdm(chosen, unit="claim", disable=None, leave=False)
    return conclude(run, [evaluate(run, *row) for row in progress])
