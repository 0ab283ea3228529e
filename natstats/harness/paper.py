"""A Paper, which collects claims and figures through its decorators."""

import inspect
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple, Protocol, TypedDict, TypeVar, Unpack

from natstats._base import InputError
from natstats.harness.dataset import Dataset
from natstats.harness.verdict import Claim, Kind, Relation, Verdict, unwrapped

Function = TypeVar("Function", bound=Callable[..., Any])


class Plot(NamedTuple):
    """A figure that is yet to be drawn."""

    #: Draws on an empty matplotlib figure.
    draw: Callable[..., object]
    #: A sentence or two on what it shows.
    caption: str
    #: The data sets that were out of reach, and for which it shows stand-ins.
    stand_ins: tuple[str, ...] = ()
    #: The paper's name and the topic that it belongs to, in a validation.
    topic: tuple[str, str] | None = None


class ClaimSettings(TypedDict, total=False):
    """The keywords of `Paper.claim`. `help(Claim)` explains each."""

    where: str
    statement: str
    unit: str
    relation: Relation
    kind: Kind
    headline: bool
    control: str
    rounding: float | None
    precision: float | None
    seed_margin: float
    data: Dataset | Sequence[Dataset]
    expected: Verdict | Mapping[Dataset, Verdict]
    explanation: str | Mapping[Dataset, str]
    drift: float | None


class ClaimDecorator(Protocol):
    """`Paper.claim`, perhaps with some settings filled in."""

    def __call__(
        self, name: str, published: str, **settings: Unpack[ClaimSettings]
    ) -> Callable[[Function], Function]: ...


@dataclass(eq=False)
class Paper:
    """Collects claims and figures through its decorators, in the order of its report.

    Parameters
    ----------
    name : str
        Begins the id of each of its claims.
    title, citation : str
        For reports.
    thread_safe : bool
        Whether its rows may be measured at the same time, in threads. Import libraries at the top
        of such a paper's file, since two threads that import one package at once can break it.
    """

    name: str
    title: str = ""
    citation: str = ""
    thread_safe: bool = False
    #: Its claims and figures by their names, and the summary of each topic by its title.
    declared: dict[str, Claim] = field(default_factory=dict, init=False, repr=False)
    plots: dict[str, Plot] = field(default_factory=dict, init=False, repr=False)
    topics: dict[str, str] = field(default_factory=dict, init=False, repr=False)

    def __post_init__(self) -> None:
        _check_name(self.name, "a paper")
        self.title = self.title or self.name

    def topic(self, title: str, summary: str = "") -> None:
        """Begin a section of the report. The claims and figures declared next belong to it."""
        if title in self.topics:
            raise InputError(f"{self.name} has two topics named {title!r}")
        self.topics[title] = summary

    def claim(
        self, name: str, published: str, **settings: Unpack[ClaimSettings]
    ) -> Callable[[Function], Function]:
        """Decorate `measure(run, dataset)`, or `measure(run)` for a claim without data.

        The claim's id is the paper's name, a dot, and `name`. `published` is the figure as printed,
        such as "0.31", or a bound, such as "> 0.5". `help(Claim)` lists the settings. Without a
        `statement`, that is the docstring's first paragraph, and the rest is the `explanation`.
        """
        _check_name(name, "a claim")
        claim_id, published_as = f"{self.name}.{name}", str(published).strip()
        if isinstance(published, float):
            raise InputError(f"{claim_id}: published must be in quotes, which keep its rounding")
        fields: dict[str, Any] = {**settings, "published": published_as}
        if published_as.startswith(("<", ">")):
            fields |= {"relation": published_as[0], "published": published_as[1:].strip()}
        data = settings.get("data", ())
        fields["data"] = (data,) if isinstance(data, Dataset) else tuple(data)

        def register(measure: Function) -> Function:
            if name in self.declared:
                raise InputError(f"{claim_id} is declared twice")
            first, *rest = _paragraphs(measure) if "statement" not in settings else [""]
            texts = {"statement": first.removesuffix(".") or name, "explanation": " ".join(rest)}
            every: dict[str, Any] = texts | fields
            self.declared[name] = Claim(claim_id, measure, self._last_topic(), **every)
            return measure

        return register

    def claims(self, **shared: Unpack[ClaimSettings]) -> ClaimDecorator:
        """`claim` with these settings filled in. Each claim may still override them."""
        return partial(self.claim, **shared)

    def figure(self, name: str, *, caption: str = "") -> Callable[[Function], Function]:
        """Decorate `draw(figure)`, which draws on an empty matplotlib figure.

        It may take the run as a second argument, and as a third the data sets of its topic's rows.
        A report holds it if a row of that topic was measured. The default caption is its docstring.
        """
        _check_name(name, "a figure")

        def register(draw: Function) -> Function:
            if name in self.plots:
                raise InputError(f"{self.name} has two figures named {name}")
            topic = self.name, self._last_topic()
            self.plots[name] = Plot(draw, caption or _paragraphs(draw)[0], topic=topic)
            return draw

        return register

    def _last_topic(self) -> str:
        if not self.topics:
            self.topic(self.title)
        return list(self.topics)[-1]


def _paragraphs(function: Callable[..., Any]) -> list[str]:
    docstring = inspect.getdoc(unwrapped(function)) or ""
    return [" ".join(paragraph.split()) for paragraph in docstring.split("\n\n")]


def _check_name(name: str, what: str) -> None:
    """Names end up in file names, anchors and pytest's ids."""
    if not re.fullmatch(r"\w[\w.+-]*", name):
        raise InputError(f"{name!r} cannot name {what}: use letters, digits, '_', '-' and '.'")
