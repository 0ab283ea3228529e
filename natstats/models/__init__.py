"""The density models of Zoran and Weiss (2009 and 2011), as scikit-learn estimators."""

from natstats.models._estimators import ISA, MarginalICA, MarginalPCA, TreeComponents
from natstats.models._patch_mixture import PatchMixture

__all__ = ["ISA", "MarginalICA", "MarginalPCA", "PatchMixture", "TreeComponents"]
