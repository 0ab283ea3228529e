"""Results as plain data: what the JSON files hold, and what tables and pages are made from."""

import json
import math
import platform
from importlib.metadata import PackageNotFoundError, version
from typing import Any

from natstats._base import PathLike, atomic_write
from natstats.report.views import Document, Result, view_of
from natstats.stats.estimate import Estimate

FORMAT = 1
_PACKAGES = ("natstats", "numpy", "scipy", "numba", "scikit-learn", "scikit-image")


def document(result: Result, seed: int | None = None) -> Document:
    versions = {"python": platform.python_version(), **{name: _version(name) for name in _PACKAGES}}
    return {"format": FORMAT, "versions": versions, "seed": seed, **view_of(result).body(result)}


def _version(package: str) -> str:
    try:
        return version(package)
    except PackageNotFoundError:
        return "not installed"


def write_json(content: Document, path: PathLike) -> None:
    """Keys that begin with an underscore only steer the report, and are left out."""
    public = {key: value for key, value in content.items() if not key.startswith("_")}
    with atomic_write(path) as file:
        file.write(json.dumps(public, indent=1, allow_nan=False).encode() + b"\n")


def interval_of(estimate: Any) -> list[float | None]:
    """An end is null where one image is all there is, and so nothing bounds it."""
    return [end if math.isfinite(end) else None for end in (estimate.low, estimate.high)]


def estimate_of(estimate: Estimate | None) -> Document:
    if estimate is None or not math.isfinite(estimate.value):
        return {"value": None, "interval": None}
    return {"value": estimate.value, "interval": interval_of(estimate)}


def remarks_of(*logs: Any) -> Document:
    return {
        "skipped": [remark._asdict() for log in logs for remark in log.skipped],
        "doubts": [remark._asdict() for log in logs for remark in log.doubts],
    }
