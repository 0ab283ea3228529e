import numpy as np
import pytest

import natstats
from natstats import reference
from natstats._fast import standby
from natstats._fast.searches import CHUNK

NAMES = ["voronoi_cell", "nearest_edge", "nearest_binary"]
pytestmark = pytest.mark.parametrize(
    "search",
    [
        *(getattr(natstats, name) for name in NAMES),
        standby.voronoi_cell,
        standby.nearest_binary,
        reference.nearest_binary,
    ],
    ids=lambda search: f"{search.__module__}.{search.__name__}",
)


def first(result):
    return result[0] if isinstance(result, tuple) else result


@pytest.mark.parametrize("value", [0, np.nan, np.inf, -np.inf, 1e200])
def test_a_point_without_a_direction_is_named(search, value, rng):
    points = rng.normal(size=(2 * CHUNK + 5, 8))
    points[CHUNK + 3] = value
    with pytest.raises(ValueError, match=f"point {CHUNK + 3} has no direction"):
        search(points)


@pytest.mark.parametrize(
    "bad", [np.ones(8), np.ones((3, 9)), np.ones((2, 8, 1)), [], [["a"] * 8], None]
)
def test_wrong_shapes_and_types_are_refused(search, bad):
    with pytest.raises(ValueError, match="points must"):
        search(bad)


def test_no_points_give_no_answers(search):
    assert first(search(np.empty((0, 8)))).shape == (0,)


def test_length_layout_and_company_change_nothing(search, rng):
    points = rng.integers(-99, 99, (2 * CHUNK + 7, 8)).astype(float)
    expected, untouched = first(search(points)), points.copy()
    frozen = np.broadcast_to(points, points.shape)
    tiny, huge = points * 2.0**-480, points * 2.0**480
    for same in (tiny, huge, np.asfortranarray(points), points.astype(">f4"), frozen):
        np.testing.assert_array_equal(first(search(same)), expected)
    for n in (1, 15, 17):
        np.testing.assert_allclose(first(search(points[-n:].tolist())), expected[-n:], atol=1e-9)
    np.testing.assert_array_equal(points, untouched)
    assert points.flags.writeable
