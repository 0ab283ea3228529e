"""One pytest test for each row. It loads only when asked: `pytest -p natstats.pytest_plugin`.

The tests are then named `claims::ROW`. A folder like validation/ calls `add_options` and `start` in
its conftest.py instead, and its files take their tests from `RowsOf`.
"""

from natstats.pytest_plugin.options import (
    add_options,
    add_plain_names,
    pytest_addoption,
    pytest_load_initial_conftests,
)
from natstats.pytest_plugin.row_tests import RowsOf
from natstats.pytest_plugin.session import pytest_configure, start

__all__ = [
    "RowsOf",
    "add_options",
    "add_plain_names",
    "pytest_addoption",
    "pytest_configure",
    "pytest_load_initial_conftests",
    "start",
]
