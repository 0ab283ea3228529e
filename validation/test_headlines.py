"""The papers' best-known numbers, each from the data in a few lines of `natstats.reference`.

Each test asserts what is true, which is not always what was published. It also holds its number
against the harness's row, which adds corrections, an interval and a control. With
--implementation, your own `high_contrast`, `kl_divergence` and `fit_exponent` take the reference's
place, as `code`.
"""

import numpy as np
import pytest

import natstats
from natstats import reference
from natstats.papers import (
    HELSINKI,
    LPM_OPTICAL,
    LPM_RANGE,
    VAN_HATEREN,
    VAN_HATEREN_4X4,
    high_contrast_points,
)
from natstats.papers.zw2009 import common as zw
from natstats.reference import volume_within
from natstats.reference.edges import mesh_distance
from natstats.reference.sphere import cap_share, uniform_points


def as_in(row):
    """The row's value, give or take its sampling error. Its open choices are left out."""
    value, low, high = row.measurement.estimate
    return pytest.approx(value, abs=max(value - low, high - value))


def corrected_kl(code, points):
    """Eq. 15, less its bias on a small sample (Miller 1955). The paper had millions of points."""
    return code.kl_divergence(points) - (17_520 - 1) / (2 * len(points) * np.log(2))


def volume_exponent(volume_up_to, low, high, width):
    """The exponent that `fit_exponent` would find for the volumes of its bins."""
    edges = np.arange(0, high + width, width)
    centres, volumes = edges[1:] - width / 2, np.diff(volume_up_to(edges))
    fitted = (centres >= low - 1e-9) & (centres <= high)
    return np.polyfit(np.log(centres[fitted]), np.log(volumes[fitted]), 1)[0]


def monte_carlo_error(percent, n):
    """Four standard errors, which another seed passes all but once in 15,000 times."""
    return 4 * np.sqrt(percent * (100 - percent) / n)


@pytest.fixture(scope="module")
def optical(run_with):
    """79,000 high-contrast patches from all 4,167 of the paper's photographs, on the sphere."""
    return np.vstack(high_contrast_points(run_with(VAN_HATEREN_4X4), VAN_HATEREN_4X4))


@pytest.fixture(scope="module")
def ranges(run_with):
    """50,000 high-contrast patches of laser scans, on the sphere."""
    return np.vstack(high_contrast_points(run_with(LPM_RANGE), LPM_RANGE))


# Lee, Pedersen and Mumford (2003)


def test_from_pixels_to_the_divergence(code, run_with, measured):
    """The whole method on 44 photographs (Sec. 2-4). They are too few to confirm the 1.62 bits."""
    rng = np.random.default_rng(0)
    images = map(natstats.read_image, run_with(VAN_HATEREN).files(VAN_HATEREN))
    patches = np.vstack([code.high_contrast(np.log(image), rng) for image in images])
    bits = corrected_kl(code, reference.to_sphere(patches))
    assert len(patches) == 1000 * len(run_with(VAN_HATEREN).files(VAN_HATEREN))
    assert bits == as_in(measured("lpm.optical.kl:van-hateren"))


def test_optical_patches_are_1_62_bits_from_uniform(code, optical, measured):
    """Sec. 4, Eq. 15. It holds on our sample of the paper's images, but see the next test."""
    bits, row = corrected_kl(code, optical), measured("lpm.optical.kl:van-hateren-4x4")
    assert bits == pytest.approx(1.62, abs=0.005 + row.measurement.estimate.half_width)
    assert bits == as_in(row)


def test_a_sample_of_a_set_of_the_papers_size_gives_1_72_bits(code, run_with, measured):
    """The evidence on 1.62 is mixed, and the headline's caveat must give this figure."""
    points = np.vstack(high_contrast_points(run_with(LPM_OPTICAL), LPM_OPTICAL))
    bits, row = corrected_kl(code, points), measured("lpm.optical.kl:lpm-optical")
    assert bits > 1.62 + 0.005 + row.measurement.estimate.half_width
    assert bits == as_in(row)
    assert row.measurement.estimate.value == pytest.approx(1.72, abs=0.01)
    assert "1.72 bits" in row.caveat


def test_range_patches_are_further_from_uniform_than_2_59_bits(code, ranges, measured):
    """Sec. 4, Eq. 15. The one public sample is a little more concentrated than the paper's."""
    bits, row = corrected_kl(code, ranges), measured("lpm.range.kl:lpm-range")
    assert bits > 2.59 + 0.005 + row.measurement.estimate.half_width
    assert bits == as_in(row)


@pytest.fixture(scope="module")
def edge_distances(optical):
    """By the paper's mesh (Eq. 19), which is up to 3.5 degrees too far, and exactly where near."""
    meshed = mesh_distance(optical)
    return meshed, reference.nearest_edge(optical[meshed < 10 + 3.5]).distance


@pytest.mark.parametrize(
    ("name", "published", "high", "power"),
    [("count_slope", 1.4, 7, 1), ("density_slope", -2.5, 10, 5)],
    ids=["count, 1.4", "density, -2.5"],
)
def test_the_exponents_near_edges(name, published, high, power, code, edge_distances, measured):
    """Fig. 13b and 14. Undecided: the paper gives no bin width, and the widths disagree.

    A count is per degree. A density is per volume, and a tube's grows as its fifth power (note 7).
    """

    def slope(distances, width):
        divisor = volume_exponent(lambda degrees: degrees**power, 0.5, high, width)
        return code.fit_exponent(distances, 0.5, high, width) - divisor

    meshed, exact = edge_distances
    slopes = [slope(meshed, width) for width in (0.2, 0.5, 1)]
    row = measured(f"lpm.optical.{name}:van-hateren-4x4")
    error = row.measurement.beside["by maximum likelihood, without bins"].half_width  # of sampling
    assert max(slopes) - min(slopes) > 0.1  # more than the last printed digit
    assert min(slopes) - error < published < max(slopes) + error
    assert slope(exact, 0.5) == as_in(row)


def test_the_volume_near_edges_has_the_exponent_4(code, measured):
    """Fig. 13b. It holds. The reference's search would need minutes for so many points."""
    distances = natstats.nearest_edge(uniform_points(1_000_000, np.random.default_rng(0))).distance
    slope, row = code.fit_exponent(distances, 5, 15, 0.5), measured("lpm.edge.volume_slope")
    error = 2 * row.measurement.estimate.half_width  # a quarter of the row's points
    assert slope == pytest.approx(4.0, abs=0.05 + error)
    assert slope == pytest.approx(row.measurement.estimate.value, abs=1.5 * error)  # both errors


def test_the_range_density_has_the_exponent_minus_6_4(code, ranges, measured):
    """Fig. 19. It holds. The density is a bin's count over the volume of its shell (Eq. 33-34)."""
    distances = reference.nearest_binary(ranges).distance
    slope = code.fit_exponent(distances, 0.6, 10, 0.5) - volume_exponent(cap_share, 0.6, 10, 0.5)
    row = measured("lpm.range.density_slope:lpm-range")
    assert slope == pytest.approx(-6.4, abs=0.05 + row.measurement.estimate.half_width)
    assert slope == as_in(row)


def test_the_tube_of_26_degrees_takes_nearer_8_than_9_percent(measured):
    """Fig. 15. The printed 9% holds only if the 26 degrees were rounded down from about 26.5."""
    n, row = 10_000, measured("lpm.edge.tube_volume")
    percent = volume_within(reference.nearest_edge, 26, n, np.random.default_rng(0))
    assert percent == pytest.approx(
        row.measurement.estimate.value, abs=monte_carlo_error(percent, n)
    )
    at_26, at_26_5 = (
        volume_within(natstats.nearest_edge, degrees, 500_000, np.random.default_rng(0))
        for degrees in (26, 26.5)
    )
    assert (round(at_26), round(at_26_5)) == (8, 9)


def test_the_binary_patches_cover_42_percent_and_not_0_14(measured):
    """Eq. 37 and Fig. 20. An erratum: 0.14% is one cap of about 30 degrees, and there are 510."""
    n, row = 100_000, measured("lpm.binary.volume")
    percent = volume_within(reference.nearest_binary, 30, n, np.random.default_rng(0))
    assert 100 * cap_share(30) < 0.14 < 100 * cap_share(30.5)
    assert percent == pytest.approx(42, abs=monte_carlo_error(percent, n))
    assert percent == pytest.approx(
        row.measurement.estimate.value, abs=monte_carlo_error(percent, n)
    )


# Zoran and Weiss (2009)


@pytest.mark.parametrize(
    ("name", "published", "ours_is"),
    [
        ("pca", -162.5, "lower"),
        ("ica", -157, "lower"),
        ("isa", -159.4, "higher"),
        ("tree", -144.8, "the same"),
    ],
)
def test_the_likelihood_table(name, published, ours_is, run_with, measured):
    """The slides' comparison of likelihoods, in nats. Only the tree model's figure holds."""
    row, run = measured(f"zw.loglik.{name}:helsinki"), run_with(HELSINKI)
    rotation, (mixture, edges, beta) = zw.fitted(run, zw.Model(name))
    nats = reference.log_density(zw.patches(run).test @ rotation.T, *mixture, edges, beta).mean()
    error = 2 * row.measurement.estimate.half_width  # the paper's sample was as large as ours
    gap = nats - published
    assert ours_is == ("higher" if gap > error else "lower" if gap < -error else "the same")
    assert nats == pytest.approx(
        row.measurement.estimate.value, rel=1e-4
    )  # same patches, so float32's


def test_icas_filters_beat_ica_when_they_are_paired_at_random(run_with, measured):
    """So the best ISA, which is such pairs at beta = 1, cannot score below ICA as published."""
    row, run = measured("zw.order.ica_over_isa:helsinki"), run_with(HELSINKI).on_fast
    rotation, (mixture, no_edges, no_beta) = zw.fitted(run, zw.ICA)
    y, pairs = zw.patches(run).test @ rotation.T, np.random.default_rng(0).permutation(128)
    paired = reference.log_density(y, *mixture, pairs.reshape(64, 2), np.ones(64))
    gain = (paired - reference.log_density(y, *mixture, no_edges, no_beta)).mean()
    beside = row.measurement.beside["ICA's filters, paired at random, less ICA"]
    assert gain == pytest.approx(4.5, abs=1)  # nats, whichever pairs are drawn
    assert gain == pytest.approx(beside.value, abs=beside.half_width)
