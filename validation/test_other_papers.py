"""The rows of any other paper that --paper names, built in or your own."""

import pytest


@pytest.mark.rows_of(except_for=["lpm2003", "zw2009"])
def test_claim(row, judge):
    """The row gets the verdict that it is known to get, and has not drifted from the baseline."""
    judge(row)
