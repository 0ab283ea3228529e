"""What is guessed from the look of the pixels: a far plane, a colour map, whitening or logs."""

from itertools import product

import numpy as np

from natstats._base import USING_AST, Array
from natstats.images.linear import WHITE_WITH_OVERSHOOT, LinearImage, grid
from natstats.reference.numerics import built_once

#: Sensors and renderers write the largest value of their type where they see nothing.
_TYPE_LIMITS = (255, 32767, 65504, 65535, 2**31 - 1, 2**32 - 1)
#: A real surface seldom puts this share of the pixels, and a whole patch, at one exact depth.
_PLATEAU_SHARE, _PLATEAU_PIXELS = 0.01, 9
#: Nor does a real scene leave a gap of this factor before its farthest point.
_FAR_GAP = 10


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
    plateau = values.size - nearer.size >= max(_PLATEAU_PIXELS, _PLATEAU_SHARE * values.size)
    if kind == "range":
        apart = float(farthest) in _TYPE_LIMITS or farthest / _FAR_GAP > nearer.max()
    else:
        apart = nearer.min() / _FAR_GAP > farthest
    return known & (stored == farthest) if plateau or apart else None


_COLOUR_MAPS = ["viridis", "jet", "turbo", "plasma", "magma", "inferno", "cividis", "Spectral"]
_COLOUR_MAPS += ["rainbow", "hot", "coolwarm", "terrain", "nipy_spectral", "RdYlBu", "gist_earth"]
#: A colour within this distance of a map's counts as one of its own, which allows for JPEG.
_NEAR = 6
#: A map must hold this share of the sampled colours. The rest may be labels, or blends at edges.
_MAPPED_SHARE = 0.8
#: No more coloured pixels than this, or a shorter run of a map's 256 entries, may match by chance,
#: as a blue sky does.
_FEW_COLOURS, _LEAST_SPAN = 20, 40


@built_once
def _colour_maps() -> tuple[list[tuple[str, Array]], Array]:
    """The maps, and for each cube of 4x4x4 colours, which maps may come near one of them.

    The cubes spare nearly every photograph the distances, which take ten times as long as reading
    a small one.
    """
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
    return maps, np.pad(near.reshape(-1, len(maps)), [(0, 1), (0, 0)])  # the last is for greys


def _colours(images: Array) -> tuple[Array, Array]:
    """A grid of each image's pixels, and which have a colour. Holes and margins have none."""
    pixels = grid(np.moveaxis(images, 0, 2), 14).reshape(-1, len(images), 3)
    return pixels, (pixels[..., 0] != pixels[..., 1]) | (pixels[..., 1] != pixels[..., 2])


def maps_near(images: Array) -> Array:
    """For each of (n, rows, columns, 3) 8-bit images, which maps may hold most of its colours."""
    (pixels, coloured), near = _colours(images), _colour_maps()[1]
    red, green, blue = np.moveaxis(pixels >> 2, 2, 0).astype(np.int32)
    hits = near.take(np.where(coloured, red << 12 | green << 6 | blue, -1), axis=0)
    count = coloured.sum(axis=0)[:, None]
    return (hits.sum(axis=0, dtype=np.uint16) > _MAPPED_SHARE * count) & (count > _FEW_COLOURS)


def colour_map(rgb: Array) -> str:
    """The name of a common colour map that accounts for the picture's colours, or ""."""
    for k in np.flatnonzero(maps_near(rgb[None])) if rgb.dtype == np.uint8 else ():
        from scipy.spatial.distance import cdist

        (name, colours), (pixels, coloured) = _colour_maps()[0][k], _colours(rgb[None])
        distance = cdist(pixels[coloured], colours)
        entries = distance.argmin(axis=1)[distance.min(axis=1) < _NEAR]
        if len(entries) > _MAPPED_SHARE * len(distance) and np.ptp(entries) > _LEAST_SPAN:
            return name
    return ""


#: Whitening is judged from the means of tiles of this side. Fewer tiles give no steady variance.
TILE, LEAST_TILES = 16, 16
#: In a photograph the tiles' means have more than this share of the variance, even in a texture.
_COARSE_SHARE = 0.06
#: A whitened image that was shifted to be positive has logarithms that spread less than _FAINT,
#: which no fine texture does. Given many tiles, such an image is judged by a higher share.
_FAINT, _MANY_TILES, _COARSE_SHARE_IF_FAINT = 0.25, 256, 0.25


def looks_whitened(image: LinearImage) -> bool:
    """Whitening removes the coarse scales, where photographs have much of their variance."""
    rows, columns = (side // TILE for side in image.shape)
    if rows * columns < LEAST_TILES:
        return False
    row_step = 4 if rows * columns > 1024 else 1  # a large image has enough tiles to spare rows
    tiles = image.tiles(TILE)[:: rows // 12 + 1, :: columns // 12 + 1, ::row_step]
    logs = np.log(tiles).reshape(-1, tiles[0, 0].size)
    means, squares = logs.mean(axis=1), np.einsum("ij,ij->i", logs, logs) / logs.shape[1]
    complete = ~np.isnan(means)
    if complete.sum() < LEAST_TILES:
        return False
    coarse, total = means[complete].var(), squares[complete].mean() - means[complete].mean() ** 2
    is_faint = rows * columns > _MANY_TILES and total < _FAINT**2
    return bool(coarse < (_COARSE_SHARE_IF_FAINT if is_faint else _COARSE_SHARE) * total)


#: The logarithm of a 16-bit value is at most 11, and to the base 2 at most this.
_LARGEST_LOG = 16
#: Light is skewed, so its median lies far below its top. That of logarithms is above this share.
_MEDIAN_OF_LOGS = 0.4


def looks_logarithmic(image: LinearImage) -> bool:
    sample = grid(image, 48)
    sample = sample[~np.isnan(sample)]
    if not sample.size or sample.max() <= WHITE_WITH_OVERSHOOT:
        return False
    middle, high = np.percentile(sample, [50, 99])
    return bool(WHITE_WITH_OVERSHOOT < high < _LARGEST_LOG and middle > _MEDIAN_OF_LOGS * high)
