"""Lee, Pedersen and Mumford, International Journal of Computer Vision 54 (2003)."""

# The order of the imports is the order of the report.
# isort: off
from natstats.papers.lpm2003 import haar, patches, sphere, lattice, cells  # noqa: F401
from natstats.papers.lpm2003 import manifold, tube, optical, robustness  # noqa: F401
from natstats.papers.lpm2003 import binary, clusters, classes  # noqa: F401
