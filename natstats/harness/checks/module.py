"""Running the cases of each function that a module offers, and cutting its failures down."""

import copy
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import lru_cache
from types import ModuleType
from typing import Any

import numpy as np

from natstats._base import Array, InputError, PathLike, check_seed, one_blas_thread, progress
from natstats.harness.checks.conventions import CONVENTIONS
from natstats.harness.checks.findings import Check, Example, FunctionCheck
from natstats.harness.checks.rule import FEW, Case, Rule, reference_case
from natstats.harness.checks.rules import RULES, Tolerances, check_tolerances, rule_for
from natstats.harness.checks.tables import TABLE_RULES
from natstats.implementations import CallFailed, Implementation, adapt
from natstats.implementations.process import TIMEOUT, ModuleProcess, ProcessEnded

#: A fault on one row in a thousand slips through the first number of random rows with a chance of
#: 2e-9, and one on a row in a hundred through the second. Both are prime, so no chunk divides them.
MANY, MANY_IF_QUICK = 20_011, 2003
Module = Implementation | ModuleProcess


def check(
    source: PathLike | ModuleType | Module,
    *,
    functions: Sequence[str] = (),
    quick: bool = False,
    timeout: float = TIMEOUT,
    seed: int = 0,
    tolerances: Tolerances | None = None,
) -> Check:
    """Check the named functions of a module, or else all that it offers, and its tables.

    "fast", "reference", a dotted name or a .py file runs in a process of its own. A module that is
    already imported is checked where it is, since no other process could have that very object.
    """
    check_seed(seed)
    with ExitStack() as stack:
        if isinstance(source, ModuleProcess):
            theirs: Module = source.load()
        elif isinstance(source, Implementation):
            theirs = source
        elif isinstance(source, ModuleType):
            theirs = adapt(source)
        else:
            theirs = stack.enter_context(ModuleProcess(source, timeout)).load()
        offers = theirs.offers
        chosen = chosen_functions(functions, offers)
        check_tolerances(tolerances := dict(tolerances or {}), offers)
        tables = {name: _table_fault(theirs, name) for name in TABLE_RULES if name in offers}
        many = MANY_IF_QUICK if quick else MANY
        found = {
            name: _Trials(theirs, name, rule_for(name, tolerances)).run(seed, many)
            for name in chosen
        }
    return Check(theirs.name, offers, found, tables, quick, tolerances)


def chosen_functions(named: Sequence[str], offers: Sequence[str]) -> list[str]:
    """Those that `--function` names, or else all that are on offer."""
    offered = [name for name in RULES if name in offers]
    if unknown := [name for name in named if name not in offered]:
        raise InputError(
            f"--function {unknown[0]}: the functions on offer are {', '.join(offered)}"
        )
    return [name for name in offered if name in named or not named]


def _table_fault(theirs: Module, name: str) -> str | None:
    is_right, fault = TABLE_RULES[name]
    try:
        table = theirs.call(name)
    except CallFailed as error:
        return f"{fault} ({error})"
    try:
        return None if is_right(table) else fault
    except (ValueError, TypeError, IndexError) as error:  # it has another shape, or no numbers
        return f"{fault} ({error})"


@lru_cache(4)
def _cases(name: str, seed: int, many: int) -> list[Case]:
    return RULES[name].cases(np.random.default_rng(seed), many)


@dataclass(frozen=True)
class _Trials:
    """The calls that check one function of a module."""

    theirs: Module
    name: str
    rule: Rule

    def run(self, seed: int, many: int) -> FunctionCheck:
        trials = list(self._each_case(seed, many))
        sized = [trial for trial in trials if trial.worst is not None]
        worst = max(sized, key=lambda trial: trial.worst or 0, default=trials[0])

        def size(example: Example) -> tuple[bool, int]:
            """An empty input shows less than any other."""
            return not len(example.arguments[0]), len(example.arguments[0])

        # The worst row is kept alone, and not with the thousands beside it.
        if (largest := worst.worst_example) and largest.row is not None:
            (rows, *others), row = largest.arguments, largest.row
            largest = largest._replace(arguments=(rows[row : row + 1], *others), row=0)
        return worst._replace(
            worst_example=largest,
            cases=sum(trial.cases for trial in trials),
            failures=sum(trial.failures for trial in trials),
            example=min((t.example for t in trials if t.example), key=size, default=None),
            convention=trials[0].convention,
        )

    def _each_case(self, seed: int, many: int) -> Iterator[FunctionCheck]:
        """Each case's findings, up to any in which the process ends, as it might in all others."""
        with progress(f"checking {self.name} of {self.theirs.name}", unit="case") as bar:
            cases = _cases(self.name, seed, many)
            for k, case in enumerate(cases, 1):
                bar.set_postfix_str(f"case {k} of {len(cases)}, {case.name}", refresh=False)
                try:
                    trial = self._attempt(case)
                    if trial.example and self.rule.by_row:
                        trial = trial._replace(example=self._shrunk(case, trial.example))
                    if trial.example and case is cases[0]:  # which is an ordinary one
                        trial = trial._replace(convention=self._convention(case))
                except ProcessEnded as error:
                    yield self.rule.failed(case, str(error))
                    return
                yield trial
                bar.update()

    def _attempt(self, case: Case) -> FunctionCheck:
        trials = []
        for arguments in (case.arguments, *case.retries):
            try:
                found = self._call(arguments)
            except ProcessEnded:
                raise
            except CallFailed as error:
                return self.rule.failed(case, str(error))
            with one_blas_thread():
                trials.append(self.rule.judged(case, found))
            if trials[-1].ok:
                break
        return min(trials, key=lambda trial: trial.worst or 0)

    def _call(self, arguments: tuple[Any, ...]) -> Any:
        return self.theirs.call(self.name, *copy.deepcopy(arguments))  # a generator would move on

    def _shrunk(self, case: Case, example: Example) -> Example:
        """Cut a failing input down for as long as a part of it still fails."""
        (rows, *others), row = example.arguments, example.row
        parts = [rows[: len(rows) // 2], rows[len(rows) // 2 :]]
        if row is not None:
            parts = [rows[row : row + 1], rows[: row + 1], *parts]
        for part in parts:
            if 0 < len(part) < len(rows):
                smaller = reference_case(self.name, case.name, part, *others, layout=case.layout)
                if failure := self._attempt(smaller).example:
                    return self._shrunk(case, failure)
        return example

    def _convention(self, case: Case) -> str | None:
        """Another convention under which its result on this case would pass, if there is one."""

        def passes(found: Any, rows: Array) -> bool:
            held_to = reference_case(self.name, "", rows, *others) if self.rule.by_row else case
            return self.rule.judged(held_to, found).ok

        for first, *others in (case.arguments, *case.retries):
            rows = first[:FEW] if self.rule.by_row else first
            try:
                found = self._call((rows, *others))
            except ProcessEnded:
                raise
            except CallFailed:
                return None
            if passes(found, rows):  # so its fault is a rare one
                return None
            for words, convert in CONVENTIONS.get(self.name, {}).items():
                if passes(*convert(found, rows)):
                    return words
        return None
