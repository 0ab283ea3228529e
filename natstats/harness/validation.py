"""A whole validation: which rows to measure, what they gave, and the figures that go with them."""

import inspect
import os
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from tqdm import tqdm

from natstats._base import InputError, PathLike
from natstats.harness.claim import Paper, Plot
from natstats.harness.fetch import Dataset
from natstats.harness.gate import Baseline, Drift
from natstats.harness.row import Row
from natstats.harness.run import NotRun, Run, blame, measure_all


@dataclass(frozen=True)
class Validation:
    """What `validate` returns. Its public attributes are `ok`, `verdicts`, `seed` and `full`."""

    run: Run = field(repr=False)
    #: Every row of the papers, and those of them that have been measured.
    planned: list[Row] = field(repr=False)
    rows: list[Row] = field(default_factory=list, repr=False)
    #: The baseline that the rows are held against, or the file that they are recorded in.
    baseline: Baseline | None = field(default=None, repr=False)
    recorded_in: str = field(default="", repr=False)
    #: Whether its table lists every row, and not the headlines alone, and where its page goes.
    listed: bool = field(default=False, repr=False)
    page: str | None = field(default=None, repr=False)

    @classmethod
    def plan(
        cls, papers: Sequence[Paper], run: Run, path: PathLike | None = None, update: bool = False
    ) -> "Validation":
        """Check the papers and the baseline at `path`, and measure nothing yet."""
        planned = _rows_of(papers, run)
        if path is None:
            if update:
                raise InputError("--update-baseline needs --baseline FILE")
            return cls(run, planned)
        if run.full:
            raise InputError(f"{path}: a baseline holds for the default sizes, not for --full")
        is_new = update and bool(os.fspath(path)) and not os.path.exists(path)
        baseline = Baseline(run.seed) if is_new else Baseline.load(path)
        if baseline.seed != run.seed:
            raise InputError(f"{path}: it was recorded at seed {baseline.seed}, not at {run.seed}")
        return cls(run, planned, baseline=baseline, recorded_in=os.fspath(path) if update else "")

    def fetch(self, rows: Sequence[Row]) -> None:
        """Fetch before measuring, so that the downloads' progress can be seen."""
        for dataset in dict.fromkeys(row.dataset for row in rows if row.dataset):
            self.run.reaches(dataset)

    def complete(self, keyword: str = "") -> "Validation":
        """Measure the rows that have this text in their name."""
        if not self.planned:
            raise InputError("these papers have no claim that could run")
        if not (chosen := [row for row in self.planned if keyword.lower() in row.name.lower()]):
            raise InputError(f"no claim has {keyword!r} in its id or data set")
        self.fetch(chosen)
        rows = []
        with closing(measure_all(self.run, chosen)) as outcomes:
            for outcome in tqdm(outcomes, total=len(chosen), unit="row", disable=None, leave=False):
                if isinstance(outcome, Exception):
                    raise outcome
                rows.append(outcome)
        return self.conclude(rows, listed=bool(keyword))

    def conclude(self, rows: list[Row], *, listed: bool) -> "Validation":
        if self.baseline and self.recorded_in:
            self.baseline.update(rows, self.planned)
            self.baseline.save(self.recorded_in)
        return replace(self, rows=rows, listed=listed)

    @property
    def seed(self) -> int:
        return self.run.seed

    @property
    def full(self) -> bool:
        return self.run.full

    @property
    def verdicts(self) -> dict[str, str]:
        """The verdict of each row, by the claim's id, or by id:dataset if it has data."""
        return {row.name: row.verdict.value for row in self.rows}

    @property
    def datasets(self) -> list[Dataset]:
        """Those that were read."""
        read = {dataset for row in self.rows for dataset in row.read - row.unreached}
        return sorted(read, key=lambda dataset: dataset.name)

    @property
    def drift(self) -> Drift | None:
        if self.baseline is None or self.recorded_in:
            return None
        return self.baseline.compare(self.rows, self.planned)

    @property
    def ok(self) -> bool:
        """Whether each row got the verdict that it expects, and none has left its baseline."""
        return not ((self.drift and self.drift.moved) or any(row.unexpected for row in self.rows))

    def plots(self) -> dict[str, Plot]:
        """The figures of each topic with a measured row. A name that is taken gains its paper's."""
        found: dict[str, Plot] = {}
        measured = [row for row in self.rows if row.was_measured]
        for paper in dict.fromkeys(row.paper for row in measured):
            for name, plot in paper.plots.items():
                rows = [row for row in measured if (row.paper.name, row.claim.topic) == plot.topic]
                datasets = list(dict.fromkeys(row.dataset for row in rows if row.dataset))
                arity = len(inspect.signature(plot.draw).parameters)
                if rows and (datasets or arity < 3):
                    is_taken = name in (*found, "overview", "scorecard")
                    key = f"{paper.name}.{name}" if is_taken else name
                    found[key] = plot._replace(
                        draw=partial(self._draw, key, plot, datasets, arity),
                        stand_ins=tuple(sorted({d.name for row in rows for d in row.unreached})),
                    )
        return found

    def _draw(self, name: str, plot: Plot, data: list[Dataset], arity: int, figure: Any) -> None:
        try:
            plot.draw(*(figure, self.run, data)[:arity])
        except NotRun as error:
            figure.clear()
            figure.text(0.5, 0.5, str(error), ha="center", wrap=True, parse_math=False)
        except (Exception, SystemExit) as error:
            raise blame(f"the figure {name}", plot.draw, error, self.run)  # noqa: B904  # may be it
        if figure.get_children() == [figure.patch]:
            raise InputError(f"the figure {name} is blank: draw on the figure that it is given")


def _rows_of(papers: Sequence[Paper], run: Run) -> list[Row]:
    """Every claim with each of its data sets."""
    rows = [
        Row(paper, claim, dataset)
        for paper in papers
        for claim in paper.declared.values()
        for dataset in claim.data or (None,)
        if dataset is None or not dataset.own_copy_only or run.has_own_copy(dataset)
    ]
    files = {row.dataset.name: row.dataset.files for row in rows if row.dataset}
    names = [row.name for row in rows]
    for row in rows:
        if names.count(row.name) > 1:
            raise InputError(f"two rows are named {row.name}; give each paper its own name")
        if row.dataset and row.dataset.files != files[row.dataset.name]:
            raise InputError(f"two different data sets are named {row.dataset.name}")
    return rows
