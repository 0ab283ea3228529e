"""The kernels and their NumPy stand-bys, which answer to `natstats.reference`.

Importing this folder does not import numba.
"""

from natstats._fast.dispatch import (
    contrast_everywhere,
    dependence,
    em,
    energies,
    histogram,
    jackknifed_betas,
    log_density,
    nearest_binary,
    nearest_edge,
    points_at,
    slope_function,
    voronoi_cell,
)
from natstats._fast.self_checks import EDGE_TOLERANCE
from natstats._fast.standby import position_bins, round_for_counting, to_sphere

__all__ = [
    "EDGE_TOLERANCE",
    "contrast_everywhere",
    "dependence",
    "em",
    "energies",
    "histogram",
    "jackknifed_betas",
    "log_density",
    "nearest_binary",
    "nearest_edge",
    "points_at",
    "position_bins",
    "round_for_counting",
    "slope_function",
    "to_sphere",
    "voronoi_cell",
]
