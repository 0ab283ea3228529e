"""A whole validation: the plan of which rows to measure, and its result."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from natstats._base import InputError, tracked
from natstats.harness.baseline import Baseline
from natstats.harness.dataset import Dataset
from natstats.harness.outcome import Gate, OtherTests, Outcome, outcome
from natstats.harness.paper import Paper
from natstats.harness.row import Row
from natstats.harness.row_tasks import RowTasks
from natstats.harness.run import Run
from natstats.harness.verdict import Claim


def rows_of(papers: Sequence[Paper], run: Run) -> list[Row]:
    """Every claim with each of its data sets."""

    def is_superseded(claim: Claim, dataset: Dataset | None) -> bool:
        own = [each for each in claim.data if run.has_own_copy(each)]
        return bool(own) and dataset not in own

    rows = [
        Row(paper, claim, dataset, is_superseded=is_superseded(claim, dataset))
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


@dataclass(frozen=True)
class Plan:
    """A run that has yet to measure anything: all the rows of its papers, and their gate."""

    run: Run
    rows: list[Row]
    gate: Gate = field(default_factory=Gate)
    #: Under --against, gives the baseline for the rows that are selected.
    baseline_for: Callable[[Sequence[Row]], Baseline] | None = None

    def carry_out(self, keyword: str = "") -> "Validation":
        """Measure and judge the rows that have this text in their name or their statement."""
        if not self.rows:
            raise InputError("these papers have no claim that could run")
        text = keyword.lower()
        selected = [
            row for row in self.rows if text in f"{row.name}\n{row.claim.statement}".lower()
        ]
        if not selected:
            raise InputError(f"no claim has {keyword!r} in its id, data set or statement")
        plan = self.ready_for(selected)
        return replace(plan.conclude(selected, plan.measure(selected)), listed=bool(keyword))

    def ready_for(self, selected: Sequence[Row]) -> "Plan":
        """With these rows' data fetched, and any revision measured."""
        self.fetch(selected)
        if self.baseline_for is None:
            return self
        return replace(self, gate=replace(self.gate, baseline=self.baseline_for(selected)))

    def measure(self, selected: Sequence[Row]) -> dict[str, Row]:
        with RowTasks(self.run, selected) as tasks:
            rows = tracked(selected, "rows", "row")
            return {row.name: tasks.wait_for(row, at_once=False) for row in rows}

    def fetch(self, rows: Sequence[Row]) -> None:
        """Fetch before measuring, so that the downloads' progress can be seen.

        A server may ration requests, so the headlines' sets go first, and few files before many.
        """
        headlines = [row.dataset for row in rows if row.dataset and row.headline]
        urgent = {each for dataset in headlines for each in (dataset, *dataset.read_with)}
        datasets = dict.fromkeys(row.dataset for row in rows if row.dataset)
        for dataset in sorted(datasets, key=lambda each: (each not in urgent, len(each.files))):
            self.run.reaches(dataset)

    def conclude(
        self,
        selected: Sequence[Row],
        measured: Mapping[str, Row],
        others: OtherTests = OtherTests(),  # noqa: B008  # it cannot change
    ) -> "Validation":
        """Record the rows if that was asked for. A failure there must not cost the results."""
        result = Validation(self, selected, measured, others)
        baseline, module = self.gate.baseline, self.gate.module
        if baseline is None or baseline.role != "updated" or (module and module.faults):
            return result
        if not any(row.was_measured for row in result.rows):
            return replace(result, error=f"no row was measured, so {baseline.path} was not written")
        try:
            baseline.update(result.rows)
        except InputError as error:
            return replace(result, error=str(error))
        return replace(result, is_recorded=True)


@dataclass(repr=False)
class Validation:
    """What `validate` returns. Its public attributes are `ok`, `verdicts`, `seed` and `full`."""

    plan: Plan
    selected: Sequence[Row]
    measured: Mapping[str, Row]
    others: OtherTests = OtherTests()  # noqa: RUF009  # it cannot change
    #: Why one of its files could not be written, and whether its baseline was.
    error: str = ""
    is_recorded: bool = False
    #: Whether its table lists every row, and not the headlines alone.
    listed: bool = False
    outcome: Outcome = field(init=False)

    def __post_init__(self) -> None:
        self.outcome = outcome(
            self.selected, self.measured, self.plan.gate, self.others, self.error
        )

    def __repr__(self) -> str:
        return f"Validation({self.outcome.last_line!r})"

    @property
    def ok(self) -> bool:
        """Whether the exit status would be 0."""
        return self.outcome.status == 0

    @property
    def verdicts(self) -> dict[str, str]:
        """The verdict of each row, by the claim's id, or by id:dataset if it has data."""
        return {row.name: row.verdict.value for row in self.rows}

    @property
    def seed(self) -> int:
        return self.run.seed

    @property
    def full(self) -> bool:
        return self.run.full

    @property
    def run(self) -> Run:
        return self.plan.run

    @property
    def rows(self) -> list[Row]:
        return self.outcome.rows

    @property
    def datasets(self) -> list[Dataset]:
        """Those that were read."""
        read = {dataset for row in self.rows for dataset in row.read - row.unreached}
        return sorted(read, key=lambda dataset: dataset.name)

    def calls(self, row: Row) -> list[str]:
        """The functions of the implementation's own module on which a row's figure depends."""
        return [name for name in self.run.implementation.offers if name in row.used]
