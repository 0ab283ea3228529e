"""The paper's two protocols for drawing high-contrast log patches (Sec. 2)."""

import zlib
from functools import reduce
from typing import NamedTuple

import numpy as np

from natstats._base import Array
from natstats.images.linear import LinearImage, strips


class Protocol(NamedTuple):
    """Draw this many patches from each image, and keep this fraction, of highest contrast."""

    kind: str
    drawn: int
    kept: float = 0.2

    @classmethod
    def of_paper(cls, kind: str) -> "Protocol":
        return cls(kind, 5_000 if kind == "optical" else 20_000)

    def __str__(self) -> str:
        how = "random" if self.kind == "optical" else "disjoint"
        return f"{self.kind}: the top {self.kept:.0%} by contrast of {self.drawn:,} {how} patches"


def log_patches(image: Array | LinearImage, protocol: Protocol, seed: int) -> Array:
    """Draw 3x3 patches with no missing pixel from linear values, and take their logarithm."""
    step = 1 if protocol.kind == "optical" else 3
    logs = np.log(draw_patches(LinearImage.of(image), protocol.drawn, seed, size=3, step=step))
    return -logs if protocol.kind == "disparity" else logs  # range is inverse to disparity


def draw_patches(image: LinearImage, most: int, seed: int, *, size: int, step: int = 1) -> Array:
    """Up to `most` patches with no missing pixel, from distinct places on a grid of this step."""
    if min(image.shape) < size:
        return np.empty((0, size, size))
    rows, columns = ((side - size) // step + 1 for side in image.shape)
    complete = None if image.missing is None else ~_touches(image.missing, size, step)
    count = rows * columns if complete is None else int(np.count_nonzero(complete))
    places = generator(image, seed).choice(count, min(count, most), replace=False)
    if complete is not None:
        places = _nth_true(complete, places)
    row = places // columns
    return image.patches(step * row, step * (places - row * columns), size)


def _touches(missing: Array, size: int, step: int) -> Array:
    """Whether the patch at each place of the grid has a missing pixel."""
    rows, columns = (side - size + 1 for side in missing.shape)
    down = reduce(np.logical_or, (missing[k : k + rows : step] for k in range(size)))
    return reduce(np.logical_or, (down[:, k : k + columns : step] for k in range(size)))


def _nth_true(mask: Array, ranks: Array) -> Array:
    """`np.flatnonzero(mask)[ranks]`, without the eight bytes a pixel that this would take."""
    if np.count_nonzero(mask) > 0.98 * mask.size:  # it is quicker to step over a few gaps
        gaps = np.flatnonzero(~mask)
        return ranks + np.searchsorted(gaps - np.arange(len(gaps)), ranks, side="right")
    places, passed = np.empty_like(ranks), 0
    for rows in strips(mask.shape):
        found = np.flatnonzero(mask[rows])
        here = (ranks >= passed) & (ranks < passed + len(found))
        places[here] = found[ranks[here] - passed] + rows.start * mask.shape[1]
        passed += len(found)
    return places


def generator(image: Array | LinearImage, seed: int) -> np.random.Generator:
    """Each picture has its own stream, whatever its name, its gain or its place in the batch."""
    pixels = LinearImage.of(image).every(image.shape[0] * image.shape[1] // 4096 + 1)
    return np.random.default_rng(
        [seed, zlib.crc32(np.packbits(pixels[1:] > pixels[:-1]).tobytes())]
    )


def contrast_of(patches: Array) -> Array:
    """The D-norm, rounded so that a logarithm's last bits do not choose among equal contrasts."""
    # Eq. 2 as it stands is quicker than the length of the patch's coordinates.
    steps = patches[:, 1:] - patches[:, :-1], patches[:, :, 1:] - patches[:, :, :-1]
    down, across = (np.einsum("nij,nij->n", step, step) for step in steps)
    return np.sqrt(down + across).round(10)


def top_fraction(contrast: Array, fraction: float) -> Array:
    """The indices of the highest contrasts, highest first, less any that are zero."""
    count = round(fraction * len(contrast))
    if not count:
        return np.empty(0, np.intp)
    lowest = np.partition(contrast, -count)[-count]
    contenders = np.flatnonzero(contrast >= lowest if lowest > 0 else contrast > 0)
    return contenders[np.argsort(-contrast[contenders], kind="stable")[:count]]
