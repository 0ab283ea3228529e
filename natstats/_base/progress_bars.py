"""Progress on standard error, for work that turns out to be long."""

import operator
import sys
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, TypeVar

from natstats._base.messages import say

if TYPE_CHECKING:
    from tqdm import tqdm

T = TypeVar("T")

#: A terminal gets a bar after so many seconds. A log, which keeps all that it is given, gets its
#: first line later, and then few more.
_BAR_DELAY, _LOG_DELAY, _LOG_INTERVAL = 2, 5, 15
_TICK = 1.0
#: Steps of these units take about equally long, so a fifth of them foretell the rest. Rows, models
#: and files differ a hundredfold.
_EVEN_UNITS = "point", "image", "frame"
#: tqdm's own lock is a semaphore, which Python reports as leaked after Ctrl-C unless it forks.
_LOCK = threading.RLock()


class _Log:
    """Takes what tqdm would draw over its last bar, and makes a line of it."""

    def write(self, text: str) -> None:
        if text.strip():
            say(text.strip())


@contextmanager
def progress(description: str, total: int | None = None, unit: str = "step") -> Iterator["tqdm"]:
    """Call `update` on the result. It ticks through a long step, and may show the time left."""
    from tqdm import tqdm

    class Bar(tqdm):
        monitor_interval = 0  # `tick` does that job

    Bar.set_lock(_LOCK)
    counts = "{n:,} of {total:,} after {elapsed}" if total else "{elapsed}"
    style: dict[str, Any] = {"delay": _BAR_DELAY}
    if not (sys.stderr and sys.stderr.isatty()):
        style = {"delay": _LOG_DELAY, "mininterval": _LOG_INTERVAL, "file": _Log(), "position": 0}
    elif total:
        counts = "|{bar:20}| " + counts
    done = threading.Event()

    def tick() -> None:
        while not done.wait(_TICK):
            if total and unit in _EVEN_UNITS and bar.n >= total / 5:
                bar.bar_format = "{desc}: " + counts + ", {remaining} left"
            bar.update(0)

    style |= {"bar_format": "{desc}: " + counts + "{postfix}", "leave": False, "miniters": 0}
    with Bar(desc=description, total=total, unit=unit, smoothing=0, **style) as bar:
        (ticker := threading.Thread(target=tick, daemon=True)).start()
        try:
            yield bar
        finally:
            done.set()
            ticker.join()


def tracked(
    items: Iterable[T], description: str, unit: str, total: int | None = None
) -> Iterator[T]:
    """The items, with the progress of a loop over them."""
    with progress(description, total or operator.length_hint(items) or None, unit) as bar:
        for item in items:
            yield item
            bar.update()
