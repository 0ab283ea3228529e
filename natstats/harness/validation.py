"""A whole validation: which rows to measure, what they gave, and the figures that go with them."""

import inspect
import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING

from natstats._base import InputError, PathLike
from natstats.harness.dataset import Dataset
from natstats.harness.gate import Baseline, Drift
from natstats.harness.paper import Paper, PaperFigure
from natstats.harness.plot import Plot
from natstats.harness.row import Case, Row
from natstats.harness.run import NotRun, Run
from natstats.harness.runner import blame, plan

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Validation:
    """What `validate` returns."""

    _rows: list[Row] = field(repr=False)
    _run: Run = field(repr=False)
    _drift: Drift | None = field(default=None, repr=False)
    #: Whether its table lists every row, and not the headlines alone.
    _listed: bool = field(default=False, repr=False)
    #: Where its page is written, and the baseline that it was recorded in.
    _page: str | None = field(default=None, repr=False)
    _recorded_in: str = field(default="", repr=False)

    @property
    def seed(self) -> int:
        return self._run.seed

    @property
    def full(self) -> bool:
        return self._run.full

    @property
    def verdicts(self) -> dict[str, str]:
        """The verdict of each row, by the claim's id, or by id:dataset if it has data."""
        return {row.name: row.verdict.value for row in self._rows}

    @property
    def ok(self) -> bool:
        """Whether each row got the verdict that it expects, and none has left its baseline."""
        drifted = self._drift and self._drift.moved
        return not (drifted or any(row.unexpected for row in self._rows))


class Suite:
    """Some papers, a run of them, and the baseline that it is held against or recorded in."""

    def __init__(
        self, papers: Sequence[Paper], run: Run, baseline: PathLike | None, update: bool
    ) -> None:
        self.run, self.cases = run, plan(papers, run)
        self._path, self._update, self._baseline = baseline, update, None
        if baseline is None:
            if update:
                raise InputError("--update-baseline needs --baseline FILE")
            return
        if run.full:
            raise InputError(f"{baseline}: a baseline holds for the default sizes, not for --full")
        is_new = update and bool(os.fspath(baseline)) and not os.path.exists(baseline)
        self._baseline = Baseline(run.seed) if is_new else Baseline.load(baseline)
        if self._baseline.seed != run.seed:
            raise InputError(
                f"{baseline}: it was recorded at seed {self._baseline.seed}, not at {run.seed}"
            )

    def conclude(self, rows: list[Row], *, listed: bool) -> Validation:
        if self._baseline and self._path and self._update:
            self._baseline.update(rows, self.cases)
            self._baseline.save(self._path)
            return Validation(rows, self.run, None, listed, _recorded_in=os.fspath(self._path))
        return Validation(rows, self.run, self.drift(rows), listed)

    def drift(self, rows: list[Row]) -> Drift | None:
        if self._baseline is None or self._update:
            return None
        return self._baseline.compare(rows, self.cases)

    def select(self, keyword: str) -> list[Case]:
        if not self.cases:
            raise InputError("these papers have no claim that could run")
        if chosen := [case for case in self.cases if keyword.lower() in case.name.lower()]:
            return chosen
        raise InputError(f"no claim has {keyword!r} in its id or data set")


def paper_plots(result: Validation) -> dict[str, Plot]:
    """The figures of each topic that has a measured row. A name that is taken gains its paper's."""
    found: dict[str, Plot] = {}
    for paper in dict.fromkeys(row.case.paper for row in result._rows):
        for name, figure in paper._figures.items():
            rows = [
                row
                for row in result._rows
                if (row.case.paper, row.claim.topic) == (paper, figure.topic) and row.was_measured
            ]
            datasets = list(dict.fromkeys(row.case.dataset for row in rows if row.case.dataset))
            if not rows or (_arity(figure) == 3 and not datasets):
                continue
            stand_ins = sorted({dataset.name for row in rows for dataset in row.unreached})
            unique = f"{paper.name}.{name}" if name in (*found, "overview", "scorecard") else name
            draw = partial(_draw, unique, figure, result._run, datasets)
            found[unique] = Plot(draw, figure.caption, tuple(stand_ins), (paper.name, figure.topic))
    return found


def _arity(figure: PaperFigure) -> int:
    return len(inspect.signature(figure.draw).parameters)


def _draw(
    name: str, declared: PaperFigure, run: Run, datasets: list[Dataset], figure: "Figure"
) -> None:
    arguments = (figure, run, datasets)[: _arity(declared)]
    try:
        declared.draw(*arguments)
    except NotRun as error:
        figure.clear()
        figure.text(0.5, 0.5, str(error), ha="center", wrap=True, parse_math=False)
    except (Exception, SystemExit) as error:
        raise blame(f"the figure {name}", declared.draw, error, run)  # noqa: B904  # it may be `error`
    if figure.get_children() == [figure.patch]:
        raise InputError(f"the figure {name} is blank: draw on the figure that it is given")
