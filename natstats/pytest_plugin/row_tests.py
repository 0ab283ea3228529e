"""The test of one row, which waits for it and asserts."""

from collections.abc import Callable
from typing import Any, NamedTuple

import pytest

from natstats._base import InputError
from natstats.harness import Verdict
from natstats.harness.row import Row
from natstats.report.rows import measured


class RowsOf(NamedTuple):
    """As `test_claim = RowsOf(["lpm2003"])` in a test file, it gives the tests `test_claim[ROW]`.

    With `others`, they are the rows of every paper in the run but those named.
    """

    papers: list[str]
    others: bool = False


class RowTest(pytest.Item):
    def __init__(
        self, *, row: Row, judged: Callable[[Row], tuple[Row, str]], **arguments: Any
    ) -> None:
        """`judged` waits for the row, and gives it with the reason why it fails, if it does."""
        super().__init__(**arguments)
        self.row, self._judged = row, judged
        self.extra_keyword_matches.add(row.claim.statement)

    def reportinfo(self) -> tuple[str, int, str]:
        return str(self.path), 0, self.name

    def runtest(self) -> None:
        row, failure = self._judged(self.row)
        if row.error and not isinstance(row.error, InputError):  # our own bug needs its traceback
            raise row.error
        if failure:
            has_value = row.was_measured and not failure.startswith("DRIFT")
            value = f" It measures {measured(row)}." if has_value else ""
            pytest.fail(f"{failure}.{value}", pytrace=False)
        if row.verdict in (Verdict.ERRATUM, Verdict.DIFFERS):
            pytest.xfail(f"{row.verdict}: {row.gist}")
        if row.verdict != Verdict.REPRODUCED:
            pytest.skip(f"{row.verdict}: {row.gist or row.note}")
