"""What the edge search takes for granted about its tables and its steps."""

import numba
import numpy as np
import pytest

from natstats._fast.edge_pieces import _peak, line, powers, triangles
from natstats._fast.edge_search import _CODES
from natstats._fast.jit import WIDTH
from natstats._fast.lanes import load_points, store_points
from natstats.reference import edges
from natstats.reference.sphere import angle_between, normalise

CELLS, PIECES, FIRSTS = triangles()
both_levels = pytest.mark.parametrize("table", [CELLS, PIECES], ids=["cells", "pieces"])


@both_levels
def test_the_polynomials_are_the_edges_exactly(table, rng):
    s, t, _ = rng.dirichlet([2, 2, 2], 50).T
    for place, terms in zip(table.places, table.terms[..., 0], strict=True):
        m, c = line.py_func(place.ravel(), s, t)
        exact = edges.edge_points(np.degrees(np.arctan(m)), c / np.hypot(1, m))
        assert angle_between(normalise(powers(s, t) @ terms), exact).max() < 1e-3


def worst_scores(terms, probes, degrees, rng):
    """Each probe's lowest score with any point that lies straight above an edge of a triangle."""
    s, t = rng.dirichlet([0.5] * 3, 500).T[:2]
    frames = [(powers(s + ds, t + dt) @ terms) for ds, dt in [(0, 0), (1e-7, 0), (0, 1e-7)]]
    planes = np.linalg.qr(np.stack(frames, axis=2)).Q
    off_plane = np.linalg.norm(probes - probes @ planes @ planes.swapaxes(1, 2), axis=2)
    theta = np.radians(degrees)
    return np.cos(theta) * normalise(frames[0]) @ probes.T - np.sin(theta) * off_plane


@both_levels
@pytest.mark.parametrize("degrees", [0, 20, 68])
def test_the_bounds_never_rule_out_the_nearest_edge(table, degrees, rng):
    theta = np.radians(degrees)
    for terms, nodes, (keep, bend) in zip(
        table.terms[..., 0], table.nodes[..., 0], table.bounds[..., 0], strict=True
    ):
        best_node = worst_scores(terms, nodes, degrees, rng).max(axis=1)
        assert best_node.min() >= keep * np.cos(theta) - bend * np.sin(theta)


def test_a_point_faces_the_centre_of_its_nearest_cell(rng):
    """The search tries a point or its negative, not both. No point is 68 degrees from an edge."""
    for terms, centre in zip(CELLS.terms[..., 0], CELLS.centres[..., 0], strict=True):
        assert worst_scores(terms, centre, 68, rng).min() > 0


def test_labels_fit_in_single_precision():
    assert FIRSTS[-1] * _CODES < 2**23


def test_a_singular_quadratic_peaks_inside_the_triangle(rng):
    @numba.njit(error_model="numpy")
    def peak(rows):
        x = load_points(rows, 0)
        s, t = _peak(x[0], x[1], x[2], x[2], x[2])
        store_points(rows, 0, (s, t, s, t, s, t, s, t))

    rows = rng.integers(-2, 3, (16, 8)).astype(np.float32)
    rows[:, 2] = 1
    peak(rows)
    s, t = rows[:WIDTH, :2].T
    assert (np.array([s, t, 1 - s - t]) >= 0).all()
