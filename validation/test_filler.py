"""The rule that finds the filler in van-hateren-4x4, on whole files, where its place is known."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

from natstats.papers import VAN_HATEREN
from natstats.papers.artefacts import holds_filler

#: Filler makes a third of the points nearest to the manifold, so hardly any may remain.
LEAST_FOUND = 0.99
#: Flat patches look like filler too. The rule may take about as many of them as there are true
#: ones, which are 4 of the 1,533 in a row, but not twice as many.
MOST_TAKEN = 2 * 4 / 1533


@pytest.fixture(scope="module")
def patches(run_with):
    """(images, rows, 1533, 4, 4) logarithms: every patch in some rows of the uncropped files."""
    run = run_with(VAN_HATEREN)
    images = (np.fromfile(path, ">u2").reshape(1024, 1536) for path in run.files(VAN_HATEREN))
    windows = [sliding_window_view(image, (4, 4))[::60].clip(1) for image in images]
    return np.log(windows, dtype=np.float32)


def test_the_rule_finds_the_patches_that_reach_the_two_outer_columns(patches):
    assert holds_filler(patches[:, :, [0, 1, -2, -1]]).mean() > LEAST_FOUND


def test_the_rule_takes_few_other_patches(patches):
    assert holds_filler(patches[:, :, 2:-2]).mean() < MOST_TAKEN
