"""Zoran and Weiss (NIPS 2009, and their slides of 2010)."""

# The order of the imports is the order of the report, which follows the slides.
# isort: off
from natstats.papers.zw2009.evidence import paper
from natstats.papers.zw2009 import dependence, synthetic, learning, filters  # noqa: F401
from natstats.papers.zw2009 import neighbours, complex_cells, table, samples  # noqa: F401

__all__ = ["paper"]
