"""How a Validation is shown: the scorecard first, and then whatever needs a second look."""

import math
import textwrap
from collections import Counter
from collections.abc import Sequence
from functools import partial
from typing import get_args

from natstats._base import counted
from natstats.harness.figures import plots_of
from natstats.harness.paper import Paper, Plot
from natstats.harness.row import Basis, Row, by_paper
from natstats.harness.validation import Validation
from natstats.harness.verdict import Kind, Verdict
from natstats.report.content import Block, Json, Report, Table
from natstats.report.json_output import estimate_of, interval_of
from natstats.report.overview import overviews
from natstats.report.rows import agreeing, alternatives, is_marked, measured, published, verdict
from natstats.report.wording import cell

_KINDS = {
    "printed": "printed numbers",
    "exact": "exact mathematics",
    "qualitative": "qualitative, our thresholds",
}


def report(result: Validation, *, page: str | None = None, remarks: Sequence[str] = ()) -> Report:
    """The text names the `page` that was written, and has a front's `remarks` near its end."""
    wording = agreeing, alternatives, by_paper, is_marked, measured, published
    view = {f.__name__: f for f in (*wording, counts, repeats, status)}
    return Report(
        "Do the published results hold?",
        _json(result),
        _blocks(result, page, remarks),
        partial(_plots, result),
        _spreadsheet(result.rows),
        width=120,
        template="validation.html",
        context={"result": result, "view": view},
    )


def _json(result: Validation) -> Json:
    data = {
        each.name: {"what": "your own copy", "sha256": None}
        if result.run.has_own_copy(each)
        else {
            "what": each.contents,
            "credit": each.credit,
            "terms": each.terms,
            "sha256": each.files,
        }
        for each in result.datasets
    }
    outcome, gate = result.outcome, result.plan.gate
    return {
        "command": "validate",
        "seed": result.seed,
        "full": result.full,
        "quick": result.run.quick,
        "ok": result.ok,
        "complete": outcome.is_complete,
        "outcome": outcome.last_line,
        "failures": outcome.failures,
        "implementation": result.run.implementation.name,
        "tolerances": dict(gate.module.tolerances) if gate.module else {},
        "against": (gate.baseline and gate.baseline.revision) or None,
        "new_functions": _new_functions(result),
        "papers": {
            paper.name: {"title": paper.title, "citation": paper.citation, "topics": paper.topics}
            for paper in by_paper(result.rows)
        },
        "data": data,
        "drift": outcome.drift and vars(outcome.drift),
        "deleted": _deleted(result),
        "claims": [_row_json(row) | {"calls": result.calls(row)} for row in result.rows],
    }


def _row_json(row: Row) -> Json:
    def finite(number: float) -> float | None:
        return float(number) if math.isfinite(number) else None

    claim, measurement, estimate = row.claim, row.measurement, row.measurement.overall
    control, alternatives = None, None
    if claim.control or measurement.control:
        control = {"name": claim.control, **estimate_of(measurement.control)}
    if tried := measurement.alternatives:
        values = {name: list(map(finite, values)) for name, values in tried.rows.items()}
        alternatives = tried._asdict() | {"headers": list(tried.headers), "rows": values}
    return {
        "id": claim.id,
        "dataset": row.dataset and row.dataset.name,
        "paper": row.paper.name,
        **{key: getattr(claim, key) for key in ("topic", "kind", "where", "statement", "unit")},
        "headline": row.headline,
        "relation": claim.relation,
        "published": claim.value,
        "printed": claim.published,
        "measured": finite(estimate.value),
        "interval": interval_of(estimate),
        "difference": finite(estimate.value - claim.value),
        "tolerance": row.tolerance,
        "tolerance_parts": claim.band(measurement),
        "control": control,
        **{key: getattr(row, key) for key in ("verdict", "expected", "basis")},
        **{key: getattr(row, key) for key in ("reason", "needs", "note")},
        "caveat": row.note_matters,
        "caveat_text": row.caveat or None,
        "alternatives": alternatives,
        "beside": {name: estimate_of(other) for name, other in measurement.beside.items()},
        "code": claim.code,
    }


def _blocks(result: Validation, page: str | None, remarks: Sequence[str]) -> list[Block]:
    shown = by_paper(result.rows, headlines=not result.listed)
    found: list[Block] = [_table(paper, rows, result.listed) for paper, rows in shown.items()]
    if not result.listed:  # or each row's note has its caveat
        found += [f"{x.name}: {x.caveat}" for rows in shown.values() for x in rows if x.caveat]
    found.append(counts(result.rows))
    if result.listed:
        found += [*filter(None, [repeats(result.rows)]), "", *map(_description, result.rows), ""]
    for row in result.rows:
        if tried := row.measurement.alternatives:
            lead = f"{row.name} was published as {published(row)}. Other protocols give:"
            found += ["", lead, alternatives(tried), tried.conclusion]
    found += status(result)
    more = f"The page is {page}." if page else ""
    if not result.listed:
        more = more or "--html FILE (--natstats-html under pytest) writes the page."
        more += " -v lists and explains every row."
    return [*found, *filter(None, [more, *remarks]), *failures(result), result.outcome.last_line]


def _table(paper: Paper, rows: list[Row], listed: bool) -> Table:
    lines = []
    for row in rows:
        judged = row.verdict if listed and row.reason else verdict(row)
        lines.append([row.name, published(row), agreeing(row), measured(row), judged])
        for name, other in row.measurement.beside.items() if listed else ():
            lines.append([f"({name})", "", "", cell(other), "no verdict"])
    return Table([paper.title, "paper", "would agree", "measured [95%]", "verdict"], lines)


def _description(row: Row) -> str:
    source = "; ".join(filter(None, [row.claim.where, row.claim.code]))
    note = row.note if row.verdict != Verdict.STAND_IN else ""
    return f"{row.name} ({verdict(row)}): {row.claim.statement} ({source}). {note}".strip()


def _spreadsheet(rows: list[Row]) -> Table:
    headers = ["id", "dataset", "kind", "statement", "unit", "relation", "printed", "measured"]
    lines = []
    for row in rows:
        claim, dataset = row.claim, row.dataset.name if row.dataset else ""
        words = [claim.id, dataset, claim.kind, claim.statement, claim.unit, claim.relation]
        numbers = [claim.published, measured(row), f"{row.tolerance:.6g}"]
        lines.append([*words, *numbers, row.verdict.value, row.reason or "", row.caveat])
    return Table([*headers, "tolerance", "verdict", "reason", "caveat"], lines)


def counts(rows: list[Row]) -> Table:
    """The rows of each verdict, by paper and kind. Kinds weigh differently, so none is summed."""
    found = Counter((row.paper, row.claim.kind, row.verdict) for row in rows)
    verdicts = [each for each in Verdict if any(row.verdict == each for row in rows)]
    lines = [
        [f"{paper.name}: {_KINDS[kind]}", *(str(found[paper, kind, v] or "-") for v in verdicts)]
        for paper in by_paper(rows)
        for kind in get_args(Kind)
        if any(found[paper, kind, each] for each in verdicts)
    ]
    return Table(["rows by kind", *verdicts], lines)


def repeats(rows: list[Row]) -> str:
    extra = len(rows) - len({row.claim for row in rows})
    text = f"These counts include {counted(extra, 'repeat')} of a claim on another data set."
    return text if extra else ""


def failures(result: Validation) -> list[str]:
    """A line for each cause, with the rows that fail for it."""
    by_cause: dict[str, list[str]] = {}
    for name, cause in result.outcome.failures.items():
        by_cause.setdefault(cause, []).append(name)
    return [f"{_some_of(names)}: {cause}." for cause, names in by_cause.items()]


def _some_of(names: list[str]) -> str:
    return textwrap.shorten(", ".join(names), 170, placeholder=" and others")


def _new_functions(result: Validation) -> list[str]:
    baseline, offers = result.plan.gate.baseline, result.run.implementation.offers
    if not (baseline and baseline.revision and result.plan.gate.module):
        return []
    return [name for name in offers if name not in baseline.offers]


def _deleted(result: Validation) -> list[str]:
    baseline = result.plan.gate.baseline
    return baseline.dropped if baseline and result.is_recorded else []


def status(result: Validation) -> list[str]:
    """What the run left out, and how far its rows were gated."""
    lines, drift, theirs = [], result.outcome.drift, result.run.implementation
    if theirs.name != "fast":
        ran = dict.fromkeys(name for row in result.rows for name in result.calls(row))
        lines.append(f"Taken from {theirs.name}: {', '.join(ran) or 'nothing'}.")
        if idle := [name for name in theirs.offers if name not in ran]:
            lines.append(f"Offered, but called by none of these rows: {', '.join(idle)}.")
    if not result.listed:
        missing = dict.fromkeys(row.note for row in result.rows if row.basis == Basis.NOT_RUN)
        lines += [f"Not run: {note}" for note in missing]
    if undecided := result.outcome.undecided:
        lines.append(f"Left undecided by --quick: {', '.join(undecided)}.")
    if (baseline := result.plan.gate.baseline) and result.is_recorded:
        lines.append(f"The rows are recorded in {baseline.path}.")
    if deleted := _deleted(result):
        lines.append(f"Deleted, since their papers no longer claim them: {', '.join(deleted)}.")
    if baseline is None:
        lines.append("Drift: the rows were not compared with a baseline.")
    if baseline and (new := _new_functions(result)):
        lines.append(f"New since {baseline.revision}: {', '.join(new)}.")
    if baseline and drift:
        compared = f"{drift.compared} of {counted(len(result.rows), 'row')}"
        lines.append(f"Drift: {compared} were compared with {baseline.revision or 'the baseline'}.")
        lines += [f"Known shortfall: {name}: {x}." for name, x in drift.known_shortfalls.items()]
        for lead, names in {
            "In the baseline, but no longer claimed": drift.dropped,
            "Not compared, since the baseline lacks them": drift.unrecorded,
            "Not compared, since they did not run or ran on other data": drift.incomparable,
        }.items():
            lines += [f"{lead}: {_some_of(names)}."] if names else []
    return lines


def _plots(result: Validation) -> dict[str, Plot]:
    return overviews(result.rows) | plots_of(result.rows, result.run)
