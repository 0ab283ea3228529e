"""Text for people: safe names, short numbers, and messages on standard error."""

import re
import sys
from contextlib import suppress


def printable(text: str) -> str:
    """A file's name may hold escape codes, line breaks, or bytes that are no text at all."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def say(message: str) -> None:
    with suppress(OSError):  # with standard error full, the exit status must still be right
        print("natstats: " + "\n  ".join(map(printable, message.split("\n  "))), file=sys.stderr)


def number(value: float, digits: int = 4) -> str:
    text = f"{value:,.0f}" if 1e4 <= abs(value) < 1e6 else f"{value + 0.0:.{digits}g}"
    return text.replace("e+0", "e").replace("e-0", "e-")


def counted(n: int, noun: str) -> str:
    return f"1 {noun}" if n == 1 else f"{n:,} {noun}s"


def without_numbers(message: str) -> str:
    """What warnings of one kind have in common."""
    return re.sub(r"\d+([,.e+-]+\d+)*", "", message)
