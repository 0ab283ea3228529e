"""Least-squares fits of Gabor functions to square filters."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import least_squares

from natstats._base import Array


class Gabor(NamedTuple):
    """A Gaussian envelope times cos(2 pi frequency u + phase), where u runs across the stripes."""

    #: The envelope's centre, as column and row, in pixels.
    x: Array
    y: Array
    #: The direction of u in radians, from the x axis toward the y axis, in [0, pi).
    orientation: Array
    #: Cycles a pixel.
    frequency: Array
    #: The envelope's standard deviations across and along the stripes, in pixels.
    width: Array
    length: Array
    #: Radians at the envelope's centre. It changes sign if u is reversed.
    phase: Array
    #: The share of the filter's sum of squares that the fit explains.
    explained: Array


def fit_gabors(filters: Array, subspace: Array) -> Gabor:
    """Fit (n, size, size) filters. Each field of the result has shape (n,).

    `subspace`, of shape (d, size * size), has orthonormal rows that span the filters. A Gabor
    function is compared with a filter only there: cutting it down to the leading principal
    components makes even an exact one ring.
    """
    return Gabor(*np.transpose([_fit(f / np.linalg.norm(f), subspace) for f in filters]))


def spectra(filters: Array, resolution: int = 64) -> tuple[Array, Array]:
    """Each filter's complex response to a grid of gratings, and their frequencies as fx + i fy."""
    axis = np.fft.fftfreq(resolution)
    responses = np.fft.fft2(filters, (resolution, resolution))
    return responses.reshape(*filters.shape[:-2], -1), (axis + 1j * axis[:, None]).ravel()


def _fit(image: Array, subspace: Array) -> list[float]:
    size, target = len(image), subspace @ image.ravel()
    rows, columns = np.indices(image.shape).reshape(2, -1)

    def project(parameters: Array) -> tuple[Array, Array]:
        """The residual, and the even and odd amplitudes, which are linear and so solved for."""
        x, y, orientation, frequency, width, length = parameters
        place = (columns - x + 1j * (rows - y)) * np.exp(-1j * orientation)
        u, v = place.real, place.imag
        wave = np.exp(2j * np.pi * frequency * u - ((u / width) ** 2 + (v / length) ** 2) / 2)
        basis = np.array([wave.real, wave.imag]) @ subspace.T
        amplitudes = np.linalg.solve(basis @ basis.T + 1e-9 * np.eye(2), basis @ target)
        return amplitudes @ basis - target, amplitudes

    responses, waves = spectra(image)
    peak = waves[np.abs(responses).argmax()]
    angle, energy = np.angle(peak), image.ravel() ** 2
    low = np.array([-1, -1, angle - np.pi, 0.5 / size, 0.5, 0.5])
    high = np.array([size, size, angle + np.pi, 0.75, 2 * size, 2 * size])
    start = np.clip([energy @ columns, energy @ rows, angle, abs(peak), 2, 3], low, high)
    best = least_squares(
        lambda p: project(p)[0],
        start,
        bounds=(low, high),
        x_scale=[1, 1, 0.1, 0.02, 1, 1],
        ftol=1e-5,
    ).x
    residual, (even, odd) = project(best)
    reversals, best[2] = divmod(best[2], np.pi)
    return [*best, np.arctan2(-odd, even) * (-1) ** reversals, 1 - residual @ residual]
