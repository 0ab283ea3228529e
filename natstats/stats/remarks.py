"""What is said about the images that were left out, and about those that look wrong."""

import warnings
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from natstats._base import InputError

_NAMES_SHOWN = 5


class Remark(NamedTuple):
    path: str
    reason: str


class Log(Protocol):
    """A result that records what was assumed, skipped and doubted in reading its images."""

    assumed: Counter[str]
    skipped: list[Remark]
    doubts: list[Remark]


@dataclass
class Notebook:
    """A Log and nothing more."""

    assumed: Counter[str] = field(default_factory=Counter)
    skipped: list[Remark] = field(default_factory=list)
    doubts: list[Remark] = field(default_factory=list)


def _some_of(names: list[str]) -> str:
    rest = len(names) - _NAMES_SHOWN
    return ", ".join(names[:_NAMES_SHOWN]) + (f" and {rest:,} more" if rest > 0 else "")


def in_brief(remarks: Iterable[Remark]) -> list[str]:
    """One line for each remark, except that many with the same reason share a line."""
    names: dict[str, list[str]] = {}
    for path, reason in remarks:
        names.setdefault(reason, []).append(path)
    return [
        f"{subject}: {reason}"
        for reason, paths in names.items()
        for subject in (paths if len(paths) <= _NAMES_SHOWN else [_some_of(paths)])
    ]


def warn_of(skipped: Iterable[Remark], doubts: Iterable[Remark]) -> None:
    """Give one warning for a whole call of a public function."""
    if lines := [f"skipped {line}" for line in in_brief(skipped)] + in_brief(doubts):
        warnings.warn("\n  ".join(lines), stacklevel=3)


def nothing_usable(skipped: list[Remark]) -> InputError:
    if len(skipped) == 1:
        return InputError("{}: {}".format(*skipped[0]))
    lines = "".join(f"\n  {line}" for line in in_brief(skipped))
    return InputError(f"no usable image was found{':' if skipped else ''}{lines}")


class Copies:
    """Finds the images that are the same, by a hash of what was drawn from each."""

    #: Beyond this many different images, new ones are not remembered, so that memory stays flat.
    LIMIT = 100_000

    def __init__(self) -> None:
        self._first: dict[bytes, str] = {}
        self._later: dict[bytes, list[str]] = {}

    def add(self, name: str, digest: bytes) -> None:
        if digest in self._first:
            self._later.setdefault(digest, []).append(name)
        elif len(self._first) < self.LIMIT:
            self._first[digest] = name

    def doubts(self, consequence: str) -> list[Remark]:
        return [
            Remark(
                self._first[digest],
                f"{1 + len(names):,} of the images are identical copies of one picture "
                f"(this and {_some_of(names)}), {consequence}",
            )
            for digest, names in self._later.items()
        ]
