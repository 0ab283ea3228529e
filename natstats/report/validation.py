"""How a Validation is shown: the scorecard first, and then whatever needs a second look."""

import math
import textwrap
from collections import Counter
from collections.abc import Container, Iterable
from functools import partial
from typing import get_args

from natstats.harness.paper import Paper, Plot
from natstats.harness.row import Row, by_paper
from natstats.harness.validation import Validation
from natstats.harness.verdict import Kind, Verdict
from natstats.report.content import Block, Json, Report, Table
from natstats.report.json_output import estimate_of, interval_of
from natstats.report.overview import overviews
from natstats.report.rows import agreeing, alternatives, measured, published, verdict
from natstats.report.wording import cell, counted

_KINDS = {
    "printed": "printed numbers",
    "exact": "exact mathematics",
    "qualitative": "qualitative, our thresholds",
}


def report(result: Validation, *, explained: Container[str] = ()) -> Report:
    """`explained` has the rows whose failures pytest has listed before this is printed."""
    wording = agreeing, alternatives, by_paper, measured, published
    view = {f.__name__: f for f in (*wording, counts, outcome, repeats, status, unchecked)}
    return Report(
        "Do the published results hold?",
        _json(result),
        _blocks(result, explained),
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
    return {
        "command": "validate",
        "seed": result.seed,
        "full": result.full,
        "quick": result.run.quick,
        "ok": result.ok,
        "complete": result.is_complete,
        "outcome": outcome(result),
        "failures": result.failures,
        "implementation": result.run.implementation.name,
        "papers": {
            paper.name: {"title": paper.title, "citation": paper.citation, "topics": paper.topics}
            for paper in by_paper(result.rows)
        },
        "data": data,
        "drift": result.drift and vars(result.drift),
        "deleted": result.deleted,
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
        **{key: getattr(row, key) for key in ("verdict", "expected", "reason", "needs", "note")},
        "caveat": row.caveat,
        "alternatives": alternatives,
        "beside": {name: estimate_of(other) for name, other in measurement.beside.items()},
        "code": claim.code,
    }


def _blocks(result: Validation, explained: Container[str]) -> list[Block]:
    if result.wrong:
        return [outcome(result)]
    shown = by_paper(result.rows, headlines=not result.listed)
    found: list[Block] = [_table(paper, rows, result.listed) for paper, rows in shown.items()]
    found.append(counts(result.rows))
    if result.listed:
        found += [*filter(None, [repeats(result.rows)]), "", *map(_description, result.rows), ""]
    for row in result.rows:
        if tried := row.measurement.alternatives:
            lead = f"{row.name} was published as {published(row)}. Other protocols give:"
            found += ["", lead, alternatives(tried), tried.conclusion]
    found += status(result)
    page = f"The page is {result.page}." if result.page else ""
    if not result.listed:
        page = page or "--html FILE (--natstats-html under pytest) writes the page."
        page += " -v lists and explains every row."
    found += filter(None, [page])
    return [*found, *failures(result, explained), outcome(result)]


def _table(paper: Paper, rows: list[Row], listed: bool) -> Table:
    lines = []
    for row in rows:
        judged = row.verdict if listed else verdict(row)
        lines.append([row.name, published(row), agreeing(row), measured(row), judged])
        for name, other in row.measurement.beside.items():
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
        lines.append([*words, *numbers, row.verdict.value, row.reason or ""])
    return Table([*headers, "tolerance", "verdict", "reason"], lines)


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


def failures(result: Validation, explained: Container[str] = ()) -> list[str]:
    return [f"{name}: {cause}." for name, cause in result.failures.items() if name not in explained]


def outcome(result: Validation) -> str:
    """PASS, INCOMPLETE or FAIL, and why. `failures` has the causes of the rows that fail."""
    rows, theirs = result.rows, result.run.implementation
    if result.fault:
        return f"FAIL: {result.fault}."
    ran = sum(1 for row in rows if result.calls(row))
    code = f" {ran} of {counted(len(rows), 'row')} ran the code of {theirs.name}."
    remarks = code if theirs.is_users else ""
    if result.failures:
        return f"FAIL: {len(result.failures)} of {counted(len(rows), 'row')} failed.{remarks}"
    if undecided := sum(row.is_cut_short for row in rows):
        remarks += f" The smaller samples of --quick left {counted(undecided, 'row')} undecided."
    elif result.run.quick:
        remarks += " The run used the smaller samples of --quick."
    reason = "no verdict is unexpected"
    if result.drift and result.drift.compared:
        reason += ", and no row has drifted"
    if unjudged := result.unjudged_headlines:
        names = sorted({dataset.name for row in unjudged for dataset in row.unreached})
        cause = f", with {', '.join(names)} out of reach" if names else ""
        headlines = counted(len(unjudged), "headline row")
        lead = f"INCOMPLETE: {headlines} could not be judged{cause}. Otherwise"
    elif result.lacking:
        lead = f"{skipped_tests(result.lacking)} Otherwise"
    else:
        lead = "PASS:"
    return f"{lead} {reason}.{remarks} {unchecked(rows)}".strip()


def skipped_tests(lacking: Iterable[str]) -> str:
    return f"INCOMPLETE: some tests were skipped, with {', '.join(sorted(lacking))} out of reach."


def status(result: Validation) -> list[str]:
    """What the run left out, and how far its rows were gated."""
    lines, drift, theirs = [], result.drift, result.run.implementation
    if theirs.name != "fast":
        ran = dict.fromkeys(name for row in result.rows for name in result.calls(row))
        lines.append(f"Taken from {theirs.name}: {', '.join(ran) or 'nothing'}.")
        if idle := [name for name in theirs.offers if name not in ran]:
            lines.append(f"Offered, but called by none of these rows: {', '.join(idle)}.")
    if not result.listed:
        missing = dict.fromkeys(
            row.note for row in result.rows if not row.was_measured and row.note
        )
        lines += [f"Not run: {note}" for note in missing]
    if undecided := [row.name for row in result.rows if row.is_cut_short]:
        lines.append(f"Left undecided by --quick: {', '.join(undecided)}.")
    if result.baseline and result.update:
        if not result.unwritten:
            lines.append(f"The rows are recorded in {result.baseline.path}.")
        if result.deleted:
            lines.append(
                f"Deleted, since their papers no longer claim them: {', '.join(result.deleted)}."
            )
    elif not drift:
        lines.append("Drift: the rows were not compared with a baseline.")
    else:
        lines.append(
            f"Drift: {drift.compared} of {counted(len(result.rows), 'row')} were compared with the "
            "baseline."
        )
        for lead, names in {
            "In the baseline, but no longer claimed": drift.dropped,
            "Not compared, since the baseline lacks them": drift.unrecorded,
            "Not compared, since they did not run or ran on other data": drift.incomparable,
        }.items():
            listed = textwrap.shorten(", ".join(names), 170, placeholder=" and others")
            lines += [f"{lead}: {listed}."] if names else []
    return lines


def unchecked(rows: list[Row]) -> str:
    found = Counter(row.verdict for row in rows)
    causes = {Verdict.STAND_IN: "on stand-ins", Verdict.NOT_RUN: "not run"}
    reasons = ", ".join(f"{found[each]} {cause}" for each, cause in causes.items() if found[each])
    total = sum(found[each] for each in causes)
    if not total:
        return ""
    return f"{total} of {len(rows)} rows were not checked against the papers: {reasons}."


def _plots(result: Validation) -> dict[str, Plot]:
    return overviews(result.rows) | result.plots()
