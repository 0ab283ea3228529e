"""Which code runs for a call: a numba kernel where one can be had, or else NumPy.

A small job is over before a kernel could be compiled. So where the stand-by gives the same answer
to the last bit, a process starts on that. The edge search does not: its two versions differ within
the tolerance, and a result must not depend on what else a process has done.
"""

from collections.abc import Callable
from types import ModuleType

import numpy as np
from numpy.typing import ArrayLike

from natstats import reference
from natstats._base import Array
from natstats._fast import standby
from natstats._fast.loading import Probe, load
from natstats._fast.self_checks import (
    binaries_agree,
    cells_agree,
    edges_agree,
    patches_agree,
    scores_agree,
    training_agrees,
)
from natstats.reference import Density, Mixture, learning
from natstats.reference.binary import NearestBinary
from natstats.reference.edges import NearestEdge
from natstats.reference.numerics import as_floats, pooled

#: The most points of a call, and of all calls so far, for which no search's kernel is loaded.
SMALL_CALL, SMALL_JOB = 16_384, 200_000
#: The same for the patches of whole images, which NumPy treats in far less time each.
FEW_PATCHES = 4_000_000


def voronoi_cell(points: ArrayLike) -> Array:
    """The cell of each of (n, 8) points (Eq. 10), as an index into `voronoi_sites()`.

    Only the points' directions matter. A point on a wall gets the same cell on every machine.
    """
    array = as_floats(points, "points", (8,))
    return _searcher(len(array), cells_agree).voronoi_cell(array)


def nearest_edge(points: ArrayLike) -> NearestEdge:
    """The nearest blurred step edge to each of (n, 8) points (Eq. 19), to within 0.02 degrees.

    It gives the (n,) arrays `distance` (degrees), `angle` (degrees) and `offset` (pixels).
    """
    return (load("edge_search", edges_agree) or reference).nearest_edge(points)


def nearest_binary(points: ArrayLike) -> NearestBinary:
    """The nearest binary patch to each of (n, 8) points (Sec. 6.1). Ties fall alike everywhere.

    It gives the (n,) arrays `distance` (degrees), `index` (into `binary_patches()`) and
    `symmetry_class` (0 to 49).
    """
    array = as_floats(points, "points", (8,))
    module = _searcher(len(array), binaries_agree)
    found = module.nearest_binary(array)
    if module is not standby and len(array) <= SMALL_CALL:  # the kernel's last bits differ
        return found._replace(distance=standby.distance_to_patch(array, found.index))
    return found


def _searcher(n: int, agrees: Probe) -> ModuleType:
    work = n + SMALL_JOB if n > SMALL_CALL else max(n, 100)  # a call costs NumPy some 100 points
    return load("searches", agrees, work, SMALL_JOB) or standby


def contrast_everywhere(logs: Array) -> Array:
    """The D-norm, to ten decimals, of the patch at each top left corner of an image."""
    fast = load("patches", patches_agree, logs.size, FEW_PATCHES)
    return (fast or standby).contrast_everywhere(logs)


def histogram(contrast: Array, edges: Array) -> Array:
    """How many lie from each edge up to the next. Edges start at 0, and rise by 4% or more."""
    fast = load("patches", patches_agree, 0, FEW_PATCHES)
    return fast.histogram(contrast, edges) if fast else np.histogram(contrast, edges)[0]


def points_at(logs: Array, places: Array) -> Array:
    """The points, rounded for counting, of the patches at these flat indices of the corners."""
    fast = load("patches", patches_agree, len(places), FEW_PATCHES)
    return (fast or standby).points_at(logs, places)


def slope_function(density: Density) -> Callable[[Array], Array]:
    """A function from (n_filters, n) outputs to the derivative of the log density by each."""
    if fast := load("training", training_agrees):
        return fast.slope_function(density)
    return lambda y: density.gradient(y.T.astype(float)).T.astype(y.dtype)


def energies(y: Array) -> tuple[Array, Array]:
    """All the squared outputs, pooled into bins 2% wide: each bin's mean, and its count."""
    if fast := load("training", training_agrees):
        return fast.energies(y)
    return pooled(y * y)


def em(mixture: Mixture, energy: Array, counts: Array, steps: int) -> Mixture:
    """Steps of EM on the squares of single outputs, which were each seen `counts` times."""
    if fast := load("training", training_agrees):
        return fast.em(mixture, energy, counts, steps)
    return mixture.em(energy, counts, steps=steps)


def dependence(
    y: Array, pairs: Array, mixture: Mixture, *, learn_beta: bool
) -> tuple[Array, Array]:
    """Each pair's beta, and its mutual information, from (n_filters, n) outputs."""
    if fast := load("training", training_agrees):
        return fast.dependence(y, pairs, mixture, learn_beta=learn_beta)
    return learning.dependence(y.T, pairs, mixture, learn_beta=learn_beta)


def jackknifed_betas(groups: list[Array], pairs: Array, mixture: Mixture) -> Array:
    """Each pair's beta from all these groups of (n_filters, n) outputs, and then without each."""
    if fast := load("training", training_agrees):
        return fast.jackknifed_betas(groups, pairs, mixture)
    subsets = [groups, *(groups[:k] + groups[k + 1 :] for k in range(len(groups)))]
    return np.array([learning.dependence(np.hstack(x).T, pairs, mixture)[0] for x in subsets])


def log_density(density: Density, y: Array) -> Array:
    """The exact log density of (n, n_filters) outputs. A few are not worth loading a kernel for."""
    fast = load("training", scores_agree) if y.size > 100_000 else None
    return fast.log_density(density, y) if fast else density.log_density(y)
