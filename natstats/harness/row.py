"""One claim on one data set: its verdict, and if that is open, why and what would settle it."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cached_property
from typing import Literal

import numpy as np

from natstats._base import number
from natstats.harness.dataset import Dataset
from natstats.harness.paper import Paper
from natstats.harness.verdict import Claim, Measurement, Verdict
from natstats.stats import Estimate

Reason = Literal["imprecise", "control passes", "unspecified"]


class Basis(StrEnum):
    """What a row rests on. Only on the real data is it held to its expected verdict."""

    REAL = "real"
    STAND_IN = "stand-in"
    OWN_DATA = "own data"
    NOT_RUN = "not run"


@dataclass(frozen=True)
class Row:
    """The first three fields say what to measure, and `measure` fills in the others."""

    paper: Paper
    claim: Claim
    dataset: Dataset | None = None
    measurement: Measurement = Measurement(Estimate.exact(math.nan))  # noqa: RUF009  # frozen
    verdict: Verdict = Verdict.NOT_RUN
    basis: Basis = Basis.NOT_RUN
    #: The data sets that were read, and those of them that were out of reach.
    read: frozenset[Dataset] = frozenset()
    unreached: frozenset[Dataset] = frozenset()
    #: How many files the user's own copy has, if that took the data set's place.
    own_files: int = 0
    #: The functions and tables of the implementation that it asked for, whoever supplied them.
    used: frozenset[str] = frozenset()
    #: What its claim raised.
    error: Exception | None = None
    #: Whether its claim also runs on the user's own copy of the paper's images.
    is_superseded: bool = False

    def not_run(self, why: str) -> "Row":
        return replace(self, measurement=replace(self.measurement, not_run=why))

    @property
    def name(self) -> str:
        return f"{self.claim.id}:{self.dataset.name}" if self.dataset else self.claim.id

    @property
    def expected(self) -> Verdict:
        """The verdict that its claim declares."""
        return self.claim.expected_on(self.dataset)

    @property
    def headline(self) -> bool:
        is_nearest = self._on_first_data or bool(self.own_files)
        return self.claim.headline and is_nearest and not self.is_superseded

    @property
    def _on_first_data(self) -> bool:
        return self.dataset in (None, *self.claim.data[:1])

    @property
    def was_measured(self) -> bool:
        return self.basis != Basis.NOT_RUN

    @property
    def tolerance(self) -> float:
        return sum(self.claim.band(self.measurement).values())

    @property
    def unexpected(self) -> bool:
        return self.basis == Basis.REAL and self.verdict != self.expected

    @property
    def shortfall(self) -> str:
        """Why the row fails by itself, if it does."""
        if self.measurement.fault:
            return self.measurement.fault
        if self.unexpected:
            return f"got {self.verdict}, but EXPECTED {self.expected}"
        if self.basis == Basis.REAL and not self.control_is_sound:
            return "the claim must be false on its CONTROL, and is not"
        return ""

    @property
    def control_is_sound(self) -> bool:
        """Whether the claim comes out false on its control, unless the verdict says it does not."""
        control = self.measurement.control
        if control is None or self.reason == "control passes":
            return True
        return self.claim.test(control, self.tolerance) is False

    @property
    def reason(self) -> Reason | None:
        """Why the row is inconclusive, if it is."""
        if self.verdict != Verdict.INCONCLUSIVE:
            return None
        if self._a_control_passes or self.claim.holds(self.measurement):
            return "control passes"
        found = self.measurement
        is_open = found.readings or found.uncorrected or self.claim.seed_margin
        return "unspecified" if is_open and not self._decides(math.inf) else "imprecise"

    @property
    def _a_control_passes(self) -> bool:
        controls = filter(None, (self.measurement.control, self.measurement.gaussian))
        return any(self.claim.test(control, self.tolerance) for control in controls)

    @cached_property
    def needs(self) -> str | None:
        """About how much data would decide an imprecise row, if its value stayed where it is."""
        if self.reason != "imprecise":
            return None
        if not math.isfinite(self.measurement.overall.half_width):
            return "enough data for a bounded interval: at least two independent samples"
        factor = next((f for f in np.geomspace(1.1, 1e6, 300) if self._decides(f)), None)
        if factor is None:
            return "over a million times the data, since the value lies on the threshold"
        dataset = self.dataset
        if dataset is None:
            return f"about {_rounded_up(factor):,} times as many samples"
        size = self.own_files or dataset.size or len(dataset.files)
        count = _rounded_up(factor * size)
        text = f"about {count:,} {dataset.unit}, where this run has {size:,}"
        if dataset.whole_size and count > dataset.whole_size:
            text += f"; even the whole collection of {dataset.whole_size:,} would not decide it"
        return text

    def _decides(self, factor: float) -> bool:
        """Whether so many times the data would decide. Errors shrink, but open choices stay."""

        def shrunk(estimate: Estimate) -> Estimate:
            value, low, high = estimate
            if math.isinf(factor):
                return Estimate.exact(value)
            root = math.sqrt(factor)
            return Estimate(value, value - (value - low) / root, value + (high - value) / root)

        found = self.measurement
        first, *others = map(shrunk, (found.estimate, *found.readings, *found.uncorrected))
        larger = replace(found, estimate=first, readings=others, uncorrected=())
        return self.claim.holds(larger) is not None

    @property
    def explanation(self) -> str:
        """The claim's own words, which hold only for their own verdict and data."""
        texts = self.claim.explanation
        if self.basis != Basis.REAL or self.unexpected:
            return ""
        if isinstance(texts, str):
            return texts if self._on_first_data else ""
        return texts.get(self.dataset, "") if self.dataset else ""

    @property
    def gist(self) -> str:
        """In a few words, why a row that was judged is not reproduced."""
        if self.verdict in (Verdict.REPRODUCED, Verdict.STAND_IN):
            return ""
        proof = self.measurement.proof if self.verdict == Verdict.ERRATUM else ""
        return _first_sentence(proof or self.explanation or self.note)

    @property
    def caveat(self) -> str:
        """What must be said wherever its verdict is shown."""
        if self.verdict in (Verdict.STAND_IN, Verdict.NOT_RUN):
            return ""
        explained = _first_sentence(self.explanation) if self.verdict == Verdict.REPRODUCED else ""
        return " ".join(filter(None, [self._what_helped(), self.measurement.caveat, explained]))

    def _what_helped(self) -> str:
        """A wider interval meets the band more easily, so a pass says if part of it misses."""
        if self.verdict != Verdict.REPRODUCED:
            return ""

        def misses(first: Estimate, *others: Estimate) -> bool:
            return self.claim.test(first.envelope(others), self.tolerance) is False

        found = self.measurement
        choices = [found.estimate, *found.readings]
        if found.uncorrected and (misses(*found.uncorrected) or misses(*choices)):
            size = number(abs(found.estimate.value - found.uncorrected[0].value), 1)
            amount = f"{size} {self.claim.unit}".replace(" %", "%").strip()
            how = "without" if misses(*choices) else "with"
            return f"It passes only {how} a correction of {amount}."
        if found.readings and any(map(misses, choices)):
            return "It passes under only some of the choices that the paper leaves open."
        return ""

    @property
    def note_matters(self) -> bool:
        """Whether the note must be read even if the claim reproduced."""
        has_words = self.caveat or self.explanation
        return bool(has_words or self.unexpected or self.measurement.alternatives)

    @property
    def note(self) -> str:
        """What a reader needs to understand the verdict."""
        measurement = self.measurement
        if self.verdict == Verdict.STAND_IN:
            cause = "its data are out of reach, so stand-ins were measured"
            return f"This row was not checked: {cause}. {measurement.note}".strip()
        parts = [
            self.why_inconclusive,
            measurement.not_run,
            measurement.proof if self.verdict == Verdict.ERRATUM else "",
            self._what_helped(),
            self.explanation,
            measurement.caveat,
            measurement.note,
        ]
        if measurement.gaussian:
            gaussian = measurement.gaussian.value
            parts.append(f"A Gaussian with the data's second moments gives {gaussian:.3g}.")
        return " ".join(filter(None, parts))

    @property
    def why_inconclusive(self) -> str:
        match self.reason:
            case "imprecise":
                return f"The interval is too wide to decide. That would take {self.needs}."
            case "unspecified":
                return (
                    "More data alone would not decide it. The verdict depends on a choice that the "
                    "paper leaves open, on a correction, or on the seed."
                )
            case "control passes" if self.measurement.control is None:
                return "No control was measured to show that this test can fail."
            case "control passes":
                return (
                    "Data that lack the structure in question may pass this test too, so only a "
                    "sharper test would settle it."
                )
        return ""


def by_paper(rows: Sequence[Row], *, headlines: bool = False) -> dict[Paper, list[Row]]:
    """With `headlines`, only those, unless a paper has none among these rows."""
    found: dict[Paper, list[Row]] = {}
    for row in rows:
        found.setdefault(row.paper, []).append(row)
    if headlines:
        return {paper: [x for x in mine if x.headline] or mine for paper, mine in found.items()}
    return found


def _first_sentence(text: str) -> str:
    return re.split(r"(?<=\.)\s+(?=[A-Z])", text)[0]


def _rounded_up(count: float) -> int:
    """To a whole number of at most two significant digits."""
    step = 10 ** max(0, math.floor(math.log10(count)) - 1)
    return math.ceil(count / step) * step
