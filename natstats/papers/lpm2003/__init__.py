"""Lee, Pedersen and Mumford, International Journal of Computer Vision 54 (2003)."""

# The order of the imports is the order of the report.
# isort: off
from natstats.papers.lpm2003 import patches, cells, manifold, near_edges, binary  # noqa: F401
from natstats.papers.lpm2003.common import paper
from natstats.papers.lpm2003.drawing import published, summary_plots

__all__ = ["paper", "published", "summary_plots"]

from natstats.papers.lpm2003 import common as evidence  # noqa  # SHIM
