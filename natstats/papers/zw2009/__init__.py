"""The claims of Zoran and Weiss (NIPS 2009, and their slides of 2010), in the slides' order."""

# isort: off
from natstats.papers.zw2009 import dependence, synthetic, learning, filters, neighbours
from natstats.papers.zw2009 import complex_cells, table, samples

__all__ = [
    "complex_cells",
    "dependence",
    "filters",
    "learning",
    "neighbours",
    "samples",
    "synthetic",
    "table",
]
