"""Drawing patches with no missing pixel, by the protocols of the two papers."""

import zlib
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from natstats._base import Array, InputError
from natstats._fast import contrast_everywhere
from natstats._fast.statistics import complete_patches
from natstats.images.linear import LinearImage, strips

#: The share of each image's patches that counts as high in contrast (Sec. 2 of the 2003 paper).
KEPT_SHARE = 0.2


class Protocol(NamedTuple):
    """Draw this many patches from each image, and keep this fraction, of highest contrast."""

    kind: str
    drawn: int
    kept: float = KEPT_SHARE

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
    complete = None if image.missing is None else complete_patches(image.missing, size, step)
    count = rows * columns if complete is None else int(np.count_nonzero(complete))
    places = generator(image, seed).choice(count, min(count, most), replace=False)
    if complete is not None:
        places = _nth_true(complete, places)
    row = places // columns
    return image.patches(step * row, step * (places - row * columns), size)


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


def contrast_in_stack(logs: Array) -> Array:
    """The contrast at each corner of (n, rows, columns) images, as a row for each."""
    n, rows, columns = logs.shape
    tall = np.vstack([logs.reshape(-1, columns), np.zeros((2, columns))])
    return contrast_everywhere(tall).reshape(n, rows, -1)[:, :-2].reshape(n, -1)


def missing_shares(images: Array) -> list[float]:
    """The share of NaN in each of (n, rows, columns) images."""
    return (np.count_nonzero(np.isnan(images), axis=(1, 2)) / images[0].size).tolist()


class Windows(NamedTuple):
    """Patches, and the image that each came from."""

    #: (n, size * size) float32, each patch row by row.
    values: Array
    #: (n,) indices into the images.
    labels: Array


def draw_windows(
    images: Sequence[Array], counts: Sequence[int], *, size: int, rng: np.random.Generator
) -> list[Windows]:
    """Draw sets of mean-removed patches, no two of them from the same place.

    Parameters
    ----------
    images : sequence of (rows, columns) arrays
        A pixel that is not finite is missing, and no patch touches it.
    counts : sequence of int
        The number of patches in each set, such as a training and a test set.
    size : int
        The side of a patch in pixels.
    rng : numpy.random.Generator

    Returns
    -------
    list of Windows
        One for each count, in random order. Each image gives a fixed share of each set, in
        proportion to its usable area, from places drawn uniformly. Patches may overlap.
    """
    complete = [complete_patches(~np.isfinite(image), size) for image in images]
    usable = np.array([np.count_nonzero(places) for places in complete], int)
    total, wanted = usable.sum(), sum(counts)
    if total < wanted:
        raise InputError(
            f"the images hold {total} complete {size}x{size} patches and {wanted} are needed: "
            "add images, or ask for fewer or smaller patches"
        )
    quotas: list[Array] = []
    for count in counts:
        left = np.cumsum([0, *(usable - np.sum(quotas, axis=0, dtype=int))])
        quotas.append(np.diff(left * count // max(left[-1], 1)))
    indices = np.arange(len(images))
    sets = [
        Windows(np.empty((count, size * size), np.float32), rng.permutation(np.repeat(indices, n)))
        for count, n in zip(counts, quotas, strict=True)
    ]
    for label, image in enumerate(images):
        cuts = np.cumsum([quota[label] for quota in quotas])
        if cuts[-1] == 0:
            continue
        corners = _nth_true(complete[label], rng.choice(usable[label], cuts[-1], replace=False))
        patches = LinearImage.of(image).patches(*np.divmod(corners, complete[label].shape[1]), size)
        patches = np.ascontiguousarray(patches).reshape(-1, size * size)
        patches -= patches.mean(axis=1, keepdims=True)
        for (values, labels), part in zip(sets, np.split(patches, cuts[:-1]), strict=True):
            values[labels == label] = part
    return sets
