"""The cells and sentences that several reports share."""

import math
from collections.abc import Mapping, Sequence
from typing import Self

from natstats._base import counted, number
from natstats.images import ReadLog, in_brief
from natstats.report.content import Table
from natstats.report.json_output import interval_of

#: Beyond this many remarks, those with the same reason share a line. The JSON lists them all.
MANY = 30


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


def assumptions(assumed: Mapping[str, int]) -> list[str]:
    return [f"Assumed for {counted(n, 'image')}: {text}." for text, n in assumed.items()]


def missing_pixels(percent: float | None) -> str:
    if percent is None:
        return "The summary does not record how many pixels were missing."
    return f"{percent:.2f}% of the pixels are missing."


def what_statistics_see(kind: str) -> str:
    """For a verdict that rests on the sets' statistics, and not on their pixels."""
    if kind == "optical":
        return (
            "the statistics of 3x3 patches of luminance, which ignore colour, brightness and "
            "which way is up"
        )
    return "the statistics of 3x3 patches of depth, which ignore its unit and which way is up"


def remarks(log: ReadLog) -> list[str]:
    """The files that were left out, and those that look wrong."""
    lines = []
    for label, found in (("Skipped", log.skipped), ("Check", log.doubts)):
        in_full = (f"{path}: {reason}" for path, reason in found)
        lines += [f"{label} {line}" for line in (in_brief(found) if len(found) > MANY else in_full)]
    return lines


def protocol_table(protocol: Mapping[str, object]) -> Table:
    return Table(["protocol", ""], [[k.replace("_", " "), str(v)] for k, v in protocol.items()])
