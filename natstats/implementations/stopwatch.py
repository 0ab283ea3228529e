"""What one call costs: its time, the cores that it keeps busy, its memory and its profile."""

import cProfile
import ctypes
import gc
import os
import pstats
import re
import sys
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from time import perf_counter, process_time
from typing import Any, NamedTuple


class Cost(NamedTuple):
    #: Wall time.
    seconds: float
    #: The time of all the process's threads.
    processor_seconds: float
    #: By how much it raised the process's peak of resident memory.
    grown_bytes: int


def timed(work: Callable[..., Any], *arguments: Any) -> tuple[Any, Cost]:
    peak = _peak_bytes()
    worked, began = process_time(), perf_counter()
    result = work(*arguments)
    seconds, worked = perf_counter() - began, process_time() - worked
    return result, Cost(seconds, worked, _peak_bytes() - peak)


def children_seconds() -> float:
    """The processor time of the child processes that have ended."""
    times = os.times()
    return times.children_user + times.children_system


def has_children() -> bool:
    """Or may have had them: Windows keeps no account of those that have ended."""
    import psutil

    return sys.platform == "win32" or bool(psutil.Process().children())


def peak_memory(call: Callable[[], tuple[Any, Cost]]) -> int | None:
    """The most resident memory that a timed call adds. Only Linux lets its record be reset."""
    if sys.platform != "linux":
        return None
    gc.collect()
    with suppress(AttributeError):  # glibc keeps freed memory, which the call would then reuse
        ctypes.CDLL(None).malloc_trim(0)
    try:
        Path("/proc/self/clear_refs").write_text("5")
    except OSError:
        return None
    return call()[1].grown_bytes


def _peak_bytes() -> int:
    if sys.platform == "win32":
        import psutil

        return psutil.Process().memory_info().peak_wset
    elif sys.platform == "linux":  # where getrusage would begin at the parent's peak
        return 1024 * int(re.findall(rb"VmHWM:\s*(\d+)", Path("/proc/self/status").read_bytes())[0])
    else:
        import resource

        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def hotspots(work: Callable[..., Any], *arguments: Any) -> list[tuple[str, float]]:
    """The five functions that take most of one call, by cProfile, with their shares in percent."""
    profile = cProfile.Profile()
    profile.runcall(work, *arguments)
    seconds = {
        name if file == "~" else f"{name} ({Path(file).name}:{line})": own
        for (file, line, name), (_, _, own, *_) in vars(pstats.Stats(profile))["stats"].items()
        if Path(file).parent != Path(__file__).parent and "_lsprof" not in name  # those are ours
    }
    shares = {name: 100 * own / (sum(seconds.values()) or 1) for name, own in seconds.items()}
    return [(name, share) for name, share in Counter(shares).most_common(5) if share >= 1]
