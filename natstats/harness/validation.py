"""A whole validation: which rows to measure, what they gave, and the figures that go with them."""

import inspect
import sys
from collections import Counter
from collections.abc import Sequence
from contextlib import closing, redirect_stdout
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from types import ModuleType
from typing import Any

from natstats._base import InputError, PathLike, progress
from natstats.harness.baseline import Baseline, Drift
from natstats.harness.checks import check
from natstats.harness.dataset import Dataset
from natstats.harness.measuring import blame, measure_all
from natstats.harness.paper import Paper, Plot
from natstats.harness.row import Row, by_paper
from natstats.harness.run import NotRun, Run
from natstats.harness.verdict import Verdict
from natstats.implementations import FUNCTIONS, TABLES, Implementation, load_implementation


@dataclass(frozen=True)
class Validation:
    """What `validate` returns. Its public attributes are `ok`, `verdicts`, `seed` and `full`."""

    run: Run = field(repr=False)
    #: Every row of the papers, and those of them that have been measured.
    planned: list[Row] = field(repr=False)
    rows: list[Row] = field(default_factory=list, repr=False)
    #: What the rows are held against, or with `update` recorded in, and why that failed if it did.
    baseline: Baseline | None = field(default=None, repr=False)
    update: bool = field(default=False, repr=False)
    unwritten: str = field(default="", repr=False)
    #: The records that an update has deleted.
    deleted: list[str] = field(default_factory=list, repr=False)
    require_data: bool = field(default=False, repr=False)
    #: What `natstats check` finds wrong with the implementation. If anything, no row is measured.
    wrong: str = field(default="", repr=False)
    #: Under pytest, how many of the tests that are not rows failed, and which data they lacked.
    failed_tests: int = field(default=0, repr=False)
    lacking: frozenset[str] = field(default=frozenset(), repr=False)
    #: Whether its table lists every row, and not the headlines alone, and where its page goes.
    listed: bool = field(default=False, repr=False)
    page: str | None = field(default=None, repr=False)

    @classmethod
    def plan(
        cls, papers: Sequence[Paper], run: Run, path: PathLike | None = None, update: bool = False
    ) -> "Validation":
        """Check the papers and the baseline at `path`, and measure nothing yet."""
        if update and path is None:
            raise InputError("--update-baseline needs --baseline FILE")
        if run.full and run.quick:
            raise InputError("--full and --quick do not go together")
        if (run.full or run.quick) and path is not None:
            option = "--full" if run.full else "--quick"
            raise InputError(f"{path}: a baseline holds for the default sizes, not for {option}")
        baseline = None if path is None else Baseline.at_seed(path, run.seed, may_be_new=update)
        return cls(run, _rows_of(papers, run), baseline=baseline, update=update)

    def with_code(
        self, source: PathLike | ModuleType | Implementation, name: str = ""
    ) -> "Validation":
        """With this implementation. A user's is imported only once it has passed `check`."""
        wrong = ""
        if source not in ("fast", "reference") and not (found := check(source, seed=self.seed)).ok:
            theirs = Implementation(name or found.implementation)
            causes = "; ".join(f"{function} {fault}" for function, fault in found.faults.items())
            wrong = f"{theirs.name} fails `natstats check` ({causes})"
        else:
            theirs = load_implementation(source)
        run = replace(
            self.run, implementation=replace(theirs, name=name or theirs.name, used=set())
        )
        return replace(self, run=run, wrong=wrong)

    def fetch(self, rows: Sequence[Row]) -> None:
        """Fetch before measuring, so that the downloads' progress can be seen.

        A server may ration requests, so the headlines' sets go first, and few files before many.
        """
        headlines = [row.dataset for row in rows if row.dataset and row.headline]
        urgent = {each for dataset in headlines for each in (dataset, *dataset.read_with)}
        datasets = dict.fromkeys(row.dataset for row in rows if row.dataset)
        for dataset in sorted(datasets, key=lambda each: (each not in urgent, len(each.files))):
            self.run.reaches(dataset)

    def complete(self, keyword: str = "") -> "Validation":
        """Measure the rows that have this text in their name or their statement."""
        if not self.planned:
            raise InputError("these papers have no claim that could run")
        text = keyword.lower()
        rows = [r for r in self.planned if text in f"{r.name}\n{r.claim.statement}".lower()]
        if not rows:
            raise InputError(f"no claim has {keyword!r} in its id, data set or statement")
        if self.wrong:
            return self.conclude(rows, listed=False)
        self.fetch(rows)
        with (
            progress("rows", len(rows), "row") as bar,
            closing(measure_all(self.run, rows[:])) as outcomes,
        ):
            for k, (outcome, _) in enumerate(outcomes):
                if isinstance(outcome, Exception):
                    raise outcome
                rows[k] = outcome
                bar.update()
        return self.conclude(rows, listed=bool(keyword))

    def conclude(self, rows: list[Row], *, listed: bool) -> "Validation":
        """Record the rows if that was asked for. A failure there must not cost the results."""
        result = replace(self, rows=rows, listed=listed)
        try:
            if self.baseline and self.update and not self.wrong:
                if not any(row.was_measured for row in rows):
                    raise InputError(
                        f"no row was measured, so {self.baseline.path} was not written"
                    )
                return replace(result, deleted=self.baseline.record(rows, self.planned))
        except InputError as error:
            return replace(result, unwritten=str(error))
        return result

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

    @cached_property
    def drift(self) -> Drift | None:
        if self.baseline is None or self.update or self.wrong:
            return None
        return self.baseline.compare(self.rows, self.planned)

    def failure(self, row: Row) -> str:
        """Why a row fails, if it does. This is the one rule, for the command and for pytest."""
        if row.unreached and self.require_data:
            return "--require-data was given, and its data are out of reach"
        if row.measurement.fault:
            return row.measurement.fault
        if row.unexpected:
            moved = self.baseline.fault(row) if self.baseline and not self.update else ""
            return f"got {row.verdict}, but EXPECTED {row.expected}{f'; {moved}' if moved else ''}"
        if row.expected and not row.control_is_sound:
            return "the claim must be false on its CONTROL, and is not"
        if self.baseline is None or self.wrong:
            return ""
        if self.update:
            is_spoilt = self.baseline.would_spoil(row)
            return "it has no finite value, so its record was kept" if is_spoilt else ""
        moved = self.baseline.fault(row)
        return f"DRIFT: {moved}" if moved else ""

    @cached_property
    def failures(self) -> dict[str, str]:
        """Why each row that fails does, by its name."""
        return {row.name: cause for row in self.rows if (cause := self.failure(row))}

    @property
    def fault(self) -> str:
        """Why the run fails as a whole, whatever its rows gave."""
        if self.drift and not self.drift.compared and self.baseline and self.baseline.is_named:
            return f"NOTHING WAS GATED, since no row could be compared with {self.baseline.path}"
        if self.failed_tests:
            return f"the rows pass, but {self.failed_tests} of the other tests failed"
        return self.wrong or self.unwritten or self.never_called

    @property
    def ok(self) -> bool:
        """Whether the run passes: no row fails, and a baseline that was named did gate some."""
        return not (self.failures or self.fault)

    @property
    def status(self) -> int:
        """The exit status. It is 2 where the run could not do what it was asked to."""
        return 2 if self.unwritten or self.never_called else 0 if self.ok else 1

    @property
    def unjudged_headlines(self) -> list[Row]:
        """Those that lacked their data or a library, were skipped, or were cut short."""
        headlines = (row for rows in by_paper(self.rows, headlines=True).values() for row in rows)
        unjudged = Verdict.STAND_IN, Verdict.NOT_RUN
        return [
            x for x in headlines if x.is_cut_short or (x.verdict in unjudged and not x.expected)
        ]

    @property
    def is_complete(self) -> bool:
        return not (self.unjudged_headlines or self.lacking)

    def calls(self, row: Row) -> list[str]:
        """The functions of the implementation's own module that ran for a row."""
        return [name for name in self.run.implementation.offers if name in row.used]

    @cached_property
    def never_called(self) -> str:
        """Why the run says nothing about the user's module, if it does not."""
        theirs = self.run.implementation
        used = theirs.used.union(*(row.used for row in self.rows))  # pytest's plain tests count too
        if not theirs.is_users or self.wrong or used.intersection(theirs.offers):
            return ""
        wanted = ", ".join(name for name in FUNCTIONS + TABLES if name in used)
        return (
            f"no row called {theirs.name}, which offers {', '.join(theirs.offers)}. These rows "
            f"would call {wanted or 'no function of an implementation'}"
        )

    def figure_names(self) -> list[str]:
        """All that a run of these papers may give."""
        papers = dict.fromkeys(row.paper for row in self.planned)
        names = ["overview", "scorecard", *(name for paper in papers for name in paper.plots)]
        return names + [f"{paper.name}.{name}" for paper in papers for name in paper.plots]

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
            with redirect_stdout(sys.stderr):  # what it prints would spoil the table
                arguments = figure, self.run, data
                plot.draw(*arguments[:arity])  # as many of them as it takes
        except NotRun as error:
            figure.clear()
            figure.text(0.5, 0.5, str(error), ha="center", wrap=True, parse_math=False)
        except KeyboardInterrupt:
            raise
        except BaseException as error:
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
    names = Counter(row.name for row in rows)
    for row in rows:
        if names[row.name] > 1:
            raise InputError(f"two rows are named {row.name}; give each paper its own name")
        if row.dataset and row.dataset.files != files[row.dataset.name]:
            raise InputError(f"two different data sets are named {row.dataset.name}")
    return rows
