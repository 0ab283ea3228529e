"""The file in which `natstats bench --history` keeps its runs."""

import json
import os
from pathlib import Path
from typing import NamedTuple

from natstats._base import (
    InputError,
    PathLike,
    atomic_write,
)
from natstats.stats import Estimate

HISTORY_FORMAT, MOST_HISTORY_BYTES = 1, 50_000_000


class PastRun(NamedTuple):
    """A line of a history file."""

    label: str
    date: str
    commit: str | None
    machine: str
    #: By function and module, the time over that of `fast`.
    ratios: dict[str, dict[str, Estimate]]


def read_history(path: PathLike) -> list[PastRun]:
    """The runs in a history file, which need not exist yet."""
    try:
        if not os.path.exists(path) or not (size := os.path.getsize(path)):
            return []
        if size > MOST_HISTORY_BYTES:
            raise ValueError(f"it has {size:,} bytes, and the limit is {MOST_HISTORY_BYTES:,}")
        content = json.loads(Path(path).read_bytes())
        if (found := content["format"]) != HISTORY_FORMAT:
            newer = type(found) is int and found > HISTORY_FORMAT
            raise ValueError(f"its format is {found!r}" + ("; upgrade natstats" if newer else ""))
        runs = [PastRun(**run) for run in content["runs"]]
        for ratios in (ratios for run in runs for ratios in run.ratios.values()):
            ratios.update({label: Estimate(*map(float, each)) for label, each in ratios.items()})
        return runs
    except (OSError, ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        cause = f"it has no {error}" if isinstance(error, KeyError) else error
        raise InputError(f"{path}: it is no history of natstats bench: {cause}") from error


def append_history(path: PathLike, run: PastRun) -> None:
    runs = [each._asdict() for each in (*read_history(path), run)]
    with atomic_write(path) as file:
        file.write(json.dumps({"format": HISTORY_FORMAT, "runs": runs}, indent=1).encode())
