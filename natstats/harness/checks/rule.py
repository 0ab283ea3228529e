"""How the check of one function is declared, and how one result is judged by it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from natstats import reference
from natstats._base import Array, one_blas_thread
from natstats.harness.checks.findings import Example, FunctionCheck

#: By what is wrong, each row's error. It is infinite for a fault that has no size.
Errors = dict[str, Array]
Layout = Callable[[Array], Array]
#: The rows of each kind of hard input.
FEW = 400


class Case(NamedTuple):
    """The arguments of a call, and what a result is held against."""

    name: str
    arguments: tuple[Any, ...]
    expected: Any
    #: How the rows of the first argument, or any part of them, are laid out in memory.
    layout: Layout = np.ascontiguousarray
    #: Other arguments to try while the result is merely not good enough.
    retries: Sequence[tuple[Any, ...]] = ()


def reference_case(
    function: str, name: str, rows: Array, *others: Any, layout: Layout = np.ascontiguousarray
) -> Case:
    with one_blas_thread():  # more threads stall on a busy machine
        expected = getattr(reference, function)(layout(rows), *others)
    return Case(name, (layout(rows), *others), expected, layout)


def awkward_cases(function: str, rows: Array, *others: Any) -> list[Case]:
    """Ordinary rows in the forms that a function may not expect."""
    case, single = partial(reference_case, function), partial(np.ascontiguousarray, dtype="f4")
    return [
        case("one row", rows[:1], *others),
        case("no rows", rows[:0], *others),
        case("float32", rows[:FEW], *others, layout=single),
        case("Fortran order", rows[:FEW], *others, layout=np.asfortranarray),
    ]


@dataclass(frozen=True)
class Rule:
    #: From a generator and a number of random rows to the cases.
    cases: Callable[[np.random.Generator, int], list[Case]]
    #: From a result, what it is held against, and the arguments, to its errors.
    errors: Callable[..., Errors]
    tolerance: float
    unit: str = ""
    #: Whether each row of the first argument has an answer of its own.
    by_row: bool = True
    #: Whether right results differ from call to call, so that the reference's is no yardstick.
    is_random: bool = False

    def count(self, case: Case) -> int:
        return max(len(case.arguments[0]), 1) if self.by_row else 1

    def failed(self, case: Case, cause: str) -> FunctionCheck:
        """For a call that gave no result that could be judged."""
        n, example = self.count(case), Example(case.name, cause, case.arguments)
        return FunctionCheck(n, n, None, self.tolerance, self.unit, example)

    def judged(self, case: Case, found: Any) -> FunctionCheck:
        errors = self.errors(found, case.expected, *case.arguments)
        sizes = np.array(list(errors.values())).T
        wrong, finite = ~(sizes <= self.tolerance), np.where(np.isfinite(sizes), sizes, 0)

        def example(row: int, kind: int) -> Example:
            cause = list(errors)[kind]
            if finite[row, kind]:
                cause += f" by {finite[row, kind]:.3g} {self.unit}".rstrip()
            if not self.by_row:
                return Example(case.name, cause, case.arguments)
            answers = _row_of(case.expected, row), _row_of(found, row)
            return Example(case.name, cause, case.arguments, row, *answers)

        worst, failures = float(finite.max(initial=0)), int(wrong.any(axis=1).sum())
        first = example(*np.argwhere(wrong)[0].tolist()) if failures else None
        largest = None
        if worst > self.tolerance:
            largest = example(*np.argwhere(finite == worst)[0].tolist())
        n = self.count(case)
        return FunctionCheck(n, failures, worst, self.tolerance, self.unit, first, largest)


def _row_of(result: Any, row: int) -> Any:
    if isinstance(result, np.ndarray):
        return result[row].tolist()
    return {field: values[row].item() for field, values in result._asdict().items()}
