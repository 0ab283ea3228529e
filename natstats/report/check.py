"""How the result of `natstats check` is shown."""

import re

import numpy as np
from numpy.random import Generator

from natstats._base import counted
from natstats.harness.checks import Check, Example, FunctionCheck, tolerances_in_words
from natstats.implementations import FUNCTIONS
from natstats.report.content import Block, Json, Report, Table


def check_report(result: Check) -> Report:
    functions, tables = result.functions.items(), result.tables.items()
    json = {
        "command": "check",
        "implementation": result.implementation,
        "ok": result.ok,
        "quick": result.quick,
        "tolerances": result.tolerances,
        "functions": {name: _function_json(found) for name, found in functions},
        "tables": {name: {"ok": not cause, "cause": cause} for name, cause in tables},
    }
    rows = [
        [
            name,
            "ok" if found.ok else "FAILED",
            f"{found.cases:,}",
            f"{found.failures:,}",
            error_cell(found.worst),
            f"{found.tolerance:g} {found.unit}".rstrip(),
        ]
        for name, found in functions
    ]
    rows += [[name, "FAILED" if cause else "ok", *"----"] for name, cause in tables]
    lacking = ", ".join(name for name in FUNCTIONS if name not in result.offers)
    checked = ", ".join(result.faults or result.functions)
    verdict = "agrees" if result.ok else "does not agree"
    blocks: list[Block] = [
        Table(["function", "result", "cases", "failures", "worst error", "tolerance"], rows),
        *(line for name, found in functions for line in _failures(name, found)),
        *(f"{name}: {cause}." for name, cause in tables if cause),
        "A quick check has a tenth of the random rows." if result.quick else "",
        f"Not checked, since it does not offer them: {lacking}." if lacking else "",
        f"{result.implementation} {verdict} with the reference on {checked}. "
        f"{tolerances_in_words(result.tolerances)}".rstrip(),
    ]
    return Report("Your implementation against the reference", json, blocks)


def error_cell(error: float | None) -> str:
    return "-" if error is None else f"{error:.2g}"


def _function_json(found: FunctionCheck) -> Json:
    examples = {key: _example(getattr(found, key)) for key in ("example", "worst_example")}
    return {"ok": found.ok, **found._asdict(), **examples}


def _example(example: Example | None) -> Json | None:
    if example is None:
        return None
    rows, *others = example.arguments
    return {
        **example._asdict(),
        "input": np.ma.masked_invalid(rows).tolist(),  # with null for a missing pixel
        "arguments": [np.asarray(x).tolist() for x in others if not isinstance(x, Generator)],
        "dtype": rows.dtype.name,
        "order": "C" if rows.flags.c_contiguous else "F",
    }


def _failures(name: str, found: FunctionCheck) -> list[str]:
    if (smallest := found.example) is None:
        return []
    lines = [f"{name} {found.fault}.", *_shown(smallest, "The smallest failing input found")]
    if (worst := found.worst_example) and (worst.case, worst.cause) != smallest[:2]:
        lines.append(f"Its worst failure is on {worst.case}: {worst.cause}.")
        lines += _shown(worst, "That input")
    return lines


def _shown(example: Example, subject: str) -> list[str]:
    rows, row = example.arguments[0], example.row
    if len(rows) <= 1:
        lines = [f"{subject} is {_rounded(rows.tolist())}."]
    else:
        which = "" if row is None else f" Row {row} is {_rounded(rows[row].tolist())}."
        lines = [f"{subject} has {counted(len(rows), 'row')}, which --json saves.{which}"]
    if row is not None:
        lines += [f"Expected {_rounded(example.expected)}", f"     got {_rounded(example.got)}"]
    return lines


def _rounded(values: object) -> str:
    """Six digits show any error above the tolerances. The JSON has them all."""
    return re.sub(r"\d+\.\d+(e[-+]\d+)?", lambda number: f"{float(number[0]):.6g}", str(values))
