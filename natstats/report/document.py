"""Results as plain data: what the JSON files hold, and what tables and pages are made from."""

import json
import math
import platform
from functools import singledispatch
from importlib.metadata import version
from typing import Any

from natstats._base import PathLike, atomic_write
from natstats.harness.registry import DATASETS
from natstats.harness.runner import Row, Validation
from natstats.papers import published as reference
from natstats.reference.binary import as_text, class_patches
from natstats.stats.comparison import Comparison, Difference
from natstats.stats.estimate import Estimate
from natstats.stats.likelihood_table import LikelihoodTable
from natstats.stats.statistics import STATISTICS
from natstats.stats.summary import Summary, protocol_of

FORMAT = 1
Result = Validation | Summary | Comparison | LikelihoodTable
Document = dict[str, Any]


def document(result: Result, seed: int | None = None) -> Document:
    packages = ["natstats", "numpy", "scipy", "numba", "scikit-learn", "scikit-image"]
    versions = {"python": platform.python_version(), **{name: version(name) for name in packages}}
    return {"format": FORMAT, "versions": versions, "seed": seed, **_body(result)}


def write_json(content: Document, path: PathLike) -> None:
    with atomic_write(path) as file:
        file.write(json.dumps(content, indent=1, allow_nan=False).encode() + b"\n")


def _interval(estimate: Estimate | Difference) -> list[float | None]:
    """An end is null where one image is all there is, and so nothing bounds it."""
    return [end if math.isfinite(end) else None for end in (estimate.low, estimate.high)]


def _estimate(estimate: Estimate | None) -> Document:
    if estimate is None:
        return {"value": None, "interval": None}
    return {"value": estimate.value, "interval": _interval(estimate)}


def _remarks(*logs: Summary | LikelihoodTable) -> Document:
    return {
        "skipped": [remark._asdict() for log in logs for remark in log.skipped],
        "doubts": [remark._asdict() for log in logs for remark in log.doubts],
    }


@singledispatch
def _body(result: object) -> Document:
    raise TypeError(f"expected a result of natstats, not {type(result).__name__}")


def _claim(row: Row) -> Document:
    claim, measurement = row.claim, row.measurement
    return {
        "id": claim.id,
        "dataset": row.dataset or None,
        "topic": claim.topic,
        "where": claim.where,
        "statement": claim.statement,
        "unit": claim.unit,
        "relation": claim.relation,
        "published": claim.value,
        "printed": claim.published,
        "measured": measurement.estimate.value,
        "interval": _interval(measurement.estimate),
        "difference": measurement.estimate.value - claim.value,
        "tolerance": row.tolerance,
        "tolerance_parts": row.band,
        "control": {"name": claim.control, **_estimate(measurement.control)}
        if claim.control
        else None,
        "verdict": row.verdict.value,
        "expected": row.expected and row.expected.value,
        "note": row.note.strip(),
        "caveat": row.caveat,
    }


@_body.register
def _(result: Validation) -> Document:
    data = {
        name: {
            **(DATASETS[name]._asdict() if files else {"what": "your own copy"}),
            "sha256": files,
        }
        for name, files in result._data.items()
    }
    claims = [_claim(row) for row in result._rows]
    return {
        "command": "validate",
        "seed": result.seed,
        "full": result.full,
        "data": data,
        "claims": claims,
    }


@_body.register
def _(result: Summary) -> Document:
    published, statistics = reference.published(result.kind), {}
    for name, estimate in result.statistics().items():
        claim = published.get(name)
        statistics[name] = {
            **_estimate(estimate),
            "published": claim and claim.value,
            "relation": claim and claim.relation,
            "note": "" if estimate else f"too few patches: it needs {STATISTICS[name].needs}",
        }
    return {
        "command": "analyze",
        "seed": result._seeds[0] if len(result._seeds) == 1 else result._seeds,
        "protocol": protocol_of(result)._asdict(),
        "images": result.images,
        "patches": result.patches,
        "data": {"sha256": result._digest()},
        "statistics": statistics,
        "assumed": dict(result.assumed),
        **_remarks(result),
    }


def _difference(difference: Difference) -> Document:
    a, b, value, _, _, p_value = difference
    return {"a": a, "b": b, "value": value, "interval": _interval(difference), "p_value": p_value}


@_body.register
def _(result: Comparison) -> Document:
    patterns = [as_text(patch) for patch in class_patches()]
    return {
        "command": "compare",
        "different": result.different,
        "p_value": result.p_value,
        "decidable": result.decidable,
        "paired": result.paired,
        "statistics": {name: _difference(d) for name, d in result.statistics.items()},
        "classes": [
            {"class": k, "pattern": patterns[k], **_difference(d)}
            for k, d in enumerate(result.classes)
        ],
        "a": _body(result.a),
        "b": _body(result.b),
        **_remarks(result.a, result.b),
    }


@_body.register
def _(result: LikelihoodTable) -> Document:
    return {
        "command": "likelihood",
        "models": {
            name: {**_estimate(estimate), "gain": _estimate(result.gains[name])}
            for name, estimate in result.models.items()
        },
        "protocol": result.protocol,
        "data": {"sha256": result._digest},
        "assumed": dict(result.assumed),
        **_remarks(result),
    }
