"""Independent components of white data, by the symmetric fixed-point iteration."""

import numpy as np

STEPS = 60


def _orthogonal(matrix):
    left, _, right = np.linalg.svd(matrix)
    return left @ right


def fit(white, rng):
    white, d = white.astype("f4"), white.shape[1]
    filters = _orthogonal(rng.standard_normal((d, d), "f4"))
    for _ in range(STEPS):
        slopes = np.tanh(3 * white @ filters.T)
        curvature = 3 * (1 - slopes**2).mean(axis=0)
        filters = _orthogonal(slopes.T @ white / len(white) - curvature[:, None] * filters)
    return filters
