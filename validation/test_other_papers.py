"""The rows of any other paper that --paper names, built in or your own."""

from natstats.pytest_plugin import RowsOf

#: Each row gets the verdict that its claim expects, and has not drifted from the baseline.
test_claim = RowsOf(["lpm2003", "zw2009"], others=True)
