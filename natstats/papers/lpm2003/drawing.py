"""Figures that are drawn from histograms, and so serve the paper's data and a user's alike."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import cache, partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from natstats._base import Array
from natstats.harness import Dataset, Run
from natstats.harness.claim import Claim, Plot
from natstats.papers import plots
from natstats.papers.datasets import BROWN, LPM_RANGE, VAN_HATEREN
from natstats.papers.lpm2003.common import draw_uniform, histograms, paper, uniform
from natstats.stats.histograms import Histograms
from natstats.stats.statistics import STATISTICS, STEP, PowerLaw
from natstats.stats.summary import Summary

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

#: The upper ends of the bins of distance.
DEGREES = STEP * np.arange(1, 901)
#: A data set keeps its colour from figure to figure.
_COLOURS = {VAN_HATEREN: plots.ORANGE, LPM_RANGE: plots.GREEN, BROWN: plots.PINK}


def claim(name: str) -> Claim:
    return paper.declared[name]


def published(kind: str) -> dict[str, Claim]:
    """The claim for each statistic that the paper reports for this kind of image."""
    kind = "optical" if kind == "optical" else "range"
    return {name: claim(s.claims[kind]) for name, s in STATISTICS.items() if kind in s.claims}


class Sample(NamedTuple):
    """One set of images in a figure."""

    label: str
    histograms: Histograms
    colour: str
    #: Gives uniform points for comparison, which take a moment to draw.
    uniform: Callable[[], Histograms]
    stand_in: bool = False

    def total(self, histogram: str) -> Array:
        return self.histograms.counts[histogram].sum(axis=0)

    def volume(self, histogram: str) -> Array:
        return self.uniform().counts[histogram].sum(axis=0)

    def suffices_for(self, statistic: str) -> bool:
        return STATISTICS[statistic].enough(self.total(STATISTICS[statistic].histogram))


Draw = Callable[["Figure", list[Sample]], None]


#: For each figure that users get, the statistic for which a sample must have enough patches.
_NEEDS: dict[Draw, str] = {}


def summary_figure(needs: str) -> Callable[[Draw], Draw]:
    """Declare a figure of the paper, named as its function, that users' summaries get too."""

    def register(draw: Draw) -> Draw:
        def of_datasets(figure: Figure, run: Run, datasets: list[Dataset]) -> None:
            draw(figure, [_sample(run, dataset) for dataset in datasets])

        of_datasets.__doc__, _NEEDS[draw] = draw.__doc__, needs
        paper.figure(draw.__name__)(of_datasets)
        return draw

    return register


def label(dataset: Dataset, stand_in: bool) -> str:
    return f"STAND-IN for {dataset.name}" if stand_in else dataset.name


def _sample(run: Run, dataset: Dataset) -> Sample:
    stand_in, colour = not run.reaches(dataset), _COLOURS.get(dataset, plots.BLUE)
    name, volume = label(dataset, stand_in), partial(uniform, run)
    return Sample(name, histograms(run, dataset), colour, volume, stand_in)


@cache
def _uniform_for_users() -> Histograms:
    return draw_uniform(1_000_000, np.random.default_rng(0))


def summary_plots(summaries: Mapping[str, Summary]) -> dict[str, Plot]:
    """The paper's figures for a user's labelled summaries, less those with too few patches."""
    samples = [
        Sample(name, summary, colour, _uniform_for_users)
        for (name, summary), colour in zip(summaries.items(), plots.COLOURS, strict=False)
    ]
    found = {}
    for draw, needs in _NEEDS.items():
        if shown := [sample for sample in samples if sample.suffices_for(needs)]:
            caption = paper.plots[draw.__name__].caption
            found[draw.__name__] = Plot(partial(draw, samples=shown), caption)  # type: ignore[call-arg]
    if any(summary.kind == "optical" for summary in summaries.values()):
        found.pop("edge_peaks", None)  # which is about range data alone
    return found


def cumulative(histogram: Array) -> Array:
    """The percentage within each of DEGREES."""
    return 100 * histogram.cumsum() / histogram.sum()


class Curve(NamedTuple):
    """Points on log-log axes, and the slope through them if there are patches enough for one."""

    label: str
    colour: str
    degrees: Array
    values: Array
    slope: float | None

    @classmethod
    def of(
        cls, sample: Sample, law: PowerLaw, histogram: Array, scale: float, *, fitted: bool
    ) -> Curve:
        """From the start of the law's range to 30 degrees."""
        middles, found, volumes = law._replace(high=30).bins(histogram)
        values = scale * found / volumes / histogram.sum()
        slope = law.slope(histogram) if fitted else None
        return cls(sample.label, sample.colour, middles, values, slope)


def draw_power_law(
    ax: Axes, curves: Sequence[Curve], law: PowerLaw, printed: Claim, label: str
) -> None:
    """Each curve with its fitted slope, and the published slope beside them."""
    guide, ends = None, np.array([law.low, law.high], float)
    for name, colour, x, y, slope in curves:
        fitted = (x >= law.low) & (x <= law.high) & (y > 0)
        text = f"{name}: too few patches for a slope"
        if fitted.any():
            x0, y0 = np.exp(np.log([x[fitted], y[fitted]]).mean(axis=1))
            if slope is not None:
                text = f"{name}: slope {slope:.2f}"
                ax.plot(ends, y0 * (ends / x0) ** slope, color=colour, lw=1)
            # The paper's line has no height of its own, so it runs a little above the first fit.
            guide = guide or (ends, 2 * y0 * (ends / x0) ** printed.value)
        ax.plot(x[y > 0], y[y > 0], "o", ms=2.5, color=colour, label=text)
    ax.plot(*(guide or ([], [])), "k--", lw=1.2, label=f"{label}: slope {printed.printed}")
    ax.set_xlim(0.4, 35)
    if not any(np.size(line.get_ydata()) for line in ax.lines):
        ax.set_ylim(1, 10)
    plots.logarithmic(ax, "x", (1, 2, 5))
    plots.logarithmic(ax, "y")
    plots.legend_above(ax)


EDGE_DISTANCE = "distance from the edges (degrees)"
EDGE_PLANE = (0, 360, -1.5, 1.5)


def label_edge_plane(ax: Axes) -> None:
    ax.set(xlabel="angle of the edge (degrees)", ylabel="offset (pixels)")
    ax.set(xticks=range(0, 361, 45), yticks=[-1, 0, 1])


def draw_edge_histograms(ax: Axes, samples: list[Sample]) -> None:
    def per_degree(histogram: Array) -> Array:
        return 100 * histogram.reshape(180, -1).sum(axis=1) / histogram.sum() / 0.5

    middles, volume = 0.5 * np.arange(180) + 0.25, samples[0].volume("edge")
    for sample in samples:
        ax.plot(middles, per_degree(sample.total("edge")), color=sample.colour, label=sample.label)
    ax.plot(middles, per_degree(volume), ":", color=plots.GREY, label="uniform points")
    ax.set(xlabel=EDGE_DISTANCE, ylabel="share (% per degree)", xlim=(-1, 70))
    ax.set_ylim(bottom=0)
