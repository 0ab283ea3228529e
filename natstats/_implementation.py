"""The four functions that every measurement on the sphere goes through."""

from collections.abc import Callable
from dataclasses import dataclass

from numpy.typing import ArrayLike

from natstats._base import Array
from natstats._fast.edge_search import NearestEdge, nearest_edge
from natstats.reference.binary import NearestBinary, binary_classes, nearest_binary
from natstats.reference.e8 import voronoi_cell, voronoi_sites
from natstats.reference.sphere import D, to_sphere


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


FAST = Implementation(
    "fast", to_sphere, voronoi_cell, nearest_edge, nearest_binary, D, voronoi_sites, binary_classes
)
