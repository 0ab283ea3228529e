"""Every kernel against the reference."""

import os
import subprocess
import sys

import numpy as np
import pytest
from scipy.linalg import fractional_matrix_power
from scipy.stats import ortho_group

import natstats
from natstats import reference
from natstats._fast import edge_search, round_for_counting, searches, standby, training
from natstats.harness.checks import check
from natstats.harness.checks.rules import RULES
from natstats.implementations import fast
from natstats.reference import Density, Mixture, learning
from natstats.reference.edges import edge_points, offset_limit
from natstats.reference.numerics import pooled
from natstats.reference.sphere import angle_between


@pytest.fixture(scope="module")
def points():
    return np.vstack(
        [
            case.arguments[0]
            for case in RULES["nearest_binary"].cases(np.random.default_rng(1), 3000)
        ]
    )


@pytest.fixture(scope="module")
def with_ties(points):
    patches = np.random.default_rng(0).integers(0, 4, (30_000, 3, 3))
    quantised = reference.to_sphere(patches[np.ptp(patches, (1, 2)) > 0])
    return np.vstack([points, quantised, round_for_counting(quantised), -3 * quantised])


def test_cells_are_the_same_even_on_ties(with_ties):
    np.testing.assert_array_equal(searches.voronoi_cell(with_ties), standby.voronoi_cell(with_ties))


def test_binary_patches_are_the_same_even_on_ties(with_ties):
    found, expected = searches.nearest_binary(with_ties), standby.nearest_binary(with_ties)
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


@pytest.mark.parametrize("numba", ["0", "1"], ids=["with numba", "without"])
def test_ties_fall_as_in_the_first_release_whatever_was_done_before(numba):
    """Saved summaries are merged with new ones. These are all the patches of three grey levels."""
    code = """
import zlib, numpy as np, natstats as n
patches = (np.arange(3**9)[:, None] // 3 ** np.arange(9) % 3).reshape(-1, 3, 3)
points = n.to_sphere(patches[np.ptp(patches, (1, 2)) > 0]).round(9)
before = n.nearest_binary(points[:5000]).distance
for parts in (np.array_split(points, 4), [points]):  # small calls, and then a large one
    cells = np.hstack([n.voronoi_cell(part) for part in parts])
    index = np.hstack([n.nearest_binary(part).index for part in parts])
    print(zlib.crc32(cells.astype("<i4")), zlib.crc32(index.astype("<i4")))
assert (n.nearest_binary(points[:5000]).distance == before).all()
"""
    settings = os.environ | {"NUMBA_DISABLE_JIT": numba}
    printed = subprocess.check_output([sys.executable, "-c", code], env=settings, text=True)
    assert printed == "4021068832 1101482641\n" * 2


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


def test_check_meets_the_kernel_on_the_hard_cases_too(monkeypatch):
    right = searches.voronoi_cell
    natstats.voronoi_cell(natstats.voronoi_sites())
    monkeypatch.setattr(searches, "voronoi_cell", lambda x: right(x) * (len(x) != 16))
    found = check(fast, functions=["voronoi_cell"], quick=True).functions["voronoi_cell"]
    assert found.example.case == "the axes"


@pytest.mark.parametrize("d", [5, 40])
@pytest.mark.parametrize("step", [learning.gradient_step, standby.gradient_step])
def test_the_papers_step_is_the_printed_one(step, d, rng):
    density = Density(Mixture(np.array([0.7, 0.3]), np.array([0.1, 3.1])))
    rotation, z = ortho_group.rvs(d, random_state=0), rng.standard_normal((10, d))
    gradient = sum(np.outer(density.gradient(x[None] @ rotation.T), x) for x in z)
    moved = rotation + 0.1 * gradient / np.linalg.norm(gradient)
    expected = fractional_matrix_power(moved @ moved.T, -0.5) @ moved
    np.testing.assert_allclose(step(rotation, density, z), expected, atol=1e-10)


@pytest.mark.parametrize("name", ["voronoi_cell", "nearest_edge", "nearest_binary"])
def test_no_bit_depends_on_the_threads(name, with_ties, monkeypatch):
    results = []
    for threads in "13":
        monkeypatch.setenv("NUMBA_NUM_THREADS", threads)
        results.append(getattr(natstats, name)(with_ties))
    np.testing.assert_array_equal(*results)
