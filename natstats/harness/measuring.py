"""Measuring and judging one row, and deciding who is to blame for an exception."""

import math
import traceback
from collections.abc import Callable
from dataclasses import replace

from natstats._base import InputError
from natstats.harness.checks import NoResult
from natstats.harness.dataset import Dataset
from natstats.harness.row import Basis, Row
from natstats.harness.run import NotRun, Run
from natstats.harness.verdict import Measurement, Verdict, unwrapped
from natstats.stats import Estimate


def measure(run: Run, row: Row) -> Row:
    """The row with its measurement and its verdict, or with the reason why it has none."""
    run = run.afresh()
    try:
        judged = _judged(run, row)
        for origins in run.origins:
            origins.check()
        row = judged
    except (NotRun, NoResult) as error:
        row = row.not_run(str(error))
    except KeyboardInterrupt:
        raise
    except BaseException as error:  # or a claim could exit, or have pytest skip it
        raised = blame(row.name, row.claim.measure, error, run)
        row = replace(row.not_run("Its claim raised an error."), error=raised)
    return replace(
        row,
        read=frozenset(run.read),
        unreached=frozenset() if row.error else _unreached(run),
        own_files=len(run.own_copies.get(row.dataset, ())) if row.dataset else 0,
        used=frozenset(run.implementation.used),
    )


def _judged(run: Run, row: Row) -> Row:
    claim, dataset = row.claim, row.dataset
    if dataset and not (run.reaches(dataset) or dataset.has_stand_in):
        run.files(dataset)  # which raises NotRun
    measurement = _checked(row, claim.measure(run, dataset) if dataset else claim.measure(run))
    if _unreached(run):
        return replace(row, measurement=measurement, verdict=Verdict.STAND_IN, basis=Basis.STAND_IN)
    basis = Basis.OWN_DATA if any(map(run.has_own_copy, run.read)) else Basis.REAL
    return replace(row, measurement=measurement, verdict=claim.judge(measurement), basis=basis)


def _unreached(run: Run) -> frozenset[Dataset]:
    return frozenset(dataset for dataset in list(run.read) if not run.reaches(dataset))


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
        uncorrected=[plain(reading) for reading in measurement.uncorrected],
        beside={name: plain(other) for name, other in measurement.beside.items()},
        band={name: float(part) for name, part in measurement.band.items()},
    )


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
