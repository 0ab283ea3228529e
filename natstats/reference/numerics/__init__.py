"""What goes beyond the papers. A first reading can skip this folder.

It checks input, keeps memory in bounds, and makes results more exact than the papers needed.
"""

from natstats.reference.numerics.arrays import (
    as_floats,
    as_points,
    built_once,
    check_contrast,
    exactly_white,
    in_chunks,
    no_direction,
    pooled,
)
from natstats.reference.numerics.cell_volume import large_cell_volume
from natstats.reference.numerics.em import limit_of_em

__all__ = [
    "as_floats",
    "as_points",
    "built_once",
    "check_contrast",
    "exactly_white",
    "in_chunks",
    "large_cell_volume",
    "limit_of_em",
    "no_direction",
    "pooled",
]
