"""How a Validation is shown: the scorecard first, and then whatever needs a second look."""

import math
import textwrap
from collections import Counter
from functools import partial
from typing import get_args

from natstats.harness.claim import Alternatives, Kind, Verdict
from natstats.harness.plot import Plot
from natstats.harness.row import Row
from natstats.harness.validation import Validation, paper_plots
from natstats.report import (
    Block,
    Json,
    Report,
    Table,
    counted,
    estimate_of,
    interval_of,
    measured,
    overview,
    rows,
)

TITLE = "Do the published results hold?"
WIDTH = 100
TEMPLATE = "validation.html"
_KINDS = {
    "printed": "printed numbers",
    "exact": "exact mathematics",
    "qualitative": "qualitative, our thresholds",
}


def body(result: Validation) -> Json:
    run, drift = result._run, result._drift
    read = {dataset for row in result._rows for dataset in row.read - row.unreached}
    data = {
        dataset.name: {"what": "your own copy", "sha256": None}
        if run.has_own_copy(dataset)
        else {
            "what": dataset.contents,
            "credit": dataset.credit,
            "terms": dataset.terms,
            "sha256": dict(dataset.files),
        }
        for dataset in sorted(read, key=lambda dataset: dataset.name)
    }
    papers = dict.fromkeys(row.case.paper for row in result._rows)
    return {
        "command": "validate",
        "seed": result.seed,
        "full": result.full,
        "ok": result.ok,
        "implementation": run.implementation.name,
        "_offered": run.implementation.offers,
        "papers": {
            paper.name: {"title": paper.title, "citation": paper.citation, "topics": paper._topics}
            for paper in papers
        },
        "data": data,
        "drift": drift and vars(drift),
        "_listed": result._listed,
        "_page": result._page,
        "_recorded_in": result._recorded_in,
        "claims": [_row(row) for row in result._rows],
    }


def _finite(number: float) -> float | None:
    return float(number) if math.isfinite(number) else None


def _row(row: Row) -> Json:
    (paper, claim, dataset), measurement = row.case, row.measurement
    estimate, has_control = measurement.overall, claim.control or measurement.control
    return {
        "id": claim.id,
        "dataset": dataset and dataset.name,
        "paper": paper.name,
        "topic": claim.topic,
        "kind": claim.kind,
        "headline": row.headline,
        "where": claim.where,
        "statement": claim.statement,
        "unit": claim.unit,
        "relation": claim.relation,
        "published": claim.value,
        "printed": claim.published,
        "measured": _finite(estimate.value),
        "interval": interval_of(estimate),
        "difference": _finite(estimate.value - claim.value),
        "tolerance": row.tolerance,
        "tolerance_parts": claim.band(measurement),
        "control": {"name": claim.control, **estimate_of(measurement.control)}
        if has_control
        else None,
        "verdict": row.verdict.value,
        "expected": row.expected and row.expected.value,
        "reason": row.reason and row.reason.value,
        "needs": row.needs,
        "note": row.note,
        "caveat": row.caveat,
        "alternatives": measurement.alternatives and _alternatives(measurement.alternatives),
    }


def _alternatives(tried: Alternatives) -> Json:
    values = {name: [_finite(value) for value in values] for name, values in tried.rows.items()}
    return tried._asdict() | {"headers": list(tried.headers), "rows": values}


def blocks(content: Json) -> list[Block]:
    claims, found = content["claims"], []
    for name, paper in content["papers"].items():
        mine = [claim for claim in claims if claim["paper"] == name]
        shown = mine if content["_listed"] else rows.headlines(mine)
        found.append(_table(paper["title"], shown, content["_listed"]))
    return [
        *found,
        counts(content),
        *filter(None, [repeats(claims)]),
        *(_notes(claims) if content["_listed"] else []),
        *_alternative_tables(claims),
        *(f"{name}: {problem}." for name, problem in problems(content).items()),
        *status(content),
        *_pointers(content),
        rows.unchecked(claims),
    ]


def _table(title: str, claims: list[Json], listed: bool) -> Table:
    def published(claim: Json) -> str:
        return rows.published(claim) + rows.unit(claim)

    if listed:
        headers = [title, "published", "measured [95%]", "+-tol", "verdict"]
        cells = [rows.name, published, rows.measured, rows.tolerance, lambda c: c["verdict"]]
    else:
        headers = [title, "published", "measured [95%]", "verdict"]
        cells = [rows.name, published, rows.measured, rows.verdict]
    return Table(headers, [[cell(claim) for cell in cells] for claim in claims])


def spreadsheet(content: Json) -> Table:
    """Every row in one table, for a CSV file."""
    words = ["id", "dataset", "kind", "statement", "unit", "relation", "printed"]
    lines = [
        [
            *(c[key] or "" for key in words),
            rows.measured(c),
            f"{c['tolerance']:.6g}",
            c["verdict"],
            c["reason"] or "",
        ]
        for c in content["claims"]
    ]
    return Table([*words, "measured", "tolerance", "verdict", "reason"], lines)


def counts(content: Json) -> Table:
    """The rows of each verdict, by paper and kind. Kinds weigh differently, so none is summed."""
    found = Counter((c["paper"], c["kind"], c["verdict"]) for c in content["claims"])
    verdicts = [verdict.value for verdict in Verdict if any(key[2] == verdict for key in found)]
    lines = [
        [f"{paper}: {_KINDS[kind]}", *(str(found[paper, kind, v] or "-") for v in verdicts)]
        for paper in content["papers"]
        for kind in get_args(Kind)
        if any(found[paper, kind, verdict] for verdict in verdicts)
    ]
    return Table(["rows by kind", *verdicts], lines)


def repeats(claims: list[Json]) -> str:
    extra = len(claims) - len({claim["id"] for claim in claims})
    return f"These counts include {counted(extra, 'repeat')} of a claim on a second data set." * (
        extra > 0
    )


def _pointers(content: Json) -> list[str]:
    page = f"The page is {content['_page']}." if content["_page"] else ""
    if content["_listed"]:
        return [page] if page else []
    page = page or "--html FILE (--natstats-html under pytest) writes the page."
    return [f"{page} -v lists every row with its note."]


def _notes(claims: list[Json]) -> list[str]:
    return [
        f"{rows.name(claim)} ({rows.verdict(claim)}): {claim['note']}"
        for claim in claims
        if claim["note"]
        and claim["verdict"] != Verdict.STAND_IN
        and (claim["verdict"] != Verdict.REPRODUCED or claim["caveat"])
    ]


def _alternative_tables(claims: list[Json]) -> list[Block]:
    found: list[Block] = []
    for claim in filter(lambda claim: claim["alternatives"], claims):
        lead = f"{rows.name(claim)} was published as {rows.published(claim)}{rows.unit(claim)}."
        found += ["", f"{lead} Other protocols give:", rows.alternatives(claim)]
        found += [claim["alternatives"]["conclusion"]]
    return found


def problems(content: Json) -> dict[str, str]:
    """What makes a row fail, by its name."""
    moved = content["drift"]["moved"] if content["drift"] else {}
    found = {name: f"DRIFT: {change}" for name, change in moved.items()}
    for claim in content["claims"]:
        if claim["expected"] not in (None, claim["verdict"]):
            found[rows.name(claim)] = f"got {claim['verdict']}, but EXPECTED {claim['expected']}"
    return found


def status(content: Json) -> list[str]:
    """What the run left out, and how far its rows were gated."""
    lines = []
    if content["implementation"] != "fast":
        lines.append(f"Taken from {content['implementation']}: {', '.join(content['_offered'])}.")
    if not content["_listed"]:
        missing = (claim["note"] for claim in content["claims"] if claim["measured"] is None)
        lines += [f"Not run: {note}" for note in dict.fromkeys(missing) if note]
    if content["_recorded_in"]:
        lines.append(f"The rows that ran on the baseline's data are in {content['_recorded_in']}.")
    elif not content["drift"]:
        lines.append("Drift: the rows were not compared with a baseline.")
    if drift := content["drift"]:
        lines.append(
            f"Drift: {drift['compared']} of {counted(len(content['claims']), 'row')} were compared "
            f"with the baseline, and {len(drift['moved']) or 'none'} moved."
            if drift["compared"]
            else "Drift: NOTHING WAS GATED, since no row could be compared with the baseline."
        )
        if drift["dropped"]:
            lines.append(f"In the baseline, but no longer claimed: {', '.join(drift['dropped'])}.")
        if drift["unrecorded"]:
            lines.append(
                f"Not compared, since the baseline lacks them: {', '.join(drift['unrecorded'])}."
            )
        if drift["incomparable"]:
            names = textwrap.shorten(
                ", ".join(drift["incomparable"]), 140, placeholder=" and others"
            )
            lines.append(f"Not compared, since their data are not the baseline's: {names}.")
    return lines


def plots(result: Validation) -> dict[str, Plot]:
    content = body(result)
    unreached = {
        d.name for row in result._rows if row.verdict == Verdict.STAND_IN for d in row.unreached
    }
    found = {
        "scorecard": Plot(
            partial(overview.draw_scorecard, content), overview.SCORECARD, tuple(sorted(unreached))
        ),
        "overview": Plot(
            partial(overview.draw_overview, content), overview.OVERVIEW, tuple(sorted(unreached))
        ),
    }
    return found | paper_plots(result)


def report(result: Validation) -> Report:
    content = body(result)
    import sys

    context = content | {
        "content": content,
        "view": sys.modules[__name__],
        "rows": rows,
        "measured": measured,
    }
    content = {key: value for key, value in content.items() if not key.startswith("_")} | {}
    return Report(
        TITLE,
        content,
        blocks(context),
        lambda: plots(result),
        spreadsheet(content),
        width=WIDTH,
        template=TEMPLATE,
        context=context,
    )
