"""`natstats check`: holding an implementation against the reference."""

from natstats.harness.checks.findings import Check, Example, FunctionCheck
from natstats.harness.checks.module import check, check_result

__all__ = ["Check", "Example", "FunctionCheck", "check", "check_result"]
