"""Signs that an image is not what it is taken for. Most look at a sparse grid of pixels only."""

import numpy as np

from natstats._base import Array


def _grid(image: Array, side: int) -> Array:
    return image[:: max(1, len(image) // side), :: max(1, image.shape[1] // side)].ravel()


def signed(values: Array) -> bool:
    """Whether negative values are common and varied, unlike a code for "no reading"."""
    sample = _grid(values, 64)
    negative = sample[sample < 0]
    return len(negative) > 0.1 * np.isfinite(sample).sum() and len(np.unique(negative)) > 3


def far_plane(depth: Array, absent: Array) -> Array:
    """The pixels that hold a renderer's or a sensor's "nothing there" value."""
    known = np.isfinite(depth) & (depth > 0) & ~absent
    top = depth.max(where=known, initial=0)
    at_top = known & (depth == top)
    nearer = depth[known & ~at_top]
    if not nearer.size or nearer.min() == nearer.max():
        return np.array(False)
    type_limit = top in (255, 32767, 65504, 65535, 2**31 - 1, 2**32 - 1)
    plateau = at_top.sum() >= max(9, 0.01 * known.sum())
    return at_top & (type_limit or plateau or top / 1000 > nearer.max())


def colour_map(channels: list[Array]) -> str:
    """The name of a common colour map that accounts for the picture's colours, or ""."""
    import cv2

    if channels[0].dtype != np.uint8:
        return ""
    pixels = np.column_stack([_grid(channel, 12) for channel in channels[::-1]]).astype(np.float32)
    ramp = np.arange(256, dtype=np.uint8)
    for name in ("viridis", "jet", "turbo", "plasma", "magma", "inferno", "parula", "hot"):
        table = cv2.applyColorMap(ramp, getattr(cv2, "COLORMAP_" + name.upper()))[:, 0]
        distance, entry = cv2.batchDistance(pixels, table.astype(np.float32), -1, K=1)
        on_map = distance.ravel() < 8
        if on_map.mean() > 0.7 and np.ptp(np.percentile(entry.ravel()[on_map], [5, 95])) > 40:
            return name
    return ""


def not_light(values: Array, *, may_be_log: bool) -> list[str]:
    """Doubts that these positive values are proportional to light."""
    here, beside = _grid(values[:, :-2], 48), _grid(values[:, 2:], 48)
    known = ~np.isnan(here + beside)
    if known.sum() < 100:
        return []
    here, beside, doubts = here[known], beside[known], []
    # In photographs, pixels two apart are far more alike than two taken at random.
    if np.mean(np.log(here / beside) ** 2) > 0.85 * 2 * np.log(here).var():
        doubts.append("it looks whitened, or like noise: nearby pixels are hardly correlated")
    low, high = np.percentile(here, [1, 99])
    if may_be_log and 1 < high < 16 and high < 5 * low:
        doubts.append("its values span so little that they may be logarithms; see --transfer log")
    return doubts
