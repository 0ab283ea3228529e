"""The density models of Zoran and Weiss (2009 and 2011), as scikit-learn estimators."""

from natstats.models._mixture import PatchMixture
from natstats.models._tree import ISA, MarginalICA, MarginalPCA, TreeComponents

__all__ = ["ISA", "MarginalICA", "MarginalPCA", "PatchMixture", "TreeComponents"]
