"""The usual control: a Gaussian with the data's second moments."""

import numpy as np

from natstats._base import Array
from natstats.reference.sphere import length, normalise


def gaussian_like(vectors: Array, n: int, rng: np.random.Generator) -> Array:
    """Draw a control that has the data's second moments and no other structure.

    Parameters
    ----------
    vectors : (m, d) array
        Only their directions matter.
    n : int
    rng : numpy.random.Generator

    Returns
    -------
    (n, d) array
        Unit vectors from the Gaussian whose directions have the same second moments.
    """
    points = normalise(vectors)
    moments, axes = np.linalg.eigh(points.T @ points / len(points))
    # Normalising evens the variances out, so solve for those that end up right. The moment of
    # axis i is the integral over t of v_i / (1 + t v_i) / 2 / prod(1 + t v)^(1/2).
    moments, t = np.maximum(moments, 1e-6), np.geomspace(1e-5, 1e9, 100)
    variances = moments
    for _ in range(30):
        scaled = variances[:, None] * t
        reached = scaled / (1 + scaled) @ (1 + scaled).prod(axis=0) ** -0.5
        variances = variances * moments / reached * reached.sum()
    root = axes * np.sqrt(variances) @ axes.T
    drawn = np.empty((n, len(root)))
    for part in np.array_split(drawn, 1 + n // 10_000):  # fresh memory costs more than the draws
        np.matmul(rng.standard_normal(part.shape), root, out=part)
        part /= length(part)[:, None]
    return drawn
