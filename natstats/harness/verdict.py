"""A claim, its measurement, and the one rule that turns them into a verdict."""

import inspect
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from decimal import Decimal
from enum import StrEnum
from pathlib import Path
from typing import Any, Literal, NamedTuple, get_args

from natstats._base import InputError
from natstats.harness.dataset import Dataset
from natstats.stats import Estimate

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
    beside : mapping
        Estimates by other methods or models, by name. They stand beside the row, with no verdict.
    not_run : str
        Why these data cannot answer, if they cannot.
    fault : str
        What is wrong with the implementation under test. The row then fails, whatever its verdict.
    caveat : str
        A short sentence without which the verdict would mislead. The scorecard shows it too.
    uncorrected : sequence of Estimate
        The estimate and its readings before a correction for bias. The row's interval holds them.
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
    beside: Mapping[str, Estimate] = field(default_factory=dict)
    fault: str = ""
    caveat: str = ""
    uncorrected: Sequence[Estimate] = ()

    @property
    def overall(self) -> Estimate:
        """The estimate, widened to hold every reading, corrected or not."""
        return self.estimate.envelope([*self.readings, *self.uncorrected])


#: An interval whose half-width is over this share of the published value would meet almost any
#: figure near it, so it earns no pass.
PRECISION = 0.05


@dataclass(frozen=True, eq=False)
class Claim:
    """A published statement, and the function that measures it.

    Parameters
    ----------
    where, statement, unit : str
        Its place in the paper, and what is measured.
    published : str
        The figure as printed, since its digits say how it was rounded, or a bound's threshold.
    relation : {"=", "<", ">"}
    kind : {"printed", "exact", "qualitative"}
        A number from data or Monte Carlo, mathematics with no sampling, or a statement in words
        for which the statistic and the threshold are yours.
    headline : bool
        Whether the scorecard shows it, on its first data set.
    control : str
        Names the data on which the claim must come out false.
    rounding : float, optional
        Replaces half a unit of the last printed digit in the tolerance.
    precision : float, optional
        Replaces 5% of the published value as the largest half-width that can earn a pass.
    seed_margin : float
        How far the value moves with the seed, beyond its interval. A verdict must survive that.
    data : sequence of Dataset
        Each gives a row.
    expected : Verdict, or a mapping from data sets to verdicts
        A row fails if it gets another.
    explanation : str, or a mapping from data sets to texts
        Shown when the first data set, or the one that it is given for, has the expected verdict.
        Its first sentence stands in the scorecard, so keep that short. On a pass it is a caveat.
    drift : float, optional
        How far the value may move from a baseline. The default is 0.1% of it.
    """

    id: str
    measure: Callable[..., Measurement] = field(repr=False)
    topic: str
    _: KW_ONLY
    where: str = ""
    statement: str
    unit: str = ""
    published: str
    relation: Relation = "="
    kind: Kind = "printed"
    headline: bool = False
    control: str = ""
    rounding: float | None = None
    precision: float | None = None
    seed_margin: float = 0.0
    # The fields below are about our own runs. The verdict never depends on them.
    data: Sequence[Dataset] = ()
    expected: Verdict | Mapping[Dataset, Verdict] = Verdict.REPRODUCED
    explanation: str | Mapping[Dataset, str] = ""
    drift: float | None = None

    def __post_init__(self) -> None:
        by_data = self.expected if isinstance(self.expected, Mapping) else {}
        verdicts = by_data.values() if self.expected is by_data else [self.expected]
        sizes = self.rounding, self.precision, self.seed_margin, self.drift
        needs = {
            "published must be one number, such as '0.31'": _is_number(self.published),
            f"relation must be one of {get_args(Relation)}": self.relation in get_args(Relation),
            f"kind must be one of {get_args(Kind)}": self.kind in get_args(Kind),
            "data must be a list of Dataset objects": all(
                isinstance(dataset, Dataset) for dataset in self.data
            ),
            "expected must be a Verdict": all(verdict in list(Verdict) for verdict in verdicts),
            "expected has a key that is not in data": all(key in self.data for key in by_data),
            "rounding, precision, seed_margin and drift must not be negative": all(
                size is None or size >= 0 for size in sizes
            ),
        }
        if mistakes := [text for text, is_met in needs.items() if not is_met]:
            raise InputError(f"{self.id}: {mistakes[0]}")

    @property
    def value(self) -> float:
        return float(self.published)

    @property
    def printed(self) -> str:
        """The published figure, after the sign of a bound."""
        return f"{self.relation} {self.published}".removeprefix("= ")

    @property
    def code(self) -> str:
        """The file and line of its function."""
        code = getattr(unwrapped(self.measure), "__code__", None)
        if code is None:
            return ""
        file = Path(code.co_filename)
        root = next((x for x in (Path.cwd(), Path(__file__).parents[2]) if x in file.parents), None)
        return f"{file.relative_to(root) if root else file}:{code.co_firstlineno}"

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
            limit = PRECISION * abs(self.value) if self.precision is None else self.precision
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


def unwrapped(function: Callable[..., Any]) -> Callable[..., Any]:
    """The function that someone wrote, behind `partial` and any decorators."""
    return inspect.unwrap(getattr(function, "func", function))


def _is_number(text: str) -> bool:
    try:
        return math.isfinite(float(text))
    except ValueError:
        return False
