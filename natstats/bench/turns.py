"""Taking turns, and what their times say. A machine's speed drifts, so only one turn's compare."""

import time
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import bdtr

from natstats.stats import Estimate


class Turn(NamedTuple):
    seconds: float
    #: The processor's time over the wall's.
    cores: float = 1.0
    #: What a learner reached on held-out patches, in nats for each dimension.
    log_likelihood: float | None = None


#: Each contestant's turns, in order. Those with the same place had the same input.
Turns = dict[str, list[Turn]]
#: Draws an input, and gives it to the named contestants in this order. One that fails is absent.
Round = Callable[[Sequence[str]], Mapping[str, Turn]]

#: With fewer turns, an interval of 99% is unbounded.
LEAST_TURNS = 8


def take_turns(play: Round, names: Sequence[str], seconds: float, turns: Turns) -> None:
    """Add rounds for about so long, and until each has LEAST_TURNS."""
    rng, end = np.random.default_rng(), time.perf_counter() + seconds
    while names:
        played = play(rng.permutation(names).tolist())  # so that none always follows the same other
        for name, turn in played.items():
            turns.setdefault(name, []).append(turn)
        names = list(played)
        if time.perf_counter() > end and all(len(turns[name]) >= LEAST_TURNS for name in names):
            break


def median(values: ArrayLike, confidence: float = 0.95) -> Estimate:
    """The median, between two order statistics. That interval assumes no shape of the noise."""
    n, ordered = np.size(values), np.concatenate([[-np.inf], np.sort(values), [np.inf]])
    k = int(np.searchsorted(bdtr(np.arange(n + 1), n, 0.5), (1 - confidence) / 2))
    return Estimate(float(np.median(ordered)), float(ordered[k]), float(ordered[-1 - k]))


def ratio(turns: Turns, name: str, base: str, confidence: float = 0.95) -> Estimate:
    """One contestant's time over another's, in the turns that both took."""
    both = zip(turns[name], turns[base], strict=False)
    return median([ours.seconds / theirs.seconds for ours, theirs in both], confidence)


def shortfall(turns: Turns, name: str, base: str, confidence: float = 0.95) -> Estimate:
    """The same for how far one learner's log-likelihood is below another's. A search has none."""
    both = zip(turns[name], turns[base], strict=False)
    return median([(b.log_likelihood or 0) - (a.log_likelihood or 0) for a, b in both], confidence)
