"""The record of what was assumed, skipped and found suspicious in reading some images."""

import re
import warnings
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from natstats._base import InputError, without_numbers

#: How an image's light was found: through a curve, by a declaration that needs none, or by taking
#: it as linear for want of one. It is "unknown" where a summary does not tell those two apart.
EncodingKind = Literal["curve", "declared", "undeclared", "unknown"]
COPY = "it is an identical copy of another image of the set, and is not counted again"
_NAMES_SHOWN = 5
#: How each reason starts that goes on to quote the user's data, and what is stored in its place.
_QUOTING = {
    r"it holds several arrays": "it holds several arrays; name one with --variable",
    r"it has no image named": "it has no image of the name that --variable gives",
    r"it holds .* values, not real numbers": "it holds values that are not real numbers",
    r"it cannot be converted to an array": "it cannot be converted to an array",
    r"it is a .*, and not an image, an array": "it is not an image, an array or a path",
}


class Remark(NamedTuple):
    path: str
    reason: str

    def without_names(self) -> str:
        """The reason, without the names of any arrays, channels, fields or classes."""
        plain = (text for start, text in _QUOTING.items() if re.match(start, self.reason))
        return next(plain, self.reason)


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
    encodings: set[EncodingKind] = field(default_factory=set, repr=False)
    #: The whites that were guessed for values that declare none.
    guessed_whites: set[int] = field(default_factory=set, repr=False)

    def assume(self, text: str) -> None:
        self.assumed[text] += 1

    def doubt(self, reason: str, path: str = "") -> None:
        self.doubts.append(Remark(path, reason))

    def extend(self, other: "ReadLog", name: str = "") -> None:
        """Add another log. Those of its doubts that name no file are about `name`."""
        self.assumed.update(other.assumed)
        self.encodings |= other.encodings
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


def in_brief(remarks: Iterable[Remark]) -> list[str]:
    """One line for each remark, except that many of one kind share the line of the first."""
    kinds: dict[str, list[Remark]] = {}
    for remark in remarks:
        kinds.setdefault(without_numbers(remark.reason), []).append(remark)
    lines = []
    for alike in kinds.values():
        if (rest := len(alike) - _NAMES_SHOWN) > 0:
            names = ", ".join(remark.path for remark in alike[:_NAMES_SHOWN])
            alike = [Remark(f"{names} and {rest:,} more", alike[0].reason)]
        lines += [f"{path}: {reason}" for path, reason in alike]
    return lines
