"""Data sets, claims, verdicts and the drift gate."""
