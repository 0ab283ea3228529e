"""One module or peer on one function: its timed calls, each of which is checked."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from natstats._base import one_blas_thread
from natstats.bench import workloads
from natstats.bench.peers import check_search, run_peer
from natstats.bench.turns import Turn
from natstats.bench.workloads import Work
from natstats.harness.checks import Tolerances, fault_in
from natstats.implementations import SEARCHES, CallFailed
from natstats.implementations.process import ModuleProcess
from natstats.implementations.results import FORMS, as_tree
from natstats.implementations.worker import Worker
from natstats.stats.likelihood import held_out_score

#: The rows of a call that are checked: in its first call of each size, and in every other one.
#: The second number costs about as much as a short turn.
_CHECKED_AT_FIRST, _CHECKED = 100_000, 1000
#: No call is made that would need more bytes than this.
MOST_MEMORY = 10**9


@dataclass
class Contestant:
    function: str
    process: ModuleProcess
    #: Its name among the peers, if it is one.
    peer: str = ""
    tolerances: Tolerances = field(default_factory=dict)
    #: The worst error that `check` found, and why it is wrong, if it is.
    error: float | None = None
    cause: str | None = None
    #: By size: its best time, and the most by which a call raised its process's peak memory.
    scaling: dict[int, float] = field(default_factory=dict)
    memory: dict[int, int] = field(default_factory=dict)
    #: A peer that is too slow for a search does only so many rows, and its time is scaled up.
    most_rows: int | None = None
    #: Whether it has started processes of its own.
    has_workers: bool = False

    def turn(self, n: int, work: Work) -> Turn | None:
        """One call of size n. None if it fails, or if an earlier one has."""
        if self.cause:
            return None
        try:
            with one_blas_thread():  # ours would go on spinning through the next call
                return self._turn(n, work)
        except CallFailed as error:
            self.fail(work.arguments, str(error))
            return None

    def fail(self, arguments: tuple[Any, ...], cause: str) -> None:
        self.cause = f"{self.function} fails on a timed call of {len(arguments[0]):,} rows: {cause}"

    @property
    def _timing(self) -> tuple[Callable[..., Any], tuple[Any, ...]]:
        """The method of the Worker that times it, and that method's first arguments."""
        if self.peer:
            return Worker.time_peer, (run_peer, self.peer, self.function)
        return Worker.time, (self.function,)

    def peak_memory(self, work: Work) -> int | None:
        """None for a peer that does only some of the rows."""
        if self.most_rows and self.most_rows < len(work.arguments[0]):
            return None
        time, what = self._timing
        return self.process.ask(Worker.peak_memory, time, *what, *work.arguments)

    def _turn(self, n: int, work: Work) -> Turn:
        rows, others, log_likelihood = work.arguments[0][: self.most_rows], work.arguments[1:], None
        inputs = [*([work.warm_up] if work.warm_up else []), (rows, *others)]
        time, what = self._timing
        found, cost = self.process.ask(Worker.time_the_last, time, *(what + x for x in inputs))
        if work.held_out is None:
            self._check(found, (rows, *others), _CHECKED if n in self.memory else _CHECKED_AT_FIRST)
        else:
            if self.peer:
                found = FORMS["fit_ica"](found, rows)
            model = as_tree("fit_ica" if self.peer else self.function, found)
            log_likelihood = held_out_score(*model, rows, work.held_out) / rows.shape[1]
        # Its very first call may import libraries, or compile.
        self.memory[n] = max(self.memory.get(n, 0), cost.grown_bytes if self.memory else 0)
        seconds = cost.seconds * len(work.arguments[0]) / len(rows)
        return Turn(seconds, cost.processor_seconds / cost.seconds, log_likelihood)

    def _check(self, found: Any, arguments: tuple[Any, ...], most: int) -> None:
        if self.peer:
            is_right, error = check_search(self.function, arguments[0], found)
            self.error = max(self.error or 0, error)
            if not is_right:
                raise CallFailed("its site is further than the nearest")
        elif cause := fault_in(
            self.function,
            arguments,
            found,
            most=most,
            rng=np.random.default_rng(),
            tolerances=self.tolerances,
        ):
            raise CallFailed(cause)

    def climb(self, longest: float, sizes: Sequence[int], rng: np.random.Generator) -> None:
        """Time each size in turn, until the next would take too long or need too much memory."""
        before = 0.0

        def next_is_too_long(best: float) -> bool:
            # A step adds ten times what the last one did, since a fixed cost does not grow.
            return best + 10 * (best - (before or best)) > longest

        def needs_another(n: int, times: list[float]) -> bool:
            if len(times) < 2:  # the first call of a size may compile, or fault its memory in
                return True
            if self.peer or n == sizes[-1]:
                return False
            if next_is_too_long(min(times)):  # a stall must not hide the larger sizes from the gate
                return len(times) < 10 and sum(times) < 2 * longest
            return len(times) < 5 and sum(times) < longest / 5

        for n in sizes:
            times: list[float] = []
            while needs_another(n, times):
                if not (turn := self.turn(n, workloads.draw_turn(self.function, n, rng))):
                    return
                times.append(turn.seconds)
            self.scaling[n] = min(times)
            if next_is_too_long(min(times)) or 10 * self.memory[n] > MOST_MEMORY:
                break
            before = min(times)
        if self.peer and self.function in SEARCHES:
            self.most_rows = n
