"""Writing a report as JSON."""

import json
import math
import platform
from collections.abc import Sequence
from importlib.metadata import PackageNotFoundError, version

from natstats.images import ReadLog
from natstats.report.content import Json, Report

JSON_FORMAT = 1
_PACKAGES = ("natstats", "numpy", "scipy", "numba", "scikit-learn", "scikit-image")


def versions() -> dict[str, str]:
    def of(package: str) -> str:
        try:
            return version(package)
        except PackageNotFoundError:
            return "not installed"

    return {"python": platform.python_version()} | {name: of(name) for name in _PACKAGES}


def interval_of(estimate: Sequence[float]) -> list[float | None]:
    """An end is null where one image is all there is, and so nothing bounds it."""
    return [end if math.isfinite(end) else None for end in estimate[1:]]


def estimate_of(estimate: Sequence[float] | None) -> Json:
    if estimate is None or not math.isfinite(estimate[0]):
        return {"value": None, "interval": None}
    return {"value": estimate[0], "interval": interval_of(estimate)}


def remarks_of(log: ReadLog) -> Json:
    return {key: [each._asdict() for each in getattr(log, key)] for key in ("skipped", "doubts")}


def as_json(report: Report, seed: int | None = None) -> str:
    content = {"format": JSON_FORMAT, "versions": versions(), "seed": seed, **report.json}
    return json.dumps(content, indent=1, allow_nan=False) + "\n"
