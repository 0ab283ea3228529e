"""Figures that are drawn from histograms, and so serve the paper's data and a user's alike."""

from collections.abc import Callable, Mapping
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np

from natstats._base import Array
from natstats.harness import Dataset, Run
from natstats.harness.paper import Plot
from natstats.harness.verdict import Claim
from natstats.papers import plots
from natstats.papers.datasets import BROWN, LPM_OPTICAL, LPM_RANGE, VAN_HATEREN
from natstats.papers.lpm2003.common import paper
from natstats.papers.lpm2003.samples import draw_uniform, group_histograms, uniform
from natstats.papers.plots import Axes, Figure
from natstats.stats.distances import STEP
from natstats.stats.histograms import Histograms
from natstats.stats.power_laws import EDGE_VOLUME, PowerLaw
from natstats.stats.summary_statistics import STATISTICS

#: The upper ends of the bins of distance.
DEGREES = STEP * np.arange(1, 901)
#: A data set keeps its colour from figure to figure.
_COLOURS = dict(zip([VAN_HATEREN, LPM_RANGE, BROWN, LPM_OPTICAL], plots.COLOURS[1:], strict=True))


def claim(name: str) -> Claim:
    return paper.declared[name]


def published(kind: str) -> dict[str, Claim]:
    """The claim for each statistic that the paper reports for this kind of image."""
    kind = "optical" if kind == "optical" else "range"
    return {name: claim(s.claims[kind]) for name, s in STATISTICS.items() if kind in s.claims}


class Sample(NamedTuple):
    """One set of images in a figure."""

    label: str
    #: Gives one of its histograms by name.
    total: Callable[[str], Array]
    colour: str
    #: The same for uniform points, which take a moment to draw.
    volume: Callable[[str], Array]
    stand_in: bool = False

    def plot(self, ax: Axes, x: Any, y: Any, *style: str, **options: Any) -> None:
        ax.plot(x, y, *style, color=self.colour, label=self.label, **options)

    def suffices_for(self, statistic: str) -> bool:
        return STATISTICS[statistic].enough(self.total(STATISTICS[statistic].histogram))


Draw = Callable[..., None]
Curve = Callable[[Sample], tuple[Array, Array]]


#: The figures that users get, each with the statistic for which a sample needs enough patches.
SUMMARY_FIGURES: dict[str, tuple[Draw, str]] = {}


def summary_figure(needs: str) -> Callable[[Draw], Draw]:
    """Declare a figure of the paper, named as its function, that users' summaries get too."""

    def register(draw: Draw) -> Draw:
        def of_datasets(figure: Figure, run: Run, datasets: list[Dataset]) -> None:
            draw(figure, [_sample(run, dataset) for dataset in datasets])

        of_datasets.__doc__, SUMMARY_FIGURES[draw.__name__] = draw.__doc__, (draw, needs)
        paper.figure(draw.__name__)(of_datasets)
        return draw

    return register


def label(dataset: Dataset, stand_in: bool) -> str:
    return f"STAND-IN for {dataset.name}" if stand_in else dataset.name


def _sample(run: Run, dataset: Dataset) -> Sample:
    stand_in, colour = not run.reaches(dataset), _COLOURS.get(dataset, plots.BLUE)
    return Sample(
        label(dataset, stand_in),
        lambda name: group_histograms(run, dataset, name).sum(axis=0),
        colour,
        lambda name: uniform(run.on_fast, name).sum(axis=0),
        stand_in,
    )


@cache
def _uniform_for_users(name: str) -> Array:
    return draw_uniform([name], 1_000_000, np.random.default_rng(0))[name].sum(axis=0)


def summary_plots(summaries: Mapping[str, Histograms], kind: str) -> dict[str, Plot]:
    """The paper's figures for a user's labelled sets, less those with too few patches."""
    samples = [
        Sample(name, summary.total, colour, _uniform_for_users)
        for (name, summary), colour in zip(summaries.items(), plots.COLOURS, strict=False)
    ]
    found = {}
    for name, (draw, needs) in SUMMARY_FIGURES.items():
        if shown := [sample for sample in samples if sample.suffices_for(needs)]:
            found[name] = Plot(partial(draw, samples=shown), paper.plots[name].caption)
    if kind == "optical":
        found.pop("edge_peaks", None)  # which is about range data alone
    return found


def cumulative(histogram: Array) -> Array:
    """The percentage within each of DEGREES."""
    return 100 * histogram.cumsum() / histogram.sum()


def power_law(sample: Sample, law: PowerLaw, histogram: str, scale: float) -> tuple[Array, Array]:
    """Degrees, from the start of the law's range to 30, and the scaled density at each."""
    degrees, found, volumes = law._replace(high=30).bins(total := sample.total(histogram))
    return degrees, scale * found / volumes / total.sum()


def draw_power_law(
    ax: Axes, samples: list[Sample], name: str, law: PowerLaw, histogram: str, curve: Curve
) -> None:
    """Each sample's curve with its fitted slope, and the slope of the named claim beside them."""
    guide, ends, printed = None, np.array([law.low, law.high], float), claim(name)
    for sample in samples:
        (x, y), text = curve(sample), f"{sample.label}: too few patches for a slope"
        if (fitted := (x >= law.low) & (x <= law.high) & (y > 0)).any():
            x0, y0 = np.exp(np.log([x[fitted], y[fitted]]).mean(axis=1))
            if law is EDGE_VOLUME or sample.suffices_for(f"{histogram}_density_slope"):
                slope = law.slope(sample.total(histogram))
                text = f"{sample.label}: slope {slope:.2f}"
                ax.plot(ends, y0 * (ends / x0) ** slope, color=sample.colour, lw=1)
            # The paper's line has no height of its own, so it runs a little above the first fit.
            guide = guide or (ends, 2 * y0 * (ends / x0) ** printed.value)
        ax.plot(x[y > 0], y[y > 0], "o", ms=2.5, color=sample.colour, label=text)
    source = f"paper, {name.partition('.')[0]}" if printed.data else "paper"
    ax.plot(*(guide or ([], [])), "k--", lw=1.2, label=f"{source}: slope {printed.printed}")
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


def draw_within(ax: Axes, samples: list[Sample], histogram: str, x: Array) -> None:
    """The percentage of each sample and of the volume within each of DEGREES, against `x`."""
    for sample in samples:
        sample.plot(ax, x, cumulative(sample.total(histogram)))
    ax.plot(
        x, cumulative(samples[0].volume(histogram)), ":", color=plots.GREY, label="uniform points"
    )
    ax.set_ylim(0, 101)


def draw_edge_histograms(ax: Axes, samples: list[Sample]) -> None:
    def per_degree(histogram: Array) -> Array:
        return 100 * histogram.reshape(180, -1).sum(axis=1) / histogram.sum() / 0.5

    middles, volume = 0.5 * np.arange(180) + 0.25, samples[0].volume("edge")
    for sample in samples:
        sample.plot(ax, middles, per_degree(sample.total("edge")))
    ax.plot(middles, per_degree(volume), ":", color=plots.GREY, label="uniform points")
    ax.set(xlabel=EDGE_DISTANCE, ylabel="share (% per degree)", xlim=(-1, 70))
    ax.set_ylim(bottom=0)
