"""The check that a model's scores come from a density.

The ratio of a model's density to a proposal's, at the proposal's draws, has the model's integral
as its mean. Mass that the draws never reach is missed, so the check can convict a model, and cannot
prove it right.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.special import logsumexp

from natstats._base import Array, InputError
from natstats.stats.estimate import Z95

#: (n, d) independent draws, and their (n,) log densities.
Proposal = tuple[Array, Array]


class Normalisation(NamedTuple):
    #: The estimated log of the integral. It is zero for a normalised model, and tends to be low.
    log_normaliser: float | None
    suspect: bool = False
    #: Why the model is suspect, or could not be checked. It is empty if all is well.
    reason: str = ""
    #: The estimate's 95% interval, if it rests on enough draws to have one.
    interval: tuple[float, float] | None = None
    #: How many draws of equal weight the estimate is worth.
    effective_draws: float | None = None

    @property
    def status(self) -> str:
        return "suspect" if self.suspect else "not verified" if self.reason else "verified"


def proposal(models: Sequence[Any], counts: Sequence[int], rng: np.random.Generator) -> Proposal:
    """So many draws from each of some normalised models, under their mixture in those shares."""
    parts = [model.sample(n, random_state=rng) for model, n in zip(models, counts, strict=True)]
    draws = np.vstack(parts)
    scores = np.array([model.score_samples(draws) for model in models])
    return draws, logsumexp(scores, axis=0, b=np.divide(counts, len(draws))[:, None])


def call(model: Any, method: str, x: Array) -> Any:
    """Call a user's model on a copy, which it may overwrite."""
    try:
        return getattr(model, method)(x.astype(float))
    except KeyboardInterrupt:
        raise
    except BaseException as error:
        raise InputError(f"{method} raised {type(error).__name__}: {error}") from error


def log_densities(values: Any, count: int, *, may_vanish: bool = False) -> Array:
    """What a user gave as so many log densities, as floats."""
    try:
        array = np.asarray(values)
    except Exception as error:  # as from a tensor that still tracks its gradient
        raise InputError(f"its scores are no array: {error}") from error
    if array.dtype.kind not in "fiu":
        raise InputError(f"its scores must be real numbers, and are of type {array.dtype}")
    if array.shape != (count,):
        raise InputError(
            f"it must give one log density for each of {count:,} patches, and gave an array of "
            f"shape {array.shape}"
        )
    scores = array.astype(float)
    # Beyond this a variance overflows, and the number can only be a stand-in for infinity.
    wrong = ~((scores if may_vanish else abs(scores)) < 1e100)
    if wrong.any() or np.isneginf(scores).all():
        raise InputError(
            f"{np.count_nonzero(wrong) or count:,} of its {count:,} log densities are NaN or "
            f"infinite, the first in row {wrong.argmax()}"
        )
    return scores


#: A difference of up to so many nats, or this share of a score, is put down to a model's rounding.
SLACK, _RELATIVE_SLACK = 0.05, 1e-4


def check_density(model: Any, test: Array, scores: Array, reach: Proposal) -> Normalisation:
    """Judge a fitted model that gave these scores for the test rows, or raise InputError.

    That is for a model whose score for a row depends on the rows beside it.
    """
    draws, draw_densities = reach
    # The least and the most likely rows make batches that are as unlike the whole as any.
    batches = np.argsort(scores)[:64], np.argsort(-scores)[:64]
    try:
        again = [log_densities(call(model, "score_samples", test[k]), len(k)) for k in batches]
        # A model may give no mass to a draw, though it must to every real patch.
        at_draws = log_densities(call(model, "score_samples", draws), len(draws), may_vanish=True)
    except InputError as error:
        return Normalisation(None, False, f"it cannot be checked, since on other rows {error}.")
    before, now = scores[np.hstack(batches)], np.hstack(again)
    k = (abs(now - before) - _RELATIVE_SLACK * abs(before)).argmax()
    if not np.isclose(now[k], before[k], rtol=_RELATIVE_SLACK, atol=SLACK):
        raise InputError(
            f"its score for a row depends on the rows beside it, or on chance: one row got "
            f"{before[k]:.2f} and then {now[k]:.2f}. Is batch normalisation in training mode?"
        )
    found = judge(at_draws - draw_densities)
    is_unreached = found.status == "not verified"
    return Normalisation(None) if is_unreached and _is_library_density(model) else found


#: No normalised model is found to exceed one more often than this, however heavy its ratios' tail.
FALSE_ALARMS = 1e-3
#: An estimate that a few draws carry may be wrong by any amount, and so may its standard error.
ENOUGH_DRAWS = 100
#: Mass that the draws miss lowers an estimate, so only one below this makes a model suspect.
LOW = -1


def judge(log_ratios: Array) -> Normalisation:
    """From the log of a model's density over the proposal's at each draw."""
    log_normaliser = float(logsumexp(log_ratios) - np.log(len(log_ratios)))
    weights = np.exp(log_ratios - log_ratios.max())
    effective_draws = float(weights.sum() ** 2 / np.square(weights).sum())
    interval = None
    if effective_draws >= ENOUGH_DRAWS:
        margin = float(Z95 * weights.std() / weights.mean() / np.sqrt(len(weights)))
        interval = log_normaliser - margin, log_normaliser + margin
    too_high = _log_winnings(log_ratios) > -np.log(FALSE_ALARMS)
    is_suspect, reason = bool(too_high or (interval and log_normaliser < LOW)), ""
    if is_suspect:
        reason = (
            f"its density integrates to {'more' if too_high else 'less'} than one, which shifts "
            f"its score by about {log_normaliser:+.2f} nats; is a Jacobian missing?"
        )
    elif not interval:
        reason = (
            f"the estimate of its normaliser rests on an effective {int(effective_draws)} of the "
            f"{len(weights):,} draws, and needs {ENOUGH_DRAWS}. Its score may be off by any amount."
        )
    elif interval[0] > SLACK or interval[1] < -SLACK:
        # Either may befall a right model, by chance or by mass that the draws miss.
        reason = (
            f"the log of its normaliser is estimated at {log_normaliser:+.2f} [{interval[0]:+.2f}, "
            f"{interval[1]:+.2f}], where it should be 0. Its score may be off by that many nats."
        )
    return Normalisation(log_normaliser, is_suspect, reason, interval, effective_draws)


def _is_library_density(model: Any) -> bool:
    """Whether it is scored by our own code or by scikit-learn's mixture, which are normalised."""
    from sklearn.mixture import GaussianMixture

    is_ours = type(model).__module__.startswith("natstats.models.")
    return (is_ours or type(model) is GaussianMixture) and "score_samples" not in vars(model)


def _log_winnings(log_ratios: Array) -> float:
    """What a gambler makes of 1 by staking a fixed share of it on each ratio in turn.

    If the ratios' mean is at most one, so is the expectation of the winnings, and by Markov's
    inequality they reach 1 / p with a probability of at most p. An interval from the standard
    error has no such guarantee, since a few draws often carry the whole mean.
    """
    stakes = np.geomspace(0.5 / len(log_ratios), 0.5, 16)
    winnings = [np.logaddexp(np.log1p(-s), np.log(s) + log_ratios - SLACK).sum() for s in stakes]
    return float(logsumexp(winnings) - np.log(len(stakes)))
