"""From histograms and scores to the estimates that the papers need."""

from natstats.stats.estimate import Z95, Estimate, grouped_mean, jackknife, resampled_totals

__all__ = ["Z95", "Estimate", "grouped_mean", "jackknife", "resampled_totals"]
