"""The paper's two protocols for drawing high-contrast log patches (Sec. 2)."""

import zlib
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from natstats._base import Array
from natstats.reference.sphere import d_norm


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


def log_patches(image: Array, protocol: Protocol, seed: int) -> Array:
    """Draw 3x3 patches with no missing pixel from linear values, and take their logarithm."""
    step = 1 if protocol.kind == "optical" else 3
    windows = sliding_window_view(image, (3, 3))[::step, ::step]
    holes = np.isnan(image)
    holes = holes[:-2:step] | holes[1:-1:step] | holes[2::step]
    holes = holes[:, :-2:step] | holes[:, 1:-1:step] | holes[:, 2::step]
    count = holes.size - int(np.count_nonzero(holes))
    places = generator(image, seed).choice(count, min(count, protocol.drawn), replace=False)
    if count < holes.size:
        places = np.flatnonzero(~holes)[places]
    logs = np.log(windows[np.unravel_index(places, holes.shape)])
    return -logs if protocol.kind == "disparity" else logs  # range is inverse to disparity


def generator(image: Array, seed: int) -> np.random.Generator:
    # Each picture has its own stream, whatever its name, its gain or its place in the batch.
    pixels = image.flat[:: image.size // 4096 + 1]
    return np.random.default_rng(
        [seed, zlib.crc32(np.packbits(pixels[1:] > pixels[:-1]).tobytes())]
    )


def high_contrast(patches: Array, fraction: float) -> Array:
    """The top fraction by D-norm, less any that are constant."""
    # Rounding keeps the last bits of a logarithm from choosing among equal contrasts.
    contrast = d_norm(patches).round(10)
    top = np.argsort(-contrast, kind="stable")[: round(fraction * len(patches))]
    return patches[top[contrast[top] > 0]]
