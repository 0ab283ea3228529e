"""Measuring each row once, as a task of its own, on all cores."""

import threading
from collections.abc import Sequence
from functools import partial
from typing import Self

from natstats._base import (
    Cores,
    holding,
    in_background,
    one_blas_thread,
    removed_on_termination,
    result_of,
    thread_count,
)
from natstats.harness.measuring import measure
from natstats.harness.row import Row, by_paper
from natstats.harness.run import Run


class RowTasks:
    """A context manager. Leaving it abandons the rows that nobody has waited for.

    The rows of a thread-safe paper are measured ahead, once the first of them is asked for. Any
    other row is measured when it is asked for, on the thread that asks.
    """

    def __init__(self, run: Run, rows: Sequence[Row]) -> None:
        self._run, self._cores = run, Cores(thread_count())
        self._ahead = [row for row in rows if row.paper.thread_safe]
        self._locks: dict[str, threading.RLock] = {}
        self._measured: dict[str, Row] = {}

    def __enter__(self) -> Self:
        self._run.implementation.running.__enter__()
        return self

    def __exit__(self, *_: object) -> None:
        self._cores.abandon()
        self._run.implementation.running.__exit__(None, None, None)

    def wait_for(self, row: Row, *, at_once: bool = True) -> Row:
        """The row, measured. If wanted `at_once` it does not queue, so the wait is its own.

        That makes one task more than there are cores, which slows them all a little.
        """
        if row.name in self._measured or not row.paper.thread_safe:
            return self._measure_once(row)
        self._work_ahead()
        start = partial(self._cores.start, partial(self._on_a_thread, row), at_once=at_once)
        with removed_on_termination():  # a row may be downloading
            return result_of(result_of(in_background(start)))  # where Ctrl-C ends either wait

    def _work_ahead(self) -> None:
        rows, self._ahead = self._ahead, []
        if len(rows) < 2 or thread_count() < 2:
            return
        # Two threads that enter a package's circular imports at once can leave it half imported.
        # This loads the parts of scikit-learn and SciPy that the rows share.
        import sklearn.decomposition  # noqa: F401

        def start_all() -> None:
            # The papers advance at the same pace, so that one's fits overlap another's loops.
            papers = by_paper(rows).values()
            share_before = {row.name: k / len(own) for own in papers for k, row in enumerate(own)}
            for row in sorted(rows, key=lambda row: share_before[row.name]):
                self._cores.start(partial(self._on_a_thread, row))

        in_background(start_all)

    def _on_a_thread(self, row: Row) -> Row:
        with one_blas_thread():  # the other rows have the other cores
            return self._measure_once(row)

    def _measure_once(self, row: Row) -> Row:
        with holding(self._locks.setdefault(row.name, threading.RLock())):
            if row.name not in self._measured:
                self._measured[row.name] = measure(self._run, row)
        return self._measured[row.name]
