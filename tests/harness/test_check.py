import json
import sys
from functools import cache
from types import ModuleType

import numpy as np
import pytest

import natstats
from natstats import reference
from natstats._base import InputError
from natstats.cli import main
from natstats.harness.checks import check
from natstats.implementations import FUNCTIONS, adapt
from natstats.reference import e8
from natstats.reference.edges import edge_points, offset_limit
from natstats.reference.sphere import angle_between, uniform_points

SITES = reference.voronoi_sites()
BINARY = reference.to_sphere(reference.binary_patches())
ORDER = np.random.default_rng(0).permutation(len(SITES))


@pytest.fixture
def few_cases(monkeypatch):
    monkeypatch.setattr("natstats.harness.checks.module.MANY", 211)


def module(**names):
    made = ModuleType("mine")
    vars(made).update(names)
    return made


def last_of_the_nearest(points, sites):
    """Brute force in float32, which takes the other side of most ties."""
    cosines = points.astype(np.float32) @ sites[::-1].T.astype(np.float32)
    return len(sites) - 1 - cosines.argmax(axis=1)


def brute_binary(points):
    index = last_of_the_nearest(points, BINARY)
    return angle_between(points, BINARY[index]), index, reference.binary_classes()[index]


@pytest.mark.usefixtures("few_cases")
@pytest.mark.parametrize("name", ["fast", "reference"])
def test_our_own_implementations_pass(name):
    result = check(name)
    assert result.ok
    assert tuple(result.functions) == FUNCTIONS


@pytest.mark.usefixtures("few_cases")
def test_other_ties_another_order_of_sites_and_plain_tuples_pass():
    theirs = module(
        voronoi_sites=lambda: SITES[ORDER],
        voronoi_cell=lambda points: last_of_the_nearest(points, SITES[ORDER]),
        nearest_binary=brute_binary,
    )
    assert check(theirs).ok
    loaded, points = adapt(theirs), uniform_points(50, np.random.default_rng(0))
    assert loaded.offers == ("voronoi_cell", "nearest_binary", "voronoi_sites")
    np.testing.assert_array_equal(loaded.nearest_edge(points), natstats.nearest_edge(points))
    np.testing.assert_array_equal(loaded.voronoi_cell(points), reference.voronoi_cell(points))
    assert loaded.nearest_binary(points)._fields == ("distance", "index", "symmetry_class")


def without_parity(points):
    """The best of each type with the point's own signs, which may be no site at all."""
    rank = np.argsort(-abs(points), axis=1).argsort(axis=1)
    tried = e8.TYPES[:, rank] * np.sign(points + 1e-30)
    best = (tried * points).sum(axis=2).argmax(axis=0)
    return reference.voronoi_cell(tried[best, np.arange(len(points))])


@cache
def mesh():
    angle, across = np.meshgrid(np.arange(0, 360, 1.0), np.linspace(-1, 1, 41))
    angle, offset = angle.ravel(), (across * offset_limit(angle)).ravel()
    return angle, offset, edge_points(angle, offset)


def on_a_mesh(points):
    angle, offset, nodes = mesh()
    index = last_of_the_nearest(points, nodes)
    return angle_between(points, nodes[index]), angle[index], offset[index]


def changed(search, field, change):
    def wrong(points):
        found = search(points)
        return found._replace(**{field: change(getattr(found, field))})

    return wrong


def by_memory(points):
    return natstats.voronoi_cell(points.ravel(order="K").reshape(-1, 8))


EDGE, NEAREST = natstats.nearest_edge, natstats.nearest_binary
FAULTS = [
    ("to_sphere", lambda x: natstats.to_sphere(x.swapaxes(1, 2)), "a coordinate is off", 1),
    (
        "to_sphere",
        lambda x: natstats.to_sphere(x).T,
        r"must have the shape (1, 8), not (8, 1), so it seems to be transposed",
        1,
    ),
    ("to_sphere", lambda x: natstats.to_sphere(x) * np.nan, "must be finite", 1),
    ("to_sphere", lambda x: sys.exit(0), "it raised SystemExit", 1),
    ("voronoi_cell", without_parity, "further than the nearest", 1),
    ("voronoi_cell", lambda x: natstats.voronoi_cell(x) - 17520, "from 0 to 17519", 1),
    ("voronoi_cell", lambda x: natstats.voronoi_cell(x + 0 * x.max()), "it raised ValueError", 0),
    ("voronoi_cell", by_memory, "further than the nearest", 2),
    ("nearest_edge", changed(EDGE, "distance", np.radians), "the distance is off", 1),
    ("nearest_edge", changed(EDGE, "angle", np.radians), "", 1),
    ("nearest_edge", changed(EDGE, "angle", lambda a: a - 360), "out of range", 1),
    ("nearest_edge", changed(EDGE, "offset", np.negative), "the edge that it names", 1),
    ("nearest_edge", on_a_mesh, "the distance is off", 1),
    ("nearest_edge", lambda x: EDGE(x).distance, "must return the tuple", 1),
    ("nearest_binary", changed(NEAREST, "distance", np.radians), "the distance is off", 1),
    ("nearest_binary", changed(NEAREST, "index", lambda k: 509 - k), "further than", 1),
    ("nearest_binary", changed(NEAREST, "symmetry_class", lambda k: 49 - k), "the class", 1),
]


@pytest.mark.usefixtures("few_cases")
@pytest.mark.parametrize(("name", "function", "cause", "rows"), FAULTS)
def test_a_fault_is_caught_and_cut_down(name, function, cause, rows):
    result = check(module(**{name: function}))
    assert not result.ok
    assert cause in result.functions[name].example.cause
    assert len(result.functions[name].example.arguments[0]) == rows


@pytest.mark.parametrize(
    ("is_hit", "rows"),
    [
        (lambda x: abs(x[:, 0]) * 1e6 % 1 > 0.999, 1),
        (lambda x: np.arange(len(x)) % 1000 == 999, 1000),
    ],
    ids=["by value", "by place"],
)
def test_one_wrong_point_in_a_thousand_is_caught(is_hit, rows):
    def rarely_wrong(points):
        return (natstats.voronoi_cell(points) + is_hit(points)) % 17520

    found = check(module(voronoi_cell=rarely_wrong)).functions["voronoi_cell"]
    assert 0 < found.failures < found.cases / 50
    assert len(found.example.arguments[0]) == rows


@pytest.mark.usefixtures("few_cases")
@pytest.mark.parametrize(
    "table",
    [
        {"D": 2 * reference.D},
        {"D": 8},
        {"voronoi_sites": lambda: SITES[1:]},
        {"voronoi_sites": lambda: 2 * SITES},
        {"binary_classes": lambda: reference.binary_classes() // 2},
        {"binary_classes": lambda: 1 / 0},
    ],
)
def test_a_wrong_table_fails(table):
    result = check(module(to_sphere=natstats.to_sphere, **table))
    assert not result.ok
    assert [name for name, fault in result.tables.items() if fault] == list(table)


def test_a_function_cannot_change_the_callers_points(rng):
    def careless(points):
        points *= -1
        return natstats.voronoi_cell(-points)

    points = uniform_points(5, rng)
    before = points.copy()
    adapt(module(voronoi_cell=careless)).voronoi_cell(points)
    np.testing.assert_array_equal(points, before)


@pytest.mark.usefixtures("few_cases")
@pytest.mark.parametrize(("turn", "status"), [("", 0), (".swapaxes(1, 2)", 1)])
def test_the_command(turn, status, tmp_path, capsys):
    source, saved = tmp_path / "mine.py", tmp_path / "check.json"
    source.write_text(f"import natstats\ndef to_sphere(x): return natstats.to_sphere(x{turn})")
    page = ["--html", str(tmp_path / "check.html")]
    assert main(["check", str(source), "--json", str(saved), *page]) == status
    content = json.loads(saved.read_text())
    found = content["functions"]["to_sphere"]
    assert content["ok"] is found["ok"] is (status == 0)
    assert {"cases", "failures", "worst"} < set(found)
    if status:
        example, printed = found["example"], capsys.readouterr().out
        assert all(
            f"{np.ravel(example[x])[1]:.6g}, " in printed for x in ("input", "expected", "got")
        )
        patch = np.array(example["input"])
        assert example["expected"] == pytest.approx(natstats.to_sphere(patch)[0])
        assert example["got"] == pytest.approx(natstats.to_sphere(patch.swapaxes(1, 2))[0])
        worst = found["worst_example"]
        assert abs(np.subtract(worst["got"], worst["expected"])).max() == found["worst"]
        assert f"worst failure is on {worst['case']}: {worst['cause']}" in printed
    assert main(["check", str(source), "--json", str(source)]) == 2


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("def (", "SyntaxError"),
        ("import no_such_package", "no_such_package"),
        ("raise SystemExit", "SystemExit"),
        ("x = 1", "offers none"),
        (None, "no such .py file"),
    ],
)
def test_a_module_that_cannot_be_used_is_bad_input(text, message, tmp_path):
    if text:
        (tmp_path / "mine.py").write_text(text)
    with pytest.raises(InputError, match=rf"mine\.py.*{message}"):
        adapt(tmp_path / "mine.py")
    assert main(["check", str(tmp_path / "mine.py")]) == 2


@pytest.mark.parametrize("name", ["nearest_edges", "nearestBinary", "to_shpere", "voronoi_cells"])
def test_a_near_miss_of_a_name_is_refused(name):
    others = {"to_sphere" if "nearest" in name else "nearest_edge": len}
    with pytest.raises(InputError, match=f"it has {name}, but no "):
        adapt(module(**{name: len}, **others))


def test_helpers_are_no_near_misses():
    helpers = dict.fromkeys(["_nearest_edge", "voronoi_cell_slow", "nearest", "sphere"], len)
    theirs = module(voronoi_cell=len, NearestEdge=tuple, voronoi_sites=len, **helpers)
    assert adapt(theirs).offers == ("voronoi_cell", "voronoi_sites")
