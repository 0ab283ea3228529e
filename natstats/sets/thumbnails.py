"""Thumbnails, by whose gradients two images of one scene are recognised."""

from functools import lru_cache

import numpy as np

from natstats._base import Array

#: The side of a thumbnail.
SIDE = 17
#: This share of the mean is added to each cell, so that noise in the shadows does not stand out.
_FLOOR = 0.05
#: The quantile of the cells that counts as bright. The greatest might be the sun.
_BRIGHT = 0.95
#: The temporary arrays of this many thumbnails take a few megabytes.
_AT_ONCE = 512


@lru_cache(16)
def sampled_places(rows: int, columns: int) -> tuple[Array, ...]:
    """Up to 12 x 12 pixels for each of a thumbnail's, as (samples, SIDE * SIDE) indices."""

    def along(length: int) -> Array:
        count = SIDE * min(-(-length // SIDE), 12)
        return ((np.arange(count) + 0.5) * length / count).astype(int).reshape(SIDE, -1).T

    places = np.broadcast_arrays(along(rows)[:, None, :, None], along(columns)[None, :, None, :])
    return tuple(axis.reshape(-1, SIDE * SIDE) for axis in places)


def thumbnails_of(samples: Array) -> list[tuple[Array, float]]:
    """Each image's log means, with NaN for holes, and the light of its bright areas."""
    sums, known = np.fmax(samples, 0).sum(axis=-2), (samples > 0).sum(axis=-2)
    sums, known = np.atleast_2d(sums, known)
    with np.errstate(all="ignore"):
        means = sums / known
        overall = sums.sum(axis=1, keepdims=True) / known.sum(axis=1, keepdims=True)
        logs = np.log(means / overall + _FLOOR).astype(np.float32).reshape(-1, SIDE, SIDE)
    ranks = (_BRIGHT * np.count_nonzero(known, axis=1)).astype(int)
    bright = np.sort(means, axis=1)[np.arange(len(means)), ranks]  # NaN is sorted last
    return list(zip(logs, np.nan_to_num(bright).tolist(), strict=True))


def gradients(of_images: list[Array]) -> Array:
    """A unit vector for each thumbnail, such that dot products are correlations."""
    vectors = np.empty((len(of_images), 2 * SIDE * (SIDE - 1)), np.float32)
    for some in _chunks(len(of_images)):
        vectors[some] = _gradients(of_images[some])
    return vectors


def correlations(first: list[Array], second: list[Array]) -> Array:
    """Of each thumbnail with the one at the same place in the other list."""
    found = np.empty(len(first))
    for some in _chunks(len(first)):
        found[some] = np.einsum("ij,ij->i", _gradients(first[some]), _gradients(second[some]))
    return found


def _chunks(count: int) -> list[slice]:
    return [slice(start, start + _AT_ONCE) for start in range(0, count, _AT_ONCE)]


def _gradients(of_images: list[Array]) -> Array:
    thumbnails = np.array(of_images)
    parts = [np.nan_to_num(np.diff(thumbnails, axis=k), copy=False) for k in (1, 2)]
    # Without its mean, one smooth ramp is not like every other.
    centred = [(x - x.mean(axis=(1, 2), keepdims=True)).reshape(len(thumbnails), -1) for x in parts]
    vectors = np.hstack(centred)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-6
    return vectors
