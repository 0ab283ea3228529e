"""One Report, a builder for each kind of result, and the formats in which it is written."""

from natstats.report.content import Report, Table
from natstats.report.json_output import as_json
from natstats.report.results import table
from natstats.report.text_output import as_text, render
from natstats.report.wording import cell

__all__ = ["Report", "Table", "as_json", "as_text", "cell", "render", "table"]
