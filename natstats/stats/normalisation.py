"""Whether a density integrates to more than one, by importance sampling.

The ratio of a model's density to a proposal's, at the proposal's draws, has the model's integral
as its mean. Mass that the draws never reach is missed, so the test is one-sided: it can convict
a model, and cannot clear one.
"""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np
from scipy.special import logsumexp

from natstats._base import Array

#: A log integral up to this is put down to a model's rounding.
SLACK = 0.05
#: No normalised model is called suspect more often than this, however heavy its ratios' tail.
FALSE_ALARMS = 1e-3


class Sampler(Protocol):
    """A fitted density that is known to be normalised."""

    def sample(self, n: int, /, *, random_state: np.random.Generator) -> Array: ...

    def score_samples(self, X: Array, /) -> Array: ...


class Normalisation(NamedTuple):
    #: The estimated log of the integral. It is zero for a normalised model, and tends to be low.
    log_normaliser: float
    suspect: bool


class Proposal(NamedTuple):
    """(n, d) independent draws, and their (n,) log densities."""

    draws: Array
    log_densities: Array

    @classmethod
    def pool(
        cls, models: Sequence[Sampler], counts: Sequence[int], rng: np.random.Generator
    ) -> tuple["Proposal", Array]:
        """Draw so many from each model, and give also each model's log densities of all the draws.

        The proposal's density is the models' mixture in those proportions.
        """
        parts = [model.sample(n, random_state=rng) for model, n in zip(models, counts, strict=True)]
        draws = np.vstack(parts)
        shares = np.divide(counts, len(draws))[:, None]
        scores = np.array([model.score_samples(draws) for model in models])
        return cls(draws, logsumexp(scores, axis=0, b=shares)), scores

    def check(self, scores: Array) -> Normalisation:
        """Judge a model by its (n,) log densities of the draws, which may be minus infinity."""
        log_ratios = scores - self.log_densities
        log_normaliser = float(logsumexp(log_ratios) - np.log(len(log_ratios)))
        suspect = bool(_log_winnings(log_ratios) > -np.log(FALSE_ALARMS))
        return Normalisation(log_normaliser, suspect)


def _log_winnings(log_ratios: Array) -> float:
    """What a gambler makes of 1 by staking a fixed share of it on each ratio in turn.

    If the ratios' mean is at most one, so is the expectation of the winnings, and by Markov's
    inequality they reach 1 / p with a probability of at most p. An interval from the standard
    error has no such guarantee, since a few draws often carry the whole mean.
    """
    stakes = np.geomspace(0.5 / len(log_ratios), 0.5, 16)
    winnings = [np.logaddexp(np.log1p(-s), np.log(s) + log_ratios - SLACK).sum() for s in stakes]
    return float(logsumexp(winnings) - np.log(len(stakes)))
