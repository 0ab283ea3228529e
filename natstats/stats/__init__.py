"""Summaries of patches, estimates with intervals, and comparisons."""
