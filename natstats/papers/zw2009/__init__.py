"""Zoran and Weiss (NIPS 2009, and their slides of 2010)."""

# The order of the imports is the order of the report, which follows the slides.
from natstats.papers.zw2009 import dependence, filters  # noqa: F401
from natstats.papers.zw2009.common import paper
from natstats.papers.zw2009.table import published_likelihoods

__all__ = ["paper", "published_likelihoods"]
