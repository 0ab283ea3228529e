"""Measuring a call's time, memory and profile; taking turns; and the gate on their times."""

import cProfile
import io
import os
import pstats
import time
import tracemalloc
from collections import Counter
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from scipy.stats import binom

from natstats._base import Array, thread_count
from natstats.stats import Estimate

#: Does some work once, and gives its seconds: one number, or one for each part of the work.
Timer = Callable[[], Any]
#: What each timer gave, turn by turn.
Turns = dict[str, list[Any]]

#: With fewer turns the gate's interval is unbounded.
LEAST_TURNS = 8
#: The gate may look at the times again and again, so each look gets a wider interval than 95%.
GATE_CONFIDENCE = 0.99
#: How many more spells of turns an undecided gate takes.
EXTRA_SPELLS = 5
#: Only Linux has it.
_SCHEDULER = "/proc/thread-self/schedstat"


def seconds_of(function: Callable[[Array], Any], rows: Array) -> float:
    """The time of one call, on a copy that the function may overwrite, less its wait for a core.

    On a busy machine that wait is much the same for a fast call and a slow one, and hides the gap.
    """
    given, worked = rows.copy(), time.process_time()
    with open(_SCHEDULER, "rb", 0) if os.path.exists(_SCHEDULER) else io.BytesIO(b"0 0") as file:
        began, waited = time.perf_counter(), _waiting(file)
        function(given)
        waited, seconds = _waiting(file) - waited, time.perf_counter() - began
    # Other threads may have done the work meanwhile, but no faster than all the cores could.
    least = (time.process_time() - worked) / thread_count()
    return min(seconds, max(seconds - waited, least))


def _waiting(statistics: BinaryIO) -> float:
    """The seconds that this thread has spent ready to run, but not running."""
    statistics.seek(0)
    return int(statistics.read(99).split()[1]) / 1e9


def peak_bytes(function: Callable[[Array], Any], rows: Array) -> int:
    """The most that one call holds at once through Python, NumPy and numba, beyond its input."""
    given, was_tracing = rows.copy(), tracemalloc.is_tracing()
    tracemalloc.start()
    try:
        tracemalloc.reset_peak()
        before = tracemalloc.get_traced_memory()[0]
        function(given)
        return tracemalloc.get_traced_memory()[1] - before
    finally:
        if not was_tracing:
            tracemalloc.stop()


def hotspots(function: Callable[[Array], Any], rows: Array) -> list[tuple[str, float]]:
    """The five functions that take most of one call, by cProfile, with their shares in percent."""
    profile = cProfile.Profile()
    profile.runcall(function, rows.copy())
    seconds = {
        name if file == "~" else f"{name} ({Path(file).name}:{line})": own
        for (file, line, name), (_, _, own, *_) in vars(pstats.Stats(profile))["stats"].items()
    }
    shares = {name: 100 * own / sum(seconds.values()) for name, own in seconds.items()}
    return [spot for spot in Counter(shares).most_common(5) if spot[1] >= 1]


def take_turns(timers: Mapping[str, Timer], seconds: float, turns: Turns) -> None:
    """Add turns for about so long. A machine's speed drifts, so only one turn's times compare."""
    names, rng = list(timers), np.random.default_rng(0)
    done, end = 0, time.perf_counter() + seconds
    while done < LEAST_TURNS or time.perf_counter() < end:
        for k in rng.permutation(len(names)):  # so that none always follows the same other
            turns.setdefault(names[k], []).append(timers[names[k]]())
        done += 1


def median(values: Any, confidence: float = 0.95) -> Estimate:
    """The median, between two order statistics. That interval assumes no shape of the noise."""
    ordered = np.concatenate([[0], np.sort(values), [np.inf]])
    k = int(binom.ppf((1 - confidence) / 2, len(values), 0.5))
    return Estimate(float(np.median(values)), float(ordered[k]), float(ordered[-1 - k]))


def totals(times: list[Any]) -> Array:
    return np.reshape(times, (len(times), -1)).sum(axis=1)


def ratio(turns: Turns, name: str, base: str, confidence: float = 0.95) -> Estimate:
    """One timer's time over another's, in the turns that both took."""
    n = min(len(turns[name]), len(turns[base]))
    return median(totals(turns[name])[:n] / totals(turns[base])[:n], confidence)


def gate(
    timers: Mapping[str, Timer], percent: float, seconds: float, turns: Turns
) -> dict[str, bool | None]:
    """Whether each later timer is so much slower than the first, or None if noise hides that.

    While any is undecided, all take more turns, in spells of so many seconds.
    """
    (first, *later), limit = timers, 1 + percent / 100
    for spell in range(1 + EXTRA_SPELLS):
        if spell or not turns:
            take_turns(timers, seconds, turns)
        ratios = {name: ratio(turns, name, first, GATE_CONFIDENCE) for name in later}
        slower = {
            name: None if r.low <= limit <= r.high else r.low > limit for name, r in ratios.items()
        }
        if None not in slower.values():
            break
    return slower
