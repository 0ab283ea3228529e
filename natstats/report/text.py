"""Reports as plain text, Markdown, LaTeX or CSV. In each, a user's names stay text."""

import csv
import io
import re
from collections.abc import Callable

from tabulate import tabulate

from natstats._base import InputError
from natstats.harness.wording import printable
from natstats.report.document import document
from natstats.report.tables import Block, Measured, Table
from natstats.report.views import Document, Result, view_of

_LATEX = {character: "\\" + character for character in "&%$#_{}"}
_LATEX |= {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
_LATEX |= {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"}
# An underscore within a word is no markup. A list marker is, at the start of a line.
_MARKDOWN = re.compile(r"[\\`*\[\]<>|&#~$@]|(?<![^\W_])_|_(?![^\W_])|^[-+](?= )|:(?=//)")
_NUMBER = re.compile(r"[-+]?\d[\d,]*(\.\d+)?(e[-+]?\d+)?%?")


def _grid(table: Table, escape: Callable[[str], str], style: str) -> str:
    headers, *rows = (
        [cell if isinstance(cell, Measured) else escape(printable(cell)) for cell in row]
        for row in (table.headers, *table.rows)
    )
    return tabulate(rows, headers, style, disable_numparse=True)


def _plain(blocks: list[Block]) -> str:
    parts = (
        f"\n{_grid(b, str, 'simple')}\n" if isinstance(b, Table) else printable(b) for b in blocks
    )
    return re.sub(r"\n{3,}", "\n\n", "\n".join(parts)).strip("\n")


def _markdown(blocks: list[Block]) -> str:
    def escape(text: str) -> str:
        return _MARKDOWN.sub(r"\\\g<0>", text)

    return "\n\n".join(
        _grid(b, escape, "github") if isinstance(b, Table) else escape(printable(b))
        for b in blocks
        if b
    )


def _latex(blocks: list[Block]) -> str:
    def escape(text: str) -> str:
        # After the end of a row, LaTeX would read a bracket or a star as an option.
        return "{}" * text.startswith(("[", "*")) + text.translate(str.maketrans(_LATEX))

    return "\n\n".join(
        _grid(b, escape, "latex_raw") if isinstance(b, Table) else escape(printable(b))
        for b in blocks
        if b
    )


def _csv(blocks: list[Block]) -> str:
    def escape(cell: str) -> str:
        text = printable(cell)
        is_formula = text.lstrip().startswith(("=", "+", "-", "@")) and not _NUMBER.fullmatch(text)
        return "'" * (is_formula and text != "-") + text

    table = max((block for block in blocks if isinstance(block, Table)), key=lambda t: t.main)
    columns: list[list[object]] = []
    for header, *cells in zip(table.headers, *table.rows, strict=True):
        if not any(isinstance(cell, Measured) for cell in cells):
            columns.append([escape(cell) for cell in (header, *cells)])
            continue
        name = escape(header.removesuffix(" [95%]"))
        numbers = [c.numbers if isinstance(c, Measured) else (escape(c), None, None) for c in cells]
        columns += map(list, zip((name, f"{name} low", f"{name} high"), *numbers, strict=True))
    csv.writer(text := io.StringIO(), lineterminator="\n").writerows(zip(*columns, strict=True))
    return text.getvalue().rstrip("\n")


_FORMATS = {"plain": _plain, "markdown": _markdown, "latex": _latex, "csv": _csv}


def render(blocks: list[Block], format: str = "plain") -> str:
    if format not in _FORMATS:
        raise InputError(f"format must be one of {', '.join(_FORMATS)}, not {format!r}")
    return _FORMATS[format](blocks)


def as_text(result: Result, content: Document, format: str = "plain") -> str:
    """The report of a result, whose `document` is `content`."""
    return render(view_of(result).blocks(content), format)


def table(result: Result, *, format: str = "plain") -> str:
    """The text that the command prints for this result.

    Parameters
    ----------
    result : what `validate`, `summarize`, `compare`, `rank` or the like returned
    format : {"plain", "markdown", "latex", "csv"}
        CSV holds the main table alone, with each interval's ends in columns of their own.
    """
    return as_text(result, document(result), format)
