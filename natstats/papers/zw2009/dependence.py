"""Dependence between filters: what ICA and ISA leave, what was planted, and what is learned."""

from collections.abc import Callable
from functools import partial
from itertools import combinations

import numpy as np
from scipy.fft import dct

from natstats._base import Array, side_by_side
from natstats._fast import jackknifed_betas, log_density
from natstats.harness import Dataset, Estimate, Measurement, Run, Verdict, shared
from natstats.images.sampling import draw_windows
from natstats.papers import plots
from natstats.papers.datasets import HELSINKI
from natstats.papers.plots import Figure
from natstats.papers.zw2009 import common
from natstats.papers.zw2009.common import ICA, ISA, TREE, Model, fitted, paper, patches
from natstats.papers.zw2009.learning import Fitted, learn
from natstats.reference.mixture import Mixture
from natstats.reference.numerics import in_chunks
from natstats.reference.tree import Density
from natstats.stats import grouped_mean, jackknife
from natstats.stats.likelihood import whiten

paper.topic(
    "The dependence that ICA and ISA leave behind, and the tree model's account of it",
    "Filter outputs are uncorrelated but not independent: when one is large, the others spread "
    "more widely.",
)
widens = paper.claims(kind="qualitative", data=[HELSINKI], unit="ratio")
#: In standard deviations. Both ranges hold enough outputs of a sparse filter for a steady RMS.
SMALL, LARGE = 0.5, 2.0


def widening(pairs: Callable[[Array], tuple[Array, Array]], x: Array, labels: Array) -> Estimate:
    """The RMS of one response where another is large, over that where the other is small.

    `pairs` turns rows of x into both: the given responses, and those that may widen.
    """

    def sums_by_row(some: Array) -> Array:
        given, other = pairs(some)
        ranges = np.abs(given) > LARGE, np.abs(given) < SMALL
        energies = [np.vecdot(within * other, other) for within in ranges]
        return np.column_stack([*energies, *(within.sum(axis=1) for within in ranges)])

    def ratio(total: Array) -> float:
        large, small = total[:2] / total[2:]
        return np.sqrt(large / small)

    sums = [np.bincount(labels, column) for column in in_chunks(sums_by_row, x).T]
    return jackknife(ratio, np.column_stack(sums))


def in_twos(outputs: Array) -> tuple[Array, Array]:
    """Columns paired as they come. Their order is an accident of the random start."""
    return outputs[:, :-1:2], outputs[:, 1::2]


def along_edges(edges: Array, outputs: Array) -> tuple[Array, Array]:
    parent, child = edges.T
    return outputs.take(parent, axis=1), outputs.take(child, axis=1)


def responses(run: Run, model: Model, vectors: Array) -> tuple[Array, Array]:
    """Two sets of ICA's outputs or of ISA's amplitudes, or the tree's parents and children."""
    outputs = fitted(run, model).outputs(vectors)
    if model == TREE:
        return along_edges(fitted(run).edges, outputs)
    return in_twos(np.hypot(*in_twos(outputs)) / np.sqrt(2) if model == ISA else outputs)


def in_patches(run: Run, model: Model) -> Estimate:
    return widening(partial(responses, run, model), patches(run).test, patches(run).labels)


def in_samples(run: Run, model: Model) -> Estimate:
    made = common.drawn(run, model)
    return widening(partial(responses, run, model), made, common.blocks(len(made)))


@widens(
    "bowtie.ica",
    "> 1.25",
    where="Slides: problems with ICA",
    control="samples from the fitted ICA model, whose outputs are independent",
    drift=0.1,
)
def ica_bowtie(run: Run, dataset: Dataset) -> Measurement:
    """One ICA output spreads more widely when another is large than when it is small."""
    return Measurement(in_patches(run, ICA), in_samples(run, ICA))


@widens(
    "isa_dependence",
    "> 1.25",
    where="Slides: dependencies between subspace energies",
    control="samples from the fitted ISA model, whose subspaces are independent",
    drift=0.25,
)
def isa_dependence(run: Run, dataset: Dataset) -> Measurement:
    """One ISA subspace has more amplitude when another's is large than when it is small."""
    return Measurement(in_patches(run, ISA), in_samples(run, ISA))


@widens(
    "bowtie.model",
    "> 1.25",
    where="Slides: conclusions",
    control="the same marginal and edges with beta = 0",
    drift=0.1,
)
def tree_bowtie(run: Run, dataset: Dataset) -> Measurement:
    """Under the learned conditional, a child spreads more widely when its parent is large."""
    tree, (n, d) = fitted(run), common.drawn(run, TREE).shape
    independent = tree.density._replace(beta=0 * tree.density.beta)
    unlinked = independent.sample(n, d, run.rng("zw.bowtie"))
    return Measurement(
        in_samples(run, TREE),
        widening(partial(along_edges, tree.edges), unlinked, common.blocks(len(unlinked))),
        note=f"Real patches give {in_patches(run, TREE).value:.2f} along the same edges.",
    )


@paper.figure("bowties")
def draw_bowties(figure: Figure, run: Run) -> None:
    """The histogram of one response for each value of another, in standard deviations. A bow-tie or
    a rising band shows that the two are dependent. If a model captures the dependence, its samples
    have the same shape."""
    axis_labels = {
        ICA: ("one output", "another output"),
        ISA: ("one pair's amplitude", "another's amplitude"),
        TREE: ("parent's output", "child's output"),
    }
    axes, real = plots.panels(figure, 2, 3, 2.5), "real" if run.reaches(HELSINKI) else "stand-in"
    for k, (model, (x, y)) in enumerate(axis_labels.items()):
        bins = np.linspace(0 if model == ISA else -4, 4, 42)
        shown = {
            f"{real} patches": patches(run).test[:10_000],
            "its samples": common.drawn(run, model),
        }
        for ax, (name, vectors) in zip(axes[k::3], shown.items(), strict=True):
            given, other = responses(run, model, vectors)
            counts = np.histogram2d(other.ravel(), given.ravel(), (bins, bins))[0]
            columns = counts / np.maximum(counts.max(axis=0), 1)
            image = plots.heat(ax, columns, np.tile(bins[[0, -1]], 2), aspect=1, vmin=0)
            plots.title(ax, f"{model.label}: {name}")
            ax.set(xlabel=f"{x} (s.d.)", ylabel=f"{y} (s.d.)")
    plots.colour_bar(figure, image, axes, "frequency, over the column's largest", aspect=35)


@paper.figure("pair_density")
def draw_pair_density(figure: Figure, run: Run) -> None:
    """The density of a joined pair, from independent (beta = 0) to isotropic (beta = 1)."""
    axis, betas = np.linspace(-4, 4, 81), np.array([0, 0.25, 0.5, 0.75, 1])
    grid = np.stack(np.meshgrid(axis, axis), axis=-1).reshape(-1, 2)
    mixture = fitted(run).density.mixture
    pairs = [Density(mixture, np.array([[0, 1]]), beta) for beta in betas[:, None]]
    surfaces = np.reshape([pair.log_density(grid) for pair in pairs], (-1, len(axis), len(axis)))
    axes = plots.panels(figure, 1, len(betas), 2.1, sharey=True)
    levels = np.arange(-12, np.ceil(surfaces.max()) + 1)
    for ax, beta, surface in zip(axes, betas, surfaces, strict=True):
        image = ax.contourf(axis, axis, surface, levels, extend="min")
        plots.title(ax, f"beta = {beta:g}")
        ax.set(xlabel="parent (s.d.)", aspect=1, xticks=[-3, 0, 3], yticks=[-3, 0, 3])
    axes[0].set_ylabel("child (s.d.)")
    plots.colour_bar(figure, image, axes, "log density (nats)", shrink=0.7, pad=0.02, aspect=12)


paper.topic(
    "Structure planted in eight DCT filters",
    "On data whose structure is known, the tree model finds that structure and invents no other.",
)
REPEATS, SAMPLES = 5, 20_000
FILTERS = dct(np.eye(8), axis=0, norm="ortho")
PLANTED = {
    "ica": np.zeros((0, 2), int),
    "isa": np.arange(8).reshape(4, 2),
    "tree": np.array([[0, 1], [0, 2], [1, 3], [1, 4], [2, 5], [2, 6], [3, 7]]),
}
planted = paper.claims(where="Slides: validation", kind="qualitative")
recovered = partial(planted, unit="cosine", control="1/f Gaussian noise")
not_invented = partial(planted, control="data with a planted tree")


def generate(kind: str, rng: np.random.Generator) -> tuple[Array, Array]:
    """Training and test vectors, white and in eight dimensions."""
    if kind == "gaussian":
        frequency = np.hypot(*np.meshgrid(np.fft.fftfreq(512), np.fft.fftfreq(512)))
        spectrum = np.fft.fft2(rng.standard_normal(frequency.shape))
        image = np.fft.ifft2(spectrum / np.maximum(frequency, 1 / 512)).real
        train, test = draw_windows([image], [SAMPLES, SAMPLES], size=3, rng=rng)
        return whiten(train, test, 8)[:2]
    variances = np.geomspace(0.01, 1, 4)
    mixture = Mixture(np.full(4, 1 / 4), variances / variances.mean())
    density = Density(mixture, PLANTED[kind], np.ones(len(PLANTED[kind])))
    x = density.sample(2 * SAMPLES, 8, rng) @ FILTERS
    return x[:SAMPLES], x[SAMPLES:]


@shared
def trials(run: Run, kind: str) -> list[tuple[Fitted, Array]]:
    """Tree models fitted to independent draws, each with its test vectors."""
    rng = run.rng(f"zw.synthetic.{kind}")
    draws = [generate(kind, rng) for _ in range(REPEATS)]
    return [
        (learn(run.implementation, "tree", train, rng, refit_marginal=True), test)
        for train, test in draws
    ]


def matched(model: Fitted, size: int = 1) -> Array:
    """The planted filter that each learned one stands for, matching groups of `size`."""
    from scipy.optimize import linear_sum_assignment

    overlap = ((model.rotation @ FILTERS.T) ** 2).reshape(8, -1, size).sum(axis=2)
    return linear_sum_assignment(overlap.repeat(size, axis=1), maximize=True)[1]


def worst_cosine(model: Fitted, size: int = 1) -> float:
    """The cosine of the largest angle between a planted filter, or subspace, and its match."""
    learned = model.rotation[matched(model, size).argsort()].reshape(-1, size, 8)
    return np.linalg.svd(learned @ FILTERS.reshape(-1, size, 8).mT, compute_uv=False).min()


def stray_beta(model: Fitted, size: int = 1) -> float:
    """The largest beta on an edge between different planted filters, or subspaces."""
    group = matched(model, size)[model.edges] // size
    return model.density.beta[group[:, 0] != group[:, 1]].max(initial=0)


def edges_found(model: Fitted) -> float:
    learned = {frozenset(edge) for edge in matched(model)[model.edges]}
    return 100 * np.mean([frozenset(edge) in learned for edge in PLANTED["tree"]])


def over_trials(run: Run, statistic: Callable[[Fitted], float], *kinds: str) -> Measurement:
    """On the kind of data that the claim is about, and then on its control."""
    real, control = (
        common.mean_of([statistic(model) for model, _ in trials(run, k)]) for k in kinds
    )
    return Measurement(real, control)


@recovered("synthetic.ica.filters", "> 0.95", drift=0.002)
def ica_filters(run: Run) -> Measurement:
    """From independent sources, every filter is recovered up to sign."""
    return over_trials(run, worst_cosine, "ica", "gaussian")


@not_invented("synthetic.ica.beta", "< 0.1", drift=0.01)
def ica_beta(run: Run) -> Measurement:
    """From independent sources, even the largest beta is small."""
    return over_trials(run, stray_beta, "ica", "tree")


@recovered("synthetic.isa.subspaces", "> 0.95", drift=0.002)
def isa_subspaces(run: Run) -> Measurement:
    """From four independent pairs, every pair is recovered up to rotation."""
    return over_trials(run, lambda model: worst_cosine(model, 2), "isa", "gaussian")


@not_invented("synthetic.isa.beta", "< 0.1", drift=0.01)
def isa_beta(run: Run) -> Measurement:
    """From four independent pairs, even the largest beta between pairs is small."""
    return over_trials(run, lambda model: stray_beta(model, 2), "isa", "tree")


@recovered("synthetic.tree.filters", "> 0.95", drift=0.005)
def tree_filters(run: Run) -> Measurement:
    """From a planted tree, every filter is recovered up to sign."""
    return over_trials(run, worst_cosine, "tree", "gaussian")


@recovered(
    "synthetic.tree.edges", "> 90", unit="%", control="independent sources behind the same filters"
)
def tree_edges(run: Run) -> Measurement:
    """From a planted tree, the edges are recovered (six of the seven would be 86%)."""
    return over_trials(run, edges_found, "tree", "ica")


def score_range(run: Run, kind: str) -> Estimate:
    """The range of the held-out likelihood over four rotations and three betas."""
    from scipy.stats import ortho_group

    rng, ranges = run.rng(f"zw.synthetic.rotations.{kind}"), []
    for model, test in trials(run, kind):
        densities = [model.density._replace(beta=np.full(len(model.edges), b)) for b in (0, 0.5, 1)]
        rotations = model.rotation, np.eye(8), *ortho_group.rvs(8, 2, rng)
        scores = [log_density(each, test @ r.T).mean() for r in rotations for each in densities]
        ranges.append(np.ptp(scores))
    return common.mean_of(ranges)


@not_invented("synthetic.gaussian", "< 0.05", where="NIPS Sec. 3", unit="nats", drift=0.005)
def gaussian_indifference(run: Run) -> Measurement:
    """On 1/f Gaussian noise no rotation or beta scores better than another."""
    return Measurement(score_range(run, "gaussian"), score_range(run, "tree"))


@paper.figure("synthetic")
def draw_synthetic(figure: Figure, run: Run) -> None:
    """Planted structure, and what the first trial learned, with signs matched. Boxes are the
    planted edges, and numbers are the betas of the learned ones. A pair can be recovered only up to
    a rotation."""
    names = {"ica": "independent", "isa": "four pairs", "tree": "a tree"}
    axes = plots.panels(figure, 3, 3, 2.4)
    for k, kind in enumerate(names):
        graph, model = axes[3 * k + 2], trials(run, kind)[0][0]
        match = matched(model, 2 if kind == "isa" else 1)
        learned = model.rotation[match.argsort()]
        learned = learned * np.where(np.sum(learned * FILTERS, axis=1) < 0, -1, 1)[:, None]
        shown = {f"Planted: {names[kind]}": FILTERS, "Learned filters": learned}
        for ax, (text, rows) in zip(axes[3 * k :], shown.items(), strict=False):
            ax.imshow(rows, cmap="gray", vmin=-0.7, vmax=0.7)
            ax.set(xlabel="coordinate", ylabel="filter")
            plots.title(ax, text)
        graph.plot(*np.sort(PLANTED[kind]).T, "s", ms=16, mfc="none", mec="black")
        for (i, j), beta in zip(np.sort(match[model.edges]), model.density.beta, strict=True):
            text = f"{beta:.2f}".replace("0.", ".").replace("1.00", "1")
            graph.text(i, j, text, ha="center", va="center", size=7.5, color=plots.BLUE)
        graph.set(xlabel="filter", ylabel="filter", xlim=(-0.6, 7.5), ylim=(7.6, -0.5), aspect=1)
        plots.title(graph, "Learned betas")
    for ax in axes:
        ax.set(xticks=range(8), yticks=range(8))


paper.topic(
    "What learning on natural images ends with",
    "Joined filters turn out to be fully dependent, with beta near 1, wherever learning starts.",
)
INDEPENDENT = "the same edges on samples from the fitted ICA model, whose outputs are independent"
learnt = partial(common.in_words, where="NIPS Sec. 3", control=INDEPENDENT)


@shared
def betas(run: Run, model: Model, control: bool) -> Array:
    """Beta by EM on each edge: a row for all the held-out patches, then one without each image."""
    tree, labels = fitted(run, model), patches(run).labels
    source, vectors = tree, patches(run).test
    if control:
        source, vectors = fitted(run.on_fast, ICA), common.drawn(run.on_fast, ICA)
        labels = common.blocks(len(vectors)) % 10
    filters = source.rotation.astype(np.float32)  # as in training
    groups = [filters @ vectors[labels == label].T for label in np.unique(labels)]
    return jackknifed_betas(groups, tree.edges, tree.density.mixture)


def over_edges(run: Run, statistic: Callable[..., Array]) -> Measurement:
    def estimate(model: Model, control: bool = False) -> Estimate:
        whole, *rest = statistic(betas(run, model, control), axis=1)
        return Estimate.from_jackknife(whole, rest).clip(0, 1)

    beta = betas(run, TREE, False)[0]
    note = f"Beta is above 0.9 on {np.count_nonzero(beta > 0.9)} of the {len(beta)} edges."
    return Measurement(common.over_starts(run, estimate), estimate(TREE, control=True), note=note)


@learnt("beta.mean", "> 0.9", drift=0.01)
def mean_beta(run: Run, dataset: Dataset) -> Measurement:
    """On natural images beta is near 1, on average over the edges."""
    return over_edges(run, np.mean)


@learnt("beta.lowest", "> 0.9", expected=Verdict.INCONCLUSIVE, drift=0.25)
def lowest_beta(run: Run, dataset: Dataset) -> Measurement:
    """On natural images beta is near 1 even on the weakest edge.

    A few edges fall a little short of 0.9, and 13 images are too few to say whether they would on
    other images. Nearly all edges have a beta of 1, so the conclusion stands.
    """
    return over_edges(run, np.min)


def widest_gap(by_start: list[Array], labels: Array) -> Estimate:
    gaps = [common.magnitude(grouped_mean(a - b, labels)) for a, b in combinations(by_start, 2)]
    return Estimate(*np.max(gaps, axis=0).tolist())


@learnt(
    "initialisation",
    "< 1",
    unit="nats",
    control="the same three starts with the tree and betas fitted, but the filters left alone",
    drift=0.5,
)
def initialisation(run: Run, dataset: Dataset) -> Measurement:
    """Starting from random, PCA or ICA filters changes the held-out likelihood little."""
    data = patches(run)
    trained = side_by_side(partial(common.scores, run), common.TREES)
    untrained = side_by_side(partial(common.scores_at_start, run.on_fast), common.TREES)
    random, pca, ica = (scores.mean() for scores in trained)
    solver, caveat = "The fast solver", ""
    if run.implementation.has_own("fit_tree"):
        solver = "The implementation's learner"
        caveat = (
            " It was given those filters' outputs as its data, so it starts from those filters "
            "only if its initial rotation is the identity."
        )
    return Measurement(
        widest_gap(trained, data.labels),
        widest_gap(untrained, data.labels),
        note=f"{solver} reaches {random:.2f} from random filters, {pca:.2f} from PCA's and "
        f"{ica:.2f} from ICA's.{caveat}",
    )
