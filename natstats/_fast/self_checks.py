"""The small inputs on which each kernel must agree with NumPy when it is loaded."""

from types import ModuleType
from typing import Any

import numpy as np

from natstats import reference
from natstats._base import Array
from natstats._fast import standby
from natstats.reference import Density, Mixture, learning
from natstats.reference.edges import edge_points
from natstats.reference.numerics import pooled
from natstats.reference.sphere import angle_between, uniform_points

#: The most, in degrees, by which the distance to the edge manifold may be off.
EDGE_TOLERANCE = 0.02


def _some_points() -> Array:
    """Enough to fill each lane of a kernel several times, some of them on ties."""
    rng = np.random.default_rng(0)
    whole = standby.to_sphere(rng.integers(0, 3, (24, 3, 3)))
    return np.vstack([uniform_points(40, rng), whole])


def cells_agree(fast: ModuleType) -> bool:
    return np.array_equal(*(code.voronoi_cell(_some_points()) for code in (fast, standby)))


def edges_agree(fast: ModuleType) -> bool:
    found, expected = (code.nearest_edge(_some_points()) for code in (fast, reference))
    reached = angle_between(_some_points(), edge_points(found.angle, found.offset))
    return np.allclose([found.distance, reached], expected.distance, rtol=0, atol=EDGE_TOLERANCE)


def binaries_agree(fast: ModuleType) -> bool:
    found, expected = (code.nearest_binary(_some_points()) for code in (fast, standby))
    return np.allclose(found, expected, rtol=0, atol=1e-6)


def patches_agree(fast: ModuleType) -> bool:
    logs, places = np.log(np.random.default_rng(0).integers(1, 9, (12, 23))), np.arange(10 * 21)
    contrast, edges = standby.contrast_everywhere(logs), np.array([0, 1, 2, 3, np.inf])
    return (
        np.array_equal(fast.contrast_everywhere(logs), contrast)
        and np.array_equal(fast.histogram(contrast, edges), np.histogram(contrast, edges)[0])
        and np.array_equal(fast.points_at(logs, places), standby.points_at(logs, places))
    )


def _some_outputs() -> tuple[Density, Array]:
    mixture = Mixture(np.array([0.5, 0.3, 0.2]), np.array([0.1, 0.75, 3.75]))
    tree = Density(mixture, np.array([[0, 1], [1, 2]]), np.array([0.9, 0.5]))
    return tree, tree.sample(300, 3, np.random.default_rng(0))


def scores_agree(fast: ModuleType) -> bool:
    tree, y = _some_outputs()
    return np.allclose(fast.log_density(tree, y), tree.log_density(y), rtol=1e-11, atol=0)


def training_agrees(fast: ModuleType) -> bool:
    tree, y = _some_outputs()
    mixture, y = tree.mixture, y.astype(np.float32)
    pairs: list[tuple[Any, Any]] = [
        (fast.slope_function(density)(y.T).T, density.gradient(y))
        for density in (tree, Density(mixture))
    ]
    pairs.append((np.hstack(fast.energies(y.T)), np.hstack(pooled(y * y))))
    pairs.append((fast.em(mixture, *pooled(y * y), 3), mixture.em(*pooled(y * y), steps=3)))
    found = fast.dependence(y.T, tree.edges, mixture, learn_beta=True)
    pairs.append((found, learning.dependence(y, tree.edges, mixture)))
    # The kernels read the density from tables whose entries are 1% to 2% apart.
    return all(np.allclose(ours, expected, rtol=0.02, atol=0.05) for ours, expected in pairs)
