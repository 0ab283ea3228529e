"""The gate on speed: whether a later module is slower than the first, or learns a worse model."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from natstats.bench.turns import (
    LEAST_TURNS,
    Round,
    Turns,
    ratio,
    ratio_of_totals,
    shortfall,
    take_turns,
)
from natstats.stats import Estimate
from natstats.stats.likelihood import CLEARLY_WORSE

#: The gate may look at the times again and again, so each look gets a wider interval than 95%.
CONFIDENCE = 0.99
#: An undecided gate takes more turns, in at most so many spells.
SPELLS = 40
#: Where its memory happens to lie can slow a process by a tenth for all its life. So the first
#: spells each have new processes, and until then a failure is final only by over this factor.
PROCESSES, _BEYOND_LUCK = 3, 1.5


class Finding(NamedTuple):
    """A later module against the first, at one size."""

    ratio: Estimate
    shortfall: Estimate
    #: Each is None if its interval holds its limit.
    is_slower: bool | None
    is_worse: bool | None

    @property
    def fails(self) -> bool | None:
        if self.is_slower or self.is_worse:
            return True
        return None if None in (self.is_slower, self.is_worse) else False


def finding(turns: Turns, name: str, first: str, percent: float) -> Finding:
    def is_above(estimate: Estimate, limit: float) -> bool | None:
        return None if estimate.low <= limit < estimate.high else estimate.low > limit

    limit = 1 + percent / 100
    times, lag = _time_ratio(turns, name, first, limit), shortfall(turns, name, first, CONFIDENCE)
    return Finding(times, lag, is_above(times, limit), is_above(lag, CLEARLY_WORSE))


def _time_ratio(turns: Turns, name: str, first: str, limit: float) -> Estimate:
    """That of the median call, unless the totals show stalls that the machine does not explain.

    A busy machine stalls both contestants, so the first one's times show how much it does.
    """
    typical = ratio(turns, name, first, CONFIDENCE)
    total = ratio_of_totals(turns, name, first, CONFIDENCE)
    times = [turn.seconds for turn in turns[first]]
    error = np.std(times, ddof=1) / np.mean(times) * np.sqrt(2 / len(times))
    return total if typical.low <= limit < total.value - 2 * error else typical


def is_clearly_worse(lag: Estimate) -> bool:
    """Whether a learner's `shortfall` is surely there, and is large enough to matter."""
    return lag.low > 0 and lag.value > CLEARLY_WORSE


def gate(
    play: Round,
    renew: Callable[[Sequence[str]], None],
    names: Sequence[str],
    percent: float,
    seconds: float,
) -> dict[str, Finding]:
    """Hold each later contestant against the first, in spells of so many seconds until decided."""

    def is_final(found: Finding, spell: int) -> bool:
        may_be_luck = spell < PROCESSES and found.ratio.low < _BEYOND_LUCK * (1 + percent / 100)
        return found.fails is not None and not (found.is_slower and may_be_luck)

    first, *later = names
    turns, findings = Turns(), dict[str, Finding]()
    for spell in range(1, SPELLS + 1):
        take_turns(play, [first, *later], seconds, turns, LEAST_TURNS * min(spell, PROCESSES))
        later = [name for name in later if {name, first} <= turns.keys()]
        findings |= {name: finding(turns, name, first, percent) for name in later}
        later = [name for name in later if not is_final(findings[name], spell)]
        if not later:
            break
        if spell < PROCESSES:
            renew([first, *later])
    return findings
