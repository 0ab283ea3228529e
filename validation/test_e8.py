"""The E8 lattice and the 17,520 sites (Lee, Pedersen and Mumford 2003, Sec. 4).

Points are doubled, so that their coordinates are whole numbers.
"""

import numpy as np
import pytest

from natstats.reference.e8 import shell


@pytest.fixture
def sites(implementation):
    """The implementation's unit vectors, scaled back to the fourth shell."""
    scaled = np.sqrt(32) * implementation.voronoi_sites()
    np.testing.assert_allclose(scaled, scaled.round(), atol=1e-4)
    return scaled.round().astype(int)


@pytest.mark.parametrize(("k", "size"), [(1, 240), (2, 2160), (3, 6720), (4, 17520)])
def test_e8_shell_counts(k, size):
    """Shell k holds 240 times the sum of the cubes of k's divisors (Sec. 4)."""
    assert len(shell(k)) == size == 240 * sum(d**3 for d in range(1, k + 1) if k % d == 0)


def test_the_sites_are_the_fourth_shell_of_e8(sites):
    """All coordinates are even or all odd, and their sum is a multiple of 4 (Eq. 11, doubled)."""
    assert len(np.unique(sites, axis=0)) == len(sites) == 17520
    assert ((sites**2).sum(axis=1) == 32).all()
    assert (sites % 2 == sites[:, :1] % 2).all()
    assert (sites.sum(axis=1) % 4 == 0).all()


@pytest.mark.parametrize(
    ("pattern", "count"),
    [
        ([4, 4, 0, 0, 0, 0, 0, 0], 112),
        ([4, 2, 2, 2, 2, 0, 0, 0], 8960),
        ([2, 2, 2, 2, 2, 2, 2, 2], 256),
        ([3, 3, 3, 1, 1, 1, 1, 1], 7168),
        ([5, 1, 1, 1, 1, 1, 1, 1], 1024),
    ],
    ids=[f"type {k}" for k in range(1, 6)],
)
def test_the_five_types_of_site(sites, pattern, count):
    """Each type is one pattern, with its entries permuted and their signs changed (Sec. 4)."""
    assert (np.sort(abs(sites)) == sorted(pattern)).all(axis=1).sum() == count


def test_a_point_falls_in_the_cell_of_its_nearest_site(implementation):
    """Eq. 10, by brute force. Cells are numbered in the lexicographic order of their sites."""
    points = np.random.default_rng(0).standard_normal((200, 8))
    points /= np.linalg.norm(points, axis=1, keepdims=True)
    cosines = points @ shell(4).T / np.sqrt(32)
    chosen = cosines[range(200), implementation.voronoi_cell(points)]
    np.testing.assert_allclose(chosen, cosines.max(axis=1), atol=1e-5)
