import numpy as np
import pytest

import natstats
from natstats import reference
from natstats._fast import standby
from natstats.reference import e8
from natstats.reference.sphere import normalise, uniform_points


@pytest.mark.parametrize("k", [1, 2, 3, 4, 5])
def test_shells_follow_the_sum_of_cubed_divisors(k):
    assert len(e8.shell(k)) == 240 * sum(d**3 for d in range(1, k + 1) if k % d == 0)


def test_the_five_types_have_the_papers_sizes_and_parities():
    kinds, minus_signs = e8.site_types(), (reference.voronoi_sites() < 0).sum(axis=1)
    assert np.bincount(kinds).tolist() == [112, 8960, 256, 7168, 1024]
    assert (minus_signs[kinds == 3] % 2 == 1).all()
    assert (minus_signs[kinds == 4] % 2 == 0).all()


def test_there_are_two_cell_sizes_and_counting_agrees(rng):
    shares = e8.cell_shares()
    assert np.unique(shares, return_counts=True)[1].tolist() == [17280, 240]
    assert shares.sum() == pytest.approx(1)
    n, counts = 2_000_000, np.bincount(natstats.voronoi_cell(uniform_points(2_000_000, rng)))
    large = shares == shares.max()
    assert counts[large].sum() == pytest.approx(n * shares[large].sum(), rel=0.01)
    assert ((counts - n * shares) ** 2 / (n * shares)).mean() == pytest.approx(1, abs=0.05)


def test_each_site_is_in_its_own_cell():
    np.testing.assert_array_equal(
        reference.voronoi_cell(reference.voronoi_sites()), np.arange(17520)
    )


@pytest.mark.parametrize("code", [reference, standby])
def test_cells_match_brute_force(code, rng, brute_force):
    points = uniform_points(3000, rng)
    index, _, _ = brute_force(points, reference.voronoi_sites())
    np.testing.assert_array_equal(code.voronoi_cell(points), index)


@pytest.mark.parametrize("code", [reference, standby])
def test_ties_and_zeros_get_a_nearest_site(code, rng, brute_force):
    whole = np.vstack([rng.integers(-3, 4, (1500, 8)), rng.integers(-1, 2, (500, 8)), np.eye(8)])
    points = normalise(whole[whole.any(axis=1)] * -1.0)  # with negative zeros
    _, best, lead = brute_force(points, reference.voronoi_sites())
    assert (lead < 1e-12).mean() > 0.3
    found = reference.voronoi_sites()[code.voronoi_cell(points)]
    np.testing.assert_allclose((found * points).sum(axis=1), best, atol=1e-12)
