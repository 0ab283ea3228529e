"""Whose code runs: the default, the reference, or a user's module, here or in its own process."""

from natstats.implementations.adapter import OUR_MODULES, CallFailed, adapt
from natstats.implementations.importing import import_user_module, located
from natstats.implementations.interface import (
    FAST,
    FUNCTIONS,
    LEARNERS,
    SEARCHES,
    TABLES,
    Implementation,
)

__all__ = [
    "FAST",
    "FUNCTIONS",
    "LEARNERS",
    "OUR_MODULES",
    "SEARCHES",
    "TABLES",
    "CallFailed",
    "Implementation",
    "adapt",
    "import_user_module",
    "located",
]
