"""Signs that an image is not what it is taken for. Most look at a sparse grid of pixels only."""

from itertools import product

import numpy as np

from natstats._base import USING_AST, Array
from natstats.images.linear import LinearImage
from natstats.reference._arrays import built_once

_COLOUR_MAPS = ["viridis", "jet", "turbo", "plasma", "magma", "inferno", "cividis", "Spectral"]
_COLOUR_MAPS += ["rainbow", "hot", "coolwarm", "terrain", "nipy_spectral", "RdYlBu", "gist_earth"]
#: A colour within this distance of a map's counts as one of its own.
_NEAR = 6
_TYPE_LIMITS = (255, 32767, 65504, 65535, 2**31 - 1, 2**32 - 1)


def grid(image: Array | LinearImage, side: int) -> Array:
    """Evenly spaced pixels, at least `side` to a side if there are that many."""
    return image[:: max(1, image.shape[0] // side), :: max(1, image.shape[1] // side)]


def signed(values: Array) -> bool:
    """Whether negative values are common and varied, unlike a code for "no reading"."""
    sample = grid(values, 64)
    negative = sample[sample < 0]
    return len(negative) > 0.1 * np.isfinite(sample).sum() and len(np.unique(negative)) > 3


def advice_on_signs(stored: Array, kind: str) -> str:
    """What to do about an image with many negative values."""
    sample = grid(stored, 64)
    low, high = np.percentile(sample[np.isfinite(sample)], [0.5, 99.5])
    if kind != "optical" and high <= 0:
        if_logs = ", or declare them with --transfer if they are logarithms" * (kind == "range")
        return f"its values are negative, and {kind} must be positive; negate them{if_logs}"
    if kind == "disparity":
        return "its disparities have both signs; add the offset that makes them inverse to range"
    if low >= -1.5 and high <= 1.5:
        if kind == "range":
            return "its values lie from about -1 to 1; undo that normalisation to give true ranges"
        return (
            "its values lie from about -1 to 1, as a network's output does; "
            "give --value-range -1 1 or rescale them with (x + 1) / 2, and use --transfer srgb"
        )
    return (
        "many of its values are negative, as in a normalised, whitened or log image. "
        "Give positive linear values, or use --transfer log if these are logarithms"
    )


def far_plane(stored: Array, missing: Array | None, kind: str) -> Array | None:
    """The pixels that hold a renderer's or a sensor's "nothing there" value, if there are any."""
    known = np.isfinite(stored) & (stored > 0)
    if missing is not None:
        known &= ~missing
    values = stored[known]
    if not values.size:
        return None
    farthest = values.max() if kind == "range" else values.min()
    nearer = values[values != farthest]
    if not nearer.size or nearer.min() == nearer.max():
        return None
    plateau = values.size - nearer.size >= max(9, 0.01 * values.size)
    if kind == "range":
        apart = float(farthest) in _TYPE_LIMITS or farthest / 10 > nearer.max()
    else:
        apart = nearer.min() / 10 > farthest
    return known & (stored == farthest) if plateau or apart else None


@built_once
def _colour_maps() -> tuple[list[tuple[str, Array]], Array]:
    """The maps, and for each cube of 4x4x4 colours, which maps may come near one of them."""
    with USING_AST:  # matplotlib parses its settings as it is imported
        from matplotlib import colormaps

    ramp = np.arange(256, dtype=np.uint8)
    maps = [(name, colormaps[name](ramp, bytes=True)[:, :3]) for name in _COLOUR_MAPS]
    # The jet of MATLAB and OpenCV is not quite that of matplotlib.
    classic_jet = np.clip(1.5 - abs(ramp[:, None] / 63.75 - [3, 2, 1]), 0, 1)
    maps.append(("jet", np.rint(255 * classic_jet).astype(np.uint8)))
    near = np.zeros((64, 64, 64, len(maps)), np.uint8)
    shifts = np.array(list(product(range(-2, 3), repeat=3)))
    for k, (_, colours) in enumerate(maps):
        cubes = np.clip(colours[:, None] // 4 + shifts, 0, 63)
        gaps = np.maximum(abs(4 * cubes + 1.5 - colours[:, None]) - 1.5, 0)
        near[(*cubes[np.linalg.norm(gaps, axis=2) < _NEAR].T, k)] = 1
    return maps, near.reshape(-1, len(maps))


def colour_map(rgb: Array) -> str:
    """The name of a common colour map that accounts for the picture's colours, or ""."""
    if rgb.dtype != np.uint8:
        return ""
    pixels = grid(rgb, 14).reshape(-1, 3)
    red, green, blue = pixels.T
    coloured = (red != green) | (green != blue)  # holes and margins are black, white or grey
    pixels = pixels.compress(coloured, axis=0)
    if len(pixels) <= 20:
        return ""
    maps, near = _colour_maps()
    enough, cubes = 0.8 * len(pixels), pixels // 4 @ (64 * 64, 64, 1)
    for k in np.flatnonzero(near.take(cubes, axis=0).sum(axis=0, dtype=np.uint16) > enough):
        from scipy.spatial.distance import cdist

        name, colours = maps[k]
        distance = cdist(pixels, colours)
        entries = distance.argmin(axis=1)[distance.min(axis=1) < _NEAR]
        if len(entries) > enough and np.ptp(entries) > 40:
            return name
    return ""


def looks_whitened(image: LinearImage) -> bool:
    """Whitening removes the coarse scales, where photographs have much of their variance."""
    rows, columns = (side // 16 for side in image.shape)
    if rows * columns < 16:
        return False
    row_step = 4 if rows * columns > 1024 else 1  # a large image has enough tiles to spare rows
    tiles = image.tiles(16)[:: rows // 12 + 1, :: columns // 12 + 1, ::row_step]
    logs = np.log(tiles).reshape(-1, tiles[0, 0].size)
    means, squares = logs.mean(axis=1), np.einsum("ij,ij->i", logs, logs) / logs.shape[1]
    complete = ~np.isnan(means)
    if complete.sum() < 16:
        return False
    coarse, total = means[complete].var(), squares[complete].mean() - means[complete].mean() ** 2
    # Fine textures have little there too, but they have more contrast than a shifted residual.
    return bool(coarse < (0.25 if rows * columns > 256 and total < 0.25**2 else 0.06) * total)


def looks_logarithmic(image: LinearImage) -> bool:
    sample = grid(image, 48)
    sample = sample[~np.isnan(sample)]
    if not sample.size or sample.max() <= 1.5:
        return False
    middle, high = np.percentile(sample, [50, 99])
    return bool(1.5 < high < 16 and middle > 0.4 * high)
