"""Timing implementations in turns, beside the default and its peers. A wrong answer has no time."""

import os
import platform
import subprocess
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from natstats._base import (
    Array,
    InputError,
    check_seed,
    one_blas_thread,
    thread_count,
)
from natstats.bench import workloads
from natstats.bench.history import PastRun
from natstats.bench.timing import (
    GATE_CONFIDENCE,
    Turns,
    gate,
    hotspots,
    median,
    peak_bytes,
    ratio,
    seconds_of,
    take_turns,
    totals,
)
from natstats.harness.check import (
    MANY,
    InputCase,
    check_function,
    check_many,
    input_cases,
)
from natstats.implementations import FAST, FUNCTIONS, Implementation, load_implementation
from natstats.stats import Estimate

Call = Callable[[Array], Any]

SIZES = (100, 1000, 10_000, 100_000, 1_000_000)
#: The slowest module's turn should take under so many seconds. Short calls mostly escape the other
#: jobs of a busy machine, and many of them fit in a run.
TURN = 0.03
#: No call is made that would need more bytes than this.
MOST_MEMORY = 10**9


@dataclass
class Result:
    """One module or peer on one function. If it is not right, it has only an error and a cause."""

    right: bool
    error: float | None
    cause: str | None = None
    peer: bool = False
    #: The time for the race's points, and the same by kind of input.
    seconds: Estimate | None = None
    by_input: dict[str, float] = field(default_factory=dict)
    #: Its time over that of the first module, or of `fast` if there is none; and over `fast`'s.
    ratio: Estimate | None = None
    to_fast: Estimate | None = None
    peak_bytes: int | None = None
    scaling: list[tuple[int, float]] = field(default_factory=list)
    #: The functions that take most of its time, each with its share in percent.
    hotspots: list[tuple[str, float]] = field(default_factory=list)


@dataclass
class Race:
    """All the results for one function."""

    results: dict[str, Result]
    points: int = 0
    #: The fastest, the next, and the second's time over the first's. Given two right modules or
    #: more, it is among those alone.
    lead: tuple[str, str, Estimate] | None = None
    #: The gate's findings, in plain lines.
    regressions: list[str] = field(default_factory=list)
    undecided: list[str] = field(default_factory=list)


@dataclass
class Bench:
    """The result of `bench`."""

    modules: list[str]
    races: dict[str, Race]
    absent_peers: list[str]
    machine: str
    fail_slower: float | None
    history: list[PastRun] = field(default_factory=list)

    @property
    def status(self) -> int:
        """1 for a wrong module or a regression, 2 if the gate could not decide, and otherwise 0."""
        if any(race.regressions for race in self.races.values()):
            return 1
        return 2 if any(race.undecided for race in self.races.values()) else 0


def bench(
    modules: Sequence[str] = (),
    *,
    functions: Sequence[str] = (),
    quick: bool = False,
    fail_slower: float | None = None,
    seed: int = 0,
) -> Bench:
    """Check and time these modules, on the named functions or else on all that they offer."""
    check_seed(seed)
    if fail_slower is not None and not 0 <= fail_slower < np.inf:
        raise InputError(f"--fail-slower takes a percentage of 0 or more, not {fail_slower}")
    if fail_slower is not None and len(modules) < 2:
        raise InputError("--fail-slower needs two modules or more: the later ones meet the first")
    loaded: dict[str, Implementation] = {}
    for module in modules:
        label = module
        while label in loaded:
            label += " (again)"
        loaded[label] = load_implementation(module)
    offered = [f for f in FUNCTIONS if any(f in each.offers for each in loaded.values() or [FAST])]
    for name in set(functions) - set(offered):
        raise InputError(f"--function {name}: the functions on offer are {', '.join(offered)}")
    chosen = [name for name in offered if name in functions or not functions]
    if fail_slower is not None and not set(chosen) & set(loaded[modules[0]].offers):
        raise InputError(f"{modules[0]}: it offers none of the functions that are to be gated")
    with one_blas_thread():  # on a busy machine, BLAS's threads make times swing widely
        races = {name: _race(name, loaded, quick, fail_slower, seed) for name in chosen}
    return Bench(list(loaded), races, workloads.absent_peers(), _machine(), fail_slower)


def _race(
    name: str, modules: dict[str, Implementation], quick: bool, percent: float | None, seed: int
) -> Race:
    race, calls = _entrants(name, {**modules, "fast": FAST}, quick, seed)
    right = [label for label in modules if label in calls]
    first, spell = next(iter(modules), "fast"), 1.0 if quick else 5.0
    race.points = min((_points_in(TURN, race.results[x]) for x in right), default=SIZES[-1 - quick])
    if percent is not None and first in right:  # a regression must not shrink its own input
        checked = min(race.results[label].scaling[-1][0] for label in right)
        race.points = min(_points_in(TURN, race.results[first]), checked)
    rows, timers = workloads.inputs(name, race.points, seed), {}
    for label, call in calls.items():
        result = race.results[label]
        # A slow peer does a part of the work, and its time is scaled up.
        some = rows[: _points_in(10 * TURN, result)] if result.peer else rows
        result.peak_bytes = peak_bytes(call, some)
        result.hotspots = [] if result.peer else hotspots(call, some)
        timers[label] = partial(_time_each_kind, call, some, len(rows) / len(some))
    turns: Turns = {}
    take_turns(timers, spell, turns)
    if percent is not None and first in right:
        race.undecided += [f"{x} does not offer {name}." for x in modules if x not in race.results]
        for label, slower in gate({x: timers[x] for x in right}, percent, spell, turns).items():
            value, low, high = ratio(turns, label, first, GATE_CONFIDENCE)
            line = f"{label} takes {value:.2f} times as long as {first} on {name}"
            if slower:
                race.regressions.append(f"{line}, which is over {percent:g}% slower.")
            elif slower is None:
                race.undecided.append(f"{line}, but noise allows {low:.2f} to {high:.2f}.")
    for label, times in turns.items():
        result = race.results[label]
        result.seconds = median(totals(times))
        result.by_input = dict(zip(workloads.KINDS, np.median(times, axis=0).tolist(), strict=True))
        result.ratio = ratio(turns, label, first) if first in turns else None
        result.to_fast = ratio(turns, label, "fast") if "fast" in turns else None
    # Several modules race each other. One races fast, and fast alone races its peers.
    rivals = right if right[1:] else {*right, "fast"} if set(right) - {"fast"} else turns
    order = sorted(turns.keys() & rivals, key=lambda x: ratio(turns, x, min(rivals & turns.keys())))
    if len(order) > 1:
        race.lead = order[0], order[1], ratio(turns, order[1], order[0])
    return race


def _entrants(
    name: str, modules: dict[str, Implementation], quick: bool, seed: int
) -> tuple[Race, dict[str, Call]]:
    """Each one's verdict and its time by size, and the calls of those that are right."""
    race, calls, longest = Race({}), {}, 0.1 if quick else 1.0
    getattr(FAST, name)(workloads.inputs(name, SIZES[-2], seed))  # loads the kernel
    is_slow = name in ("voronoi_cell", "nearest_edge")  # plain code needs seconds for MANY
    cases = input_cases(name, seed, 2003 if quick and is_slow else MANY)
    for label, module in modules.items():
        if name not in module.offers:
            continue
        call = _naming_failures(label, module.unwrapped.get(name, getattr(module, name)))
        race.results[label] = result = _checked(module, name, call, cases, longest, seed)
        if result.right:
            calls[label] = call
        else:
            race.regressions.append(f"{label} is wrong: {name} {result.cause}.")
    for label, search in workloads.peers(name).items():
        if label in race.results:
            label += " (peer)"
        is_right, error = workloads.check_peer(name, search, seed)
        race.results[label] = result = Result(is_right, error, peer=True)
        if is_right:
            calls[label], result.scaling = search, _scaling(name, search, longest, seed)
    return race, calls


def _checked(
    module: Implementation, name: str, call: Call, cases: list[InputCase], longest: float, seed: int
) -> Result:
    """It must be right on the cases of `check`, and on each input before it is timed on that."""
    checks = [check_function(module, name, cases)]

    def passes(rows: Array) -> bool:
        if checks[-1].ok and module is not FAST:  # which is what the others are screened against
            checks.append(check_many(module, name, rows))
        return checks[-1].ok

    scaling = _scaling(name, call, longest, seed, passes)
    error = max((each.worst for each in checks if each.worst is not None), default=None)
    if example := checks[-1].example:
        return Result(False, error, f"fails on {example.case}: {example.cause}")
    return Result(True, error, scaling=scaling)


def _naming_failures(label: str, function: Call) -> Call:
    def call(rows: Array) -> Any:
        try:
            return function(rows)
        except (Exception, SystemExit) as error:
            cause = f"on {len(rows):,} rows it raised {type(error).__name__}: {error}"
            raise InputError(f"{label} passed its check, but {cause}") from error

    return call


def _scaling(
    name: str, call: Call, longest: float, seed: int, passes: Callable[[Array], bool] | None = None
) -> list[tuple[int, float]]:
    """The best of a few times at each size, until the next would be wrong, slow or too large."""
    scaling = []
    for n in SIZES:
        rows = workloads.inputs(name, n, seed)
        if passes and not passes(rows):
            break
        times = [seconds_of(call, rows)]
        while len(times) < 5 and sum(times) < longest / 5:
            times.append(seconds_of(call, rows))
        scaling.append((n, min(times)))
        if 10 * min(times) > longest or 10 * peak_bytes(call, rows) > MOST_MEMORY:
            break
    return scaling


def _points_in(seconds: float, result: Result) -> int:
    return max(n for n, taken in result.scaling if taken <= seconds or n <= SIZES[1])


def _time_each_kind(call: Call, rows: Array, factor: float) -> list[float]:
    return [factor * seconds_of(call, rows[kind::2]) for kind in (0, 1)]


def _machine() -> str:
    processor = platform.processor() or platform.machine()
    with suppress(OSError, IndexError):
        processor = Path("/proc/cpuinfo").read_text().split("model name\t: ")[1].splitlines()[0]
    return f"{processor}, {platform.system()}, {thread_count()} threads"


def this_run(result: Bench) -> PastRun:
    """The commit is that of the first module's folder, or else of the working one."""
    folder, commit = os.path.dirname(next(iter(result.modules), "")) or ".", None
    with suppress(OSError, subprocess.SubprocessError):
        command = ["git", "describe", "--always", "--dirty", "--exclude=*"]
        commit = subprocess.check_output(command, cwd=folder, stderr=subprocess.DEVNULL, text=True)
    ratios = {
        name: {
            x: each.to_fast for x, each in race.results.items() if each.to_fast and not each.peer
        }
        for name, race in result.races.items()
    }
    label, date = " ".join(result.modules) or "fast", datetime.now(UTC).isoformat("T", "seconds")
    return PastRun(label, date, commit and commit.strip(), result.machine, ratios)
