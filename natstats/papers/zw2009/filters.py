"""The learned filters: their shapes, and what those that an edge joins have in common."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Literal, NamedTuple

import numpy as np

from natstats._base import Array, side_by_side
from natstats.harness import Dataset, Estimate, Measurement, Run, Verdict, shared
from natstats.papers import plots
from natstats.papers.datasets import HELSINKI
from natstats.papers.plots import Figure
from natstats.papers.zw2009 import common
from natstats.papers.zw2009.common import TREE, Model, fitted, paper, patches
from natstats.papers.zw2009.gabor import Gabor, fit_gabors, spectra
from natstats.reference.tree import chow_liu
from natstats.stats import Z95

paper.topic(
    "The learned filters are edge filters",
    "Although the model expects dependence, it learns the same kind of filters as ICA does.",
)


@shared
def gabors(run: Run, model: Model) -> Gabor:
    axes = patches(run).features
    return fit_gabors(
        common.pixel_filters(run, model), axes / np.linalg.norm(axes, axis=1, keepdims=True)
    )


#: A Gabor function that explains this share of a filter looks like it, and noise gets far less.
_WELL_FITTED = 0.7


def edge_like(run: Run, model: Model) -> Array:
    """Whether each filter is well fitted by a localised, band-pass and oriented Gabor function."""
    fit = gabors(run, model)
    localised = np.sqrt(fit.width * fit.length) <= common.experiment(run.on_fast).size / 4
    # The spectrum's peak lies a standard deviation from zero, both radially and sideways.
    band_pass = 2 * np.pi * fit.frequency * np.minimum(fit.width, fit.length) >= 1
    return (fit.explained >= _WELL_FITTED) & localised & band_pass


# Over the seeds 0 to 9 the interval's lower end runs from about 73 to 80, hence the margin.
@common.in_words(
    "edge_filters",
    "> 75",
    where="Slides: learned edge features",
    unit="%",
    control="the principal components",
    expected=Verdict.INCONCLUSIVE,
    drift=18,
    seed_margin=7,
)
def edge_filters(run: Run, dataset: Dataset) -> Measurement:
    """The filters are localised, oriented and band-pass. We measure the share that a Gabor function
    of that kind fits well.

    Most filters are of that kind, but the share is too near to our threshold. It depends on the
    optimum that the fit ends in, and the interval clears the threshold at some seeds only.
    """

    def share(model: Model) -> Estimate:
        return common.mean_of(100 * edge_like(run, model)).clip(0, 100)

    judged, *other_starts = side_by_side(share, common.TREES)
    return Measurement(
        judged,
        share(common.PCA),
        readings=other_starts,
        note=f"The median fit explains {np.median(gabors(run, TREE).explained):.0%} of its filter.",
    )


@paper.figure("filters")
def draw_filters(figure: Figure, run: Run) -> None:
    """The tree model's filters, and the features that they detect, in the same order."""
    features = common.pixel_patches(run, fitted(run).rotation)
    shown = {"Filters": common.pixel_filters(run), "Features": features}
    for ax, (name, images) in zip(plots.panels(figure, 2, 1, 3.6), shown.items(), strict=True):
        plots.mosaic(ax, plots.stretched(images, signed=True), 19 if len(images) > 64 else 13)
        plots.title(ax, name)


def layout(edges: Array, n: int) -> Array:
    """Places for a tree's nodes, such that unit squares around them do not overlap."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import shortest_path

    graph = coo_array((np.ones(len(edges)), edges.T), (n, n)).toarray()
    steps = shortest_path(graph, directed=False)
    steps[np.isinf(steps)] = steps[np.isfinite(steps)].max() + 1  # a user's may be a forest
    squared = steps**2 - np.mean(steps**2, axis=0)
    values, vectors = np.linalg.eigh((squared.mean(axis=1, keepdims=True) - squared) / 2)
    # Classical scaling puts sibling leaves on one spot, so they are shaken apart.
    places = (vectors[:, -2:] * np.sqrt(abs(values[-2:]))) @ [1j, 1]
    places += 0.1 * np.exp(1j * np.arange(n))
    weights = np.divide(1, steps**2, out=np.zeros((n, n)), where=steps > 0)
    solve = np.linalg.pinv(np.diag(weights.sum(axis=1)) - weights)
    for _ in range(150):  # stress majorisation: distances on the page approach those in the tree
        apart = places[:, None] - places
        places = solve @ np.sum(weights * steps * apart / (abs(apart) + 1e-9), axis=1)
    places *= 1.2
    for _ in range(500):
        apart = places[:, None] - places
        gap = np.maximum(abs(apart.real), abs(apart.imag)) + 2 * np.eye(n)
        if gap.min() > 1.2:
            break
        places += np.sum(np.maximum(1.3 - gap, 0) * apart / (abs(apart) + 1e-9), axis=1) / 3
    xy = np.column_stack([places.real, places.imag])
    return xy - xy.min(axis=0)


@paper.figure("tree")
def draw_tree(figure: Figure, run: Run) -> None:
    """The learned tree, with each filter's feature as its node."""
    from matplotlib.collections import LineCollection

    tree = fitted(run)
    features = common.pixel_patches(run, tree.rotation)
    n, size, _ = features.shape
    corners = np.rint(size * layout(tree.edges, n)).astype(int)
    width, height = corners.max(axis=0) + size
    (ax,) = plots.panels(figure, 1, 1, min(plots.WIDTH * height / width, 9) + 0.7)
    lines = LineCollection(list((corners + (size - 1) / 2)[tree.edges]), linewidths=2, zorder=1)
    lines.set(array=tree.density.beta, cmap="viridis_r", clim=(0, 1))
    ax.add_collection(lines)
    plots.paste(ax, plots.stretched(features, signed=True), corners)
    label = "beta of the edge"
    plots.colour_bar(figure, lines, ax, label, location="bottom", shrink=0.4, pad=0.01, aspect=25)


paper.topic(
    "What the filters joined by an edge have in common",
    "Joined filters agree in orientation, frequency and position, but not in phase.",
)
SHUFFLED = "the same tree with its filters shuffled"
joined = partial(common.in_words, where="Slides: correlations between pairs", control=SHUFFLED)
Quantity = Literal["orientation", "frequency", "position", "phase"]


def shuffled_edges(run: Run) -> Array:
    """The learned tree with its filters dealt to the nodes at random."""
    tree = fitted(run)
    return run.rng("zw.shuffle").permutation(len(tree.rotation))[tree.edges]


def distances(fit: Gabor, quantity: Quantity) -> Array:
    """(d, d) squared differences. Angles count modulo 180 degrees, as chords of a circle."""
    turn = np.subtract.outer(fit.orientation, fit.orientation)
    if quantity == "orientation":
        return np.sin(turn) ** 2
    if quantity == "phase":
        # Two phases compare only when both waves are read in the same direction.
        return np.sin(fit.phase[:, None] - np.sign(np.cos(turn)) * fit.phase) ** 2
    values = np.log(fit.frequency) if quantity == "frequency" else fit.x + 1j * fit.y
    return np.abs(np.subtract.outer(values, values)) ** 2


def correlation(squared: Array, edges: Array) -> Estimate:
    """One minus Geary's ratio: Pearson's correlation, in a form that suits angles and places."""
    return common.mean_of(1 - squared[*edges.T] / squared[np.triu_indices_from(squared, 1)].mean())


def along_edges(run: Run, model: Model, quantity: Quantity) -> Estimate:
    squared = distances(gabors(run, model), quantity)
    return correlation(squared, fitted(run, model).edges)


def agreement(run: Run, quantity: Quantity, *readings: Estimate, note: str = "") -> Measurement:
    tree, rng = fitted(run), run.rng("zw.shuffles")
    shuffled = np.vstack([rng.permutation(len(tree.rotation))[tree.edges] for _ in range(10)])
    return Measurement(
        common.over_starts(run, lambda model: along_edges(run, model, quantity)),
        correlation(distances(gabors(run, TREE), quantity), shuffled),
        readings=readings,
        note=note,
    )


@joined("neighbours.orientation", "> 0.5", drift=0.18)
def orientation(run: Run, dataset: Dataset) -> Measurement:
    """Orientation is highly correlated along the edges."""
    return agreement(run, "orientation")


@joined("neighbours.frequency", "> 0.5", expected=Verdict.INCONCLUSIVE, drift=0.35)
def frequency(run: Run, dataset: Dataset) -> Measurement:
    """Frequency is highly correlated along the edges.

    The correlation is high for log frequencies and low for their ranks, and the slides name no
    scale. Most filters lie near the highest frequency that 128 components keep, so the correlation
    depends on a dozen low-frequency filters.
    """
    from scipy.stats import rankdata

    frequencies, edges = gabors(run, TREE).frequency, fitted(run).edges
    linear, ranked = (
        correlation(np.subtract.outer(values, values) ** 2, edges)
        for values in (frequencies, rankdata(frequencies))
    )
    note = f"Plain frequencies give {linear.value:.2f}, and ranks {ranked.value:.2f}."
    return agreement(run, "frequency", linear, ranked, note=f"The value is for logarithms. {note}")


@joined("neighbours.position", "> 0.5", drift=0.22)
def position(run: Run, dataset: Dataset) -> Measurement:
    """Position is highly correlated along the edges."""
    # Some fitted centres rest on the fit's bounds, so a second reading needs no fit.
    energy = common.pixel_filters(run) ** 2
    rows, columns = np.indices(energy.shape[1:])
    centres = (energy * (columns + 1j * rows)).sum(axis=(1, 2)) / energy.sum(axis=(1, 2))
    squared = np.abs(np.subtract.outer(centres, centres)) ** 2
    plain = correlation(squared, fitted(run).edges)
    note = f"The centres of the filters' energy give {plain.value:.2f}."
    return agreement(run, "position", plain, note=note)


@joined(
    "neighbours.phase",
    "< 0.3",
    control="the tree that joins the filters closest in phase",
    drift=0.25,
)
def phase(run: Run, dataset: Dataset) -> Measurement:
    """Phase is uncorrelated along the edges. We measure the size of the correlation."""
    squared = distances(gabors(run, TREE), "phase")
    pairs = np.column_stack(np.triu_indices_from(squared, 1))
    alike = pairs[chow_liu(pairs, -squared[*pairs.T], len(squared))]
    # The three trees share their data, so their mean keeps the interval of a single one.
    each = [along_edges(run, model, "phase") for model in common.TREES]
    signed = Estimate(*np.mean(each, axis=0).tolist())
    return Measurement(
        common.magnitude(signed),
        common.magnitude(correlation(squared, alike)),
        note=f"The signed correlation is {signed.value:+.2f}; quadrature pairs would give -1.",
    )


@paper.figure("neighbours")
def draw_neighbours(figure: Figure, run: Run) -> None:
    """Each child filter against its parent in the tree, by the parameters of the Gabor functions
    fitted to them. Angles wrap around at 180 degrees."""
    fit, edges, axes = gabors(run, TREE), fitted(run).edges, plots.panels(figure, 2, 3, 2.8)
    quantities = {
        "Orientation (degrees)": np.degrees(fit.orientation),
        "Frequency (cycles per pixel)": fit.frequency,
        "Phase (degrees)": np.degrees(fit.phase) % 180,
        "Position across (pixels)": fit.x,
        "Position down (pixels)": fit.y,
    }
    for ax, (name, values) in zip(axes, quantities.items(), strict=False):
        shuffled, learned = values[shuffled_edges(run)].T, values[edges].T
        ax.plot(*shuffled, "x", ms=3, mew=0.6, color=plots.GREY, label="shuffled edges")
        ax.plot(*learned, "o", ms=3.5, mew=0, color=plots.BLUE, label="edges of the tree")
        ax.set(xlabel="parent", ylabel="child", box_aspect=1)
        if "degrees" in name:
            ax.set(xticks=range(0, 181, 45), yticks=range(0, 181, 45))
        plots.title(ax, name)
    axes[-1].set_axis_off()
    axes[-1].legend(*axes[0].get_legend_handles_labels(), loc="center", frameon=False)


paper.topic(
    "Joined filters as complex cells",
    "The slides say that a pair's summed energy is tuned to orientation and indifferent to phase.",
)
SCRAMBLED = "the same pairs with the pixels of each filter shuffled"
tuned = partial(common.in_words, where="Slides: conclusions", control=SCRAMBLED)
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
    turns = 2j * np.pi * np.arange(filters.shape[-1])[:, None]

    def respond(pair: Array, waves: Array) -> Array:
        across, down = np.exp(turns * waves.real), np.exp(turns * waves.imag)
        return (pair @ across * down).sum(axis=1)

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
def of_pairs(run: Run, shuffled: str = "nothing") -> Tuning:
    """The tuning of the tree's pairs, or for a control with their "pixels" or "edges" shuffled."""
    filters = common.pixel_filters(run)
    if shuffled == "pixels":
        pixels = run.rng("zw.scramble").permuted(filters.reshape(len(filters), -1), axis=1)
        filters = pixels.reshape(filters.shape)
    return tuning(filters, shuffled_edges(run) if shuffled == "edges" else fitted(run).edges)


def over_pairs(run: Run, statistic: Callable[[Tuning], Array], shuffled: str) -> Measurement:
    real, control = (common.mean_of(statistic(of_pairs(run, x))) for x in ("nothing", shuffled))
    return Measurement(real, control)


@tuned("complex_cells.orientation", "> 0.5", drift=0.05)
def orientation_tuning(run: Run, dataset: Dataset) -> Measurement:
    """A pair's energy is tuned to orientation. We measure one minus the circular variance."""
    return over_pairs(run, Tuning.selectivity, "pixels")


@tuned("complex_cells.frequency", "< 0.1", drift=0.025)
def frequency_tuning(run: Run, dataset: Dataset) -> Measurement:
    """A pair's energy is tuned to frequency. We measure the share of its peak that remains more
    than an octave away."""
    return over_pairs(run, Tuning.leakage, "pixels")


@tuned("complex_cells.phase", "< 0.5", expected=Verdict.DIFFERS, control=SHUFFLED, drift=0.22)
def phase_invariance(run: Run, dataset: Dataset) -> Measurement:
    """A pair's energy hardly depends on phase. We measure its modulation, which is 1 for a single
    filter.

    Some pairs are near quadrature, but the typical one is not. Quadrature would contradict the
    claim that phase is uncorrelated along the edges: two equal filters with a random phase
    difference have a mean modulation of 2/pi = 0.64. The pairs are still tuned to orientation and
    frequency.
    """
    steady = np.mean(of_pairs(run).modulation() < 0.5)
    note = f"It is under 0.5 for {steady:.0%} of the pairs."
    return replace(over_pairs(run, Tuning.modulation, "edges"), note=note)


def ac_over_dc(energy: Array) -> dict[str, Array]:
    """Each pair's AC/DC ratio by the usual definitions, from its energy at each phase.

    The first gives the row's value: it is the energy's own, and puts a single filter above 1.
    """
    return {
        f"the {ac} of the {name}": part * np.ptp(response, axis=1) / response.mean(axis=1)
        for ac, part in (("range", 1), ("amplitude", 1 / 2))
        for name, response in (("energy", energy), ("energy's square root", np.sqrt(energy)))
    }


@paper.claim(
    "complex_cells.share",
    "60",
    where="NIPS Sec. 3.5",
    unit="%",
    rounding=2.5,
    data=[HELSINKI],
    control=SHUFFLED,
    expected=Verdict.INCONCLUSIVE,
    drift=20,
)
def complex_share(run: Run, dataset: Dataset) -> Measurement:
    """The share of the edges whose pair has an AC/DC ratio under 1, as a complex cell has.

    The text that we have does not define the ratio, and the share depends on the definition. If AC
    is the amplitude, any two filters count as a complex cell unless they are exactly in phase.
    """

    def shares(shuffled: str) -> dict[str, Estimate]:
        ratios = ac_over_dc(of_pairs(run, shuffled).phase)
        return {name: common.mean_of(100 * (x < 1)).clip(0, 100) for name, x in ratios.items()}

    found, (control, *_) = shares("nothing"), shares("edges").values()
    first, *others = found.values()
    each = ", ".join(f"{share.value:.0f}% for {name}" for name, share in found.items())
    # The paper's tree has as many edges as ours.
    error = Z95 * np.sqrt(60 * 40 / max(len(fitted(run).edges), 1))
    return Measurement(
        first,
        control,
        band={"paper's sampling error": error},
        readings=others,
        note=f"By what is taken as AC, the share is {each}.",
    )


@paper.figure("complex_cells")
def draw_complex_cells(figure: Figure, run: Run) -> None:
    """The summed energy of each joined pair, as one property of its best grating varies. A complex
    cell would be flat in phase."""
    axes, scrambled = plots.panels(figure, 1, 3, 3.1, sharey=True), of_pairs(run, "pixels")
    panels = [
        ("Orientation", "turn from the best (degrees)", TURNS, scrambled.orientation),
        ("Frequency", "cycles per pixel", FREQUENCIES, scrambled.frequency),
        ("Phase", "shift from the best (degrees)", PHASES, of_pairs(run, "edges").phase),
    ]
    for ax, curves, (name, unit, x, control) in zip(axes, of_pairs(run), panels, strict=True):
        ax.plot(x, curves.T, color=plots.GREY, lw=0.4, alpha=0.3)
        ax.plot([], [], color=plots.GREY, lw=0.6, label="each pair")
        ax.plot(x, np.median(curves, axis=0), color=plots.BLUE, lw=2.2, label="median of the pairs")
        median = np.median(control, axis=0)
        ax.plot(x, median, "--", color=plots.ORANGE, lw=2.2, label="median of the control")
        ax.set(xlabel=unit, ylim=(0, 1.03))
        plots.title(ax, name)
    axes[0].set_ylabel("energy (peak = 1)")
    plots.legend_below(figure, axes[0])
