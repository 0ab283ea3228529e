"""One run of the claims: its options, its data, and the work that claims share."""

import inspect
import threading
import zlib
from collections.abc import Hashable, Mapping, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field, replace
from functools import wraps
from pathlib import Path
from typing import Any, cast

import numpy as np

from natstats._base import check_seed, holding
from natstats.harness.dataset import Dataset
from natstats.harness.fetch import Fetcher
from natstats.harness.paper import Function
from natstats.implementations import FAST, Implementation
from natstats.implementations.project import Origins


class NotRun(Exception):
    """Raise this in a claim that cannot be measured here. Its message becomes the row's note."""


@dataclass
class Run:
    """What a claim is given.

    Attributes
    ----------
    seed : int
    full, quick : bool
        Whether `--full` asks for the larger samples and the slower checks, or `--quick` for smaller
        Monte Carlo samples.
    implementation
        Has the functions of an implementation, such as `nearest_edge` and `fit_tree`, as chosen by
        `--implementation`.
    """

    seed: int = 0
    full: bool = False
    implementation: Implementation = FAST
    quick: bool = False
    fetcher: Fetcher = field(default_factory=Fetcher, repr=False)
    #: The user's own files that take the place of a data set's.
    own_copies: Mapping[Dataset, list[Path]] = field(default_factory=dict, repr=False)
    #: Of the papers that are held against a revision, and so must run their project's own code.
    origins: Sequence[Origins] = field(default=(), repr=False)
    #: Every data set that was asked for, so that no row can use a stand-in unnoticed.
    read: set[Dataset] = field(default_factory=set, repr=False)
    _shared: dict[Hashable, "_SharedWork"] = field(default_factory=dict, repr=False)

    def __post_init__(self) -> None:
        check_seed(self.seed)

    @property
    def on_fast(self) -> "Run":
        """The same run on natstats's own code, for controls, corrections and notes.

        Those test the claim and not the implementation, so a user's functions earn nothing there.
        """
        return replace(self, implementation=replace(FAST, used=set()))

    def files(self, dataset: Dataset) -> list[Path]:
        """The data set's files, fetched and verified. If they are out of reach, so is the row."""
        if not self.reaches(dataset):
            raise NotRun(f"The data set {dataset.name} is out of reach.")
        return list(_fetched(self.on_fast, dataset))

    def reaches(self, dataset: Dataset) -> bool:
        """Whether the files can be had. A row that goes on without them is never judged."""
        self.read.add(dataset)
        return bool(_fetched(self.on_fast, dataset))

    def has_own_copy(self, dataset: Dataset) -> bool:
        """Whether the user's own files take the place of the data set's."""
        return dataset in self.own_copies

    def has_whole_copy(self, dataset: Dataset) -> bool:
        """Whether the user's own files are as many as the collection has."""
        size = dataset.whole_size
        return size is not None and len(self.own_copies.get(dataset, ())) >= size

    @property
    def has_own_code(self) -> bool:
        """Whether the implementation is a user's."""
        return self.implementation.is_users

    def rng(self, purpose: str) -> np.random.Generator:
        """A stream for one purpose, so that no row depends on which others were run."""
        return np.random.default_rng([self.seed, zlib.crc32(purpose.encode())])

    def afresh(self) -> "Run":
        """The same run, with its own record of the data and functions that are used from now on."""
        return replace(self, implementation=replace(self.implementation, used=set()), read=set())


@dataclass
class _SharedWork:
    """One call of a `shared` function. Its own run records what it has used."""

    run: Run
    lock: Any = field(default_factory=threading.RLock)
    outcome: Future[Any] = field(default_factory=Future)


def shared(work: Function) -> Function:
    """Decorate `work(run, *arguments)`, so that each run computes it once for those arguments.

    Every caller gets the same object, so none may change it.
    """
    signature = inspect.signature(work)

    @wraps(work)
    def once(run: Run, *arguments: Hashable, **keywords: Hashable) -> Any:
        call = signature.bind(run, *arguments, **keywords)
        call.apply_defaults()
        code = run.implementation.name, run.has_own_code
        key = work, code, (*call.args[1:], *sorted(call.kwargs.items()))
        this = run._shared.setdefault(key, _SharedWork(run.afresh()))
        with holding(this.lock):
            if not this.outcome.done():
                try:
                    this.outcome.set_result(work(this.run, *arguments, **keywords))
                except Exception as error:  # every caller would get it, and might wait long for it
                    this.outcome.set_exception(error)
        run.read |= this.run.read
        run.implementation.used.update(this.run.implementation.used)
        return this.outcome.result()

    return cast(Function, once)


@shared
def _fetched(run: Run, dataset: Dataset) -> list[Path]:
    return run.own_copies.get(dataset) or run.fetcher.fetch(dataset) or []
