"""The summed energy of two joined filters answers gratings as a complex cell does."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from natstats._base import Array
from natstats.harness import (
    Dataset,
    Measurement,
    Run,
    Verdict,
    shared,
)
from natstats.papers import plots
from natstats.papers.datasets import HELSINKI
from natstats.papers.zw2009.evidence import (
    TREE,
    fitted,
    mean_of,
    paper,
    pixel_filters,
    shuffled_edges,
)
from natstats.papers.zw2009.gabor import spectra

if TYPE_CHECKING:
    from matplotlib.figure import Figure

paper.topic(
    "Joined filters as complex cells",
    "The slides say that a pair's summed energy is tuned to orientation and indifferent to phase.",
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


@shared
def learned(run: Run) -> Tuning:
    return tuning(pixel_filters(run, TREE), fitted(run, TREE).model.edges_)


@shared
def with_pixels_shuffled(run: Run) -> Tuning:
    filters = pixel_filters(run, TREE)
    pixels = run.rng("zw.scramble").permuted(filters.reshape(len(filters), -1), axis=1)
    return tuning(pixels.reshape(filters.shape), fitted(run, TREE).model.edges_)


@shared
def with_edges_shuffled(run: Run) -> Tuning:
    return tuning(pixel_filters(run, TREE), shuffled_edges(run))


def over_pairs(run: Run, statistic: Callable[[Tuning], Array], control: Tuning) -> Measurement:
    return Measurement(mean_of(statistic(learned(run))), mean_of(statistic(control)))


@paper.claim(
    "complex_cells.orientation",
    where=WHERE,
    statement="A pair's energy is tuned to orientation. We measure one minus the circular variance",
    published="0.5",
    relation=">",
    kind="qualitative",
    data=[HELSINKI],
    control=SCRAMBLED,
    drift=0.05,
)
def orientation_tuning(run: Run, dataset: Dataset) -> Measurement:
    return over_pairs(run, Tuning.selectivity, with_pixels_shuffled(run))


@paper.claim(
    "complex_cells.frequency",
    where=WHERE,
    statement="A pair's energy is tuned to frequency. We measure the share of its peak "
    "that remains more than an octave away",
    published="0.1",
    relation="<",
    kind="qualitative",
    data=[HELSINKI],
    control=SCRAMBLED,
    drift=0.025,
)
def frequency_tuning(run: Run, dataset: Dataset) -> Measurement:
    return over_pairs(run, Tuning.leakage, with_pixels_shuffled(run))


@paper.claim(
    "complex_cells.phase",
    where=WHERE,
    statement="A pair's energy hardly depends on phase. We measure its modulation, which "
    "is 1 for a single filter",
    published="0.5",
    relation="<",
    expected=Verdict.DIFFERS,
    kind="qualitative",
    data=[HELSINKI],
    control="the same tree with its filters shuffled",
    explanation="Some pairs are near quadrature, but the typical one is not. It cannot be if "
    "phase is uncorrelated along the edges: two equal filters at a random phase difference are "
    "modulated by 2/pi = 0.64 on average. The tuning to orientation and frequency stands.",
    drift=0.22,
)
def phase_invariance(run: Run, dataset: Dataset) -> Measurement:
    steady = np.mean(learned(run).modulation() < 0.5)
    note = f"It is under 0.5 for {steady:.0%} of the pairs."
    return replace(over_pairs(run, Tuning.modulation, with_edges_shuffled(run)), note=note)


@paper.figure(
    "complex_cells",
    caption="The summed energy of each joined pair, as one property of its best grating varies. A "
    "complex cell would be flat in phase.",
)
def draw_complex_cells(figure: Figure, run: Run) -> None:
    axes, scrambled = plots.panels(figure, 1, 3, 3.1, sharey=True), with_pixels_shuffled(run)
    panels = [
        ("Orientation", "turn from the best (degrees)", TURNS, scrambled.orientation),
        ("Frequency", "cycles per pixel", FREQUENCIES, scrambled.frequency),
        ("Phase", "shift from the best (degrees)", PHASES, with_edges_shuffled(run).phase),
    ]
    for ax, curves, (name, unit, x, control) in zip(axes, learned(run), panels, strict=True):
        ax.plot(x, curves.T, color=plots.GREY, lw=0.4, alpha=0.3)
        ax.plot([], [], color=plots.GREY, lw=0.6, label="each pair")
        ax.plot(x, np.median(curves, axis=0), color=plots.BLUE, lw=2.2, label="median of the pairs")
        ax.plot(
            x,
            np.median(control, axis=0),
            "--",
            color=plots.ORANGE,
            lw=2.2,
            label="median of the control",
        )
        ax.set(xlabel=unit, ylim=(0, 1.03))
        plots.title(ax, name)
    axes[0].set_ylabel("energy (peak = 1)")
    plots.legend_below(figure, axes[0])
