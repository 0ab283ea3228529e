"""Ends a module's process once natstats has ended, however that came about.

It runs as a script, in a third process. The module's own cannot watch for that, since it may be
paused, or stuck in native code that holds the GIL.
"""

import os
import signal
import sys
from contextlib import suppress


def kill_with_workers(pid: int) -> None:
    """Kill a process that leads its group, and all that it has started."""
    if sys.platform == "win32":
        import psutil

        with suppress(psutil.Error):
            for process in [*psutil.Process(pid).children(recursive=True), psutil.Process(pid)]:
                with suppress(psutil.Error):
                    process.kill()
    else:
        with suppress(OSError):  # the whole group may have ended
            os.killpg(pid, signal.SIGKILL)


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    sys.stdin.buffer.read()  # natstats holds the other end, and never writes
    kill_with_workers(int(sys.argv[1]))
