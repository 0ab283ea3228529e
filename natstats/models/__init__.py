"""The density models of Zoran and Weiss (2009 and 2011), as scikit-learn estimators."""

from natstats.models._mixture import PatchMixture
from natstats.models._tree import ISA, MarginalICA, MarginalPCA, TreeComponents
from natstats.models._tree import fit_quietly as fit_quietly

__all__ = ["ISA", "MarginalICA", "MarginalPCA", "PatchMixture", "TreeComponents"]
