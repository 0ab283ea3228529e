"""The tables and sentences that the terminal and the page share. All cells are plain text."""

import math
from collections import Counter
from typing import NamedTuple

from natstats.harness.claim import Verdict
from natstats.images.sampling import Protocol
from natstats.report.document import Document
from natstats.stats.statistics import STATISTICS


class Table(NamedTuple):
    headers: list[str]
    rows: list[list[str]]


def number(value: float, digits: int = 4) -> str:
    text = f"{value:,.0f}" if 1e4 <= abs(value) < 1e6 else f"{value + 0.0:.{digits}g}"
    return text.replace("e+0", "e").replace("e-0", "e-")


def _brief(value: float) -> str:
    if 100 <= abs(value) < 1e4:
        return f"{value:.0f}"
    text = f"{value:.1e}" if abs(value) < 1e-3 else f"{value:.2g}"
    return text.replace(".0e", "e").replace("e+0", "e").replace("e-0", "e-")


def measured(value: float | None, interval: list[float | None] | None) -> str:
    """The value and its interval, to the digits that the interval makes worth reading."""
    if value is None or interval is None:
        return "too few patches"
    low, high = interval
    if low is None or high is None:
        return f"{number(value, 3)} [unbounded]"
    if low == high:
        return number(value)
    places = min(max(math.ceil(-math.log10((high - low) / 6)), int(abs(value) < 1000)), 4)
    shown, low_text, high_text = (f"{x:z.{places}f}" for x in (value, low, high))
    return f"{shown} [{low_text}, {high_text}]"


def name(claim: Document) -> str:
    return claim["id"] + (f":{claim['dataset']}" if claim["dataset"] else "")


def published(claim: Document) -> str:
    return ("" if claim["relation"] == "=" else claim["relation"] + " ") + claim["printed"]


def tolerance(claim: Document) -> str:
    if claim["relation"] != "=":
        return "bound"
    return _brief(claim["tolerance"]) if claim["tolerance"] else "exact"


def difference(claim: Document) -> str:
    shift = claim["difference"]
    return "0" if abs(shift) < 1e-7 else ("+" if shift > 0 else "") + _brief(shift)


def tally(claims: list[Document]) -> str:
    found = Counter(claim["verdict"] for claim in claims)
    return (
        f"{len(claims)} row{'s' * (len(claims) > 1)}: "
        + ", ".join(f"{found[v]} {v}" for v in Verdict if found[v])
        + "."
    )


def unchecked(claims: list[Document]) -> str:
    found = Counter(claim["verdict"] for claim in claims)
    causes = {
        Verdict.STAND_IN: "on stand-ins",
        Verdict.NOT_RUN: "not run",
    }
    reasons = [f"{found[verdict]} {cause}" for verdict, cause in causes.items() if found[verdict]]
    if not reasons:
        return "Every claim that ran was checked against the papers."
    total = sum(found[verdict] for verdict in causes)
    count = f"{total} of {len(claims)} claims were not checked against the papers"
    return f"{count}: {', '.join(reasons)}."


def _reference(statistic: Document) -> str:
    if statistic["published"] is None:
        return "-"
    return ("" if statistic["relation"] == "=" else "< ") + number(statistic["published"])


def statistics(**sides: Document) -> Table:
    """One or two analyses, beside the published figures."""
    first = next(iter(sides.values()))
    kind = "optical" if first["protocol"]["kind"] == "optical" else "range"
    rows = [
        [
            statistic.label,
            *(
                measured(s["statistics"][name]["value"], s["statistics"][name]["interval"])
                for s in sides.values()
            ),
            _reference(first["statistics"][name]),
        ]
        for name, statistic in STATISTICS.items()
    ]
    return Table(["statistic", *sides, f"paper ({kind})"], rows)


def _differences(title: str, named: dict[str, Document]) -> Table:
    rows = [
        [
            name,
            f"{d['a']:z.2f}",
            f"{d['b']:z.2f}",
            measured(d["value"], d["interval"]),
            f"{d['p_value']:.3f}",
        ]
        for name, d in named.items()
    ]
    return Table([title, "A", "B", "B - A [95%]", "p"], rows)


def _assumptions(content: Document) -> list[str]:
    return [
        f"Assumed for {n:,} image{'s' * (n > 1)}: {text}." for text, n in content["assumed"].items()
    ]


def _analysis(content: Document) -> list[str]:
    n = content["images"]
    resampled = "images" if n > 1 else "patches, and so describe this one image only"
    return [
        f"{content['patches']:,} patches from {n:,} image{'s' * (n > 1)} "
        f"({Protocol(**content['protocol'])}). Intervals are 95%, and resample {resampled}.",
        *_assumptions(content),
        *(f"{name}: {s['note']}." for name, s in content["statistics"].items() if s["note"]),
    ]


def _outcome(content: Document) -> str:
    sizes = content["a"]["images"], content["b"]["images"]
    basis = f"{sizes[0]} pairs" if content["paired"] else "{} and {} images".format(*sizes)
    if not content["decidable"]:
        need = "6 pairs" if content["paired"] else "4 images a side"
        return f"Too few images to decide: {basis}. {need} are the least that can."
    verdict = "The sets differ" if content["different"] else "No difference was found"
    return f"{verdict}: p = {content['p_value']:.4f}, from {basis}."


def blocks(content: Document) -> list[Table | str]:
    """The report of `analyze`, `compare` or `likelihood`: tables and sentences, in order."""
    remarks = [f"Skipped {r['path']}: {r['reason']}" for r in content["skipped"]]
    remarks += [f"Check {r['path']}: {r['reason']}" for r in content["doubts"]]
    if content["command"] == "analyze":
        return [statistics(**{"measured [95%]": content}), *_analysis(content), *remarks]
    if content["command"] == "compare":
        moved = sorted(content["classes"], key=lambda d: (d["p_value"], -abs(d["value"])))[:6]
        return [
            _outcome(content),
            statistics(A=content["a"], B=content["b"]),
            _differences("feature (%, mean of images)", content["statistics"]),
            "e1 and e2 are the gradients, e3 and e4 the bars, e5 to e8 finer patterns. "
            "Each p allows for all the features and all 50 binary patterns.",
            _differences(
                "binary pattern that moved most surely (%)", {d["pattern"]: d for d in moved}
            ),
            *(f"{side.upper()}: {line}" for side in "ab" for line in _analysis(content[side])),
            *remarks,
        ]
    rows = [
        [str(name), measured(m["value"], m["interval"]), measured(**m["gain"])]
        for name, m in content["models"].items()
    ]
    protocol = [[key.replace("_", " "), str(value)] for key, value in content["protocol"].items()]
    return [
        Table(["model", "log-likelihood [95%]", "gain over the Gaussian [95%]"], rows),
        Table(["protocol", ""], protocol),
        *_assumptions(content),
        *remarks,
    ]
