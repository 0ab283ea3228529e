"""What reports are made of: tables and sentences, all of them plain text."""

import math
from typing import Any, NamedTuple, Self

from natstats.harness.wording import number
from natstats.stats.remarks import Remark, in_brief

#: Beyond this many remarks, those with the same reason share a line. The JSON lists them all.
MANY = 30


class Table(NamedTuple):
    headers: list[str]
    rows: list[list[str]]
    #: A CSV file holds one table: the one marked so, or else the first.
    main: bool = False


Block = Table | str


class Measured(str):
    """A cell with a value and its interval, which a CSV file gives as three columns."""

    numbers: tuple[float | None, ...]

    def __new__(cls, text: str, *numbers: float | None) -> Self:
        cell = super().__new__(cls, text)
        cell.numbers = numbers
        return cell


def measured(value: float | None, interval: list[float | None] | None) -> Measured:
    """The value and its interval, to the digits that the interval makes worth reading."""
    if value is None or interval is None:
        return Measured("too few patches", None, None, None)
    return Measured(_with_interval(value, *interval), value, *interval)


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


def assumptions(content: dict[str, Any]) -> list[str]:
    """What was assumed in reading a set of images."""
    return [f"Assumed for {counted(n, 'image')}: {text}." for text, n in content["assumed"].items()]


def remarks(content: dict[str, Any]) -> list[str]:
    """The files that were left out, and those that look wrong."""
    lines = []
    for key, label in (("skipped", "Skipped"), ("doubts", "Check")):
        found = [Remark(**remark) for remark in content[key]]
        in_full = (f"{path}: {reason}" for path, reason in found)
        lines += [f"{label} {line}" for line in (in_brief(found) if len(found) > MANY else in_full)]
    return lines
