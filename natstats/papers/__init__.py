"""The built-in papers, and the data sets that your own may read too."""

from natstats.papers.datasets import (
    BROWN,
    BSDS300,
    HELSINKI,
    LPM_OPTICAL,
    LPM_RANGE,
    RANGE_5X5,
    VAN_HATEREN,
    VAN_HATEREN_4X4,
)
from natstats.papers.gaussian import gaussian_like
from natstats.papers.loaders import high_contrast_points, van_hateren_patches

__all__ = [
    "BROWN",
    "BSDS300",
    "HELSINKI",
    "LPM_OPTICAL",
    "LPM_RANGE",
    "RANGE_5X5",
    "VAN_HATEREN",
    "VAN_HATEREN_4X4",
    "gaussian_like",
    "high_contrast_points",
    "van_hateren_patches",
]
