"""`natstats check`: holding an implementation against the reference."""

from natstats.harness.checks.calls import CheckedModule, NoResult, checked, fault_in
from natstats.harness.checks.findings import Check, Example, FunctionCheck
from natstats.harness.checks.module import check

__all__ = [
    "Check",
    "CheckedModule",
    "Example",
    "FunctionCheck",
    "NoResult",
    "check",
    "checked",
    "fault_in",
]
