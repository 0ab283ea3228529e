"""Thumbnails, by whose gradients two images of one scene are recognised."""

from functools import lru_cache

import numpy as np

from natstats._base import Array

#: The side of a thumbnail.
SIDE = 17


@lru_cache(16)
def sampled_places(rows: int, columns: int) -> tuple[Array, ...]:
    """Up to 12 x 12 pixels for each of a thumbnail's, as (samples, SIDE * SIDE) indices."""

    def along(length: int) -> Array:
        count = SIDE * min(-(-length // SIDE), 12)
        return ((np.arange(count) + 0.5) * length / count).astype(int).reshape(SIDE, -1).T

    places = np.broadcast_arrays(along(rows)[:, None, :, None], along(columns)[None, :, None, :])
    return tuple(axis.reshape(-1, SIDE * SIDE) for axis in places)


def thumbnails_of(samples: Array) -> Array:
    """Log means, with NaN for holes. A floor keeps noise in the shadows from standing out."""
    sums, known = np.fmax(samples, 0).sum(axis=-2), (samples > 0).sum(axis=-2)
    with np.errstate(all="ignore"):
        overall = sums.sum(axis=-1, keepdims=True) / known.sum(axis=-1, keepdims=True)
        logs = np.log(sums / known / overall + 0.05)
    return logs.astype(np.float32).reshape(-1, SIDE, SIDE)


_DIRECTIONS = np.random.default_rng(0).standard_normal((2 * SIDE * (SIDE - 1), 64), np.float32)


def gradients(of_images: list[Array]) -> Array:
    """A unit vector for each thumbnail, such that dot products are correlations."""
    thumbnails = np.array(of_images)
    parts = [np.nan_to_num(np.diff(thumbnails, axis=k), copy=False) for k in (1, 2)]
    # Without its mean, one smooth ramp is not like every other.
    centred = [(x - x.mean(axis=(1, 2), keepdims=True)).reshape(len(thumbnails), -1) for x in parts]
    return _unit(np.hstack(centred))


def _unit(vectors: Array) -> Array:
    return vectors / (np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-6)


def projected(vectors: Array) -> Array:
    """64 fixed random directions keep high correlations to about 0.03, and make searches quick."""
    return _unit(vectors @ _DIRECTIONS)


def most_alike(sought: Array, known: Array) -> tuple[Array, Array]:
    """For each sought vector, the index of the most alike known one, and their correlation."""
    rows, columns = projected(sought), projected(known).T.copy()
    blocks = np.array_split(rows, len(rows) // 256 + 1)
    nearest = np.concatenate([(block @ columns).argmax(axis=1) for block in blocks])
    return nearest, np.einsum("ij,ij->i", sought, known[nearest])
