import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.fft import idctn
from scipy.integrate import quad

import natstats
from natstats.reference import sphere
from natstats.reference.sphere import SYMMETRIES, images

patches = arrays(float, (1, 3, 3), elements=st.integers(-50, 50).map(float))


def test_the_basis_diagonalises_d():
    d, basis = natstats.D, natstats.BASIS
    np.testing.assert_allclose(basis.T @ d @ basis, np.eye(8), atol=1e-14)
    # A path of three nodes has the eigenvalues 0, 1 and 3. The grid has their sums.
    np.testing.assert_allclose(d @ basis, basis * [1, 1, 3, 3, 2, 4, 4, 6], atol=1e-14)
    np.testing.assert_allclose(np.linalg.eigvalsh(d), [0, 1, 1, 2, 3, 3, 4, 4, 6], atol=1e-14)


def test_each_cosine_pattern_is_one_axis():
    units = np.eye(9).reshape(9, 3, 3)[[3, 1, 6, 2, 4, 5, 7, 8]]
    points = sphere.to_sphere(idctn(units, axes=(1, 2), norm="ortho"))
    np.testing.assert_allclose(points, np.eye(8), atol=1e-14)


@given(patches)
def test_contrast_sums_the_differences_of_neighbours(patch):
    expected = np.sqrt((np.diff(patch, axis=1) ** 2).sum() + (np.diff(patch, axis=2) ** 2).sum())
    assert sphere.d_norm(patch)[0] == pytest.approx(expected)


@given(patches, st.floats(1e-3, 1e3), st.floats(-100, 100))
def test_gain_and_offset_change_nothing(patch, gain, offset):
    assume(np.ptp(patch) > 0)
    point = natstats.to_sphere(patch)
    np.testing.assert_allclose(natstats.to_sphere(gain * patch + offset), point, atol=1e-9)
    np.testing.assert_allclose(sphere.to_sphere(gain * patch + offset), point, atol=1e-9)
    restored = sphere.to_patches(point) * sphere.d_norm(patch) + patch.mean()
    np.testing.assert_allclose(restored, patch, atol=1e-9)


def test_the_symmetries_are_a_group_of_sixteen(rng):
    members = {tuple(g.ravel()) for g in SYMMETRIES}
    assert len(members) == 16
    assert {tuple((g @ h).ravel()) for g in SYMMETRIES for h in SYMMETRIES} == members
    patch = rng.normal(size=(5, 3, 3))
    for image, matrix in zip(images(patch), SYMMETRIES, strict=True):
        np.testing.assert_allclose(natstats.to_sphere(image), natstats.to_sphere(patch) @ matrix)


@pytest.mark.parametrize("degrees", [1, 30, 90])
def test_cap_volume_matches_quadrature(degrees):
    volume = 16 * np.pi**3 / 15 * quad(lambda a: np.sin(a) ** 6, 0, np.radians(degrees))[0]
    assert sphere.cap_share(degrees) * sphere.SPHERE_VOLUME == pytest.approx(volume)


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        (np.full((2, 3, 3), 0.1), "patch 0 is constant"),
        ([np.eye(3), np.full((3, 3), np.nan)], "patch 1 is not finite"),
        ([np.diag([1, 2, np.inf])], "not finite"),
        (np.eye(3), r"shape \(n, 3, 3\)"),
        (np.ones((4, 9)), r"shape \(n, 3, 3\)"),
        (np.ones((1, 3, 3), complex), "real numbers"),
        (np.ma.masked_equal([np.eye(3)], 1), "masked"),
    ],
)
@pytest.mark.parametrize("code", [natstats, natstats.reference])
def test_bad_patches_are_named(code, bad, message):
    with pytest.raises(ValueError, match=message):
        code.to_sphere(bad)


def test_empty_and_unsigned_patches():
    assert natstats.to_sphere(np.empty((0, 3, 3))).shape == (0, 8)
    patch = np.arange(9)[::-1].reshape(1, 3, 3)
    np.testing.assert_array_equal(natstats.to_sphere(patch.astype("u1")), natstats.to_sphere(patch))
