"""Writing a report as plain text, Markdown, LaTeX or CSV."""

import csv
import io
import re
import textwrap
from collections.abc import Callable
from functools import partial
from typing import Any

from tabulate import tabulate

from natstats._base import InputError, printable
from natstats.report.content import Block, Report, Table
from natstats.report.wording import Measured

_LATEX = {character: "\\" + character for character in "&%$#_{}"}
_LATEX |= {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
_LATEX |= {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"}
# An underscore within a word is no markup. A list marker is, at the start of a line.
_MARKDOWN = re.compile(r"[\\`*\[\]<>|&#~$@]|(?<![^\W_])_|_(?![^\W_])|^[-+](?= )|:(?=//)")
_NUMBER = re.compile(r"[-+]?\d[\d,]*(\.\d+)?(e[-+]?\d+)?%?")


def _grid(table: Table, escape: Callable[[str], str], style: str) -> str:
    headers, *rows = (
        [text if isinstance(text, Measured) else escape(printable(text)) for text in row]
        for row in (table.headers, *table.rows)
    )
    return tabulate(rows, headers, style, disable_numparse=True)


def _plain(blocks: list[Block], width: int | None = None) -> str:
    def shown(block: Block) -> str:
        if isinstance(block, Table):
            return f"\n{_grid(block, str, 'simple')}\n"
        if not width or block is blocks[-1]:  # a script may read the last line
            return printable(block)
        whole_words: dict[str, Any] = {"break_long_words": False, "break_on_hyphens": False}
        return textwrap.fill(printable(block), width, subsequent_indent="    ", **whole_words)

    return re.sub(r"\n{3,}", "\n\n", "\n".join(map(shown, blocks))).strip("\n")


def _markdown_text(text: str) -> str:
    return _MARKDOWN.sub(r"\\\g<0>", text)


def _latex_text(text: str) -> str:
    # After the end of a row, LaTeX would read a bracket or a star as an option.
    guard = "{}" if text.startswith(("[", "*")) else ""
    return guard + text.translate(str.maketrans(_LATEX))


def _marked_up(escape: Callable[[str], str], style: str, blocks: list[Block]) -> str:
    return "\n\n".join(
        _grid(block, escape, style) if isinstance(block, Table) else escape(printable(block))
        for block in filter(None, blocks)
    )


def _csv(blocks: list[Block]) -> str:
    def escape(cell: str) -> str:
        text = printable(cell)
        is_formula = text.lstrip().startswith(("=", "+", "-", "@")) and not _NUMBER.fullmatch(text)
        return f"'{text}" if is_formula and text != "-" else text

    table = next(block for block in blocks if isinstance(block, Table))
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
    "markdown": partial(_marked_up, _markdown_text, "github"),
    "latex": partial(_marked_up, _latex_text, "latex_raw"),
    "csv": _csv,
}


def render(blocks: list[Block], format: str = "plain") -> str:
    if format not in _FORMATS:
        raise InputError(f"format must be one of {', '.join(_FORMATS)}, not {format!r}")
    return _FORMATS[format](blocks)


def as_text(report: Report, format: str = "plain") -> str:
    if format == "csv" and report.spreadsheet:
        return _csv([report.spreadsheet])
    return (
        _plain(report.blocks, report.width) if format == "plain" else render(report.blocks, format)
    )
