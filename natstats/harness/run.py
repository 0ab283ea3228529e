"""One run of the claims: its options, its data, and the work that claims share."""

import inspect
import threading
import zlib
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field, replace
from functools import wraps
from pathlib import Path
from typing import Any, cast

import numpy as np

from natstats._base import check_seed
from natstats.harness.dataset import Dataset
from natstats.harness.fetch import Fetcher
from natstats.harness.paper import Function
from natstats.implementations import FAST, Implementation


class NotRun(Exception):
    """Raise this in a claim that cannot be measured here. Its message becomes the row's note."""


@dataclass
class Run:
    """What a claim is given.

    Attributes
    ----------
    seed : int
    full : bool
        Whether `--full` asks for the larger samples and the slower checks.
    implementation
        Has the nine functions of an implementation, such as `nearest_edge` and `fit_tree`, as
        chosen by `--implementation`.
    """

    seed: int = 0
    full: bool = False
    implementation: Implementation = FAST
    _quick: bool = field(default=False, repr=False)
    _fetcher: Fetcher = field(default_factory=Fetcher, repr=False)
    #: The files of the user's own copies.
    _own: Mapping[Dataset, list[Path]] = field(default_factory=dict, repr=False)
    #: What `shared` functions returned, each with the run that recorded what it used.
    _results: dict[Hashable, tuple[Any, "Run"]] = field(default_factory=dict, repr=False)
    _locks: dict[Hashable, Any] = field(default_factory=dict, repr=False)
    #: Every data set that was asked for, so that no row can use a stand-in unnoticed.
    _read: set[Dataset] = field(default_factory=set, repr=False)
    #: Whether `quick` was read and was true. If not, a wide interval is not the option's doing.
    _was_quick: bool = field(default=False, repr=False)

    def __post_init__(self) -> None:
        check_seed(self.seed)

    @property
    def quick(self) -> bool:
        """Whether `--quick` asks for smaller Monte Carlo samples."""
        self._was_quick = self._quick
        return self._quick

    def files(self, dataset: Dataset) -> list[Path]:
        """The data set's files, fetched and verified. If they are out of reach, so is the row."""
        if not self.reaches(dataset):
            raise NotRun(f"The data set {dataset.name} is out of reach.")
        return list(_fetched(self, dataset))

    def reaches(self, dataset: Dataset) -> bool:
        """Whether the files can be had. A row that goes on without them is never judged."""
        self._read.add(dataset)
        return bool(_fetched(self, dataset))

    def has_own_copy(self, dataset: Dataset) -> bool:
        """Whether the user's own files take the place of the data set's."""
        return dataset in self._own

    @property
    def has_own_code(self) -> bool:
        """Whether the implementation is a user's."""
        return self.implementation.is_users

    def rng(self, purpose: str) -> np.random.Generator:
        """A stream for one purpose, so that no row depends on which others were run."""
        return np.random.default_rng([self.seed, zlib.crc32(purpose.encode())])

    def _afresh(self) -> "Run":
        """The same run, with its own record of the data and functions that are used from now on."""
        unused = replace(self.implementation, used=set())
        return replace(self, implementation=unused, _read=set(), _was_quick=False)

    def _count_as_used(self, other: "Run") -> None:
        self._read |= other._read
        self._was_quick |= other._was_quick
        self.implementation.used.update(other.implementation.used)


def shared(work: Function) -> Function:
    """Decorate `work(run, *arguments)`, so that each run computes it once for those arguments.

    Every caller gets the same object, so none may change it.
    """
    signature = inspect.signature(work)

    @wraps(work)
    def once(run: Run, *arguments: Hashable, **keywords: Hashable) -> Any:
        call = signature.bind(run, *arguments, **keywords)
        call.apply_defaults()
        key = work, (*call.args[1:], *sorted(call.kwargs.items()))
        with run._locks.setdefault(key, threading.RLock()):
            if key not in run._results:
                inner = run._afresh()
                try:
                    run._results[key] = work(inner, *arguments, **keywords), inner
                finally:
                    run._count_as_used(inner)
        result, inner = run._results[key]
        run._count_as_used(inner)
        return result

    return cast(Function, once)


@shared
def _fetched(run: Run, dataset: Dataset) -> list[Path]:
    return run._own.get(dataset) or run._fetcher.fetch(dataset) or []
