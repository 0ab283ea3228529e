"""A pytest session as a validation: its tests choose the rows, and `outcome` has the last word."""

import os
import sys
from collections import Counter
from collections.abc import Generator, Iterable
from contextlib import AbstractContextManager, chdir, nullcontext, redirect_stdout
from dataclasses import replace
from pathlib import Path
from typing import Any

import pytest

from natstats._base import InputError
from natstats.cli.claims import planned, written
from natstats.harness import Dataset, Run, Verdict
from natstats.harness.outcome import OtherTests, outcome
from natstats.harness.row import Row
from natstats.harness.row_tasks import RowTasks
from natstats.harness.validation import Validation
from natstats.implementations import Implementation
from natstats.papers.planning import load_papers
from natstats.pytest_plugin.options import arguments_of
from natstats.pytest_plugin.row_tests import RowsOf, RowTest
from natstats.report import as_text
from natstats.report.validation import report


def pytest_configure(config: pytest.Config) -> None:
    start(config)


def start(config: pytest.Config, baseline: Path | None = None) -> None:
    """`baseline` is that of a folder, whose files then say which rows get a test."""
    if config.option.help or config.pluginmanager.has_plugin("natstats-claims"):
        return
    try:
        if config.getoption("dist", "no") != "no":
            raise InputError("the rows share one run, which uses every core already: leave out -n")
        config.pluginmanager.register(Claims(config, baseline), "natstats-claims")
    except InputError as error:
        if arguments_of(config).against is not None:  # a gate that cannot compare, as in validate
            pytest.exit(str(error), returncode=2)
        raise pytest.UsageError(str(error)) from None


class Claims:
    """Makes the rows' tests, notes what they judge, and shows the outcome at the end."""

    def __init__(self, config: pytest.Config, baseline: Path | None) -> None:
        self.config, self.arguments = config, arguments_of(config)
        implementation, *others = self.arguments.implementation or ["fast"]
        if others:
            raise InputError("the rows take one --implementation at a time")
        self.arguments.implementation = implementation
        # Other plugins have yet to resolve their paths, so an import must not move the folder.
        with redirect_stdout(sys.stderr), chdir("."):
            self.plan = planned(self.arguments, baseline)
        self.rows = {row.name: row for row in self.plan.rows}
        self.without_a_file = self._rows_in_arguments(by_default=baseline is None)
        self.selected: list[Row] = []
        self.tasks = RowTasks(self.plan.run, [])
        #: The rows that a test has waited for. Any other counts as not run, even if it was begun.
        self.judged: dict[str, Row] = {}
        #: How each test ended, by its id, and the data sets for want of which one was skipped.
        self.ended: dict[str, str] = {}
        self.lacking: set[str] = set()
        self.has_begun, self.text = False, ""

    def _rows_in_arguments(self, by_default: bool) -> list[Row]:
        """Those named as `claims::ROW`, or else all, unless only files or tests are named."""
        config, named = self.config, []
        for argument in list(config.args):
            path, _, name = argument.partition("::")
            if name and Path(path).name == "claims" and not os.path.isfile(path):
                if name not in self.rows:
                    raise InputError(f"not found: {argument}; its paper needs --paper")
                named.append(name)
                config.args.remove(argument)  # or pytest would look for such a file
        is_wide = config.args_source != config.ArgsSource.ARGS or any(
            map(os.path.isdir, config.args)
        )
        return [row for row in self.plan.rows if (by_default and is_wide) or row.name in named]

    def _tests(
        self, parent: pytest.Collector, place: str, name: str, rows: Iterable[Row]
    ) -> list[RowTest]:
        """`name` has {} where a row's name goes, and `place` begins the ids."""
        names = {name.format(row.name): row for row in rows}
        return [
            RowTest.from_parent(
                parent, name=name, nodeid=f"{place}::{name}", row=row, judged=self._judged
            )
            for name, row in names.items()
        ]

    @pytest.hookimpl(wrapper=True)
    def pytest_make_collect_report(self, collector: pytest.Collector) -> Generator[None, Any, Any]:
        collected = yield
        if isinstance(collector, pytest.Session):
            collected.result += self._tests(collector, "claims", "{}", self.without_a_file)
        return collected

    def pytest_pycollect_makeitem(
        self, collector: pytest.Collector, name: str, obj: object
    ) -> list[RowTest] | None:
        if not isinstance(obj, RowsOf):
            return None
        papers = load_papers(obj.papers)
        rows = [row for row in self.plan.rows if (row.paper in papers) != obj.others]
        return self._tests(collector, collector.nodeid, name + "[{}]", rows)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtestloop(self, session: pytest.Session) -> Generator[None, Any, Any]:
        if self.config.option.collectonly or self.config.getoption("setuponly", False):
            return (yield)
        rows = {item.row.name: item.row for item in session.items if isinstance(item, RowTest)}
        self.selected, self.has_begun = list(rows.values()), bool(session.items)
        try:
            self.plan = self.plan.ready_for(self.selected)
        except InputError as error:
            pytest.exit(str(error), returncode=2)
        with RowTasks(self.plan.run, self.selected) as self.tasks:
            return (yield)

    def _judged(self, planned: Row) -> tuple[Row, str]:
        with self._uncaptured():
            row = self.judged[planned.name] = self.tasks.wait_for(planned)
        return row, outcome([row], self.judged, self.plan.gate).failures.get(row.name, "")

    def _uncaptured(self) -> AbstractContextManager[None]:
        """Lets the progress of a user's slow code be seen."""
        capture = self.config.pluginmanager.getplugin("capturemanager")
        if capture and self.plan.gate.module:
            return capture.global_and_fixture_disabled()
        return nullcontext()

    @pytest.fixture
    def implementation(self) -> Implementation:
        """What --implementation names, with natstats's own for whatever that does not offer."""
        return self.plan.run.implementation

    def run_with(self, *datasets: Dataset) -> Run:
        """The run, with the rows' own data and fitted models, if it has these data sets."""
        if lacking := [dataset.name for dataset in datasets if not self.plan.run.reaches(dataset)]:
            self.lacking.update(lacking)
            stop = pytest.fail if self.plan.gate.require_data else pytest.skip
            stop(f"{lacking[0]} is out of reach")
        return self.plan.run

    def measured(self, name: str) -> Row:
        """The row of this name, measured on its real data, for a plain test."""
        if name not in self.rows:
            pytest.skip(f"--paper leaves out {name}")
        row = self.tasks.wait_for(self.rows[name])
        if row.error:
            raise row.error
        self.run_with(*row.read)
        return row

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.when == "call" or not report.passed:
            self.ended[report.nodeid] = (
                "xfailed" if hasattr(report, "wasxfail") and report.skipped else report.outcome
            )

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if not self.has_begun:
            return
        plain = [item.nodeid for item in session.items if not isinstance(item, RowTest)]
        unfinished = sum(test not in self.ended for test in plain)
        others = OtherTests(session.testsfailed, unfinished, frozenset(self.lacking))
        remarks = self._what_the_counts_mean(session)
        if session.exitstatus == pytest.ExitCode.INTERRUPTED:
            error = "pytest was interrupted, so nothing was written"
            result, page = Validation(self.plan, self.selected, self.judged, others, error), None
        else:
            result = self.plan.conclude(self.selected, self.judged, others)
            page = self.arguments.html
            option, is_part = self.config.option, len(self.selected) < len(self.rows)
            result = replace(result, listed=bool(option.keyword) or option.verbose > 0 or is_part)
            result = written(result, self.arguments) if self.selected else result
        session.exitstatus = result.outcome.status or session.exitstatus
        if self.selected:
            self.text = as_text(report(result, page=page, remarks=remarks), self.arguments.format)
        elif not (result.ok and result.outcome.is_complete):
            self.text = result.outcome.last_line
        elif self.arguments.json or self.arguments.html or self.arguments.figures:
            self.text = "No row was measured, so no report was written."

    def _what_the_counts_mean(self, session: pytest.Session) -> list[str]:
        """pytest has no word for a row that is inconclusive, or that differs from its paper."""
        kinds: dict[str, Counter[str]] = {"skipped": Counter(), "xfailed": Counter()}
        for item in session.items:
            if (ending := self.ended.get(item.nodeid)) in kinds:
                row = (
                    self.judged.get(item.row.name, item.row) if isinstance(item, RowTest) else None
                )
                kinds[ending][_ROWS_THAT[row.verdict] if row else "other test{s}"] += 1
        lines = []
        for ending, found in kinds.items():
            parts = [
                f"{n} {kind.format(s='' if n == 1 else 's')}" for kind, n in found.most_common()
            ]
            if parts:
                lines.append(
                    f'What pytest counts as "{found.total()} {ending}": {", ".join(parts)}.'
                )
        return lines

    def pytest_unconfigure(self, config: pytest.Config) -> None:
        # After pytest's own closing line, so that the last line says PASS or FAIL.
        if self.text and (terminal := config.pluginmanager.getplugin("terminalreporter")):
            terminal.write_line("\n" + self.text)


_ROWS_THAT = {
    Verdict.REPRODUCED: "reproduced row{s}",
    Verdict.ERRATUM: "row{s} with an erratum",
    Verdict.DIFFERS: "row{s} unlike the paper",
    Verdict.INCONCLUSIVE: "inconclusive row{s}",
    Verdict.STAND_IN: "row{s} on stand-ins",
    Verdict.NOT_RUN: "row{s} that did not run",
}
