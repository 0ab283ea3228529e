"""Connecting to a Dask cluster, and giving up on one that has lost its workers."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from natstats._base import InputError, say

if TYPE_CHECKING:
    pass


#: How long a cluster that has lost all its workers is given to restart one.
GRACE_SECONDS = 20


@contextmanager
def connected(address: str) -> Iterator[Any]:
    try:
        from distributed import Client
    except ModuleNotFoundError:
        raise InputError("--scheduler needs the extra `dask`: pip install distributed") from None
    try:
        client = Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"no Dask scheduler answers at {address}: {error}") from None
    with client:
        try:
            yield client
        except InputError:
            raise
        except Exception as error:
            raise InputError(f"the cluster at {address} failed: {error!r}") from error


class WorkerWatch:
    """Dask waits in silence and for ever once its last worker has gone."""

    def __init__(self, client: Any, address: str) -> None:
        self._client, self._address = client, address
        self._had_workers = bool(client.nthreads())
        self._deadline: float | None = None
        if not self._had_workers:  # a new cluster's may still be starting
            say(f"waiting for a worker to join {address}")

    def check(self) -> None:
        if self._client.nthreads():
            self._had_workers, self._deadline = True, None
        elif self._had_workers and self._deadline is None:
            say(f"no worker is left at {self._address}; waiting {GRACE_SECONDS} s for one to join")
            self._deadline = time.monotonic() + GRACE_SECONDS
        elif self._deadline is not None and time.monotonic() > self._deadline:
            raise InputError(f"no worker is left at {self._address}")
