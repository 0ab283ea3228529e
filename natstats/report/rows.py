"""How the rows of a validation are worded, in tables, charts and the page."""

import math

from natstats._base import number
from natstats.harness.row import Row
from natstats.harness.verdict import Alternatives, Verdict
from natstats.report.content import Table
from natstats.report.wording import Measured, cell


def published(row: Row) -> str:
    """With its unit."""
    units = {"": "", "ratio": "", "cosine": "", "%": "%"}
    return row.claim.printed + units.get(row.claim.unit, f" {row.claim.unit}")


def measured(row: Row) -> Measured:
    estimate = row.measurement.overall
    return cell(estimate) if math.isfinite(estimate.value) else Measured("-", None, None, None)


def agreeing(row: Row) -> str:
    """The range that would agree with the paper."""
    claim, tolerance = row.claim, row.tolerance
    if claim.relation != "=" or not tolerance:
        return claim.printed
    low, high = claim.value - tolerance, claim.value + tolerance
    places = max(math.ceil(-math.log10(tolerance)), int(tolerance < 10))
    ends = f"{max(low, 0) if claim.unit == '%' else low:.{places}f} to {high:.{places}f}"
    return ends if claim.value and len(ends) <= 16 else f"within {number(tolerance, 2)}"


def is_marked(row: Row) -> bool:
    """Whether it is a pass with a caveat."""
    return row.verdict == Verdict.REPRODUCED and bool(row.caveat)


def verdict(row: Row) -> str:
    remark = "with a caveat" if is_marked(row) else row.reason
    return f"{row.verdict}: {remark}" if remark else row.verdict.value


def alternatives(tried: Alternatives) -> Table:
    lines = [
        [
            label,
            *(f"{value:.{tried.decimals}f}" if math.isfinite(value) else "-" for value in values),
        ]
        for label, values in tried.rows.items()
    ]
    return Table(list(tried.headers), lines)
