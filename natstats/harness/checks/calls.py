"""Checking the calls that a validation or a benchmark makes, which `check` could not foresee."""

import math
import zlib
from dataclasses import dataclass
from functools import partial
from types import ModuleType
from typing import Any

import numpy as np

from natstats._base import counted
from natstats.harness.checks.findings import FunctionCheck
from natstats.harness.checks.module import Module, check
from natstats.harness.checks.rule import Case, reference_case
from natstats.harness.checks.rules import RULES, Tolerances, rule_for
from natstats.implementations import FAST, LEARNERS, CallFailed, Implementation, adapt
from natstats.implementations.process import ModuleProcess

#: So many rows of a large result go before the reference, which is too slow for them all.
_SUSPECTS = 8
#: The rows of each call that are screened. A fault on one row in a hundred escapes one call in
#: 23,000, and the screening costs about a millisecond.
SCREENED = 1000


def fault_in(
    name: str,
    arguments: tuple[Any, ...],
    found: Any,
    *,
    most: int,
    rng: np.random.Generator,
    tolerances: Tolerances,
) -> str:
    """What is wrong with the result of a call, if anything. It may not be a learner's.

    Up to `most` of its rows are screened against `fast`. The reference judges those that look
    worst, and the last row, which a wrong index or a dropped remainder is likeliest to spoil. A
    result that has no rows goes before the reference if it is not that of `fast`.
    """
    rule, (rows, *others) = rule_for(name, tolerances), arguments
    if rule.is_random:
        return _cause(rule.judged(Case("", arguments, None), found))
    if not rule.by_row:
        if rule.judged(Case("", arguments, FAST.call(name, *arguments)), found).ok:
            return ""
    elif len(rows) > _SUSPECTS:
        chosen = rng.choice(len(rows), min(most, len(rows)), replace=False)
        some = rows[chosen], *others
        errors = rule.errors(_take(found, chosen), FAST.call(name, *some), *some)
        worst = chosen[np.argsort(np.max(list(errors.values()), axis=0))[1 - _SUSPECTS :]]
        suspects = np.append(worst, len(rows) - 1)
        rows, found = rows[suspects], _take(found, suspects)
    return _cause(rule.judged(reference_case(name, "", rows, *others), found))


def _cause(trial: FunctionCheck) -> str:
    return trial.example.cause if trial.example else ""


def _take(result: Any, rows: Any) -> Any:
    return result[rows] if isinstance(result, np.ndarray) else result._make(x[rows] for x in result)


class NoResult(Exception):
    """A function of the user's module failed to give a result, so its row cannot be measured."""


@dataclass(frozen=True)
class CheckedModule:
    """A user's module, and all that has been found wrong with it, by `check` or in later calls."""

    #: Its functions hold each of their results against the reference.
    implementation: Implementation
    #: What is wrong with each function or table that is, in words that follow its name.
    faults: dict[str, str]
    tolerances: Tolerances


def checked(source: ModuleProcess | ModuleType, seed: int, tolerances: Tolerances) -> CheckedModule:
    """Run `check` on a module, in its own process unless it has been imported here already."""
    module: Module = adapt(source) if isinstance(source, ModuleType) else source
    running = module if isinstance(module, ModuleProcess) else module.running
    with running:
        faults = check(module, seed=seed, tolerances=tolerances).faults
    if isinstance(module, ModuleProcess):
        module.timeout = math.inf  # a row's call may be thousands of times as large as a case

    def call(name: str, *given: Any) -> Any:
        arguments = (np.asarray(given[0]), *given[1:]) if given else ()
        where = f"fails on a call of {counted(len(arguments[0]), 'row')}" if given else "fails"
        try:
            found = module.call(name, *arguments)
        except CallFailed as error:
            faults.setdefault(name, f"{where}: {error}")
            raise NoResult(f"The {name} of {module.name} {where}: {error}.") from error
        if name in RULES and name not in (*LEARNERS, *faults):
            # Seeded by the input, so that a rerun finds the same, in whatever order threads call.
            rng = np.random.default_rng([seed, zlib.crc32(arguments[0][:1].tobytes())])
            if cause := fault_in(
                name, arguments, found, most=SCREENED, rng=rng, tolerances=tolerances
            ):
                faults.setdefault(name, f"{where}: {cause}")
        return found

    functions = {name: partial(call, name) for name in module.offers}
    return CheckedModule(
        Implementation(module.name, functions, running=running), faults, tolerances
    )
