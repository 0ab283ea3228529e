"""From anything that a public function returns to its report."""

from collections.abc import Callable
from typing import Any

from natstats._base import InputError
from natstats.report.content import Report
from natstats.report.text_output import as_text


def report_of(result: object) -> Report:
    """The report of anything that a public function returns."""
    # Imported here, so that drawing a validation's page does not load the tools for images.
    from natstats.report import (
        check,
        comparison,
        leaderboard,
        likelihood,
        ranking,
        summary,
        validation,
    )

    builders: dict[type, Callable[[Any], Report]] = {
        summary.Summary: summary.summary_report,
        comparison.Comparison: comparison.comparison_report,
        likelihood.LikelihoodTable: likelihood.likelihood_report,
        ranking.Ranking: ranking.report,
        validation.Validation: validation.report,
        leaderboard.Leaderboard: leaderboard.report,
        check.Check: check.check_report,
    }
    for kind, build in builders.items():
        if isinstance(result, kind):
            return build(result)
    raise InputError(f"expected a result of natstats, not {type(result).__name__}")


def table(result: object, *, format: str = "plain") -> str:
    """The text that the command prints for this result.

    Parameters
    ----------
    result : what `validate`, `summarize`, `compare`, `rank` or the like returned
    format : {"plain", "markdown", "latex", "csv"}
        CSV holds the main table alone, with each interval's ends in columns of their own.
    """
    return as_text(report_of(result), format)
