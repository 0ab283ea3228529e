import numpy as np
import pytest

from natstats._fast import patches as fast
from natstats._fast import standby
from natstats.stats.histograms import CONTRAST_EDGES


@pytest.mark.parametrize("shape", [(3, 3), (3, 70), (71, 3), (90, 131)])
def test_the_kernels_give_what_the_plain_versions_give(rng, shape):
    logs = np.log(rng.integers(1, 6, shape))
    logs[rng.random(shape) < 0.01] = np.nan
    contrast = standby.contrast_everywhere(logs)
    assert np.array_equal(fast.contrast_everywhere(logs), contrast, equal_nan=True)
    places = np.flatnonzero(contrast > 0)
    assert np.array_equal(fast.points_at(logs, places), standby.points_at(logs, places))


def test_the_histogram_is_numpy_s_on_the_edges_too(rng):
    edges = CONTRAST_EDGES[:-1]
    values = [edges, np.nextafter(edges, 0), 2 ** rng.uniform(-40, 12, 5000), [np.nan, -np.nan]]
    contrast = np.concatenate(values)
    expected = np.histogram(contrast, CONTRAST_EDGES)[0]
    assert np.array_equal(fast.histogram(contrast, CONTRAST_EDGES), expected)
