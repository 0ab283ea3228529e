"""Fitting Gabor functions to filters."""

from collections.abc import Callable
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
    n, size, _ = filters.shape
    flat = filters.reshape(n, -1) / np.linalg.norm(filters, axis=(1, 2))[:, None]
    targets, (rows, columns) = flat @ subspace.T, np.indices((size, size)).reshape(2, -1)

    def project(trials: Array, which: Array) -> tuple[Array, Array]:
        """The residuals of (..., m, 6) trials, and their even and odd amplitudes, by solving."""
        parameters = np.moveaxis(trials, -1, 0)[..., None, None]
        x, y, orientation, frequency, width, length = parameters
        across, down = np.arange(size) - x, np.arange(size)[:, None] - y
        cos, sin, turn = np.cos(orientation), np.sin(orientation), 2j * np.pi * frequency
        u, v = across * cos + down * sin, down * cos - across * sin
        envelope = np.exp(-((u / width) ** 2 + (v / length) ** 2) / 2)
        wave = np.exp(turn * cos * across) * np.exp(turn * sin * down)  # which is exp(turn * u)
        waves = np.stack([envelope * wave.real, envelope * wave.imag], axis=-3)
        basis = np.tensordot(waves, subspace.T.reshape(size, size, -1))
        target = targets[which, :, None]
        amplitudes = np.linalg.solve(basis @ basis.mT + 1e-9 * np.eye(2), basis @ target)
        return (basis.mT @ amplitudes - target)[..., 0], amplitudes[..., 0]

    responses, waves = spectra(filters)
    peak, energy = waves[abs(responses).argmax(axis=1)], flat**2
    start = np.broadcast_arrays(energy @ columns, energy @ rows, np.angle(peak), abs(peak), 2, 3)
    bounds = [-1, -1, -np.inf, 0.5 / size, 0.5, 0.5], [size, size, np.inf, 0.75, 2 * size, 2 * size]
    best = _least_squares(lambda *trial: project(*trial)[0], np.transpose(start), *bounds)
    residuals, amplitudes = project(best, np.arange(n))
    (even, odd), (reversals, best[:, 2]) = amplitudes.T, np.divmod(best[:, 2], np.pi)
    phase, explained = np.arctan2(-odd, even) * (-1) ** reversals, 1 - (residuals**2).sum(axis=1)
    return Gabor._make([*best.T, phase, explained])


def spectra(filters: Array, resolution: int = 64) -> tuple[Array, Array]:
    """Each filter's complex response to a grid of gratings, and their frequencies as fx + i fy."""
    axis = np.fft.fftfreq(resolution)
    responses = np.fft.fft2(filters, (resolution, resolution))
    return responses.reshape(*filters.shape[:-2], -1), (axis + 1j * axis[:, None]).ravel()


#: How far each parameter typically has to move, and the step for its derivative.
_SCALES, _NUDGE = np.array([1, 1, 0.1, 0.02, 1, 1]), 1e-7
#: A fit ends when a step lowers its sum of squares by less than this share, or after so many steps.
_SETTLED, _MOST_STEPS = 1e-5, 100


def _least_squares(
    residuals: Callable[[Array, Array], Array], start: Array, low: list[float], high: list[float]
) -> Array:
    """Levenberg-Marquardt for all filters at once, which takes a third of the time of SciPy's.

    `residuals(trials, which)` is given parameters for the filters of those indices.
    """
    best, which = start.clip(low, high), np.arange(len(start))
    damping = np.full(len(start), 0.1)
    for _ in range(_MOST_STEPS):
        here = best[which]
        residual, *moved = residuals(here + _NUDGE * np.eye(7, 6, k=-1)[:, None] * _SCALES, which)
        jacobian = np.stack(moved - residual, axis=-1) / _NUDGE
        gradient = np.einsum("mkp,mk->mp", jacobian, residual)
        # A parameter that presses on its bound stays there.
        is_free = np.where(gradient > 0, here > low, here < high)
        jacobian *= is_free[:, None]
        curvature = jacobian.mT @ jacobian + damping[which, None, None] * np.eye(6)
        step = np.linalg.solve(curvature, (gradient * is_free)[..., None])[..., 0]
        trial = (here - step * _SCALES).clip(low, high)
        gain = 1 - np.square(residuals(trial, which)).sum(axis=1) / np.square(residual).sum(axis=1)
        best[which[gain > 0]] = trial[gain > 0]
        damping[which] *= np.where(gain > 0, 1 / 3, 10)
        which = which[abs(gain) > _SETTLED]
        if not len(which):
            break
    return best
