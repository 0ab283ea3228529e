"""Zoran and Weiss (2009): one test for each claim on each of its data sets.

Each claim stands with its measurement in natstats/papers/zw2009/, and -v gives its file and line.
"""

from natstats.pytest_plugin import RowsOf

#: Each row gets the verdict that its claim expects, and has not drifted from the baseline.
test_claim = RowsOf(["zw2009"])
