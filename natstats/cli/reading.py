"""From the options for reading images to the workers that read them."""

from argparse import Namespace
from collections.abc import Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager

from natstats._base import InputError
from natstats.cli.outputs import say
from natstats.images.read import Reader
from natstats.stats.batch import Batch


@contextmanager
def _executor(arguments: Namespace) -> Iterator[Executor | None]:
    if arguments.jobs is not None and (arguments.jobs < 1 or arguments.scheduler):
        raise InputError("--jobs must be at least 1, and does not go with --scheduler")
    if arguments.scheduler:
        try:
            from distributed import Client

            client = Client(arguments.scheduler, timeout=10, set_as_default=False)
        except ImportError:
            raise InputError(
                "--scheduler needs the extra `dask`: pip install distributed"
            ) from None
        except (OSError, ValueError) as error:
            raise InputError(
                f"no Dask scheduler answers at {arguments.scheduler}: {error}"
            ) from None
        with client:
            if not client.nthreads():
                say(f"waiting for a worker to join {arguments.scheduler}")
            try:
                yield client.get_executor(pure=False)
            except Exception as error:
                if isinstance(error, InputError):
                    raise
                raise InputError(
                    f"the cluster at {arguments.scheduler} failed: {error!r}"
                ) from error
    elif arguments.jobs:
        with ThreadPoolExecutor(arguments.jobs) as pool:
            yield pool
    else:
        yield None


@contextmanager
def open_batch(arguments: Namespace) -> Iterator[Batch]:
    reader = Reader(arguments.kind, arguments.transfer, arguments.missing, arguments.variable)
    with _executor(arguments) as executor:
        yield Batch(reader, executor, arguments.strict)
