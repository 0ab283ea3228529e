"""Reading files and arrays, and drawing patches from them. A `ReadLog` records how that went."""

import warnings
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from natstats._base import InputError

_NAMES_SHOWN = 5


class Remark(NamedTuple):
    path: str
    reason: str


@dataclass(kw_only=True, eq=False, repr=False)
class ReadLog:
    """What was assumed, skipped and doubted in reading some images.

    Attributes
    ----------
    assumed : dict
        Each assumption made in reading, and for how many images.
    skipped, doubts : list of (path, reason)
        The files that were left out, and those that were used but look wrong.
    """

    assumed: Counter[str] = field(default_factory=Counter, repr=False)
    skipped: list[Remark] = field(default_factory=list, repr=False)
    doubts: list[Remark] = field(default_factory=list, repr=False)

    def assume(self, text: str) -> None:
        self.assumed[text] += 1

    def doubt(self, reason: str, path: str = "") -> None:
        self.doubts.append(Remark(path, reason))

    def extend(self, other: "ReadLog", name: str = "") -> None:
        """Add another log. Those of its doubts that name no file are about `name`."""
        self.assumed.update(other.assumed)
        self.skipped += other.skipped
        self.doubts += [Remark(path or name, reason) for path, reason in other.doubts]

    def warnings(self) -> list[str]:
        return [f"skipped {line}" for line in in_brief(self.skipped)] + in_brief(self.doubts)

    def warn(self) -> None:
        """Give one warning for a whole call of a public function."""
        if lines := self.warnings():
            warnings.warn("\n  ".join(lines), stacklevel=3)

    def nothing_usable(self) -> InputError:
        if len(self.skipped) == 1:
            return InputError("{}: {}".format(*self.skipped[0]))
        lines = "".join(f"\n  {line}" for line in in_brief(self.skipped))
        return InputError(f"no usable image was found{':' if lines else ''}{lines}")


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
