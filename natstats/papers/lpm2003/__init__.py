"""Lee, Pedersen and Mumford, International Journal of Computer Vision 54 (2003)."""

# The order of the imports is the order of the report.
# isort: off
from natstats.papers.lpm2003.evidence import paper
from natstats.papers.lpm2003 import haar, patches, sphere, lattice, cells  # noqa: F401
from natstats.papers.lpm2003 import manifold, tube, near_edges, along_edges  # noqa: F401
from natstats.papers.lpm2003 import robustness, binary, clusters, classes  # noqa: F401

__all__ = ["paper"]
