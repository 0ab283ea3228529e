import numpy as np
import pytest

from natstats import reference
from natstats.reference import edges
from natstats.reference.sphere import SYMMETRIES, angle_between, normalise, uniform_points


@pytest.mark.parametrize("angle", [0, 1e-7, 10, 45, 90, 133, 200, 270, 341])
@pytest.mark.parametrize("offset", [-1.2, -0.5, 0, 0.3, 0.9])
def test_edge_patches_match_supersampling(angle, offset):
    x = (np.arange(900) + 0.5) / 300 - 1.5
    alpha = np.radians(angle)
    bright = -x * np.sin(alpha) - x[:, None] * np.cos(alpha) > offset
    expected = bright.reshape(3, 300, 3, 300).mean(axis=(1, 3))
    np.testing.assert_allclose(reference.edge_patches(angle, offset), expected, atol=2e-3)


def test_edge_patches_need_finite_arguments():
    with pytest.raises(ValueError, match="finite"):
        reference.edge_patches([0, np.nan], 0)


def on_the_manifold(rng, n):
    angle = rng.uniform(0, 360, n)
    return angle, rng.uniform(-1, 1, n) * edges.offset_limit(angle)


def test_an_edge_is_its_own_nearest(rng):
    angle, offset = on_the_manifold(rng, 5000)
    found = reference.nearest_edge(edges.edge_points(angle, offset))
    assert found.distance.max() < 0.002
    sharp = edges.area_element(angle, offset) > 0.5
    assert abs((found.angle - angle + 180) % 360 - 180)[sharp].max() < 0.2
    assert abs(found.offset - offset)[sharp].max() < 0.005


def hard_points(rng):
    """Far ones, near ones, those around the corners, and those with ties and zeros."""
    corners = reference.to_sphere(reference.binary_patches()[rng.choice([0, 6, 62, 72], 300)])
    near = np.vstack([edges.edge_points(*on_the_manifold(rng, 300)), corners])
    near += 10 ** rng.uniform(-4, -0.7, (600, 1)) * rng.normal(size=(600, 8))
    whole = np.vstack([rng.integers(-1, 2, (200, 8)), np.eye(8)])
    return normalise(np.vstack([uniform_points(800, rng), near, whole[whole.any(axis=1)]]))


def zoomed_distance(points):
    """Zoom in on the best grid point of each 45 degrees. The result is an upper bound."""

    def at(angle, across):
        return edges.edge_points(angle, across * edges.offset_limit(angle))

    grid = np.meshgrid(np.arange(0, 360, 1.5), np.linspace(-1, 1, 41), indexing="ij")
    angles, acrosses = np.reshape(grid, (2, 8, -1))
    best = np.einsum("nj,skj->nsk", points, at(angles, acrosses), optimize=True)
    row, sector = np.nonzero(best.max(axis=2) > best.max(axis=(1, 2))[:, None] - 0.005)
    k = best[row, sector].argmax(axis=1)
    angle, across, each = angles[sector, k, None], acrosses[sector, k, None], np.arange(len(k))
    turn, shift = np.mgrid[-2:3, -2:3].reshape(2, 1, -1)
    for step in 0.5 ** np.arange(1, 11):
        angle, across = angle + 1.5 * step * turn, np.clip(across + 0.05 * step * shift, -1, 1)
        cosines = np.einsum("nj,nkj->nk", points[row], at(angle, across))
        k = cosines.argmax(axis=1)
        angle, across = angle[each, k, None], across[each, k, None]
    top = np.zeros(len(points))
    np.maximum.at(top, row, cosines.max(axis=1))
    return np.degrees(np.arccos(np.minimum(top, 1)))


def test_distance_matches_brute_force(rng):
    points = hard_points(rng)
    found = reference.nearest_edge(points)
    assert (found.distance < zoomed_distance(points) + 0.002).all()
    # The edge that it names lies at that distance, so the distance is never too small either.
    reached = angle_between(points, edges.edge_points(found.angle, found.offset))
    np.testing.assert_allclose(found.distance, reached, atol=1e-6)
    assert ((found.angle >= 0) & (found.angle < 360)).all()
    assert (abs(found.offset) <= edges.offset_limit(found.angle) + 1e-5).all()


def test_distances_are_invariant_under_the_symmetries(rng):
    points = hard_points(rng)[::5]
    for nearest, slack in ((reference.nearest_edge, 1e-4), (reference.nearest_binary, 1e-8)):
        distances = [nearest(points @ symmetry).distance for symmetry in SYMMETRIES]
        assert np.ptp(distances, axis=0).max() < slack
