"""Every kernel against the reference."""

from collections import Counter

import numpy as np
import pytest

import natstats
from natstats import reference
from natstats._fast import binary, cells, edge_search, training
from natstats._implementation import searches
from natstats.harness.check_cases import point_cases
from natstats.reference import Density, Mixture, learning
from natstats.reference.edges import edge_points, offset_limit
from natstats.reference.mixture import pooled
from natstats.reference.sphere import angle_between, round_for_counting


@pytest.fixture(scope="module")
def points():
    return np.vstack([case.rows[:3000] for case in point_cases(np.random.default_rng(1))])


@pytest.fixture(scope="module")
def with_ties(points):
    patches = np.random.default_rng(0).integers(0, 4, (30_000, 3, 3))
    quantised = reference.to_sphere(patches[np.ptp(patches, (1, 2)) > 0])
    return np.vstack([points, quantised, round_for_counting(quantised), -3 * quantised])


def test_cells_are_the_same_even_on_ties(with_ties):
    np.testing.assert_array_equal(cells.voronoi_cell(with_ties), reference.voronoi_cell(with_ties))


def test_binary_patches_are_the_same_even_on_ties(with_ties):
    found, expected = binary.nearest_binary(with_ties), reference.nearest_binary(with_ties)
    np.testing.assert_array_equal(found[1:], expected[1:])
    np.testing.assert_allclose(found.distance, expected.distance, rtol=0, atol=1e-9)


def test_edges_are_within_the_tolerance(points):
    found, expected = edge_search.nearest_edge(points), reference.nearest_edge(points)
    np.testing.assert_allclose(found.distance, expected.distance, rtol=0, atol=0.02)
    reached = angle_between(points, edge_points(found.angle, found.offset))
    np.testing.assert_allclose(found.distance, reached, rtol=0, atol=1e-3)
    assert ((found.angle >= 0) & (found.angle < 360)).all()
    assert (abs(found.offset) <= offset_limit(found.angle) + 1e-5).all()


def test_no_bit_of_an_edge_depends_on_the_other_points(with_ties, rng):
    order = rng.permutation(len(with_ties))[:-7]
    expected = np.array(edge_search.nearest_edge(with_ties))[:, order]
    np.testing.assert_array_equal(edge_search.nearest_edge(with_ties[order]), expected)


@pytest.mark.parametrize("name", ["voronoi_cell", "nearest_edge", "nearest_binary"])
def test_no_bit_depends_on_the_work_done_before(name, points, monkeypatch):
    monkeypatch.setattr(searches, "_work_done", Counter())
    search = getattr(natstats, name)
    first = search(points[-5000:])
    search(np.tile(points, (searches.SMALL_JOB // len(points) + 1, 1)))
    np.testing.assert_array_equal(search(points[-5000:]), first)


def test_training_kernels(rng):
    mixture = Mixture(np.array([0.6, 0.3, 0.1]), np.array([0.02, 0.8, 7.5]))
    tree = Density(mixture, np.array([[0, 1], [1, 2], [1, 3]]), np.array([1, 0.7, 0.2]))
    y, pairs = tree.sample(5003, 5, rng).astype("f4"), np.column_stack(np.triu_indices(5, 1))
    np.testing.assert_allclose(training.energies(y.T), pooled(y * y), rtol=1e-6)
    # A slope is a sum of terms that may cancel, each from a table that is good to 1%.
    slopes, exact = training.slope_function(tree)(y.T).T, tree.gradient(y)
    np.testing.assert_allclose(slopes, exact, rtol=0.01, atol=0.01 * abs(exact).max())
    for learn_beta in (True, False):
        found = training.dependence(y.T, pairs, mixture, learn_beta=learn_beta)
        expected = learning.dependence(y, pairs, mixture, learn_beta=learn_beta)
        np.testing.assert_allclose(found, expected, atol=5e-3)


def test_a_loaded_kernel_takes_small_calls_too(monkeypatch):
    """Or `natstats check fast` would hold the reference against itself on the hard cases."""
    monkeypatch.setattr(searches, "_work_done", Counter())
    sizes = 10, searches.SMALL_CALL + 1, 10
    modules = [searches._module_for(n, "cells", searches._cells_agree) for n in sizes]
    assert [module is reference for module in modules] == [True, False, False]
