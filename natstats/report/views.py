"""Each kind of result has a module here that says how it is shown."""

from importlib import import_module
from typing import Any, Protocol, cast

from natstats._base import InputError
from natstats.harness.plot import Plot
from natstats.report.tables import Block

#: What `validate`, `summarize`, `compare` and the like return.
Result = Any
#: A result as JSON holds it.
Document = dict[str, Any]

#: By the name of the result's class, so that one command need not import the others' code.
_MODULES = {
    "Validation": "validation",
    "Check": "check",
    "Summary": "analysis",
    "Comparison": "comparison",
    "Ranking": "ranking",
    "LikelihoodTable": "likelihood",
    "Leaderboard": "leaderboard",
}


class View(Protocol):
    """A view may also have its own `TEMPLATE`, a `WIDTH` to fit, and a `spreadsheet` for CSV."""

    #: The heading of the page.
    TITLE: str

    def body(self, result: Result) -> Document:
        """The keys of the JSON that are particular to this result."""

    def blocks(self, content: Document) -> list[Block]:
        """The tables and sentences of the report, for the terminal and the page alike."""

    def plots(self, result: Result) -> dict[str, Plot]:
        """The figures, by their public names."""


def view_of(result: Result) -> View:
    for kind in type(result).__mro__:
        if kind.__module__.startswith("natstats.") and kind.__name__ in _MODULES:
            return cast(View, import_module(f"natstats.report.{_MODULES[kind.__name__]}"))
    raise _NotAResult(f"expected a result of natstats, not {type(result).__name__}")


class _NotAResult(InputError, TypeError):
    """Callers catch either kind."""
