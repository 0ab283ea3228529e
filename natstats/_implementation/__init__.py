"""Which code runs a search: the kernels, the reference, or a module of the user's."""

from natstats._implementation.modules import FAST, Implementation, load_implementation
from natstats._implementation.searches import nearest_binary, nearest_edge, voronoi_cell
from natstats.reference.sphere import to_sphere

__all__ = [
    "FAST",
    "Implementation",
    "load_implementation",
    "nearest_binary",
    "nearest_edge",
    "to_sphere",
    "voronoi_cell",
]
