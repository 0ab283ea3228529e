"""How a Check is shown."""

from natstats._fast.implementation import FUNCTIONS
from natstats.harness.check import Check, Example
from natstats.harness.plot import Plot
from natstats.report import Block, Json, Report, Table, counted

TITLE = "Your implementation against the reference"


def body(result: Check) -> Json:
    return {
        "command": "check",
        "implementation": result.implementation,
        "ok": result.ok,
        "functions": {
            name: {"ok": found.ok, **found._asdict(), "example": _example(found.example)}
            for name, found in result.functions.items()
        },
        "tables": {
            name: {"ok": not cause, "cause": cause} for name, cause in result.tables.items()
        },
    }


def _example(example: Example | None) -> Json | None:
    if example is None:
        return None
    return {
        **example._asdict(),
        "input": example.input.tolist(),
        "dtype": example.input.dtype.name,
        "order": "C" if example.input.flags.c_contiguous else "F",
    }


def blocks(content: Json) -> list[Block]:
    functions, tables = content["functions"], content["tables"]
    headers = ["function", "result", "cases", "failures", "worst error", "tolerance"]
    rows = [
        [
            name,
            "ok" if found["ok"] else "FAILED",
            f"{found['cases']:,}",
            f"{found['failures']:,}",
            _number(found["worst"], ".2g"),
            f"{found['tolerance']:g} {found['unit']}".rstrip(),
        ]
        for name, found in functions.items()
    ]
    rows += [[name, "ok" if found["ok"] else "FAILED", *"----"] for name, found in tables.items()]
    verdict = "agrees" if content["ok"] else "does not agree"
    lacking = ", ".join(name for name in FUNCTIONS if name not in functions)
    return [
        Table(headers, rows),
        *(_failure(name, found["example"]) for name, found in functions.items() if not found["ok"]),
        *(f"{name}: {found['cause']}." for name, found in tables.items() if not found["ok"]),
        f"Not checked, since it does not offer them: {lacking}." if lacking else "",
        f"{content['implementation']} {verdict} with the reference.",
    ]


def _number(value: float | None, style: str) -> str:
    return "-" if value is None else format(value, style)


def _failure(name: str, example: Json) -> str:
    rows, row = example["input"], example["row"] or 0
    if len(rows) <= 2:
        smallest = f"is {rows}"
    else:
        smallest = f"has {counted(len(rows), 'row')}, which --json saves. Row {row} is {rows[row]}"
    return (
        f"{name} fails on {example['case']}: {example['cause']}. "
        f"The smallest failing input found {smallest}."
    )


def plots(result: Check) -> dict[str, Plot]:
    return {}


def report(result: Check) -> Report:
    content = body(result)
    return Report(TITLE, content, blocks(content), lambda: plots(result))
