import numpy as np
import pytest

import natstats
from natstats.papers import gaussian_like
from natstats.papers.lpm2003 import cells
from natstats.papers.lpm2003.manifold import REFINEMENTS, mesh_distance, paper_mesh
from natstats.papers.lpm2003.patches import CUSPS, cusp_distance, haar
from natstats.reference import edges
from natstats.reference.e8 import shell
from natstats.reference.sphere import normalise, uniform_points


@pytest.mark.parametrize("refinement", REFINEMENTS)
def test_the_mesh_is_fine_and_has_the_manifolds_area(refinement):
    mesh = paper_mesh(refinement)
    assert mesh.sides().max() < 8
    assert mesh.areas().sum() == pytest.approx(edges.bin_metric().sum() * np.pi / 48 / 16, rel=0.01)


def test_the_mesh_overestimates_the_distance_slightly(rng):
    points = uniform_points(500, rng)
    excess = mesh_distance(points) - natstats.nearest_edge(points).distance
    assert excess.min() > -0.02
    assert 0.01 < excess.mean() < 0.2


def test_haar_coefficients_are_orthonormal_and_oriented():
    np.testing.assert_allclose(haar(np.array([[1, 1], [0, 0]])), [1, 0, 0])
    matrix = haar(np.eye(4).reshape(4, 2, 2))
    np.testing.assert_allclose(matrix.T @ matrix, np.eye(3))
    np.testing.assert_allclose(
        cusp_distance(np.vstack([CUSPS[7], [1, 1, 0]])), [0, 35.264], atol=1e-3
    )


def test_the_gaussian_control_has_the_datas_moments(rng):
    points = normalise(rng.laplace(size=(20_000, 8)) @ rng.normal(size=(8, 8)))
    control = gaussian_like(points, 200_000, rng)
    np.testing.assert_allclose(
        control.T @ control / 200_000, points.T @ points / 20_000, atol=0.003
    )


def test_uniform_points_have_no_divergence_on_other_sets_of_sites(rng):
    points, volumes = uniform_points(20_000, rng), uniform_points(20_000, rng)
    found = [cells._on_shell(points, k) for k in (1, 2, 3)]
    found.append(cells._without_type(points, volumes, 3))
    np.testing.assert_allclose(found, 0, atol=0.04)
    half_of_the_sites = np.tile(shell(1)[:120], (200, 1))
    assert cells._on_shell(half_of_the_sites, 1) == pytest.approx(1, abs=0.01)
