"""A `Report` is a result as tables, sentences, figures and JSON. Here it is written as text."""

import csv
import io
import json
import math
import platform
import re
import textwrap
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from importlib.metadata import PackageNotFoundError, version
from typing import Any, NamedTuple, Self

from tabulate import tabulate

from natstats._base import InputError, number, printable
from natstats.harness.claim import Plot
from natstats.images import ReadLog, in_brief

JSON_FORMAT = 1
_PACKAGES = ("natstats", "numpy", "scipy", "numba", "scikit-learn", "scikit-image")
#: Beyond this many remarks, those with the same reason share a line. The JSON lists them all.
MANY = 30


class Table(NamedTuple):
    headers: list[str]
    rows: list[list[str]]


Block = Table | str
#: What is written as JSON. Nothing reads it back.
Json = dict[str, Any]


@dataclass
class Report:
    #: The heading of the page.
    title: str
    #: The keys that are particular to this result, `command` among them.
    json: Json
    #: The tables and sentences, for the terminal and the page alike.
    blocks: list[Block]
    #: Gives the figures by their public names. It is called only if some are wanted.
    plots: Callable[[], dict[str, Plot]] = dict
    #: What a CSV file holds, if not the first table.
    spreadsheet: Table | None = None
    #: For standard error, where the blocks are not in plain sight.
    warnings: list[str] = field(default_factory=list)
    #: Sentences on the data, for the foot of the page.
    provenance: list[str] = field(default_factory=list)
    #: Sentences in plain text are wrapped at this many columns.
    width: int | None = None
    #: A page other than the blocks above the figures, and what that template is given.
    template: str = "result.html"
    context: dict[str, Any] = field(default_factory=dict)


def report_of(result: object) -> Report:
    """The report of anything that a public function returns."""
    from natstats.report import code, leaderboard, ranking, sets, validation

    builders: dict[type, Callable[[Any], Report]] = {
        sets.Summary: sets.summary_report,
        sets.Comparison: sets.comparison_report,
        sets.LikelihoodTable: sets.likelihood_report,
        ranking.Ranking: ranking.report,
        validation.Validation: validation.report,
        leaderboard.Leaderboard: leaderboard.report,
        code.Check: code.check_report,
    }
    for kind, build in builders.items():
        if isinstance(result, kind):
            return build(result)
    raise InputError(f"expected a result of natstats, not {type(result).__name__}")


def versions() -> dict[str, str]:
    def of(package: str) -> str:
        try:
            return version(package)
        except PackageNotFoundError:
            return "not installed"

    return {"python": platform.python_version()} | {name: of(name) for name in _PACKAGES}


def interval_of(estimate: Sequence[float]) -> list[float | None]:
    """An end is null where one image is all there is, and so nothing bounds it."""
    return [end if math.isfinite(end) else None for end in estimate[1:]]


def estimate_of(estimate: Sequence[float] | None) -> Json:
    if estimate is None or not math.isfinite(estimate[0]):
        return {"value": None, "interval": None}
    return {"value": estimate[0], "interval": interval_of(estimate)}


def remarks_of(log: ReadLog) -> Json:
    return {key: [each._asdict() for each in getattr(log, key)] for key in ("skipped", "doubts")}


class Measured(str):
    """A cell with a value and its interval, which a CSV file gives as three columns."""

    numbers: tuple[float | None, ...]

    def __new__(cls, text: str, *numbers: float | None) -> Self:
        made = super().__new__(cls, text)
        made.numbers = numbers
        return made


def cell(estimate: Sequence[float] | None) -> Measured:
    """A (value, low, high), to the digits that the interval makes worth reading."""
    if estimate is None or not math.isfinite(estimate[0]):
        return Measured("too few patches", None, None, None)
    value, (low, high) = estimate[0], interval_of(estimate)
    return Measured(_with_interval(value, low, high), value, low, high)


def _with_interval(value: float, low: float | None, high: float | None) -> str:
    if low is None or high is None:
        return f"{number(value, 3)} [unbounded]"
    if low == high:
        return number(value)
    places = min(max(math.ceil(-math.log10((high - low) / 6)), int(abs(value) < 1000)), 4)
    shown, low_text, high_text = (f"{x:z.{places}f}" for x in (value, low, high))
    return f"{shown} [{low_text}, {high_text}]"


def counted(n: int, noun: str) -> str:
    return f"{n:,} {noun}{'s' * (n != 1)}"


def assumptions(assumed: Mapping[str, int]) -> list[str]:
    return [f"Assumed for {counted(n, 'image')}: {text}." for text, n in assumed.items()]


def missing_pixels(percent: float | None) -> str:
    if percent is None:
        return "A summary before format 3 cannot tell how many pixels were missing."
    return f"{percent:.2f}% of the pixels are missing."


def remarks(log: ReadLog) -> list[str]:
    """The files that were left out, and those that look wrong."""
    lines = []
    for label, found in (("Skipped", log.skipped), ("Check", log.doubts)):
        in_full = (f"{path}: {reason}" for path, reason in found)
        lines += [f"{label} {line}" for line in (in_brief(found) if len(found) > MANY else in_full)]
    return lines


def protocol_table(protocol: Mapping[str, object]) -> Table:
    return Table(["protocol", ""], [[k.replace("_", " "), str(v)] for k, v in protocol.items()])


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
        if not width:
            return printable(block)
        whole_words: dict[str, Any] = {"break_long_words": False, "break_on_hyphens": False}
        return textwrap.fill(printable(block), width, subsequent_indent="    ", **whole_words)

    return re.sub(r"\n{3,}", "\n\n", "\n".join(map(shown, blocks))).strip("\n")


def _markdown_text(text: str) -> str:
    return _MARKDOWN.sub(r"\\\g<0>", text)


def _latex_text(text: str) -> str:
    # After the end of a row, LaTeX would read a bracket or a star as an option.
    return "{}" * text.startswith(("[", "*")) + text.translate(str.maketrans(_LATEX))


def _marked_up(escape: Callable[[str], str], style: str, blocks: list[Block]) -> str:
    return "\n\n".join(
        _grid(block, escape, style) if isinstance(block, Table) else escape(printable(block))
        for block in filter(None, blocks)
    )


def _csv(blocks: list[Block]) -> str:
    def escape(cell: str) -> str:
        text = printable(cell)
        is_formula = text.lstrip().startswith(("=", "+", "-", "@")) and not _NUMBER.fullmatch(text)
        return "'" * (is_formula and text != "-") + text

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


def as_json(report: Report, seed: int | None = None) -> str:
    content = {"format": JSON_FORMAT, "versions": versions(), "seed": seed, **report.json}
    return json.dumps(content, indent=1, allow_nan=False) + "\n"


def table(result: object, *, format: str = "plain") -> str:
    """The text that the command prints for this result.

    Parameters
    ----------
    result : what `validate`, `summarize`, `compare`, `rank` or the like returned
    format : {"plain", "markdown", "latex", "csv"}
        CSV holds the main table alone, with each interval's ends in columns of their own.
    """
    return as_text(report_of(result), format)
