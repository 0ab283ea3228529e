"""Whose code runs: the default, the reference, or a user's module."""

from natstats.implementations.adapter import load_implementation
from natstats.implementations.importing import import_user_module
from natstats.implementations.interface import FAST, FUNCTIONS, Implementation

__all__ = ["FAST", "FUNCTIONS", "Implementation", "import_user_module", "load_implementation"]
