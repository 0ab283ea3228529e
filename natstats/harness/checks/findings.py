"""What a check finds."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple


class Example(NamedTuple):
    """An input on which a function fails."""

    case: str
    cause: str
    arguments: tuple[Any, ...]
    #: The row of the first argument that is wrong, or None if the call failed as a whole.
    row: int | None = None
    #: What the reference and the function give for that row, as lists and dicts.
    expected: Any = None
    got: Any = None


class FunctionCheck(NamedTuple):
    """What was found of one function. Where each row has its own answer, rows are counted."""

    cases: int
    failures: int
    #: The largest error that has a size, or None if no call returned.
    worst: float | None
    tolerance: float
    unit: str
    #: The smallest failing input that was found, and the failure with the largest error.
    example: Example | None = None
    worst_example: Example | None = None
    #: Another convention under which it would be right, in words.
    convention: str | None = None

    @property
    def ok(self) -> bool:
        return not self.failures

    @property
    def fault(self) -> str:
        if self.example is None:
            return ""
        hint = f"; {self.convention}" if self.convention else ""
        return f"fails on {self.example.case}: {self.example.cause}{hint}"


@dataclass(frozen=True)
class Check:
    """The result of `check`."""

    implementation: str
    offers: tuple[str, ...]
    functions: dict[str, FunctionCheck]
    #: For each of D, voronoi_sites and binary_classes that it offers, what is wrong or None.
    tables: dict[str, str | None]
    quick: bool = False
    #: Those that --tolerance has set, by function.
    tolerances: dict[str, float] = field(default_factory=dict)

    @property
    def faults(self) -> dict[str, str]:
        """What is wrong with each function or table that is."""
        functions = {name: found.fault for name, found in self.functions.items() if not found.ok}
        return functions | {name: f"is wrong: {x}" for name, x in self.tables.items() if x}

    @property
    def ok(self) -> bool:
        return not self.faults
