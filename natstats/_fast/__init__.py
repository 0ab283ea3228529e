"""The default implementation: numba kernels, their NumPy stand-bys, and the choice among them.

Each answers to `natstats.reference`. Importing this folder does not import numba.
"""

# ruff: noqa: F401
from natstats._fast.default import (
    contrast_everywhere,
    dependence,
    histogram,
    log_density,
    nearest_binary,
    nearest_edge,
    points_at,
    voronoi_cell,
)
from natstats._fast.implementation import FAST, Implementation, load_implementation
from natstats._fast.standby import position_bins, round_for_counting, to_sphere
