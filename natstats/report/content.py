"""A Report is a result as tables, sentences, figures and JSON."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from natstats.harness.paper import Plot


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
