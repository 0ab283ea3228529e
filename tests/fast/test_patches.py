import numpy as np
import pytest

from natstats._implementation import patches as plain

fast = pytest.importorskip("natstats._fast.patches")


@pytest.mark.parametrize("shape", [(3, 3), (3, 70), (71, 3), (90, 131)])
def test_the_kernels_give_what_the_plain_versions_give(rng, shape):
    logs = np.log(rng.integers(1, 6, shape))
    logs[rng.random(shape) < 0.01] = np.nan
    contrast = plain.plain_contrast_everywhere(logs)
    assert np.array_equal(fast.contrast_everywhere(logs), contrast, equal_nan=True)
    places = np.flatnonzero(contrast > 0)
    assert np.array_equal(fast.points_at(logs, places), plain.plain_points_at(logs, places))
