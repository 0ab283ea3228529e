"""The topology on shapes whose answer is known, and the paper's standing as an outsider."""

import ast
import importlib
import sys
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial import KDTree

import natstats
from natstats.papers import carlsson2008
from natstats.papers.carlsson2008 import Barcode, betti_numbers, dense_cores
from natstats.reference.sphere import normalise, uniform_points
from natstats.report.page import figure


def circles(rng, *planes, n=4000):
    points = 0.02 * rng.standard_normal((len(planes), n, 8))
    for circle, plane in zip(points, planes, strict=True):
        circle[:, plane] += normalise(rng.standard_normal((n, 2)))
    return normalise(points.reshape(-1, 8))


def test_it_imports_only_public_names():
    nodes = list(ast.walk(ast.parse(Path(carlsson2008.__file__).read_bytes())))
    ours = [n for n in nodes if isinstance(n, ast.ImportFrom) and n.module.startswith("natstats")]
    assert {node.module for node in ours} == {
        "natstats.harness",
        "natstats.papers",
        "natstats.reference",
    }
    for node in ours:
        assert {alias.name for alias in node.names} <= set(
            importlib.import_module(node.module).__all__
        )
    plain = [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    assert not [name for name in plain if name.startswith("natstats")]
    assert not [n.attr for n in nodes if isinstance(n, ast.Attribute) and n.attr.startswith("_")]


def test_the_cores_are_those_of_an_exact_neighbour_search(rng):
    points = normalise(rng.standard_normal((3000, 8)) * np.geomspace(1, 0.1, 8))
    for k, core in dense_cores(points, [15, 300]).items():
        distance = KDTree(points).query(points, [k + 1])[0].ravel()
        assert set(map(tuple, core)) == set(map(tuple, points[np.argsort(distance)[:900]]))
    with pytest.raises(ValueError, match="too few"):
        dense_cores(points[:15], [15])


@pytest.mark.parametrize(
    ("planes", "expected"),
    [
        ([[0, 1]], (1, 1)),
        ([[0, 1], [2, 3]], (2, 2)),
        ([[0, 1], [0, 2], [1, 3]], (1, 5)),
        ([], (1, 0)),
    ],
)
def test_planted_circles_are_counted(rng, planes, expected):
    core = circles(rng, *planes) if planes else uniform_points(3000, rng)
    assert tuple(estimate.value for estimate in betti_numbers(core)) == expected


def test_only_bars_that_span_the_upper_half_count():
    bars = np.array([[0.4, np.inf], [0.6, np.inf], [0, 0.9]])
    assert Barcode([bars[:0], bars], 1).count(1) == 1


def test_without_ripser_the_rows_say_how_to_get_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "ripser", None)
    result = natstats.validate(papers=["carlsson2008"], keyword="lpm-optical", offline=True)
    assert (set(result.verdicts.values()), result.ok) == ({"not run"}, True)
    assert 'pip install "natstats[topology]"' in natstats.table(result)


def test_a_small_run_draws_its_figures(monkeypatch):
    monkeypatch.setattr(carlsson2008, "POINTS", 1000)
    monkeypatch.setattr(carlsson2008, "RESAMPLES", 2)
    result = natstats.validate(
        papers=["carlsson2008"], keyword="three_circles:van-hateren-4x4", offline=True
    )
    assert list(result.verdicts.values()) == ["stand-in"]
    assert [len(ax.images) for ax in figure(result, "three_circles_core").axes] == [12] * 3
    assert figure(result, "three_circles_barcodes").axes[-1].get_title() == "uniform points\nb1 = 0"


@pytest.mark.parametrize(
    ("counts", "ends"), [([2, 3, 4], (1, 5)), ([0, 1, 1], (0, 2)), ([5, 5, 5], (5, 5))]
)
def test_resamples_that_disagree_leave_room_for_the_next_count(counts, ends):
    assert carlsson2008._range_of(counts)[1:] == ends
