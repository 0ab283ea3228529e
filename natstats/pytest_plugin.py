"""One pytest test for each row. It loads only when asked: `pytest -p natstats.pytest_plugin`."""

from collections.abc import Generator, Iterator
from contextlib import nullcontext
from dataclasses import replace
from typing import Any

import pytest

from natstats._base import InputError
from natstats.cli import outputs
from natstats.cli.claims import VALIDATE_OPTIONS, check_baseline_is_safe, suite_options
from natstats.cli.options import OUTPUT_OPTIONS
from natstats.harness import Verdict
from natstats.harness.row import Row
from natstats.harness.run import measure_all
from natstats.papers.validate import prepare
from natstats.report.text import as_text
from natstats.report.validation import report


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("natstats")
    for flag, settings in VALIDATE_OPTIONS.items():
        group.addoption(flag, **settings)
    for flag, settings in OUTPUT_OPTIONS.items():
        group.addoption("--natstats" + flag[1:], *[flag] * (flag == "--seed"), **settings)


@pytest.hookimpl(tryfirst=True)
def pytest_configure(config: pytest.Config) -> None:
    if config.getoption("dist", "no") != "no":
        raise pytest.UsageError(
            "the rows share one run, which uses every core already, so pytest-xdist cannot split "
            "them: leave out -n"
        )
    if not config.option.help:
        try:
            config.pluginmanager.register(Claims(config), "natstats-claims")
        except InputError as error:
            raise pytest.UsageError(str(error)) from None


class Claims:
    """Collects the rows, measures those selected, and writes the report at the end."""

    def __init__(self, config: pytest.Config) -> None:
        self.option, self.report = config.option, ""
        self.files = (
            self.option.natstats_json,
            self.option.natstats_html,
            self.option.natstats_figures,
        )
        outputs.check_writable(*self.files[:2], folder=self.files[2])
        check_baseline_is_safe(self.option.baseline, *self.files)
        self.suite = prepare(seed=self.option.natstats_seed, **suite_options(self.option))
        self.outcomes: dict[str, Row | Exception] = {}

    @pytest.hookimpl(wrapper=True)
    def pytest_make_collect_report(
        self, collector: pytest.Collector
    ) -> Generator[None, pytest.CollectReport, pytest.CollectReport]:
        report = yield
        if isinstance(collector, pytest.Session):
            rows = RowCollector.from_parent(collector, name="claims", nodeid="claims", claims=self)
            report.result.append(rows)
        return report

    def outcome(self, item: "RowTest") -> Row | Exception:
        """The first test measures all the selected rows, so that they can share the cores."""
        if item.case.name not in self.outcomes:
            cases = [each.case for each in item.session.items if isinstance(each, RowTest)]
            capture = item.config.pluginmanager.getplugin("capturemanager")
            try:
                with capture.global_and_fixture_disabled() if capture else nullcontext():
                    self.suite.fetch(cases)
                    outcomes = measure_all(self.suite.run, cases)
                    self.outcomes = dict(zip([c.name for c in cases], outcomes, strict=True))
            except InputError as error:  # of a download, on which other rows depend too
                pytest.exit(str(error), returncode=2)
        return self.outcomes[item.case.name]

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if crashed := [name for name, row in self.outcomes.items() if not isinstance(row, Row)]:
            self.report = f"natstats: nothing was written, since {', '.join(crashed)} raised errors"
            return
        if not (rows := [row for row in self.outcomes.values() if isinstance(row, Row)]):
            return
        try:
            listed = bool(self.option.keyword) or self.option.verbose > 0
            result = replace(self.suite.conclude(rows, listed=listed), page=self.files[1])
            content = report(result)
            self.report = as_text(content, self.option.natstats_format)
            outputs.write(content, *self.files)
        except InputError as error:
            self.report += f"\nnatstats: error: {error}"
            session.exitstatus = 2

    def pytest_unconfigure(self, config: pytest.Config) -> None:
        # After pytest's own closing line, so that the last line says what was left unchecked.
        if self.report and (terminal := config.pluginmanager.getplugin("terminalreporter")):
            terminal.write_line("\n" + self.report)


class RowCollector(pytest.Collector):
    def __init__(self, *, claims: Claims, **arguments: Any) -> None:
        super().__init__(**arguments)
        self.claims = claims

    def collect(self) -> Iterator[pytest.Item]:
        for case in self.claims.suite.planned:
            name = f"test_claim[{case.name}]"
            yield RowTest.from_parent(self, name=name, claims=self.claims, case=case)


class RowTest(pytest.Item):
    def __init__(self, *, claims: Claims, case: Row, **arguments: Any) -> None:
        super().__init__(**arguments)
        self.claims, self.case = claims, case

    def reportinfo(self) -> tuple[str, int, str]:
        return "claims", 0, self.case.name

    def runtest(self) -> None:
        row = self.claims.outcome(self)
        if isinstance(row, Exception):
            raise row
        if failure := self._failure(row):
            pytest.fail(failure, pytrace=False)
        if row.verdict in (Verdict.ERRATUM, Verdict.DIFFERS):
            pytest.xfail(f"{row.verdict}: {row.note}")
        if row.verdict != Verdict.REPRODUCED:
            pytest.skip(f"{row.verdict}: {row.note}")

    def _failure(self, row: Row) -> str:
        if row.unreached and self.config.option.require_data:
            return "--require-data was given, and the data are out of reach"
        if row.unexpected:
            return f"expected {row.expected}, got {row.verdict}: {row.measurement.overall}"
        if row.expected and not row.control_is_sound:
            return f"the claim must be false on its control: {row.measurement.control}"
        drift = replace(self.claims.suite, rows=[row]).drift
        return f"drift: {drift.moved[row.name]}" if drift and drift.moved else ""

    def repr_failure(self, excinfo: pytest.ExceptionInfo[BaseException], style: Any = None) -> Any:
        if isinstance(excinfo.value, InputError):
            return str(excinfo.value)
        excinfo.traceback = excinfo.traceback.cut(path=__file__)
        return super().repr_failure(excinfo, "short")
