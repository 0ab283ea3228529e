"""The cells and sentences for a validation's rows, which the terminal and the page share."""

from collections import Counter

from natstats import report as tables
from natstats.harness.claim import Verdict
from natstats.report import Json


def name(claim: Json) -> str:
    return claim["id"] + (f":{claim['dataset']}" if claim["dataset"] else "")


def headlines(claims: list[Json]) -> list[Json]:
    """Of one paper's rows, the headlines, or all if it has none."""
    return [claim for claim in claims if claim["headline"]] or claims


def published(claim: Json) -> str:
    return f"{claim['relation']} {claim['printed']}".removeprefix("= ")


def unit(claim: Json) -> str:
    """What follows a number."""
    if claim["unit"] in ("", "ratio", "cosine"):
        return ""
    return "%" if claim["unit"] == "%" else f" {claim['unit']}"


def measured(claim: Json) -> str:
    if claim["measured"] is None:
        return tables.Measured("-", None, None, None)
    return tables.measured(claim["measured"], claim["interval"])


def verdict(claim: Json) -> str:
    return claim["verdict"] + (f": {claim['reason']}" if claim["reason"] else "")


def _brief(value: float) -> str:
    if 100 <= abs(value) < 1e4:
        return f"{value:.0f}"
    text = f"{value:.1e}" if abs(value) < 1e-3 else f"{value:.2g}"
    return text.replace(".0e", "e").replace("e+0", "e").replace("e-0", "e-")


def tolerance(claim: Json) -> str:
    if claim["relation"] != "=":
        return "bound"
    return _brief(claim["tolerance"]) if claim["tolerance"] else "exact"


def alternatives(claim: Json) -> tables.Table:
    tried = claim["alternatives"]
    lines = [
        [label, *("-" if value is None else f"{value:.{tried['decimals']}f}" for value in values)]
        for label, values in tried["rows"].items()
    ]
    return tables.Table(tried["headers"], lines)


def unchecked(claims: list[Json]) -> str:
    found = Counter(claim["verdict"] for claim in claims)
    causes = {Verdict.STAND_IN: "on stand-ins", Verdict.NOT_RUN: "not run"}
    reasons = [f"{found[verdict]} {cause}" for verdict, cause in causes.items() if found[verdict]]
    if not reasons:
        return "Every claim that ran was checked against the papers."
    total = sum(found[verdict] for verdict in causes)
    count = f"{total} of {len(claims)} claims were not checked against the papers"
    return f"{count}: {', '.join(reasons)}."
