"""The file in which `natstats bench --history` keeps its runs."""

import json
import os
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple

from natstats._base import InputError, PathLike, atomic_write, locked
from natstats.bench.results import Bench
from natstats.stats import Estimate

FORMAT = 1
#: Room for some 50,000 runs.
MOST_BYTES = 50_000_000


class PastRun(NamedTuple):
    label: str
    date: str
    commit: str | None
    machine: str
    #: By function and module, the time over that of `fast`.
    ratios: dict[str, dict[str, Estimate]]
    #: By function, the size at which those were timed. A ratio holds for that size alone.
    points: dict[str, int]


def read_history(path: PathLike) -> list[PastRun]:
    """The runs in a history file, which need not exist yet."""
    return _read(path)[1]


def _read(path: PathLike) -> tuple[dict[str, Any], list[PastRun]]:
    """The whole content, with any keys that a user or a later release has added, and its runs."""
    try:
        if not os.path.exists(path) or not (size := os.path.getsize(path)):
            return {"format": FORMAT, "runs": []}, []
        if size > MOST_BYTES:
            raise ValueError(f"it has {size:,} bytes, and the limit is {MOST_BYTES:,}")
        content = json.loads(Path(path).read_bytes())
        if (found := content["format"]) != FORMAT:
            advice = "; upgrade natstats" if type(found) is int and found > FORMAT else ""
            raise ValueError(f"its format is {found!r}{advice}")
        if not isinstance(content["runs"], list):
            raise ValueError("its runs are no list")
        return content, [_past_run(run) for run in content["runs"]]
    except (
        OSError,
        ValueError,
        KeyError,
        TypeError,
        AttributeError,
        OverflowError,
        RecursionError,
    ) as error:
        cause = f"it has no {error}" if isinstance(error, KeyError) else error
        raise InputError(f"{path}: it is no history of natstats bench: {cause}") from error


def _past_run(stored: dict[str, Any]) -> PastRun:
    ratios = {
        function: {label: Estimate(*map(float, each)) for label, each in by_module.items()}
        for function, by_module in stored["ratios"].items()
    }
    points = {function: int(n) for function, n in stored.get("points", {}).items()}  # since 0.5.0
    facts = (stored[key] for key in ("label", "date", "commit", "machine"))
    return PastRun._make([*facts, ratios, points])


def last_run(history: Sequence[PastRun], function: str, label: str, machine: str) -> PastRun | None:
    """The latest that timed this module's function on this machine, at a size that is known."""
    for run in reversed(history):
        if (
            run.machine == machine
            and function in run.points
            and label in run.ratios.get(function, ())
        ):
            return run
    return None


def this_run(result: Bench, modules: Sequence[str]) -> PastRun:
    """The commit is that of the first module's folder, or else of the working one."""
    folder, commit = os.path.dirname(next(iter(modules), "")) or ".", None
    with suppress(OSError, subprocess.SubprocessError):
        command = ["git", "describe", "--always", "--dirty", "--exclude=*"]
        commit = subprocess.check_output(command, cwd=folder, stderr=subprocess.DEVNULL, text=True)
    ratios = {
        name: {
            x: each.to_fast for x, each in race.results.items() if each.to_fast and not each.peer
        }
        for name, race in result.races.items()
    }
    points = {name: race.points for name, race in result.races.items()}
    label, date = " ".join(modules) or "fast", datetime.now(UTC).isoformat("T", "seconds")
    return PastRun(label, date, commit and commit.strip(), result.machine, ratios, points)


def append_history(path: PathLike, run: PastRun) -> None:
    with locked(path):  # another run may be adding its own
        content, _ = _read(path)
        content["runs"].append(run._asdict())
        if len(text := json.dumps(content, indent=1).encode()) > MOST_BYTES:
            raise InputError(
                f"{path}: this run was not added, since the history would pass its limit of "
                f"{MOST_BYTES:,} bytes; start another file"
            )
        with atomic_write(path) as file:
            file.write(text)
