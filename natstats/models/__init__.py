"""The density models of Zoran and Weiss (2009), as scikit-learn estimators."""

from natstats.models._estimators import ISA, MarginalICA, MarginalPCA, TreeComponents

__all__ = ["ISA", "MarginalICA", "MarginalPCA", "TreeComponents"]
