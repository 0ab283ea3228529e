"""What `check` asks of the four functions of the 2003 paper."""

from functools import partial
from typing import Any

import numpy as np

from natstats import reference
from natstats._base import Array
from natstats._fast import EDGE_TOLERANCE, standby
from natstats._fast.standby import binary_points, distance_to_patch
from natstats.harness.checks.rule import FEW, Case, Errors, Rule, awkward_cases, reference_case
from natstats.reference.edges import edge_points, offset_limit
from natstats.reference.sphere import angle_between, coordinates, length, normalise, uniform_points


def _sphere_errors(found: Array, expected: Array, patches: Array) -> Errors:
    return {"a coordinate is off": abs(found - expected).max(axis=1)}


def _cell_errors(found: Array, expected: Array, points: Array) -> Errors:
    sites, unit = reference.voronoi_sites(), normalise(points.astype(float))
    least = angle_between(unit, sites[expected])
    return {"its site is further than the nearest": angle_between(unit, sites[found]) - least}


#: In pixels. An offset that was computed in float32 may pass the border by so much.
_BORDER_SLACK = 1e-3


def _edge_errors(found: Any, expected: Any, points: Array) -> Errors:
    distance, angle, offset = found
    outside = (angle < 0) | (angle > 360) | (abs(offset) > offset_limit(angle) + _BORDER_SLACK)
    edges = coordinates(reference.edge_patches(angle, offset))
    edges /= np.maximum(length(edges), 1e-300)[:, None]  # a line that misses the patch has none
    named = angle_between(normalise(points.astype(float)), edges)
    return {
        "the distance is off": abs(distance - expected.distance),
        "the angle or offset is out of range": np.where(outside, np.inf, 0),
        "the edge that it names is off that distance": abs(distance - named),
    }


def _binary_errors(found: Any, expected: Any, points: Array) -> Errors:
    distance, index, symmetry_class = found
    least = expected.distance
    other_class = symmetry_class != reference.binary_classes()[index]
    return {
        "the distance is off": abs(distance - least),
        "its patch is further than the nearest": distance_to_patch(points.astype(float), index)
        - least,
        "the class is not that of its patch": np.where(other_class, np.inf, 0),
    }


def _patches(rng: np.random.Generator, many: int) -> dict[str, Array]:
    patches = rng.standard_normal((many, 3, 3))
    return {
        "random patches": patches,
        "binary patches": reference.binary_patches().astype(float),
        "step edges": reference.edge_patches(*_random_edges(rng)),
        "patches with a large mean": 10 + patches[:FEW],
    }


def _points(rng: np.random.Generator, many: int) -> dict[str, Array]:
    def near(points: Array) -> Array:
        spread = 10 ** rng.uniform(-4, -0.7, (len(points), 1))
        return normalise(points + spread * rng.standard_normal(points.shape))

    uniform, (angle, offset) = uniform_points(many, rng), _random_edges(rng)
    border = edge_points(angle, np.sign(offset) * offset_limit(angle))
    apexes = edge_points(90 * rng.integers(4, size=FEW), rng.choice([-0.5, 0.5], FEW))
    corners = edge_points(45 + 90 * rng.integers(4, size=FEW), rng.choice([-1, 1], FEW) * 2**0.5)
    whole, levels = rng.integers(-2, 3, (FEW, 8)), rng.integers(0, 3, (FEW, 3, 3))
    sites = reference.voronoi_sites()
    return {
        "uniform points": uniform,
        "the axes": np.vstack([np.eye(8), -np.eye(8)]),
        "sites of cells": rng.choice(sites, FEW),
        "binary patches": binary_points(),
        "ties between cells": _walls(sites, rng),
        "ties between binary patches": _walls(binary_points(), rng),
        "equal and zero coordinates": normalise(whole[whole.any(axis=1)]),
        "patches of three grey levels": standby.to_sphere(levels[np.ptp(levels, (1, 2)) > 0]),
        "points on the manifold": edge_points(angle, offset),
        "points near the manifold": near(edge_points(angle, offset)),
        "the manifold's border": np.vstack([border, near(border), near(corners)]),
        "the manifold's apex": near(apexes),
    }


def _random_edges(rng: np.random.Generator) -> tuple[Array, Array]:
    angle = rng.uniform(0, 360, FEW)
    return angle, rng.uniform(-1, 1, FEW) * offset_limit(angle)


def _walls(sites: Array, rng: np.random.Generator) -> Array:
    """Points halfway between a site and its nearest neighbour."""
    chosen = rng.choice(sites, FEW)
    neighbours = [np.argpartition(sites @ site, -2)[-2] for site in chosen]
    return normalise(chosen + sites[neighbours])


def _cases(function: str, rng: np.random.Generator, many: int) -> list[Case]:
    """So many random rows, then the hard ones, and then the random ones in awkward forms."""
    named = _patches(rng, many) if function == "to_sphere" else _points(rng, many)
    cases = [reference_case(function, name, rows) for name, rows in named.items()]
    return cases + awkward_cases(function, *cases[0].arguments)


#: All tolerances but the edges' leave room for arithmetic in float32, and no more.
SEARCH_RULES = {
    name: Rule(partial(_cases, name), errors, tolerance, unit)
    for name, errors, tolerance, unit in [
        ("to_sphere", _sphere_errors, 1e-5, ""),
        ("voronoi_cell", _cell_errors, 1e-3, "degrees"),
        ("nearest_edge", _edge_errors, EDGE_TOLERANCE, "degrees"),
        ("nearest_binary", _binary_errors, 1e-3, "degrees"),
    ]
}
