"""Two models that stand beside the table with no verdict. Both start from a judged model."""

import numpy as np

from natstats._base import Array
from natstats.papers.zw2009.learning import Fitted, cut_short, estimator
from natstats.reference.learning import orthonormalise
from natstats.stats.likelihood import HeldOut

FIXED_ISA = "ISA with the standard algorithm's fixed density"
TREE_ON_ICA = "ICA's filters with a tree on top"

#: The fitted ISA's filters are nearly right for the fixed density. On the training patches, 40
#: steps gain under 0.03 nats more than these few, and steps twice as long overshoot.
_STEPS, _STEP_SIZE = 5, 0.5


def fixed_log_density(y: Array) -> tuple[Array, Array]:
    """The (n,) log densities of (d, n) outputs in Hyvärinen's ISA, and their (d, n) slopes.

    A pair of length r has the density 3 / (2 pi) exp(-sqrt(3) r), whose variances are 1. An odd
    last output has Laplace's density, with the same variance.
    """
    starts = np.arange(0, len(y), 2)
    is_pair = starts + 1 < len(y)
    rate = np.sqrt(np.where(is_pair, 3, 2), dtype=y.dtype)
    height = np.where(is_pair, 3 / (2 * np.pi), 1 / np.sqrt(2))
    length = np.sqrt(np.add.reduceat(np.square(y), starts))
    pull = -rate[:, None] / np.maximum(length, 1e-12)
    return np.log(height).sum() - rate @ length, y * pull[np.arange(len(y)) // 2]


def fixed_isa_scores(isa: Fitted, data: HeldOut) -> Array:
    """Test scores under that density, after gradient ascent on it from a fitted ISA's filters."""
    rotation = isa.rotation
    for _ in range(_STEPS):
        y = rotation.astype(np.float32) @ data.train.T
        gradient = fixed_log_density(y)[1] @ y.T / len(data.train)
        rotation = orthonormalise(rotation + _STEP_SIZE * (gradient - gradient.T) @ rotation)
    return fixed_log_density(rotation @ data.test.T)[0]


def tree_on_ica_scores(ica: Fitted, data: HeldOut) -> Array:
    """Test scores of a Chow-Liu tree and its betas, on a fitted ICA's filters and marginal."""
    tree = estimator("tree", w_init=ica.rotation, max_iter=0)
    return cut_short(tree, data.train).scores(data.test)
