import numpy as np
import pytest

import natstats
from natstats.reference import edges
from natstats.reference.sphere import angle_between, normalise, uniform_points
from natstats.reference.symmetry import SYMMETRIES
from tests import oracles


@pytest.mark.parametrize("angle", [0, 1e-7, 10, 45, 90, 133, 200, 270, 341])
@pytest.mark.parametrize("offset", [-1.2, -0.5, 0, 0.3, 0.9])
def test_edge_patches_match_supersampling(angle, offset):
    x = (np.arange(900) + 0.5) / 300 - 1.5
    alpha = np.radians(angle)
    bright = -x * np.sin(alpha) - x[:, None] * np.cos(alpha) > offset
    expected = bright.reshape(3, 300, 3, 300).mean(axis=(1, 3))
    np.testing.assert_allclose(natstats.edge_patches(angle, offset), expected, atol=2e-3)


def test_edge_patches_need_finite_arguments():
    with pytest.raises(ValueError, match="finite"):
        natstats.edge_patches([0, np.nan], 0)


def on_the_manifold(rng, n):
    angle = rng.uniform(0, 360, n)
    return angle, rng.uniform(-1, 1, n) * edges.offset_limit(angle)


def test_an_edge_is_its_own_nearest(rng):
    angle, offset = on_the_manifold(rng, 50_000)
    found = natstats.nearest_edge(edges.edge_points(angle, offset))
    assert found.distance.max() < 0.02
    sharp = edges.area_element(angle, offset) > 0.5
    assert abs((found.angle - angle + 180) % 360 - 180)[sharp].max() < 0.2
    assert abs(found.offset - offset)[sharp].max() < 0.005


def hard_points(rng):
    """Far ones, near ones, those around the corners, and those with ties and zeros."""
    corners = natstats.to_sphere(natstats.binary_patches()[rng.choice([0, 6, 62, 72], 300)])
    near = np.vstack([edges.edge_points(*on_the_manifold(rng, 300)), corners])
    near += 10 ** rng.uniform(-4, -0.7, (600, 1)) * rng.normal(size=(600, 8))
    whole = np.vstack([rng.integers(-1, 2, (200, 8)), np.eye(8)])
    return normalise(np.vstack([uniform_points(800, rng), near, whole[whole.any(axis=1)]]))


def test_distance_matches_brute_force(rng):
    points = hard_points(rng)
    found = natstats.nearest_edge(points)
    assert (found.distance < oracles.edge_distance(points) + 0.02).all()
    # The edge that it names lies at that distance, so the distance is never too small either.
    reached = angle_between(points, edges.edge_points(found.angle, found.offset))
    np.testing.assert_allclose(found.distance, reached, atol=1e-3)
    assert ((found.angle >= 0) & (found.angle < 360)).all()
    assert (abs(found.offset) <= edges.offset_limit(found.angle) + 1e-5).all()


def test_distances_are_invariant_under_the_symmetries(rng):
    points = hard_points(rng)
    for nearest, slack in ((natstats.nearest_edge, 0.02), (natstats.nearest_binary, 1e-8)):
        distances = [nearest(points @ symmetry).distance for symmetry in SYMMETRIES]
        assert np.ptp(distances, axis=0).max() < slack
