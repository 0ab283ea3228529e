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


class _Log:
    """Takes what tqdm would draw over its last bar, and makes a line of it."""

    def write(self, text: str) -> None:
        if text.strip():
            say(text.strip().replace(", ? left", ""))  # unknown until a step is done


@contextmanager
def progress(description: str, total: int | None = None, unit: str = "step") -> Iterator["tqdm"]:
    """Call `update` on the result. It shows the time left, and ticks through a long step."""
    from tqdm import tqdm

    style: dict[str, Any] = {"delay": _BAR_DELAY}
    if not (sys.stderr and sys.stderr.isatty()):
        counts = "{n:,} of {total:,} after {elapsed}, {remaining} left" if total else "{elapsed}"
        style = {"delay": _LOG_DELAY, "mininterval": _LOG_INTERVAL, "file": _Log()}
        style |= {"bar_format": "{desc}: " + counts + "{postfix}", "position": 0}
    done = threading.Event()

    def tick() -> None:
        while not done.wait(1):
            bar.update(0)

    options: dict[str, Any] = {"leave": False, "miniters": 0, "smoothing": 0, **style}
    with tqdm(desc=description, total=total, unit=unit, **options) as bar:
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
