"""What is timed: inputs of each size, from real photographs wherever that means something."""

from functools import cache
from math import ceil, sqrt
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from natstats._base import Array, one_blas_thread
from natstats._fast import standby
from natstats.harness.checks.tree_model import random_tree
from natstats.images.high_contrast import keep_highest
from natstats.images.sampling import KEPT_SHARE, draw_windows
from natstats.implementations import LEARNERS, SEARCHES
from natstats.reference.numerics import exactly_white
from natstats.reference.sphere import uniform_points
from natstats.stats.likelihood import whiten

#: The rows of a search are of these two kinds, in alternation.
KINDS = ("real patches", "uniform points")
#: By the number of patches that a learner gets, their dimension. A step costs about ten times more.
DIMENSIONS = {2500: 8, 5000: 16, 10_000: 32}
#: A process that has just been woken has cold caches, which make a call of so many rows or fewer
#: up to ten times as slow.
_SMALL = 1000


class Work(NamedTuple):
    arguments: tuple[Any, ...]
    #: For a learner, the patches on which it is scored.
    held_out: Array | None = None
    #: Other arguments, for an untimed call just before.
    warm_up: tuple[Any, ...] | None = None


def sizes(function: str) -> tuple[int, ...]:
    """The rows of the first argument, from the smallest call to the largest."""
    if function in LEARNERS:
        return tuple(DIMENSIONS)
    if function == "high_contrast":  # its images are square, so each has ten times the pixels
        return 100, 320, 1000
    return (100, 1000, 10_000, 100_000, *([1_000_000] if function in SEARCHES else []))


def draw_turn(function: str, n: int, rng: np.random.Generator) -> Work:
    """The work of one timed call, with a warm-up if it is small."""
    with one_blas_thread():  # ours would go on spinning through the call
        work = draw(function, n, rng)
        return work._replace(warm_up=draw(function, n, rng).arguments) if n <= _SMALL else work


def draw(function: str, n: int, rng: np.random.Generator) -> Work:
    """New arguments each time, so that no memory of earlier results can help."""
    if function in SEARCHES:
        return Work((_rows(n, rng, as_patches=function == "to_sphere"),))
    if function == "high_contrast":
        return Work((_log_image(n, rng), rng.spawn(1)[0], 5000, KEPT_SHARE))
    if function == "kl_divergence":
        return Work((_rows(n, rng, as_patches=False),))
    if function == "fit_exponent":
        return Work((10 * rng.random(n) ** (1 / 2.4), 0.5, 7, 0.5))
    if function in LEARNERS:
        return _whitened_patches(n, rng)
    if function == "log_density":
        mixture = np.full(16, 1 / 16), np.geomspace(1e-3, 30, 16)
        return Work((rng.laplace(size=(n, 16)), *mixture, random_tree(16, rng), rng.random(15)))
    n_filters = round(sqrt(2 * n) + 0.5)  # which have about n pairs
    pairs = np.column_stack(np.triu_indices(n_filters, 1))
    return Work((pairs, rng.exponential(size=len(pairs)), n_filters))


@cache
def _log_photographs() -> list[Array]:
    from skimage import data

    return [
        np.log(x + 1.0) for x in (data.camera(), data.astronaut()[..., 1], data.coffee()[..., 1])
    ]


@cache
def _real_patches() -> Array:
    chosen = []
    for logs in _log_photographs():
        contrast = standby.contrast_everywhere(logs)
        places = keep_highest(contrast.reshape(1, -1), KEPT_SHARE, ties="shared").place
        chosen.append(sliding_window_view(logs, (3, 3))[np.unravel_index(places, contrast.shape)])
    return np.concatenate(chosen)


#: Real patches recur, so each gets noise of about the step between two bright grey levels.
_DITHER = 1 / 256


def _rows(n: int, rng: np.random.Generator, *, as_patches: bool) -> Array:
    real = rng.choice(_real_patches(), n // 2)
    real += _DITHER * rng.random(real.shape)
    other = rng.standard_normal(real.shape) if as_patches else uniform_points(n // 2, rng)
    rows = np.stack([real if as_patches else standby.to_sphere(real), other], axis=1)
    return rows.reshape(n, *other.shape[1:])


def _log_image(side: int, rng: np.random.Generator) -> Array:
    """A photograph, repeated as often as it takes."""
    logs = _log_photographs()[rng.integers(len(_log_photographs()))]
    tiled = np.pad(logs, (0, side), mode="symmetric")[:side, :side]
    return tiled + _DITHER * rng.random(tiled.shape)


def _whitened_patches(n: int, rng: np.random.Generator) -> Work:
    """As in the paper, the whitening keeps about half of the dimensions."""
    side = ceil(sqrt(2 * DIMENSIONS[n]))
    train, test = draw_windows(_log_photographs(), [n, n // 2], size=side, rng=rng)
    white = whiten(train, test, DIMENSIONS[n])
    return Work((exactly_white(white.train), rng.spawn(1)[0]), white.test.astype(float))
