"""Least-squares fits of Gabor functions to square filters."""

from typing import NamedTuple

import numpy as np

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
    from scipy.optimize import least_squares

    size, target = len(image), subspace @ image.ravel()
    rows, columns = np.indices(image.shape).reshape(2, -1)

    def project(trials: Array) -> tuple[Array, Array]:
        """Each trial's residual, and its even and odd amplitudes, which are solved for."""
        x, y, orientation, frequency, width, length = trials.T[..., None]
        place = (columns - x + 1j * (rows - y)) * np.exp(-1j * orientation)
        u, v = place.real, place.imag
        wave = np.exp(2j * np.pi * frequency * u - ((u / width) ** 2 + (v / length) ** 2) / 2)
        basis = np.stack([wave.real @ subspace.T, wave.imag @ subspace.T], axis=1)
        amplitudes = np.linalg.solve(basis @ basis.mT + 1e-9 * np.eye(2), basis @ target[:, None])
        return (amplitudes.mT @ basis)[:, 0] - target, amplitudes[..., 0]

    def jacobian(parameters: Array) -> Array:
        """By finite differences, all six in one call."""
        here, *moved = project(parameters + 1e-7 * np.eye(7, 6, k=-1))[0]
        return (moved - here).T / 1e-7

    responses, waves = spectra(image)
    peak = waves[np.abs(responses).argmax()]
    angle, energy = np.angle(peak), image.ravel() ** 2
    low = np.array([-1, -1, angle - np.pi, 0.5 / size, 0.5, 0.5])
    high = np.array([size, size, angle + np.pi, 0.75, 2 * size, 2 * size])
    start = np.clip([energy @ columns, energy @ rows, angle, abs(peak), 2, 3], low, high)
    best = least_squares(
        lambda parameters: project(parameters[None])[0][0],
        start,
        jacobian,
        bounds=(low, high),
        x_scale=[1, 1, 0.1, 0.02, 1, 1],
        ftol=1e-5,
    ).x
    (residual,), ((even, odd),) = project(best[None])
    reversals, best[2] = divmod(best[2], np.pi)
    return [*best, np.arctan2(-odd, even) * (-1) ** reversals, 1 - residual @ residual]
