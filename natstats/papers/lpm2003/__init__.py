"""Lee, Pedersen and Mumford, International Journal of Computer Vision 54 (2003)."""

# The order of the imports is the order of the report.
# isort: off
from natstats.papers.lpm2003 import patches, cells, manifold, near_edges, robustness, binary  # noqa: F401
from natstats.papers.lpm2003.common import paper
from natstats.papers.lpm2003.drawing import SUMMARY_FIGURES, published, summary_plots

__all__ = ["SUMMARY_FIGURES", "paper", "published", "summary_plots"]
