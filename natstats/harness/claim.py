"""What a claim is, and the one rule that turns a measurement into a verdict."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from enum import StrEnum
from typing import Literal, NamedTuple

from natstats.harness.dataset import Dataset
from natstats.stats.estimate import Estimate

Relation = Literal["=", "<", ">"]
Kind = Literal["printed", "exact", "qualitative"]


class Verdict(StrEnum):
    REPRODUCED = "reproduced"
    ERRATUM = "erratum"
    DIFFERS = "differs"
    INCONCLUSIVE = "inconclusive"
    STAND_IN = "stand-in"
    NOT_RUN = "not run"


class Alternatives(NamedTuple):
    """Other protocols that were tried for a row, to see whether one explains the paper's figure."""

    #: The first names the alternatives, and the others what was measured under each.
    headers: Sequence[str]
    #: The measured values, by alternative.
    rows: Mapping[str, Sequence[float]]
    #: One sentence on whether the paper's conclusion survives.
    conclusion: str = ""
    decimals: int = 2


@dataclass(frozen=True)
class Measurement:
    """What measuring a claim on one data set gives.

    Parameters
    ----------
    estimate : Estimate
    control : Estimate, optional
        The same statistic on the claim's control. Only an exact computation passes without one.
    band : mapping
        Parts of the tolerance besides the rounding of the printed figure, by name.
    note : str
        Measured facts that help to read the row. They must hold on any data.
    readings : sequence of Estimate
        The same statistic under other readings of what the paper leaves open. The row's interval
        holds them all.
    gaussian : Estimate, optional
        The same statistic on a Gaussian with the data's second moments, where the control is
        something else. A claim that may hold there too says nothing particular about the data.
    proof : str
        Why the printed figure must be wrong. With it, a row that would differ is an erratum.
    alternatives : Alternatives, optional
        What else was tried. They are shown, and never judged.
    not_run : str
        Why these data cannot answer, if they cannot.
    """

    estimate: Estimate
    control: Estimate | None = None
    band: Mapping[str, float] = field(default_factory=dict)
    note: str = ""
    readings: Sequence[Estimate] = ()
    gaussian: Estimate | None = None
    proof: str = ""
    alternatives: Alternatives | None = None
    not_run: str = ""

    @property
    def overall(self) -> Estimate:
        """The estimate, widened to hold every reading."""
        return self.estimate.envelope(self.readings)


@dataclass(frozen=True, eq=False)
class Claim:
    """A published statement and the function that measures it. `Paper.claim` has the details."""

    id: str
    where: str
    statement: str
    published: str
    measure: Callable[..., Measurement] = field(repr=False)
    relation: Relation = "="
    unit: str = ""
    kind: Kind = "printed"
    headline: bool = False
    topic: str = ""
    control: str = ""
    rounding: float | None = None
    precision: float | None = None
    seed_margin: float = 0.0
    # The fields below are about our own runs. The verdict never depends on them.
    data: tuple[Dataset, ...] = ()
    expected: Verdict | Mapping[Dataset, Verdict] = Verdict.REPRODUCED
    explanation: str = ""
    drift: float | None = None

    @property
    def value(self) -> float:
        return float(self.published)

    @property
    def printed(self) -> str:
        """The published figure, after the sign of a bound."""
        return f"{self.relation} {self.published}".removeprefix("= ")

    def expected_on(self, dataset: Dataset | None) -> Verdict:
        if isinstance(self.expected, Mapping):
            return Verdict(self.expected.get(dataset, Verdict.REPRODUCED))  # type: ignore[arg-type]
        return Verdict(self.expected)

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

    def holds(self, measurement: Measurement) -> bool | None:
        """The same for a whole measurement, apart from its controls."""
        tolerance = sum(self.band(measurement).values())
        return self.test(measurement.overall.widen(self.seed_margin), tolerance)

    def judge(self, measurement: Measurement) -> Verdict:
        if measurement.not_run:
            return Verdict.NOT_RUN
        holds, tolerance = self.holds(measurement), sum(self.band(measurement).values())
        if holds is False:
            return Verdict.ERRATUM if measurement.proof else Verdict.DIFFERS
        if measurement.control is None:
            earned = not self.control and measurement.overall.half_width == 0
        else:
            earned = self.test(measurement.control, tolerance) is False
        if measurement.gaussian and self.test(measurement.gaussian, tolerance) is not False:
            earned = False
        return Verdict.REPRODUCED if holds and earned else Verdict.INCONCLUSIVE
