"""A paper: its claims and figures, in the order of its report."""

import math
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, TypeVar, get_args

from natstats._base import InputError
from natstats.harness.claim import Claim, Kind, Measurement, Relation, Verdict
from natstats.harness.dataset import Dataset

Measure = TypeVar("Measure", bound=Callable[..., Measurement])
Draw = TypeVar("Draw", bound=Callable[..., object])


class PaperFigure(NamedTuple):
    draw: Callable[..., object]
    caption: str
    topic: str


@dataclass(eq=False)
class Paper:
    """Collects claims and figures through its decorators.

    Parameters
    ----------
    name : str
        Begins the id of each of its claims.
    title, citation : str
        For reports.
    thread_safe : bool
        Whether its topics may be measured at the same time, in threads.
    """

    name: str
    title: str = ""
    citation: str = ""
    thread_safe: bool = False
    _claims: dict[str, Claim] = field(default_factory=dict, init=False, repr=False)
    _figures: dict[str, PaperFigure] = field(default_factory=dict, init=False, repr=False)
    #: The summary of each topic, by its title.
    _topics: dict[str, str] = field(default_factory=dict, init=False, repr=False)

    def __post_init__(self) -> None:
        _check_name(self.name, "a paper")
        self.title = self.title or self.name

    def topic(self, title: str, summary: str = "") -> None:
        """Begin a section of the report. The claims and figures declared next belong to it."""
        if title in self._topics:
            raise InputError(f"{self.name} has two topics named {title!r}")
        self._topics[title] = summary

    def claim(
        self,
        name: str,
        *,
        where: str = "",
        statement: str,
        published: str,
        relation: Relation = "=",
        unit: str = "",
        kind: Kind = "printed",
        headline: bool = False,
        data: Sequence[Dataset] = (),
        control: str = "",
        rounding: float | None = None,
        precision: float | None = None,
        seed_margin: float = 0.0,
        expected: Verdict | Mapping[Dataset, Verdict] = Verdict.REPRODUCED,
        explanation: str = "",
        drift: float | None = None,
    ) -> Callable[[Measure], Measure]:
        """Decorate `measure(run, dataset)`, or `measure(run)` for a claim without data.

        Parameters
        ----------
        name : str
            The claim's id is the paper's name, a dot, and this.
        where, statement, unit : str
            Its place in the paper, and what is measured.
        published : str
            The figure as printed, since its digits say how it was rounded, or a bound's threshold.
        relation : {"=", "<", ">"}
        kind : {"printed", "exact", "qualitative"}
            A number from data or Monte Carlo, mathematics with no sampling, or a statement in
            words for which the statistic and the threshold are yours.
        headline : bool
            Whether the scorecard shows it, on its first data set.
        data : sequence of Dataset
            Each gives a row.
        control : str
            Names the data on which the claim must come out false.
        rounding : float, optional
            Replaces half a unit of the last printed digit in the tolerance.
        precision : float, optional
            Replaces 5% of the published value as the largest half-width that can earn a pass.
        seed_margin : float
            How far the value moves with the seed, beyond its interval. A verdict must survive that.
        expected : Verdict, or a mapping from data sets to verdicts
            A row fails if it gets another.
        explanation : str
            Shown when the first data set gives the expected verdict.
        drift : float, optional
            How far the value may move from a baseline. The default is 0.1% of it.
        """
        claim_id = f"{self.name}.{name}"
        _check_name(name, "a claim")
        data = [data] if isinstance(data, Dataset) else data
        verdicts = expected.values() if isinstance(expected, Mapping) else [expected]
        mistakes = {
            "published must be one number, such as '0.31'": not _is_number(published),
            "published must be in quotes, since a float forgets how it was rounded": isinstance(
                published, float
            ),
            f"relation must be one of {get_args(Relation)}": relation not in get_args(Relation),
            f"kind must be one of {get_args(Kind)}": kind not in get_args(Kind),
            "data must be a list of Dataset objects": not all(isinstance(d, Dataset) for d in data),
            "expected must be a Verdict": not all(v in list(Verdict) for v in verdicts),
            "expected has a key that is not in data": isinstance(expected, Mapping)
            and not set(expected) <= set(data),
            "rounding, precision, seed_margin and drift must not be negative": not all(
                size is None or size >= 0 for size in (rounding, precision, seed_margin, drift)
            ),
        }
        if mistake := next((text for text, made in mistakes.items() if made), None):
            raise InputError(f"{claim_id}: {mistake}")

        def register(measure: Measure) -> Measure:
            if claim_id in self._claims:
                raise InputError(f"{claim_id} is declared twice")
            self._claims[claim_id] = Claim(
                claim_id,
                where,
                statement,
                str(published),
                measure,
                relation=relation,
                unit=unit,
                kind=kind,
                headline=headline,
                topic=self._current_topic(),
                control=control,
                rounding=rounding,
                precision=precision,
                seed_margin=seed_margin,
                data=tuple(data),
                expected=expected,
                explanation=explanation,
                drift=drift,
            )
            return measure

        return register

    def figure(self, name: str, *, caption: str = "") -> Callable[[Draw], Draw]:
        """Decorate `draw(figure)`, which draws on an empty matplotlib figure.

        It may take the run as a second argument, and as a third the data sets of its topic's rows.
        A report holds the figure if a row of that topic was measured.
        """
        _check_name(name, "a figure")

        def register(draw: Draw) -> Draw:
            if name in self._figures:
                raise InputError(f"{self.name} has two figures named {name}")
            self._figures[name] = PaperFigure(draw, caption, self._current_topic())
            return draw

        return register

    def _current_topic(self) -> str:
        if not self._topics:
            self.topic(self.title)
        return list(self._topics)[-1]


def _check_name(name: str, what: str) -> None:
    """Names end up in file names, anchors and pytest's ids."""
    if not re.fullmatch(r"\w[\w.+-]*", name):
        raise InputError(f"{name!r} cannot name {what}: use letters, digits, '_', '-' and '.'")


def _is_number(text: str) -> bool:
    try:
        return math.isfinite(float(text))
    except (TypeError, ValueError):
        return False
