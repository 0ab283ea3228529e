"""Results for a terminal of 100 columns."""

import textwrap

from tabulate import tabulate

from natstats.harness.claim import Verdict
from natstats.report import tables
from natstats.report.document import Document, Result, document

WIDTH = 100


def printable(text: str) -> str:
    """A file's name may hold escape codes, line breaks, or bytes that are no text at all."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def _grid(table: tables.Table) -> str:
    rows = [[printable(cell) for cell in row] for row in table.rows]
    return tabulate(rows, table.headers, disable_numparse=True)


def _claim_table(claims: list[Document]) -> str:
    rows = [["claim", "data", "published", "measured [95%]", "diff", "+-tol", "verdict"]]
    for claim in claims:
        value = tables.measured(claim["measured"], claim["interval"])
        cells = tables.published(claim), value, tables.difference(claim), tables.tolerance(claim)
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
            text = f"{tables.name(claim)} ({verdict}): {prose}"
            lines += [textwrap.fill(text, WIDTH, subsequent_indent="    "), *table]
    return lines


def as_text(content: Document, *extra: str) -> str:
    """The report. Any extra lines go just before a validation's last."""
    if content["command"] != "validate":
        return (
            "\n".join(
                printable(block) if isinstance(block, str) else f"\n{_grid(block)}\n"
                for block in tables.blocks(content)
            )
            .replace("\n\n\n", "\n\n")
            .strip()
        )
    claims = content["claims"]
    parts = [_claim_table(claims), "", tables.tally(claims), "", *_explanations(claims)]
    return "\n".join([*parts, "", *extra, tables.unchecked(claims)]).replace("\n\n\n", "\n\n")


def table(result: Result) -> str:
    """The text that the command prints for this result.

    Parameters
    ----------
    result : what `validate`, `summarize`, `compare` or `likelihood_table` returned
    """
    return as_text(document(result))
