"""The published figures and drawings that a user's results are shown beside."""

from natstats.papers.lpm2003.drawing import published, summary_plots
from natstats.papers.zw2009.table import published_likelihoods

__all__ = ["published", "published_likelihoods", "summary_plots"]
