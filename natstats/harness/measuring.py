"""Measuring rows, several topics at a time, and deciding who is to blame for an exception."""

import math
import time
import traceback
from collections.abc import Callable, Container, Generator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import replace

from natstats._base import InputError, one_blas_thread, thread_count
from natstats.harness.row import Row
from natstats.harness.run import NotRun, Run
from natstats.harness.verdict import Measurement, Verdict, unwrapped
from natstats.stats import Estimate


def measure(run: Run, row: Row) -> Row:
    """Measure and judge one row. A row that read anything but the real data is not judged."""
    run, claim, dataset = run._afresh(), row.claim, row.dataset
    try:
        if dataset and not (run.reaches(dataset) or dataset.has_stand_in):
            run.files(dataset)
        measurement = _checked(row, claim.measure(run, dataset) if dataset else claim.measure(run))
        verdict, expected = claim.judge(measurement), claim.expected_on(dataset)
    except NotRun as error:
        measurement = Measurement(Estimate.exact(math.nan), not_run=str(error))
        verdict, expected = Verdict.NOT_RUN, None
    read = frozenset(run._read)
    unreached = frozenset(each for each in read if not run.reaches(each))
    if unreached and expected:
        verdict = Verdict.STAND_IN
    if unreached or any(map(run.has_own_copy, read)):
        expected = None
    own = len(run.files(dataset)) if dataset and run.has_own_copy(dataset) else 0
    used = frozenset(run.implementation.used)
    row = Row(row.paper, claim, dataset, measurement, verdict, expected, read, unreached, own, used)
    if run._was_quick and row.is_vague:
        return replace(row, expected=None, is_cut_short=row.unexpected)
    return row


def _checked(row: Row, measurement: Measurement) -> Measurement:
    """Refuse what the rule cannot judge, and turn NumPy's numbers into plain ones."""
    if not isinstance(measurement, Measurement):
        raise InputError(f"{row.name} must return a Measurement, not {type(measurement).__name__}")

    def plain(estimate: Estimate) -> Estimate:
        if not (isinstance(estimate, tuple) and len(estimate) == 3):
            raise InputError(f"{row.name}: {estimate!r} is not an Estimate(value, low, high)")
        value, low, high = map(float, estimate)
        if low > high:
            raise InputError(f"{row.name}: the interval [{low}, {high}] has its ends swapped")
        # A NaN, or a division by zero, must not let the other numbers decide.
        if not math.isfinite(value) or math.isnan(low) or math.isnan(high):
            return Estimate(value, -math.inf, math.inf)
        return Estimate(value, min(low, value), max(high, value))

    if not all(0 <= part < math.inf for part in measurement.band.values()):
        raise InputError(f"{row.name}: each part of the band must be finite and not negative")
    return replace(
        measurement,
        estimate=plain(measurement.estimate),
        control=None if measurement.control is None else plain(measurement.control),
        gaussian=None if measurement.gaussian is None else plain(measurement.gaussian),
        readings=[plain(reading) for reading in measurement.readings],
        beside={name: plain(other) for name, other in measurement.beside.items()},
        band={name: float(part) for name, part in measurement.band.items()},
    )


#: A row or the exception that it raised, and the seconds that it took.
Outcome = tuple[Row | Exception, float]


def measure_all(
    run: Run, rows: Sequence[Row], skipped: Container[str] = ()
) -> Generator[Outcome, None, None]:
    """Each row in turn, as soon as it is measured.

    The caller's thread works from the first topic, and others from the last, until they meet.
    The caller may add names to `skipped` meanwhile. Unless begun, those rows come back unmeasured.
    """
    outcomes: dict[str, Future[Outcome]] = {row.name: Future() for row in rows}
    topics: dict[tuple[str, str], list[Row]] = {}
    for row in reversed(rows):
        if row.paper.thread_safe and thread_count() > 1:
            topics.setdefault((row.paper.name, row.claim.topic), []).insert(0, row)

    if len(topics) > 1:
        # Two threads that enter a package's circular imports at once can leave it half imported.
        # This loads the parts of scikit-learn and SciPy that the rows share.
        import sklearn.decomposition  # noqa: F401

    def attempt(row: Row) -> Outcome:
        if row.name in skipped:
            return row, 0.0
        start = time.perf_counter()
        try:
            return measure(run, row), time.perf_counter() - start
        except KeyboardInterrupt:
            raise
        except BaseException as error:  # or a claim could exit, or have pytest skip it
            return blame(row.name, row.claim.measure, error, run), time.perf_counter() - start

    def work_ahead(topic: list[Row]) -> None:
        for row in topic:
            if outcomes[row.name].set_running_or_notify_cancel():
                try:
                    outcomes[row.name].set_result(attempt(row))
                except BaseException as error:  # or the caller would wait for ever
                    outcomes[row.name].set_exception(error)

    with ExitStack() as threads:
        threads.enter_context(one_blas_thread())
        pool = threads.enter_context(ThreadPoolExecutor(min(max(thread_count() - 1, 1), 4)))
        tasks = {key: pool.submit(work_ahead, topic) for key, topic in topics.items()}
        try:
            for row in rows:
                if not row.paper.thread_safe:
                    threads.close()
                task = tasks.get((row.paper.name, row.claim.topic))
                yield outcomes[row.name].result() if task and not task.cancel() else attempt(row)
        finally:
            for outcome in outcomes.values():
                outcome.cancel()


def blame(name: str, function: Callable[..., object], error: BaseException, run: Run) -> Exception:
    """What to raise when a claim or a figure fails: a user's mistake is no bug of natstats."""
    function = unwrapped(function)
    if isinstance(error, InputError):
        return error
    if function.__module__.startswith("natstats."):
        if isinstance(error, Exception) and not run.has_own_code:
            return error
        cause = f"{type(error).__name__}: {error}"
        return InputError(f"{run.implementation.name}: {name} raised {cause}; try natstats check")
    file = getattr(getattr(function, "__code__", None), "co_filename", "")
    lines = [f.lineno for f in traceback.extract_tb(error.__traceback__) if f.filename == file]
    place = f"{file}, line {lines[-1]}" if lines else file
    return InputError(f"{place}: {name} raised {type(error).__name__}: {error}")
