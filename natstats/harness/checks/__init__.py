"""`natstats check`: holding an implementation against the reference."""

from natstats.harness.checks.calls import CheckedModule, NoResult, checked, fault_in
from natstats.harness.checks.findings import Check, Example, FunctionCheck
from natstats.harness.checks.module import check
from natstats.harness.checks.rules import Tolerances, parse_tolerances, tolerances_in_words

__all__ = [
    "Check",
    "CheckedModule",
    "Example",
    "FunctionCheck",
    "NoResult",
    "Tolerances",
    "check",
    "checked",
    "fault_in",
    "parse_tolerances",
    "tolerances_in_words",
]
