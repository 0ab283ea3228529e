"""How a Validation is shown."""

import textwrap
from collections import Counter

from natstats.harness.claim import Verdict
from natstats.harness.plot import Plot
from natstats.harness.registry import DATASETS
from natstats.harness.runner import Row, Validation
from natstats.report.document import estimate_of, interval_of
from natstats.report.tables import Block, measured
from natstats.report.views import Document

TITLE = "Claims"
WIDTH = 100


def _claim(row: Row) -> Document:
    claim, measurement = row.claim, row.measurement
    return {
        "id": claim.id,
        "dataset": row.dataset or None,
        "topic": claim.topic,
        "where": claim.where,
        "statement": claim.statement,
        "unit": claim.unit,
        "relation": claim.relation,
        "published": claim.value,
        "printed": claim.published,
        "measured": measurement.estimate.value,
        "interval": interval_of(measurement.estimate),
        "difference": measurement.estimate.value - claim.value,
        "tolerance": row.tolerance,
        "tolerance_parts": row.band,
        "control": {"name": claim.control, **estimate_of(measurement.control)}
        if claim.control
        else None,
        "verdict": row.verdict.value,
        "expected": row.expected and row.expected.value,
        "note": row.note.strip(),
        "caveat": row.caveat,
    }


def body(result: Validation) -> Document:
    data = {
        name: {
            **(DATASETS[name]._asdict() if files else {"what": "your own copy"}),
            "sha256": files,
        }
        for name, files in result._data.items()
    }
    claims = [_claim(row) for row in result._rows]
    return {
        "command": "validate",
        "seed": result.seed,
        "full": result.full,
        "data": data,
        "claims": claims,
    }


def _brief(value: float) -> str:
    if 100 <= abs(value) < 1e4:
        return f"{value:.0f}"
    text = f"{value:.1e}" if abs(value) < 1e-3 else f"{value:.2g}"
    return text.replace(".0e", "e").replace("e+0", "e").replace("e-0", "e-")


def name(claim: Document) -> str:
    return claim["id"] + (f":{claim['dataset']}" if claim["dataset"] else "")


def published(claim: Document) -> str:
    return ("" if claim["relation"] == "=" else claim["relation"] + " ") + claim["printed"]


def tolerance(claim: Document) -> str:
    if claim["relation"] != "=":
        return "bound"
    return _brief(claim["tolerance"]) if claim["tolerance"] else "exact"


def difference(claim: Document) -> str:
    shift = claim["difference"]
    return "0" if abs(shift) < 1e-7 else ("+" if shift > 0 else "") + _brief(shift)


def tally(claims: list[Document]) -> str:
    found = Counter(claim["verdict"] for claim in claims)
    return (
        f"{len(claims)} row{'s' * (len(claims) > 1)}: "
        + ", ".join(f"{found[v]} {v}" for v in Verdict if found[v])
        + "."
    )


def unchecked(claims: list[Document]) -> str:
    found = Counter(claim["verdict"] for claim in claims)
    causes = {
        Verdict.STAND_IN: "on stand-ins",
        Verdict.NOT_RUN: "not run",
    }
    reasons = [f"{found[verdict]} {cause}" for verdict, cause in causes.items() if found[verdict]]
    if not reasons:
        return "Every claim that ran was checked against the papers."
    total = sum(found[verdict] for verdict in causes)
    count = f"{total} of {len(claims)} claims were not checked against the papers"
    return f"{count}: {', '.join(reasons)}."


def _claim_table(claims: list[Document]) -> str:
    rows = [["claim", "data", "published", "measured [95%]", "diff", "+-tol", "verdict"]]
    for claim in claims:
        value = measured(claim["measured"], claim["interval"])
        cells = published(claim), value, difference(claim), tolerance(claim)
        rows.append([claim["id"], claim["dataset"] or "", *cells, claim["verdict"]])
    # Seven columns fit only if a long cell may run on into the blanks of the next.
    lines = []
    for row in rows:
        line = row[0]
        for cell, stop in zip(row[1:], (28, 40, 50, 73, 81, 88), strict=True):
            line = f"{line.rstrip()} ".ljust(stop) + cell
        if len(line) > WIDTH:
            line = f"{row[0]}\n" + "".join(
                map(str.ljust, ["", *row[1:]], (28, 12, 10, 23, 8, 7, 0))
            )
        lines.append(line)
    return "\n".join([lines[0], "-" * WIDTH, *lines[1:]])


def _explanations(claims: list[Document]) -> list[str]:
    lines = []
    for claim in claims:
        if claim["verdict"] != Verdict.STAND_IN and (
            claim["verdict"] != Verdict.REPRODUCED or claim["caveat"]
        ):
            surprise = claim["expected"] not in (None, claim["verdict"])
            verdict = claim["verdict"] + (f", but EXPECTED {claim['expected']}" if surprise else "")
            prose, *table = claim["note"].split("\n")
            text = f"{name(claim)} ({verdict}): {prose}"
            lines += [textwrap.fill(text, WIDTH, subsequent_indent="    "), *table]
    return lines


def blocks(content: Document) -> list[Block]:
    claims = content["claims"]
    parts = [_claim_table(claims), "", tally(claims), "", *_explanations(claims), unchecked(claims)]
    return list("\n".join(parts).splitlines())


def plots(result: Validation) -> dict[str, Plot]:
    from natstats.report.old_figures.sheets import of_validation, sheets

    return sheets(of_validation(result))
