"""Lee, Pedersen and Mumford (2003): one test for each claim on each of its data sets.

Each claim stands with its measurement in natstats/papers/lpm2003/, and -v gives its file and line.
"""

import pytest


@pytest.mark.rows_of("lpm2003")
def test_claim(row, judge):
    """The row gets the verdict that it is known to get, and has not drifted from the baseline."""
    judge(row)
