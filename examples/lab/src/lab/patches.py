"""Choosing the 3x3 patches of highest contrast."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view


def contrast(patches):
    """The root of the summed squared differences between neighbours."""
    return np.sqrt(sum((np.diff(patches, axis=axis) ** 2).sum(axis=(1, 2)) for axis in (1, 2)))


def select(logs, rng, count=5000, share=0.2):
    is_gap = ~np.isfinite(logs)
    is_gap = is_gap[:-2] | is_gap[1:-1] | is_gap[2:]
    usable = np.flatnonzero(~(is_gap[:, :-2] | is_gap[:, 1:-1] | is_gap[:, 2:]))
    corners = rng.choice(usable, min(count, len(usable)), replace=False)
    drawn = sliding_window_view(logs, (3, 3))[np.divmod(corners, logs.shape[1] - 2)]
    strength = contrast(drawn)
    best = np.argsort(-strength)[: round(share * len(drawn))]
    return drawn[best[strength[best] > 0]]
