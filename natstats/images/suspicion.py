"""Signs that an image is not what it is taken for. Most look at a sparse grid of pixels only."""

from functools import cache

import numpy as np

from natstats._base import Array

_COLOUR_MAPS = ["viridis", "jet", "turbo", "plasma", "magma", "inferno", "cividis", "Spectral"]
_COLOUR_MAPS += ["rainbow", "hot", "coolwarm", "terrain", "nipy_spectral", "RdYlBu", "gist_earth"]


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
    type_limit = float(top) in (255, 32767, 65504, 65535, 2**31 - 1, 2**32 - 1)
    plateau = at_top.sum() >= max(9, 0.01 * known.sum())
    return at_top & (type_limit or plateau or top / 10 > nearer.max())


@cache
def _colour_maps() -> list[tuple[str, Array]]:
    import cv2
    from matplotlib import colormaps

    ramp = np.arange(256, dtype=np.uint8)
    tables = [(name, colormaps[name](ramp, bytes=True)[:, :3]) for name in _COLOUR_MAPS]
    return [*tables, ("jet", cv2.applyColorMap(ramp, cv2.COLORMAP_JET).reshape(256, 3)[:, ::-1])]


def colour_map(channels: list[Array]) -> str:
    """The name of a common colour map that accounts for the picture's colours, or ""."""
    from scipy.spatial.distance import cdist

    if channels[0].dtype != np.uint8:
        return ""
    pixels = np.column_stack([_grid(channel, 14) for channel in channels])
    pixels = pixels[np.ptp(pixels, axis=1) > 0]  # holes and margins are black, white or grey
    for name, colours in _colour_maps() if len(pixels) > 20 else ():
        distance = cdist(pixels, colours)
        entries = distance.argmin(axis=1)[distance.min(axis=1) < 6]
        if len(entries) > 0.8 * len(pixels) and np.ptp(entries) > 40:
            return name
    return ""


def not_light(values: Array, *, may_be_log: bool) -> list[str]:
    """Doubts that these positive values are proportional to light."""
    sample, doubts = _grid(values, 48), []
    sample = sample[~np.isnan(sample)]
    # Whitening removes the coarse scales, where photographs have much of their variance.
    rows, columns = (side // 16 for side in values.shape)
    tiles = values[: 16 * rows, : 16 * columns].reshape(rows, 16, columns, 16).swapaxes(1, 2)
    some = tiles[:: rows // 12 + 1, :: columns // 12 + 1].reshape(-1, 256)
    logs = np.log(some[~np.isnan(some).any(axis=1)])
    # Fine textures have little there too, but they have more contrast than a shifted residual.
    if (
        len(logs) >= 16
        and logs.mean(axis=1).var()
        < (0.25 if rows * columns > 256 and logs.std() < 0.25 else 0.06) * logs.var()
    ):
        doubts.append("it looks whitened, or like noise: it has hardly any coarse structure")
    middle, high = np.percentile(sample, [50, 99]) if len(sample) else (0, 0)
    if may_be_log and 1.5 < high < 16 and middle > 0.4 * high:
        doubts.append("its values span so little that they may be logarithms; see --transfer log")
    return doubts
