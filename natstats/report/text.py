"""Reports as plain text, Markdown, LaTeX or CSV. In each, a user's names stay text."""

import csv
import io
import re
import textwrap
from collections.abc import Callable
from typing import Any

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


def _plain(blocks: list[Block], width: int | None = None) -> str:
    def shown(block: Block) -> str:
        if isinstance(block, Table):
            return f"\n{_fitted(block, width) if width else _grid(block, str, 'simple')}\n"
        if not width:
            return printable(block)
        whole_words: dict[str, Any] = {"break_long_words": False, "break_on_hyphens": False}
        return textwrap.fill(printable(block), width, subsequent_indent="    ", **whole_words)

    return re.sub(r"\n{3,}", "\n\n", "\n".join(map(shown, blocks))).strip("\n")


def _fitted(table: Table, width: int) -> str:
    """If the table is too wide, its longest first cells get a line to themselves."""
    rule = _grid(table, str, "simple").splitlines()[1]
    room = max(len(rule.split()[0]) - max(len(rule) - width, 0), 20)
    rows, own_lines = [], {}
    for number, (first, *rest) in enumerate([table.headers, *table.rows]):
        if len(first) + 2 * (number == 0) > room:  # tabulate pads a header
            own_lines[number + (number > 0)], first = printable(first) + "\n", ""
        rows.append([first, *rest])
    lines = _grid(Table(rows[0], rows[1:]), str, "simple").splitlines()
    return "\n".join(own_lines.get(number, "") + line for number, line in enumerate(lines))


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


_FORMATS: dict[str, Callable[[list[Block]], str]] = {
    "plain": _plain,
    "markdown": _markdown,
    "latex": _latex,
    "csv": _csv,
}


def render(blocks: list[Block], format: str = "plain") -> str:
    if format not in _FORMATS:
        raise InputError(f"format must be one of {', '.join(_FORMATS)}, not {format!r}")
    return _FORMATS[format](blocks)


def as_text(result: Result, content: Document, format: str = "plain") -> str:
    """The report of a result, whose `document` is `content`."""
    view = view_of(result)
    if format == "csv" and hasattr(view, "spreadsheet"):
        return _csv([view.spreadsheet(content)])
    if format == "plain":
        return _plain(view.blocks(content), getattr(view, "WIDTH", None))
    return render(view.blocks(content), format)


def table(result: Result, *, format: str = "plain") -> str:
    """The text that the command prints for this result.

    Parameters
    ----------
    result : what `validate`, `summarize`, `compare`, `rank` or the like returned
    format : {"plain", "markdown", "latex", "csv"}
        CSV holds the main table alone, with each interval's ends in columns of their own.
    """
    return as_text(result, document(result), format)
