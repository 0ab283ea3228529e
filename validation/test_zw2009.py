"""Zoran and Weiss (2009): one test for each claim on each of its data sets.

Each claim stands with its measurement in natstats/papers/zw2009/, and -v gives its file and line.
"""

import pytest


@pytest.mark.rows_of("zw2009")
def test_claim(row, judge):
    """The row gets the verdict that it is known to get, and has not drifted from the baseline."""
    judge(row)
