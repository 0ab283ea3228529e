"""From histograms and scores to the estimates that the papers need."""

from natstats.stats.estimate import Z95, Estimate, bootstrap, grouped_mean, jackknife

__all__ = ["Z95", "Estimate", "bootstrap", "grouped_mean", "jackknife"]
