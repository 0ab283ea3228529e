"""From the options for reading images to the workers that read them."""

import time
from argparse import Namespace
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import fields, replace
from typing import Any

from natstats._base import InputError
from natstats.cli.outputs import say
from natstats.images.read import Reader
from natstats.stats.batch import Batch

#: How long a cluster that has lost all its workers is given to restart one.
GRACE_SECONDS = 20


@contextmanager
def open_batch(arguments: Namespace) -> Iterator[Batch]:
    if arguments.jobs is not None and (arguments.jobs < 1 or arguments.scheduler):
        raise InputError("--jobs must be at least 1, and does not go with --scheduler")
    reader = Reader(**{option.name: getattr(arguments, option.name) for option in fields(Reader)})
    batch = Batch(reader, strict=arguments.strict)
    if arguments.scheduler:
        with _cluster(arguments.scheduler) as client:
            watch = _WorkerWatch(client, arguments.scheduler)
            yield replace(
                batch, executor=client.get_executor(pure=False), check_workers=watch.check
            )
    elif arguments.jobs:
        with ThreadPoolExecutor(arguments.jobs) as pool:
            yield replace(batch, executor=pool)
    else:
        yield batch


@contextmanager
def _cluster(address: str) -> Iterator[Any]:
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


class _WorkerWatch:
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
