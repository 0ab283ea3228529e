import numpy as np
import pytest


@pytest.fixture
def brute_force():
    def nearest(points, sites):
        """The index of the nearest site, its cosine, and its lead over the runner-up."""
        cosines = points @ sites.T
        second, first = np.partition(cosines, -2, axis=1)[:, -2:].T
        return cosines.argmax(axis=1), first, first - second

    return nearest
