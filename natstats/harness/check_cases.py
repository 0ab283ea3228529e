"""The inputs on which an implementation is checked: many ordinary ones, and the hard ones."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from natstats import reference
from natstats._base import Array
from natstats.reference.binary import binary_points
from natstats.reference.edges import edge_points, offset_limit
from natstats.reference.sphere import normalise, uniform_points

#: A fault on one point in a thousand slips through so many with a chance of 2e-9.
#: The number is prime, so that no chunk or vector divides it.
MANY = 20_011
FEW = 400


class InputCase(NamedTuple):
    name: str
    rows: Array
    #: How the rows, or any part of them, are laid out in memory for the call.
    layout: Callable[[Array], Array] = np.ascontiguousarray


def patch_cases(rng: np.random.Generator) -> list[InputCase]:
    """Inputs for `to_sphere`. The first is the large one."""
    patches = rng.standard_normal((MANY, 3, 3))
    return [
        InputCase("random patches", patches),
        InputCase("binary patches", reference.binary_patches().astype(float)),
        InputCase("step edges", reference.edge_patches(*_random_edges(rng))),
        InputCase("patches with a large mean", 10 + patches[:FEW]),
        *_layouts(patches),
    ]


def point_cases(rng: np.random.Generator) -> list[InputCase]:
    """Inputs for the three searches, all of unit length. The first is the large one."""

    def near(points: Array) -> Array:
        spread = 10 ** rng.uniform(-4, -0.7, (len(points), 1))
        return normalise(points + spread * rng.standard_normal(points.shape))

    uniform, (angle, offset) = uniform_points(MANY, rng), _random_edges(rng)
    border = edge_points(angle, np.sign(offset) * offset_limit(angle))
    apexes = edge_points(90 * rng.integers(4, size=FEW), rng.choice([-0.5, 0.5], FEW))
    corners = edge_points(45 + 90 * rng.integers(4, size=FEW), rng.choice([-1, 1], FEW) * 2**0.5)
    whole, levels = rng.integers(-2, 3, (FEW, 8)), rng.integers(0, 3, (FEW, 3, 3))
    sites = reference.voronoi_sites()
    return [
        InputCase("uniform points", uniform),
        InputCase("the axes", np.vstack([np.eye(8), -np.eye(8)])),
        InputCase("sites of cells", rng.choice(sites, FEW)),
        InputCase("binary patches", binary_points()),
        InputCase("ties between cells", _walls(sites, rng)),
        InputCase("ties between binary patches", _walls(binary_points(), rng)),
        InputCase("equal and zero coordinates", normalise(whole[whole.any(axis=1)])),
        InputCase(
            "patches of three grey levels", reference.to_sphere(levels[np.ptp(levels, (1, 2)) > 0])
        ),
        InputCase("points on the manifold", edge_points(angle, offset)),
        InputCase("points near the manifold", near(edge_points(angle, offset))),
        InputCase("the manifold's border", np.vstack([border, near(border), near(corners)])),
        InputCase("the manifold's apex", near(apexes)),
        *_layouts(uniform),
    ]


def _layouts(rows: Array) -> list[InputCase]:
    return [
        InputCase("one row", rows[:1]),
        InputCase("no rows", rows[:0]),
        InputCase("float32", rows[:FEW], partial(np.ascontiguousarray, dtype=np.float32)),
        InputCase("Fortran order", rows[:FEW], np.asfortranarray),
    ]


def _random_edges(rng: np.random.Generator) -> tuple[Array, Array]:
    angle = rng.uniform(0, 360, FEW)
    return angle, rng.uniform(-1, 1, FEW) * offset_limit(angle)


def _walls(sites: Array, rng: np.random.Generator) -> Array:
    """Points halfway between a site and its nearest neighbour."""
    chosen = rng.choice(sites, FEW)
    neighbours = [np.argpartition(sites @ site, -2)[-2] for site in chosen]
    return normalise(chosen + sites[neighbours])
