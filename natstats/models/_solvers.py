"""Two ways to climb the likelihood over rotations, one round at a time.

The estimator refits the density between rounds, and tells the solver the likelihood so far.
"""

from itertools import islice

import numpy as np
from scipy.linalg import inv

from natstats._base import Array
from natstats._implementation.training import slope_function
from natstats.reference.learning import BATCH, ascend, mini_batches, orthonormalise
from natstats.reference.mixture import Mixture
from natstats.reference.tree import Density


class Fast:
    """Large batches, momentum and Cayley steps on a smoothed density.

    The marginal's sharp peak makes the true gradient mostly noise. Adding a little to every
    variance removes that noise and many poor optima with it. Whenever a round gains less than
    `tol`, the step and the smoothing shrink; it has converged when that happens at the last stage.
    """

    BATCH, STEPS, MOMENTUM = 1500, 50, 0.7
    #: Radians that a typical filter would turn in a step without momentum, and added variance.
    STAGES = ((0.18, 0.1), (0.09, 0.03), (0.04, 0.005), (0.012, 0.0))

    def __init__(self, x: Array, rng: np.random.Generator, tol: float) -> None:
        self.batches, self.tol, self.stage = mini_batches(x, self.BATCH, rng), tol, 0

    def climb(self, rotation: Array, density: Density) -> Array:
        angle, smoothing = self.STAGES[self.stage]
        mixture = Mixture(density.mixture.weights, density.mixture.variances + smoothing)
        # At beta = 1 a pair looks the same however it is turned, and could never come apart.
        slopes = slope_function(Density(mixture, density.edges, density.beta * (1 - smoothing)))
        rotation, identity = rotation.astype(np.float32), np.eye(len(rotation), dtype=np.float32)
        velocity, length = np.zeros_like(identity), 0.0
        for batch in islice(self.batches, self.STEPS):
            y = rotation @ batch.T
            gradient = slopes(y) @ y.T
            gradient = gradient - gradient.T
            # A slowly fading maximum, so that steps shrink as the gradient does.
            length = max(0.98 * length, float(np.linalg.norm(gradient)), 1e-12)
            velocity += (1 - self.MOMENTUM) * (gradient / length - velocity)
            half = velocity * (angle * len(rotation) ** 0.5 / 2)
            # Cayley's (I - H)^-1 (I + H). SciPy inverts in float32, twice as fast as NumPy.
            rotation = (2 * inv(identity - half, check_finite=False) - identity) @ rotation
        return orthonormalise(rotation.astype(float))

    def finished(self, history: list[float]) -> bool:
        if history[-1] - history[-2] < self.tol:
            self.stage += 1
        return self.converged(history)

    def converged(self, history: list[float]) -> bool:
        return self.stage == len(self.STAGES)


class Paper:
    """The recipe of Zoran and Weiss, which has a fixed step and a fixed length."""

    def __init__(self, x: Array, rng: np.random.Generator, tol: float) -> None:
        self.batches, self.tol = mini_batches(x, BATCH, rng), tol

    def climb(self, rotation: Array, density: Density) -> Array:
        return ascend(rotation, density, self.batches)

    def finished(self, history: list[float]) -> bool:
        return False

    def converged(self, history: list[float]) -> bool:
        """Whether the last half of the run gained less than a round of the fast solver must."""
        return len(history) > 1 and history[-1] - history[(len(history) - 1) // 2] < self.tol


SOLVERS: dict[str, type[Fast | Paper]] = {"fast": Fast, "paper": Paper}
