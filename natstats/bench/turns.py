"""Taking turns, and what their times say. A machine's speed drifts, so only one turn's compare."""

import time
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import bdtr, stdtrit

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

#: So many turns bound an interval of 99%, and meet a stall that comes in every tenth call.
LEAST_TURNS = 10


def take_turns(
    play: Round, names: Sequence[str], seconds: float, turns: Turns, least: int = LEAST_TURNS
) -> None:
    """Add rounds for about so long, and until each has had the `least` number of turns in all."""
    rng, end = np.random.default_rng(), time.perf_counter() + seconds
    while names:
        played = play(rng.permutation(names).tolist())  # so that none always follows the same other
        for name, turn in played.items():
            turns.setdefault(name, []).append(turn)
        names = list(played)
        if time.perf_counter() > end and all(len(turns[name]) >= least for name in names):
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


def ratio_of_totals(turns: Turns, name: str, base: str, confidence: float) -> Estimate:
    """The same for their times in all, so that a call which is slow now and then counts in full.

    The interval is Fieller's. It holds each ratio r for which the mean of (ours - r * theirs) may
    be 0, so one stall of the machine widens it, and never decides it.
    """
    n = min(len(turns[name]), len(turns[base]))
    n = n - n % LEAST_TURNS or n  # whole tens hold their share of a stall in every tenth call
    times = np.array([[turn.seconds for turn in turns[x][:n]] for x in (name, base)])
    means, t = times.mean(axis=1), stdtrit(n - 1, (1 + confidence) / 2)
    (c, b), (_, a) = np.outer(means, means) - t**2 * np.cov(times) / n
    value = float(means[0] / means[1])
    if not a > 0:
        return Estimate(value, 0, np.inf)
    root = np.sqrt(max(b * b - a * c, 0))
    return Estimate(
        value, float(np.clip((b - root) / a, 0, value)), max(float((b + root) / a), value)
    )


def shortfall(turns: Turns, name: str, base: str, confidence: float = 0.95) -> Estimate:
    """The same for how far one learner's log-likelihood is below another's. A search has none."""
    both = zip(turns[name], turns[base], strict=False)
    return median([(b.log_likelihood or 0) - (a.log_likelihood or 0) for a, b in both], confidence)
