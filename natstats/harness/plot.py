"""A figure that is ready to be drawn."""

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Plot(NamedTuple):
    draw: Callable[["Figure"], None]
    #: A sentence or two on what it shows.
    caption: str
    #: The data sets that were out of reach, and for which it shows stand-ins.
    stand_ins: tuple[str, ...] = ()
    #: The paper's name and the topic that it belongs to, in a validation.
    topic: tuple[str, str] | None = None
