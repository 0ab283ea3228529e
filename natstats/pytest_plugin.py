"""One pytest test for each row. It loads only when asked: `pytest -p natstats.pytest_plugin`.

The rows are then named `claims::ROW`. In a folder like validation/, whose conftest.py calls
`add_options` and `start`, they are instead the cases of the tests that are marked `rows_of`.
"""

import os
import sys
from argparse import Namespace
from collections.abc import Callable, Generator, Iterator
from contextlib import AbstractContextManager, chdir, nullcontext, redirect_stdout
from dataclasses import replace
from pathlib import Path
from typing import Any

import pytest

from natstats._base import InputError
from natstats.cli import outputs
from natstats.cli.claims import VALIDATE_OPTIONS, prepared
from natstats.cli.options import OUTPUT_OPTIONS
from natstats.harness import Dataset, Run, Verdict
from natstats.harness.measuring import Outcome, measure, measure_all
from natstats.harness.row import Row
from natstats.implementations import Implementation
from natstats.papers.validate import load_papers
from natstats.report import as_text
from natstats.report.rows import measured
from natstats.report.validation import outcome, report, skipped_tests


def add_options(parser: pytest.Parser) -> None:
    """validation/, benchmarks/ and the plugin may each ask for them, and get them once."""
    if (group := parser.getgroup("natstats")).options:
        return
    repeatable = {"action": "append", "default": [], "dest": "implementations"}  # for benchmarks/
    for flag, settings in VALIDATE_OPTIONS.items():
        group.addoption(flag, **settings | (repeatable if flag == "--implementation" else {}))
    for flag, settings in OUTPUT_OPTIONS.items():
        plain_name = [flag] if flag == "--seed" else []  # other plugins may take the others
        group.addoption("--natstats" + flag[1:], *plain_name, **settings)


def start(config: pytest.Config, baseline: Path | None = None) -> None:
    """`baseline` is a folder's own. It gates those runs that are like the one that it records."""
    config.addinivalue_line(
        "markers", "rows_of(*papers, except_for): a case for each of their rows"
    )
    if config.option.help or config.pluginmanager.has_plugin("natstats-claims"):
        return
    try:
        if config.getoption("dist", "no") != "no":
            raise InputError("the rows share one run, which uses every core already: leave out -n")
        config.pluginmanager.register(Claims(config, baseline), "natstats-claims")
    except InputError as error:
        raise pytest.UsageError(str(error)) from None


def pytest_addoption(parser: pytest.Parser) -> None:
    add_options(parser)


def pytest_configure(config: pytest.Config) -> None:
    start(config)


class Claims:
    """Collects the rows, measures those selected, and writes the report at the end."""

    def __init__(self, config: pytest.Config, baseline: Path | None) -> None:
        self.config, option = config, config.option
        if len(option.implementations) > 1:
            raise InputError("the rows take one --implementation at a time")
        option.implementation = next(iter(option.implementations), "fast")
        is_resized = option.full or option.quick
        is_recorded = not (option.natstats_seed or is_resized or option.implementation != "fast")
        if is_default := option.baseline is None and baseline is not None and is_recorded:
            option.baseline = str(baseline)
        files = {key: getattr(option, f"natstats_{key}") for key in ("json", "html", "figures")}
        self.files = Namespace(**files)
        # Other plugins have yet to resolve their paths, so an import must not move the folder.
        with redirect_stdout(sys.stderr), chdir("."):
            self.result = prepared(option, option.natstats_seed, self.files)
        if self.result.baseline:
            self.result.baseline.is_named = not is_default
        # pytest would look for a file named "claims", so the ids of rows are taken from it.
        places = {argument: argument.partition("::") for argument in config.args}
        self.named = {
            argument: name
            for argument, (path, _, name) in places.items()
            if name and Path(path).name == "claims" and not os.path.isfile(path)
        }
        config.args[:] = [argument for argument in config.args if argument not in self.named]
        self.takes_all = baseline is None and (
            config.args_source != config.ArgsSource.ARGS or any(map(os.path.isdir, config.args))
        )
        self.stream: Generator[Outcome, None, None] | None = None
        self.selected: list[Row] = []
        self.outcomes: dict[str, Outcome] = {}
        self.judged: set[str] = set()
        #: Rows that a test skipped and none judged. Unlike -k, a skip leaves them in the report.
        self.skipped: dict[str, Row] = {}
        #: What pytest prints for each row whose test failed.
        self.messages: dict[str, str] = {}
        self.text, self.has_run_tests = "", False
        #: The data sets for want of which a plain test was skipped.
        self.lacking: set[str] = set()

    @pytest.hookimpl(wrapper=True)
    def pytest_make_collect_report(self, collector: pytest.Collector) -> Generator[None, Any, Any]:
        collected = yield
        if isinstance(collector, pytest.Session):
            names = [row.name for row in self.result.planned]
            if unknown := [id for id, name in self.named.items() if name not in names]:
                raise pytest.UsageError(f"not found: {unknown[0]}; its paper needs --paper")
            rows = [
                r for r in self.result.planned if self.takes_all or r.name in self.named.values()
            ]
            node = RowCollector.from_parent(collector, name="claims", nodeid="claims", rows=rows)
            collected.result += [node] if rows else []
        return collected

    def pytest_generate_tests(self, metafunc: pytest.Metafunc) -> None:
        if mark := metafunc.definition.get_closest_marker("rows_of"):
            papers = load_papers(mark.args or mark.kwargs["except_for"])
            rows = [row for row in self.result.planned if (row.paper in papers) == bool(mark.args)]
            metafunc.parametrize("row", rows, ids=[row.name for row in rows])

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        """Each row runs once, a paper that was not asked for has none, and -k sees statements."""
        rows = {item: _row_of(item) for item in items}
        marked = {item for item in items if item.get_closest_marker("rows_of")}
        in_files = {row.name for item, row in rows.items() if row and item in marked}
        items.clear()
        for item, row in rows.items():
            if row:
                item.extra_keyword_matches.add(row.claim.statement)
            is_repeat = isinstance(item, RowTest) and item.name in in_files
            if not (is_repeat or (item in marked and not row)):
                items.append(item)

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        rows = filter(None, map(_row_of, session.items))
        self.selected = list({row.name: row for row in rows}.values())
        self.has_run_tests = bool(session.items) and not self.config.option.collectonly

    @pytest.fixture
    def implementation(self) -> Implementation:
        """What --implementation names, with natstats's own for whatever that does not offer."""
        return self.run_with().implementation

    def run_with(self, *datasets: Dataset) -> Run:
        """The run, with the rows' own data and fitted models, if it has these data sets."""
        if self.result.wrong:
            pytest.fail(self.result.wrong, pytrace=False)
        run = self.result.run
        if lacking := [dataset.name for dataset in datasets if not run.reaches(dataset)]:
            self.lacking.update(lacking)
            stop = pytest.fail if self.result.require_data else pytest.skip
            stop(f"{lacking[0]} is out of reach")
        return run

    def measured(self, name: str) -> Row:
        """The row of this name, measured on its real data."""
        row = next((row for row in self.result.planned if row.name == name), None)
        if row is None:
            pytest.skip(f"--paper leaves out {name}")
        run = self.run_with(*filter(None, [row.dataset]))
        is_selected = any(each is row for each in self.selected)
        return self._in_turn(row) if is_selected else measure(run, row)

    @pytest.fixture(name="judge")
    def judge_fixture(self, request: pytest.FixtureRequest) -> Callable[[Row], None]:
        return lambda row: self.judge(row, request.session)

    def judge(self, planned: Row, session: pytest.Session) -> None:
        """Measure a row, and fail by the rule of `natstats validate`."""
        if self.result.wrong:
            session.shouldfail = "the implementation is wrong, so no row was measured"
            pytest.fail(self.result.wrong, pytrace=False)
        self.judged.add(planned.name)
        self.skipped.pop(planned.name, None)
        row = self._in_turn(planned)
        if failure := self.result.failure(row):
            value = "" if failure.startswith("DRIFT") else f" It measures {measured(row)}."
            pytest.fail(f"{failure}.{value}", pytrace=False)
        if row.verdict in (Verdict.ERRATUM, Verdict.DIFFERS):
            pytest.xfail(f"{row.verdict}: {row.gist}")
        if row.verdict != Verdict.REPRODUCED:
            pytest.skip(f"{row.verdict}: {row.gist or row.note}")

    def _in_turn(self, row: Row) -> Row:
        if self.stream is None:
            try:
                with self._uncaptured():
                    self.result.fetch(self.selected)
            except InputError as error:  # other rows depend on that download too
                pytest.exit(str(error), returncode=2)
            self.stream = measure_all(self.result.run, self.selected, self.skipped)
        self._advance_to(row)
        if self.outcomes[row.name][0] is row:  # passed over, when another test of it was skipped
            [self.outcomes[row.name]] = measure_all(self.result.run, [row])
        found = self.outcomes[row.name][0]
        if isinstance(found, InputError):
            pytest.fail(str(found), pytrace=False)
        if isinstance(found, Exception):
            raise found
        return found

    def _advance_to(self, row: Row) -> None:
        while self.stream and row.name not in self.outcomes:
            name = self.selected[len(self.outcomes)].name
            with self._uncaptured() if self.result.run.has_own_code else nullcontext():
                self.outcomes[name] = next(self.stream)
            if len(self.outcomes) == len(self.selected):
                self.stream.close()  # which gives BLAS its threads back, for any tests that follow

    def _uncaptured(self) -> AbstractContextManager[None]:
        """Lets the progress of a download, or of a user's slow code, be seen."""
        capture = self.config.pluginmanager.getplugin("capturemanager")
        return capture.global_and_fixture_disabled() if capture else nullcontext()

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(self, item: pytest.Item) -> Generator[None, Any, Any]:
        made, row = (yield), _row_of(item)
        if row is None or self.config.getoption("setuponly", False):
            return made
        if made.when == "call" and row.name in self.outcomes:
            # Another thread may have measured the row ahead of its turn, so give its own time.
            made.duration = self.outcomes[row.name][1]
        if made.failed:
            self.messages[row.name] = self.messages.get(row.name, "") + made.longreprtext
        if made.skipped and row.name not in self.judged:
            self.skipped[row.name] = row.not_run("Its test was skipped.")
            self._advance_to(row)
        return made

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if self.stream:
            self.stream.close()
        found = {name: row for name, (row, _) in self.outcomes.items()} | self.skipped
        rows = [row for row in found.values() if isinstance(row, Row)]
        if crashed := [name for name, row in found.items() if not isinstance(row, Row)]:
            self.text = f"FAIL: {', '.join(crashed)} raised errors, so nothing was written."
            session.exitstatus = session.exitstatus or pytest.ExitCode.TESTS_FAILED
        elif session.exitstatus == pytest.ExitCode.INTERRUPTED:
            self.text = "FAIL: the run was interrupted, so nothing was written." if rows else ""
        elif rows or (self.result.wrong and self.selected):
            self._conclude(rows or self.selected, session)
        elif self.result.wrong or self.has_run_tests:
            self._conclude_without_rows(session)

    def _conclude_without_rows(self, session: pytest.Session) -> None:
        result = self.result.conclude([], listed=False)
        if not result.ok:
            self.text, session.exitstatus = outcome(result), result.status
            return
        lines = (
            ["No row was measured, so no report was written."]
            if any(vars(self.files).values())
            else []
        )
        if self.lacking and not session.testsfailed:
            lines.append(skipped_tests(self.lacking))
        self.text = "\n".join(lines)

    def _conclude(self, rows: list[Row], session: pytest.Session) -> None:
        option = self.config.option
        listed = bool(option.keyword) or option.verbose > 0 or len(rows) < len(self.result.planned)
        result = self.result.conclude(rows, listed=listed)
        failed = session.testsfailed if result.ok else 0  # or the count would include rows
        result = replace(
            result, failed_tests=failed, lacking=frozenset(self.lacking), page=self.files.html
        )
        is_plain = option.natstats_format == "plain"  # another format is for use elsewhere
        printed = {x for x, cause in result.failures.items() if cause in self.messages.get(x, "")}
        shown = report(result, explained=printed if is_plain else ())
        self.text = as_text(shown, option.natstats_format)
        if not result.ok:
            session.exitstatus = result.status
        try:
            outputs.write(report(result), **vars(self.files))
        except InputError as error:
            self.text += f"\nFAIL: {error}"
            session.exitstatus = 2

    def pytest_unconfigure(self, config: pytest.Config) -> None:
        # After pytest's own closing line, so that the last line says PASS or FAIL.
        if self.text and (terminal := config.pluginmanager.getplugin("terminalreporter")):
            terminal.write_line("\n" + self.text)


class RowCollector(pytest.Collector):
    def __init__(self, *, rows: list[Row], **arguments: Any) -> None:
        super().__init__(**arguments)
        self.rows = {row.name: row for row in rows}

    def collect(self) -> Iterator[pytest.Item]:
        # With brackets in its name, pytest 9.2 would not know the test again under --lf.
        return (RowTest.from_parent(self, name=name) for name in self.rows)


class RowTest(pytest.Item):
    def reportinfo(self) -> tuple[str, int, str]:
        return "claims", 0, self.name

    def runtest(self) -> None:
        claims: Any = self.config.pluginmanager.getplugin("natstats-claims")
        claims.judge(_row_of(self), self.session)


def _row_of(item: pytest.Item) -> Row | None:
    if isinstance(item.parent, RowCollector):
        return item.parent.rows[item.name]
    row = item.callspec.params.get("row") if hasattr(item, "callspec") else None
    return row if isinstance(row, Row) else None
