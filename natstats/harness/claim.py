"""What a claim is, and the one rule that turns a measurement into a verdict."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from enum import StrEnum
from typing import Any, Literal

from natstats.harness.run import Run
from natstats.stats.estimate import Estimate


class Verdict(StrEnum):
    REPRODUCED = "reproduced"
    ERRATUM = "erratum"
    DIFFERS = "differs"
    INCONCLUSIVE = "inconclusive"
    STAND_IN = "stand-in"
    NOT_RUN = "not run"


@dataclass(frozen=True)
class Measurement:
    """What measuring a claim on one data set gives."""

    estimate: Estimate
    #: The same statistic on the claim's control.
    control: Estimate | None = None
    #: Parts of the band besides the rounding of the printed figure, by name.
    band: Mapping[str, float] = field(default_factory=dict)
    #: Measured facts that help to read the row. They must hold on any data.
    note: str = ""
    #: For each figure, by name, the arrays that it draws.
    figures: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    #: Why these data cannot answer, if they cannot.
    not_run: str = ""
    #: The same statistic on a Gaussian with the data's second moments, where the control is
    #: something else. If the claim holds there too, it says nothing particular about the data.
    gaussian: Estimate | None = None


#: Takes the run and the data set's name, which is "" for a claim that needs no data.
Measure = Callable[[Run, str], Measurement]

CLAIMS: list["Claim"] = []


@dataclass(frozen=True)
class Claim:
    """A published statement. Use an instance to decorate the function that measures it."""

    id: str
    where: str
    statement: str
    #: As printed, since the digits say how it was rounded. For a bound, the threshold.
    published: str
    relation: Literal["=", "<", ">"] = "="
    unit: str = ""
    #: The data sets to run on, each with the verdict that the claim is known to get there.
    expected: Mapping[str, Verdict] = field(default_factory=lambda: {"": Verdict.REPRODUCED})
    #: Further data sets that each of those rows reads.
    also_reads: tuple[str, ...] = ()
    #: Data on which the claim must come out false. Only an exact computation has none.
    control: str = ""
    #: Replaces half a unit of the last printed digit.
    rounding: float | None = None
    #: Replaces 5% of the published value as the largest half-width that can earn a pass.
    precision: float | None = None
    #: Why the row gets its expected verdict. Shown only when it does, on the default data.
    explanation: str = ""
    #: How far the value may move from the baseline. None means 0.1% of it, or 1e-6 if more.
    drift: float | None = None
    #: The plain rule's verdict changes with the seed, so a verdict must also survive that drift.
    unsteady: bool = False
    measure: Measure = field(init=False, repr=False, compare=False)

    def __call__(self, measure: Measure) -> Measure:
        object.__setattr__(self, "measure", measure)
        CLAIMS.append(self)
        return measure

    @property
    def topic(self) -> str:
        """The first line of the docstring of the module that measures the claim."""
        module = inspect.getmodule(getattr(self.measure, "func", self.measure))
        return (module.__doc__ or "").splitlines()[0].rstrip(".")

    @property
    def value(self) -> float:
        return float(self.published)

    def band(self, measurement: Measurement) -> dict[str, float]:
        """The parts that add up to the tolerance. A bound has none."""
        if self.relation != "=":
            return {}
        last_digit = 10.0 ** int(Decimal(self.published).as_tuple().exponent)
        rounding = last_digit / 2 if self.rounding is None else self.rounding
        return {"rounding": rounding, **measurement.band}

    def test(self, estimate: Estimate, tolerance: float) -> bool | None:
        """Whether the estimate bears the claim out, or None if it is too vague to say."""
        if self.relation == "<":
            holds, fails = estimate.high < self.value, estimate.low >= self.value
        elif self.relation == ">":
            holds, fails = estimate.low > self.value, estimate.high <= self.value
        else:
            fails = estimate.low > self.value + tolerance or estimate.high < self.value - tolerance
            limit = 0.05 * abs(self.value) if self.precision is None else self.precision
            holds = not fails and estimate.half_width <= limit
        return True if holds else False if fails else None

    def judge(self, measurement: Measurement) -> Verdict:
        if measurement.not_run:
            return Verdict.NOT_RUN
        tolerance = sum(self.band(measurement).values())
        luck = (self.drift or 0) if self.unsteady else 0
        holds = self.test(measurement.estimate.widen(luck), tolerance)
        if holds is False:
            proven = Verdict.ERRATUM in self.expected.values()
            return Verdict.ERRATUM if proven else Verdict.DIFFERS
        if measurement.control is None:
            earned = not self.control and measurement.estimate.half_width == 0
        else:
            earned = self.test(measurement.control, tolerance) is False
        if measurement.gaussian and self.test(measurement.gaussian, tolerance):
            earned = False
        return Verdict.REPRODUCED if holds and earned else Verdict.INCONCLUSIVE
