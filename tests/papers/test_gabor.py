import numpy as np
import pytest
from scipy.fft import dctn

from natstats.papers.zw2009.gabor import fit_gabors

ROWS, COLUMNS = np.indices((16, 16))


@pytest.mark.parametrize("cutoff", [13, 99])
@pytest.mark.parametrize(("orientation", "phase"), [(0.3, 1.0), (1.6, -2.0), (2.9, 0.4)])
def test_recovers_a_gabor_function_even_without_its_high_frequencies(orientation, phase, cutoff):
    dx, dy, cos, sin = COLUMNS - 9.3, ROWS - 6.1, np.cos(orientation), np.sin(orientation)
    u, v = dx * cos + dy * sin, dy * cos - dx * sin
    gabor = np.exp(-((u / 1.5) ** 2 + (v / 3) ** 2) / 2) * np.cos(2 * np.pi * 0.3 * u + phase)
    cosines = dctn(np.eye(256).reshape(-1, 16, 16), axes=(1, 2), norm="ortho")
    subspace = cosines[:, np.hypot(ROWS, COLUMNS) < cutoff].T
    seen = (subspace.T @ subspace @ gabor.ravel()).reshape(1, 16, 16)
    expected = [9.3, 6.1, orientation, 0.3, 1.5, 3, phase, 1]
    np.testing.assert_allclose(np.ravel(fit_gabors(seen, subspace)), expected, atol=1e-3)


def test_noise_is_fitted_poorly():
    noise = np.random.default_rng(0).standard_normal((3, 16, 16))
    assert fit_gabors(noise, np.eye(256)).explained.max() < 0.2
