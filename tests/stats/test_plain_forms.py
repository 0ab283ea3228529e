"""Each correction for small samples, against the plain form on a sample where they must agree."""

import numpy as np
import pytest

import natstats
from natstats import reference
from natstats._fast.statistics import plug_in_kl
from natstats.reference import statistics as plain
from natstats.reference.sphere import normalise, uniform_points
from natstats.stats.distances import distance_histogram, share_within
from natstats.stats.divergence import kl_bits
from natstats.stats.histograms import cell_counts
from natstats.stats.power_laws import BIN_WIDTHS, EDGE_COUNT


def test_the_divergence(rng, monkeypatch):
    monkeypatch.setattr(plain, "voronoi_cell", natstats.voronoi_cell)  # or it takes minutes
    points = normalise(rng.standard_normal((2_000_000, 8)) * np.geomspace(3, 1, 8))
    cells, bits = cell_counts(points), reference.kl_divergence(points)
    assert plug_in_kl(cells) == pytest.approx(bits, abs=1e-4)
    assert 0 < bits - kl_bits(cells) < 1.2 * 12_600 / len(points)  # the plain one's bias


@pytest.mark.parametrize("width", BIN_WIDTHS)
def test_the_exponent(width, rng):
    distances = 20 * rng.random(4_000_000) ** (1 / 2.4)  # their count grows as the power 1.4
    law, histogram = EDGE_COUNT, distance_histogram(distances)
    slope = reference.fit_exponent(distances, law.low, law.high, width)
    assert law.slope(histogram, width) == pytest.approx(slope, abs=0.002)
    for estimate in (law.likeliest(histogram), law.unbinned(np.split(distances, 10)).value):
        assert estimate == pytest.approx(1.4, abs=0.01)
    assert slope == pytest.approx(1.4, abs=0.01 + 0.03 * width)  # wide bins bend a power law


def test_the_volume():
    found = natstats.nearest_binary(uniform_points(100_000, np.random.default_rng(0)))
    share = share_within(distance_histogram(found.distance), 30)
    volume = reference.volume_within(natstats.nearest_binary, 30, 100_000, np.random.default_rng(0))
    assert share == pytest.approx(volume, abs=0.005)
