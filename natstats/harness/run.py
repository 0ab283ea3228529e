"""One run of the validation: its options, its data, and the work that claims share."""

import zlib
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from natstats.harness.fetch import Fetcher

T = TypeVar("T")


@dataclass
class Run:
    seed: int = 0
    full: bool = False
    fetcher: Fetcher = field(default_factory=Fetcher)
    #: The files of the user's own copies, by data set.
    own: dict[str, list[Path]] = field(default_factory=dict)
    _done: dict[Hashable, Any] = field(default_factory=dict, repr=False)

    def files(self, dataset: str) -> list[Path] | None:
        """The data set's files, or None if it is out of reach and a stand-in must do."""
        return self.own.get(dataset) or self.once(_fetch, dataset)

    def rng(self, purpose: str) -> np.random.Generator:
        """A stream for one purpose, so that no row depends on which others were run."""
        return np.random.default_rng([self.seed, zlib.crc32(purpose.encode())])

    def once(self, work: Callable[..., T], *args: Hashable) -> T:
        """Return `work(self, *args)`, computed on the first request only."""
        if (work, args) not in self._done:
            self._done[work, args] = work(self, *args)
        return self._done[work, args]


def _fetch(run: Run, dataset: str) -> list[Path] | None:
    return run.fetcher.fetch(dataset)
