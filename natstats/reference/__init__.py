"""Both papers in plain NumPy and SciPy, in float64. This defines what is right.

Lee, Pedersen and Mumford (2003) are in `sphere`, `e8`, `edges`, `binary` and `statistics`, best
read in that order. Equations, sections and figures there are that paper's. Zoran and Weiss (2009)
are in `mixture`, `tree`, `learning` and `learners`, which cite their slides of 2010 by title. What
goes beyond both is in `numerics`. docs/walkthrough.md matches each function to its equation.
"""

from natstats.reference.binary import binary_classes, binary_patches, nearest_binary
from natstats.reference.e8 import voronoi_cell, voronoi_sites
from natstats.reference.edges import edge_patches, nearest_edge
from natstats.reference.learners import fit_ica, fit_isa, fit_tree
from natstats.reference.learning import learn_tree, paper_solver
from natstats.reference.mixture import Mixture
from natstats.reference.sphere import BASIS, D, to_sphere
from natstats.reference.statistics import fit_exponent, high_contrast, kl_divergence, volume_within
from natstats.reference.tree import Density, chow_liu, log_density

__all__ = [
    "BASIS",
    "D",
    "Density",
    "Mixture",
    "binary_classes",
    "binary_patches",
    "chow_liu",
    "edge_patches",
    "fit_exponent",
    "fit_ica",
    "fit_isa",
    "fit_tree",
    "high_contrast",
    "kl_divergence",
    "learn_tree",
    "log_density",
    "nearest_binary",
    "nearest_edge",
    "paper_solver",
    "to_sphere",
    "volume_within",
    "voronoi_cell",
    "voronoi_sites",
]
