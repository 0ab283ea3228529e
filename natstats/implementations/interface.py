"""What an implementation offers, and the default one."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from numpy.typing import ArrayLike

from natstats import reference
from natstats._base import Array
from natstats._fast import nearest_binary, nearest_edge, voronoi_cell
from natstats._fast.standby import to_sphere
from natstats.reference.binary import NearestBinary
from natstats.reference.edges import NearestEdge

FUNCTIONS = ("to_sphere", "voronoi_cell", "nearest_edge", "nearest_binary")
TABLES = ("D", "voronoi_sites", "binary_classes")


@dataclass(frozen=True, eq=False)
class Implementation:
    """Someone's version of the searches, behind natstats's own signatures and order of cells."""

    name: str
    to_sphere: Callable[[ArrayLike], Array]
    voronoi_cell: Callable[[ArrayLike], Array]
    nearest_edge: Callable[[ArrayLike], NearestEdge]
    nearest_binary: Callable[[ArrayLike], NearestBinary]
    #: As the implementation gives them, for the analytic checks.
    D: Array
    voronoi_sites: Callable[[], Array]
    binary_classes: Callable[[], Array]
    #: The names that are its own. The others are those of FAST.
    offers: tuple[str, ...] = FUNCTIONS + TABLES
    #: Its functions without the adapters' copies and checks, for timing.
    unwrapped: dict[str, Callable[[Array], Any]] = field(default_factory=dict)


FAST = Implementation(
    "fast",
    to_sphere,
    voronoi_cell,
    nearest_edge,
    nearest_binary,
    reference.D,
    reference.voronoi_sites,
    reference.binary_classes,
)
