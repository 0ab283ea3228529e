"""The default searches: a kernel where one can be had, and otherwise the reference.

A small job is over before a kernel could be compiled. So the cells and the binary patches, where
both give the same answer to the last bit, start on the reference. The edge search does not: its two
versions differ within the tolerance, and a result must not depend on what else a process has done.
"""

from collections import Counter
from collections.abc import Callable
from types import ModuleType

import numpy as np
from numpy.typing import ArrayLike

from natstats import reference
from natstats._base import Array
from natstats._implementation import kernels
from natstats.reference._arrays import as_floats
from natstats.reference.binary import NearestBinary, distance_to_patch
from natstats.reference.edge_distance import NearestEdge
from natstats.reference.edges import edge_points
from natstats.reference.sphere import angle_between, uniform_points

#: The most, in degrees, by which the distance to the edge manifold may be off.
EDGE_TOLERANCE = 0.02
#: The most points of a call, and of all calls so far, for which no kernel is loaded.
SMALL_CALL, SMALL_JOB = 16_384, 200_000
_work_done: Counter[str] = Counter()


def voronoi_cell(points: ArrayLike) -> Array:
    """Find the cell that holds each point (Eq. 10).

    Parameters
    ----------
    points : (n, 8) array
        Only their directions matter.

    Returns
    -------
    (n,) array
        Indices into `voronoi_sites()`. A point on a wall gets one of the nearest sites, by the
        rule of `natstats.reference.voronoi_cell`.
    """
    array = as_floats(points, "points", (8,))
    return _module_for(len(array), "cells", _cells_agree).voronoi_cell(array)


def nearest_edge(points: ArrayLike) -> NearestEdge:
    """Find the nearest blurred step edge, with a distance within 0.02 degrees of the true one.

    Parameters
    ----------
    points : (n, 8) array
        Only their directions matter.

    Returns
    -------
    NearestEdge
        The (n,) arrays `distance` (degrees), `angle` (degrees) and `offset` (pixels).
    """
    return (kernels.load("edge_search", _edges_agree) or reference).nearest_edge(points)


def nearest_binary(points: ArrayLike) -> NearestBinary:
    """Find the nearest binary patch (Sec. 6.1).

    Parameters
    ----------
    points : (n, 8) array
        Only their directions matter.

    Returns
    -------
    NearestBinary
        The (n,) arrays `distance` (degrees), `index` (into `binary_patches()`) and
        `symmetry_class` (0 to 49). Ties follow the rule of `natstats.reference.nearest_binary`.
    """
    array = as_floats(points, "points", (8,))
    module = _module_for(len(array), "binary", _binaries_agree)
    found = module.nearest_binary(array)
    if module is not reference and len(array) <= SMALL_CALL:  # the kernel's last bits differ
        return found._replace(distance=distance_to_patch(array, found.index))
    return found


def _module_for(n: int, name: str, agrees: Callable[[ModuleType], bool]) -> ModuleType:
    _work_done[name] += max(n, 100)  # the reference's cost of a call is that of some 100 points
    if n > SMALL_CALL:  # once it is loaded, the kernel takes the small calls too
        _work_done[name] += SMALL_JOB
    if _work_done[name] <= SMALL_JOB:
        return reference
    return kernels.load(name, agrees) or reference


def _probes() -> Array:
    """Enough points to fill each lane of a kernel several times, some of them on ties."""
    rng = np.random.default_rng(0)
    whole = reference.to_sphere(rng.integers(0, 3, (24, 3, 3)))
    return np.vstack([uniform_points(40, rng), whole])


def _cells_agree(fast: ModuleType) -> bool:
    return np.array_equal(fast.voronoi_cell(_probes()), reference.voronoi_cell(_probes()))


def _edges_agree(fast: ModuleType) -> bool:
    found, expected = fast.nearest_edge(_probes()), reference.nearest_edge(_probes())
    reached = angle_between(_probes(), edge_points(found.angle, found.offset))
    return np.allclose([found.distance, reached], expected.distance, rtol=0, atol=EDGE_TOLERANCE)


def _binaries_agree(fast: ModuleType) -> bool:
    found, expected = fast.nearest_binary(_probes()), reference.nearest_binary(_probes())
    return np.allclose(np.array(found), np.array(expected), rtol=0, atol=1e-6)
