"""How the result of `natstats check` is shown."""

from __future__ import annotations

from typing import TYPE_CHECKING

from natstats.harness.check import Check, Example
from natstats.implementations import FUNCTIONS
from natstats.report.content import Block, Json, Report, Table
from natstats.report.wording import counted

if TYPE_CHECKING:
    pass


def check_report(result: Check) -> Report:
    functions, tables = result.functions.items(), result.tables.items()
    json = {
        "command": "check",
        "implementation": result.implementation,
        "ok": result.ok,
        "functions": {
            name: {"ok": found.ok, **found._asdict(), "example": _example(found.example)}
            for name, found in functions
        },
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
    lacking = ", ".join(name for name in FUNCTIONS if name not in result.functions)
    verdict = "agrees" if result.ok else "does not agree"
    blocks: list[Block] = [
        Table(["function", "result", "cases", "failures", "worst error", "tolerance"], rows),
        *(line for name, f in functions if f.example for line in _failure(name, f.example)),
        *(f"{name}: {cause}." for name, cause in tables if cause),
        f"Not checked, since it does not offer them: {lacking}." if lacking else "",
        f"{result.implementation} {verdict} with the reference.",
    ]
    return Report("Your implementation against the reference", json, blocks)


def error_cell(error: float | None) -> str:
    return "-" if error is None else f"{error:.2g}"


def _example(example: Example | None) -> Json | None:
    if example is None:
        return None
    return {
        **example._asdict(),
        "input": example.input.tolist(),
        "dtype": example.input.dtype.name,
        "order": "C" if example.input.flags.c_contiguous else "F",
    }


def _failure(name: str, example: Example) -> list[str]:
    rows, row = example.input.tolist(), example.row or 0
    if len(rows) <= 1:
        smallest = f"is {rows}"
    else:
        smallest = f"has {counted(len(rows), 'row')}, which --json saves. Row {row} is {rows[row]}"
    lines = [f"{name} fails on {example.case}: {example.cause}."]
    lines.append(f"The smallest failing input found {smallest}.")
    if example.row is not None:
        lines += [f"Expected {example.expected}", f"     got {example.got}"]
    return lines
