"""Timing the contestants on one function: at each size, in turns, and under the gate."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from natstats.bench import workloads
from natstats.bench.contestant import Contestant
from natstats.bench.gate import Finding, gate, is_clearly_worse
from natstats.bench.results import Lead, Race, Result
from natstats.bench.turns import Turn, Turns, median, ratio, shortfall, take_turns
from natstats.implementations import LEARNERS, OUR_MODULES, SEARCHES, CallFailed
from natstats.implementations.worker import Worker
from natstats.stats import Estimate
from natstats.stats.likelihood import CLEARLY_WORSE


class Effort(NamedTuple):
    #: In seconds: the longest call to make, and how long to take turns before looking at them.
    longest: float
    spell: float
    #: How many of its sizes a learner gets, since even the smallest takes longer than that.
    learner_sizes: int


FULL, QUICK = Effort(0.6, 2.0, 3), Effort(0.1, 0.4, 1)
#: In seconds. A fit is repeated some twenty times, by each learner.
_LONGEST_FIT = 1.0
#: The table's size is the largest that every module does in so many seconds. Short calls mostly
#: escape the other jobs of a busy machine, and many of them fit in a run.
_TURN = 0.03
#: In seconds. If every module is done sooner, the times show Python's overhead and not their work.
_TOO_SHORT = 2e-4
#: For so many rows, fresh pages cost a virtual machine up to five times the work itself, at random.
#: So there the gate has memory reused, and leaves the cost of allocating to the smaller sizes.
_HUGE = 1_000_000


@dataclass
class Racing:
    function: str
    #: By label. They include `fast`.
    contestants: dict[str, Contestant]
    #: The labels of the user's modules in their order, whether they offer the function or not.
    modules: list[str]
    effort: Effort
    rng: np.random.Generator
    #: Is told what is being done.
    announce: Callable[[str], None]
    #: The size of the table in an earlier run, with which this one is to be compared.
    earlier_size: int | None = None
    #: Whether the first module is a revision of the second.
    is_against: bool = False

    def run(self, fail_slower: float | None) -> Race:
        race, sizes, longest = Race(), workloads.sizes(self.function), self.effort.longest
        if self.function in LEARNERS:
            sizes, longest = sizes[: self.effort.learner_sizes], _LONGEST_FIT
        self._climb([x for x in self._right() if not self.contestants[x].peer], longest, sizes)
        race.points = self._table_size()
        race.lacking = [label for label in self.modules if label not in self.contestants]
        peers = [label for label, each in self.contestants.items() if each.peer]
        self._climb(peers, longest, [race.points] if self.function in LEARNERS else sizes)
        self.announce(f"turns on {race.points:,} rows")
        take_turns(
            partial(self._play, race.points), self._right(), self.effort.spell, turns := Turns()
        )
        details = {label: self._details(label, race.points) for label in self._right()}
        if fail_slower is not None:
            self._gate(race, fail_slower)
        # Any of those calls may have been wrong, and then none of its times is given.
        turns = {label: turns[label] for label in self._right()}
        for label, each in self.contestants.items():
            failed = Result(False, each.error, each.cause, bool(each.peer))
            race.results[label] = failed if each.cause else details[label]
            if not each.cause:
                self._fill_in(race.results[label], label, turns, race.points)
                if any(found.is_worse for found in race.gate.get(label, {}).values()):
                    race.results[label].clearly_worse = True
            elif self.is_against and label == self.modules[0]:
                race.undecided.append(f"{label} is wrong, and so cannot be timed: {each.cause}.")
            elif not each.peer:
                race.regressions.append(f"{label} is wrong: {each.cause}.")
        good = [label for label in turns if not race.results[label].clearly_worse]
        race.lead = _lead(turns, good)
        return race

    def _right(self) -> list[str]:
        return [label for label, each in self.contestants.items() if not each.cause]

    def _climb(self, labels: list[str], longest: float, sizes: Sequence[int]) -> None:
        for label in labels:
            self.announce(f"{label} at each size")
            self.contestants[label].climb(longest, sizes, self.rng)

    def _table_size(self) -> int:
        sizes = workloads.sizes(self.function)
        modules = [self.contestants[x] for x in self._right() if x in self.modules]
        if not modules:
            return max(self.contestants["fast"].scaling, default=sizes[0])
        if self.earlier_size in sizes and all(
            self.earlier_size <= 10 * max(x.scaling) for x in modules
        ):
            return self.earlier_size
        limit = np.inf if self.function in LEARNERS else _TURN
        return min(
            max(n for n, seconds in each.scaling.items() if seconds <= limit or n <= sizes[1])
            for each in modules
        )

    def _play(self, n: int, labels: Sequence[str]) -> dict[str, Turn]:
        work = workloads.draw_turn(self.function, n, self.rng)
        played = {label: self.contestants[label].turn(n, work) for label in labels}
        return {label: turn for label, turn in played.items() if turn}

    def _renew(self, n: int, labels: Sequence[str]) -> None:
        for label in labels:
            self.contestants[label].process.restart()
        # The first calls may compile, and large ones settle how memory is allocated.
        self._play(max(self.contestants[labels[0]].scaling), labels)
        self._settle(n, labels)

    def _settle(self, n: int, labels: Sequence[str]) -> None:
        for each in (self.contestants[label] for label in labels if n >= _HUGE):
            with suppress(CallFailed):  # its next turn will say so
                each.process.ask(Worker.keep_freed_memory)
        self._play(n, labels)

    def _gate(self, race: Race, percent: float) -> None:
        first, *later = self.modules
        if first not in self._right():
            return
        race.undecided += [f"{label} does not offer {self.function}." for label in race.lacking]
        later = [label for label in later if label in self._right()]
        for n in self._gate_sizes(first, later):
            if not later:
                break
            self.announce(f"the gate on {n:,} rows")
            self._settle(n, [first, *later])
            play, renew = partial(self._play, n), partial(self._renew, n)
            found = gate(play, renew, [first, *later], percent, self.effort.spell)
            for label, finding in found.items():
                race.gate.setdefault(label, {})[n] = finding
            later = [x for x in later if x in self._right() and x in found and not found[x].fails]
        for label, by_size in race.gate.items():
            for n, finding in by_size.items() if {first, label} <= {*self._right()} else ():
                if finding.fails is not False:
                    lines = race.regressions if finding.fails else race.undecided
                    lines.append(self._why_no_pass(label, n, finding, percent))
        race.gate = {x: found for x, found in race.gate.items() if {first, x} <= {*self._right()}}

    def _gate_sizes(self, first: str, later: list[str]) -> list[int]:
        """A small, a middle and the largest of the sizes that the first module has reached."""
        scalings = [self.contestants[label].scaling for label in (first, *later)]
        *smaller, largest = scalings[0]
        sizes = [n for n in smaller if max(x.get(n, np.inf) for x in scalings) > _TOO_SHORT]
        sizes.append(largest)
        return sorted({sizes[0], sizes[len(sizes) // 2], sizes[-1]})

    def _why_no_pass(self, label: str, n: int, finding: Finding, percent: float) -> str:
        first, where = self.modules[0], f"on {self.function} with {n:,} rows"
        value, low, high = finding.ratio
        line = f"{label} takes {value:.2f} times as long as {first} {where}"
        if finding.is_slower:
            return f"{line}, which is over {percent:g}% slower."
        if finding.is_slower is None and not finding.is_worse:
            advice = "a quieter machine or OPENBLAS_NUM_THREADS=1 may decide"
            return f"{line}, but noise allows {low:.2f} to {high:.2f}; {advice}."
        value, low, high = finding.shortfall
        line = f"{label} scores {value:.3f} nats a dimension below {first} {where}"
        if finding.is_worse:
            return f"{line}, which is clearly worse."
        return f"{line}, but noise allows {low:.3f} to {high:.3f}; the limit is {CLEARLY_WORSE}."

    def _details(self, label: str, n: int) -> Result:
        """What takes further calls: its time for each kind of input, its memory and its profile."""
        each = self.contestants[label]
        result = Result(True, each.error, peer=bool(each.peer))
        work = partial(workloads.draw, self.function, n, self.rng)
        for k, kind in enumerate(workloads.KINDS if self.function in SEARCHES else ()):
            halves = (work().arguments[0][k::2].copy() for _ in range(3))
            turns = [each.turn(n, workloads.Work((rows,))) for rows in halves]
            result.by_input[kind] = min((turn.seconds for turn in turns if turn), default=np.nan)
        if each.cause:
            return result
        try:
            if not each.peer and each.process.name not in OUR_MODULES:
                result.hotspots = each.process.ask(Worker.profile, self.function, *work().arguments)
            peak = each.peak_memory(work())
            # Neither the memory nor the processor time of its other processes is seen.
            each.has_workers = each.process.ask(Worker.has_workers)
            result.peak_bytes = None if each.has_workers else peak
        except CallFailed as error:
            each.fail(work().arguments, str(error))
        return result

    def _fill_in(self, result: Result, label: str, turns: Turns, n: int) -> None:
        each, first = self.contestants[label], next(iter(self.modules), "fast")
        result.seconds = median([turn.seconds for turn in turns[label]])
        result.ratio = ratio(turns, label, first) if first in turns else None
        result.to_fast = ratio(turns, label, "fast") if "fast" in turns else None
        result.cores = None if each.has_workers else median([x.cores for x in turns[label]]).value
        result.scaling = list(each.scaling.items())
        if self.function in LEARNERS:
            scores = {x: median([t.log_likelihood or 0 for t in turns[x]]) for x in turns}
            lag = max(shortfall(turns, label, other) for other in turns)
            result.log_likelihood = Estimate(*(workloads.DIMENSIONS[n] * x for x in scores[label]))
            result.below_best = Estimate(*(workloads.DIMENSIONS[n] * x for x in lag))
            result.clearly_worse = is_clearly_worse(lag)


def _lead(turns: Turns, labels: list[str]) -> Lead | None:
    """The fastest has the least time in the table. Its rival is the likeliest to be as fast."""
    if not labels:
        return None
    fastest = min(labels, key=lambda label: median([turn.seconds for turn in turns[label]]))
    others = {label: ratio(turns, label, fastest) for label in labels if label != fastest}
    rival = min(others, key=lambda label: others[label].low, default=None)
    return Lead(fastest, rival, others[rival] if rival else None)
