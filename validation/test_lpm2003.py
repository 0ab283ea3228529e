"""Lee, Pedersen and Mumford (2003): one test for each claim on each of its data sets.

Each claim stands with its measurement in natstats/papers/lpm2003/, and -v gives its file and line.
"""

from natstats.pytest_plugin import RowsOf

#: Each row gets the verdict that its claim expects, and has not drifted from the baseline.
test_claim = RowsOf(["lpm2003"])
