"""Measuring claims on their data sets, one row each."""

import inspect
import math
import traceback
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from tqdm import tqdm

from natstats._base import InputError, thread_count
from natstats._blas import one_blas_thread
from natstats.harness.claim import Measurement, Verdict
from natstats.harness.paper import Paper
from natstats.harness.row import Case, Row
from natstats.harness.run import NotRun, Run
from natstats.stats.estimate import Estimate


def plan(papers: Sequence[Paper], run: Run) -> list[Case]:
    """Every claim with each of its data sets."""
    cases = [
        Case(paper, claim, dataset)
        for paper in papers
        for claim in paper._claims.values()
        for dataset in claim.data or [None]
        if dataset is None or not dataset.own_copy_only or run.has_own_copy(dataset)
    ]
    datasets = {case.dataset.name: case.dataset for case in cases if case.dataset}
    names = [case.name for case in cases]
    for case in cases:
        if names.count(case.name) > 1:
            raise InputError(f"two rows are named {case.name}; give each paper its own name")
        if case.dataset and case.dataset.files != datasets[case.dataset.name].files:
            raise InputError(f"two different data sets are named {case.dataset.name}")
    return cases


def measure(run: Run, case: Case) -> Row:
    """Measure and judge one row. A row that read anything but the real data is not judged."""
    run, (_, claim, dataset) = run._afresh(), case
    try:
        if dataset and not dataset.has_stand_in:
            run.files(dataset)
        elif dataset:
            run.reaches(dataset)
        measurement = _checked(case, claim.measure(run, dataset) if dataset else claim.measure(run))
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
    own_files = len(run.files(dataset)) if dataset and run.has_own_copy(dataset) else 0
    return Row(case, measurement, verdict, expected, read, unreached, own_files)


def _checked(case: Case, measurement: Measurement) -> Measurement:
    """Refuse what the rule cannot judge, and turn NumPy's numbers into plain ones."""
    if not isinstance(measurement, Measurement):
        raise InputError(f"{case.name} must return a Measurement, not {type(measurement).__name__}")

    def plain(estimate: Estimate) -> Estimate:
        if not (isinstance(estimate, tuple) and len(estimate) == 3):
            raise InputError(f"{case.name}: {estimate!r} is not an Estimate(value, low, high)")
        value, low, high = map(float, estimate)
        if low > high:
            raise InputError(f"{case.name}: the interval [{low}, {high}] has its ends swapped")
        # A NaN, or a division by zero, must not let the other numbers decide.
        if not math.isfinite(value) or math.isnan(low) or math.isnan(high):
            return Estimate(value, -math.inf, math.inf)
        return Estimate(value, min(low, value), max(high, value))

    if not all(0 <= part < math.inf for part in measurement.band.values()):
        raise InputError(f"{case.name}: each part of the band must be finite and not negative")
    return replace(
        measurement,
        estimate=plain(measurement.estimate),
        control=None if measurement.control is None else plain(measurement.control),
        gaussian=None if measurement.gaussian is None else plain(measurement.gaussian),
        readings=[plain(reading) for reading in measurement.readings],
        band={name: float(part) for name, part in measurement.band.items()},
    )


def measure_all(run: Run, cases: Sequence[Case]) -> list[Row | Exception]:
    """Measure every row, and keep the exception of any that raises one."""
    for case in cases:  # first, so that the downloads' progress can be seen
        if case.dataset:
            run._afresh().reaches(case.dataset)
    outcomes: dict[Case, Row | Exception] = {}
    topics: dict[tuple[Paper, str], list[Case]] = {}
    for case in cases:
        topics.setdefault((case.paper, case.claim.topic), []).append(case)
    waiting = set(cases)

    def measure_topic(topic: list[Case]) -> None:
        for case in filter(waiting.__contains__, topic):
            try:
                outcomes[case] = measure(run, case)
            except Exception as error:
                outcomes[case] = error
            except SystemExit as error:  # or the run would end with the status that the claim chose
                outcomes[case] = blame(case.name, case.claim.measure, error, run)
            progress.update()

    with tqdm(total=len(cases), unit="row", disable=None, leave=False) as progress:
        with one_blas_thread(), ThreadPoolExecutor(_threads()) as pool:
            try:
                together = [topic for (paper, _), topic in topics.items() if paper.thread_safe]
                list(pool.map(measure_topic, together[::-1]))
            except KeyboardInterrupt:
                waiting.clear()
                raise
        for (paper, _), topic in topics.items():
            if not paper.thread_safe:
                measure_topic(topic)
    return [outcomes[case] for case in cases]


def _threads() -> int:
    """One more than the cores, since a topic often waits for work that it shares with another."""
    return 1 if thread_count() == 1 else min(thread_count() + 1, 6)


def blame(name: str, function: Callable[..., object], error: BaseException, run: Run) -> Exception:
    """What to raise when a claim or a figure fails: a user's mistake is no bug of natstats."""
    function = inspect.unwrap(getattr(function, "func", function))
    if isinstance(error, InputError):
        return error
    if function.__module__.startswith("natstats."):
        if run.implementation.name in ("fast", "reference") and isinstance(error, Exception):
            return error
        cause = f"{type(error).__name__}: {error}"
        return InputError(f"{run.implementation.name}: {name} raised {cause}; try natstats check")
    file = getattr(getattr(function, "__code__", None), "co_filename", "")
    frames = [
        frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename == file
    ]
    place = f"{file}, line {frames[-1].lineno}" if frames else file
    return InputError(f"{place}: {name} raised {type(error).__name__}: {error}")
