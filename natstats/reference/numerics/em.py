"""Where EM for one mixing weight ends, without the hundreds of steps that it takes to get there."""

from collections.abc import Callable

#: The error of the result. A weight that is nearer to 0 or to 1 is given as that.
_PRECISION = 1e-6


def limit_of_em(em_step: Callable[[float], float]) -> float:
    """The weight that repeated steps approach, from any start between 0 and 1.

    A step moves the weight w by w (1 - w) times the slope of the mean log-likelihood. That is
    concave in w, so the limit is the slope's only zero, or else the end toward which it rises.
    """
    from scipy.optimize import brentq

    def slope(weight: float) -> float:
        return (em_step(weight) - weight) / (weight * (1 - weight))

    if slope(_PRECISION) <= 0:
        return 0.0
    if slope(1 - _PRECISION) >= 0:
        return 1.0
    return brentq(slope, _PRECISION, 1 - _PRECISION, xtol=_PRECISION)
