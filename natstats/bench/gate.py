"""The gate on speed: whether a later module is slower than the first, or learns a worse model."""

from collections.abc import Sequence
from typing import NamedTuple

from natstats.bench.turns import Round, Turns, ratio, shortfall, take_turns
from natstats.stats import Estimate
from natstats.stats.likelihood import CLEARLY_WORSE

#: The gate may look at the times again and again, so each look gets a wider interval than 95%.
CONFIDENCE = 0.99
#: An undecided gate takes more turns, in at most so many spells.
SPELLS = 40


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

    times, lag = ratio(turns, name, first, CONFIDENCE), shortfall(turns, name, first, CONFIDENCE)
    return Finding(times, lag, is_above(times, 1 + percent / 100), is_above(lag, CLEARLY_WORSE))


def is_clearly_worse(lag: Estimate) -> bool:
    """Whether a learner's `shortfall` is surely there, and is large enough to matter."""
    return lag.low > 0 and lag.value > CLEARLY_WORSE


def gate(play: Round, names: Sequence[str], percent: float, spell: float) -> dict[str, Finding]:
    """Hold each later contestant against the first, in spells of so many seconds until decided."""
    first, *undecided = names
    turns, findings = Turns(), dict[str, Finding]()
    for _ in range(SPELLS):
        take_turns(play, [first, *undecided], spell, turns)
        played = [name for name in undecided if {name, first} <= turns.keys()]
        findings |= {name: finding(turns, name, first, percent) for name in played}
        if not (undecided := [name for name in played if findings[name].fails is None]):
            break
    return findings
