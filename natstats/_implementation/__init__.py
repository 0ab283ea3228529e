"""Which code runs a search: the kernels, the reference, or a module of the user's."""

from natstats._implementation.modules import FAST, Implementation, load_implementation
from natstats._implementation.searches import nearest_binary, nearest_edge, voronoi_cell
from natstats.reference.binary import NearestBinary
from natstats.reference.edge_distance import NearestEdge
from natstats.reference.sphere import coordinates, d_norm, to_sphere

__all__ = [
    "FAST",
    "Implementation",
    "NearestBinary",
    "NearestEdge",
    "coordinates",
    "d_norm",
    "load_implementation",
    "nearest_binary",
    "nearest_edge",
    "to_sphere",
    "voronoi_cell",
]
