"""Histograms of distances on the sphere, and the share of points within a distance."""

import numpy as np

from natstats._base import Array
from natstats.reference.binary import binary_classes
from natstats.stats.estimate import Estimate, jackknife

#: Distances are counted in bins of this many degrees, from 0.
STEP = 0.1


def distance_bins(degrees: Array) -> Array:
    # The nudge keeps a binary patch at exactly 45 degrees from falling either way.
    return (degrees / STEP + 1e-3).astype(np.intp)


def distance_histogram(degrees: Array) -> Array:
    return np.bincount(distance_bins(degrees), minlength=900)


def class_counts(patch_counts: Array) -> Array:
    """From counts of the 510 binary patches, on the last axis, to counts of their 50 classes."""
    return patch_counts @ (binary_classes()[:, None] == np.arange(50)).astype(float)


def share_within(histogram: Array, degrees: float) -> float:
    return float(100 * histogram[: round(degrees / STEP)].sum() / histogram.sum())


def share_estimate(groups: Array, degrees: float) -> Estimate:
    return jackknife(lambda histogram: share_within(histogram, degrees), groups).clip(0, 100)
