"""The summed energy of two joined filters answers gratings as a complex cell does."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from natstats._base import Array
from natstats.harness.claim import Claim, Measurement
from natstats.harness.run import Run
from natstats.papers.zw2009.evidence import (
    DIFFERS,
    REPRODUCED,
    fitted,
    mean_of,
    pixel_filters,
    shuffled_edges,
)

WHERE = "Slides: conclusions"
SCRAMBLED = "the same pairs with the pixels of each filter shuffled"
#: Degrees from the best orientation, cycles a pixel, and degrees from the best phase.
TURNS, FREQUENCIES, PHASES = np.arange(-90, 90, 5), np.arange(1, 51) / 100, np.arange(-90, 90, 5)


class Tuning(NamedTuple):
    """For each pair, its energy as one property of its best grating varies, over the peak."""

    orientation: Array
    frequency: Array
    phase: Array

    def selectivity(self) -> Array:
        """One minus the circular variance of the orientation curve."""
        return np.abs(self.orientation @ np.exp(2j * np.radians(TURNS))) / self.orientation.sum(1)

    def leakage(self) -> Array:
        """The mean energy more than an octave from the best frequency."""
        best = FREQUENCIES[self.frequency.argmax(axis=1), None]
        return self.frequency.mean(axis=1, where=np.abs(np.log2(FREQUENCIES / best)) > 1)

    def modulation(self) -> Array:
        """0 for a pair in quadrature, and 1 for a single linear filter."""
        return np.ptp(self.phase, axis=1) / (1 + self.phase.min(axis=1))


def tuning(filters: Array, edges: Array) -> Tuning:
    """Show gratings to each pair of (d, size, size) filters, both scaled to unit norm."""
    from natstats.papers.zw2009.gabor import spectra

    filters = filters / np.linalg.norm(filters, axis=(1, 2), keepdims=True)
    rows, columns = np.indices(filters.shape[1:]).reshape(2, -1)

    def respond(pair: Array, waves: Array) -> Array:
        angles = np.outer(columns, waves.real) + np.outer(rows, waves.imag)
        return pair.reshape(2, -1) @ np.exp(2j * np.pi * angles)

    curves = []
    for pair in filters[edges]:
        responses, waves = spectra(pair)
        best = waves[np.sum(np.abs(responses) ** 2, axis=0).argmax()]
        turned = respond(pair, best * np.exp(1j * np.radians(TURNS)))
        scaled = respond(pair, FREQUENCIES * np.exp(1j * np.angle(best)))
        peak = respond(pair, np.array([best]))
        shifted = peak * np.exp(1j * (np.radians(PHASES) - np.angle(np.sum(peak**2)) / 2))
        # The squared modulus of a complex response is its energy averaged over phase.
        energies = [np.sum(np.abs(r) ** 2, axis=0) for r in (turned, scaled, shifted.real)]
        curves.append([energy / energy.max() for energy in energies])
    return Tuning(*map(np.array, zip(*curves, strict=True)))


def cells(run: Run, kind: str) -> Tuning:
    filters, edges = pixel_filters(run, "tree"), run.once(fitted, "tree").model.edges_
    if kind == "scrambled":
        pixels = run.rng("zw.scramble").permuted(filters.reshape(len(filters), -1), axis=1)
        filters = pixels.reshape(filters.shape)
    return tuning(filters, shuffled_edges(run) if kind == "shuffled" else edges)


def measure(run: Run, statistic: str, control: str) -> Measurement:
    real, false = run.once(cells, "learned"), run.once(cells, control)
    figure = {"turns": TURNS, "frequencies": FREQUENCIES, "phases": PHASES, **real._asdict()}
    figure |= {f"{control}_{name}": curves for name, curves in false._asdict().items()}
    return Measurement(
        mean_of(getattr(real, statistic)()),
        mean_of(getattr(false, statistic)()),
        figures={"complex_cells": figure},
    )


@Claim(
    id="zw.complex_cells.orientation",
    where=WHERE,
    statement="A pair's energy is tuned to orientation: one minus the circular variance",
    published="0.5",
    relation=">",
    expected=REPRODUCED,
    control=SCRAMBLED,
    drift=0.05,
)
def _(run: Run, dataset: str) -> Measurement:
    return measure(run, "selectivity", "scrambled")


@Claim(
    id="zw.complex_cells.frequency",
    where=WHERE,
    statement="A pair's energy is tuned to frequency: what is left over an octave from the peak",
    published="0.1",
    relation="<",
    expected=REPRODUCED,
    control=SCRAMBLED,
    drift=0.025,
)
def _(run: Run, dataset: str) -> Measurement:
    return measure(run, "leakage", "scrambled")


@Claim(
    id="zw.complex_cells.phase",
    where=WHERE,
    statement="A pair's energy hardly depends on phase: its modulation, where one filter has 1",
    published="0.5",
    relation="<",
    expected=DIFFERS,
    control="the same tree with its filters shuffled",
    explanation="Some pairs are near quadrature, but the typical one is not. It cannot be if "
    "phase is uncorrelated along the edges: two equal filters at a random phase difference are "
    "modulated by 2/pi = 0.64 on average. The tuning to orientation and frequency stands.",
    drift=0.22,
)
def _(run: Run, dataset: str) -> Measurement:
    steady = np.mean(run.once(cells, "learned").modulation() < 0.5)
    note = f"It is under 0.5 for {steady:.0%} of the pairs."
    return replace(measure(run, "modulation", "shuffled"), note=note)
