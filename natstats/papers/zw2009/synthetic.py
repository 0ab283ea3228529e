"""Whether the tree model finds structure that was planted in eight DCT filters, and only that."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.fft import dct

from natstats._base import Array
from natstats._implementation.training import log_density
from natstats.harness import (
    Estimate,
    Measurement,
    Run,
    shared,
)
from natstats.images.windows import draw_windows
from natstats.papers import plots
from natstats.papers.zw2009.evidence import (
    mean_of,
    paper,
)
from natstats.reference.mixture import Mixture
from natstats.reference.tree import Density
from natstats.stats.likelihood import whiten

if TYPE_CHECKING:
    from matplotlib.figure import Figure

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
WHERE = "Slides: validation"
NOISE = "1/f Gaussian noise"
PLANTED_TREE = "data with a planted tree"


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
def trials(run: Run, kind: str) -> list[tuple[Any, Array]]:
    """Tree models fitted to independent draws, each with its test vectors."""
    from natstats.models import TreeComponents

    rng = run.rng(f"zw.synthetic.{kind}")
    draws = [generate(kind, rng) for _ in range(REPEATS)]
    return [(TreeComponents(random_state=rng).fit(train), test) for train, test in draws]


def matched(model: Any, size: int = 1) -> Array:
    """The planted filter that each learned one stands for, matching groups of `size`."""
    from scipy.optimize import linear_sum_assignment

    overlap = ((model.components_ @ FILTERS.T) ** 2).reshape(8, -1, size).sum(axis=2)
    return linear_sum_assignment(overlap.repeat(size, axis=1), maximize=True)[1]


def worst_cosine(model: Any, size: int = 1) -> float:
    """The cosine of the largest angle between a planted filter, or subspace, and its match."""
    learned = model.components_[matched(model, size).argsort()].reshape(-1, size, 8)
    return np.linalg.svd(learned @ FILTERS.reshape(-1, size, 8).mT, compute_uv=False).min()


def stray_beta(model: Any, size: int = 1) -> float:
    """The largest beta on an edge between different planted filters, or subspaces."""
    group = matched(model, size)[model.edges_] // size
    return model.beta_[group[:, 0] != group[:, 1]].max()


def edges_found(model: Any) -> float:
    learned = {frozenset(edge) for edge in matched(model)[model.edges_]}
    return 100 * np.mean([frozenset(edge) in learned for edge in PLANTED["tree"]])


def over_trials(
    run: Run, statistic: Callable[[Any], float], kind: str, control: str
) -> Measurement:
    real, on_control = (
        mean_of(np.array([statistic(model) for model, _ in trials(run, name)]))
        for name in (kind, control)
    )
    return Measurement(real, on_control)


@paper.claim(
    "synthetic.ica.filters",
    where=WHERE,
    statement="From independent sources, every filter is recovered up to sign",
    published="0.95",
    relation=">",
    unit="cosine",
    kind="qualitative",
    control=NOISE,
    drift=0.002,
)
def ica_filters(run: Run) -> Measurement:
    return over_trials(run, worst_cosine, "ica", "gaussian")


@paper.claim(
    "synthetic.ica.beta",
    where=WHERE,
    statement="From independent sources, even the largest beta is small",
    published="0.1",
    relation="<",
    kind="qualitative",
    control=PLANTED_TREE,
    drift=0.01,
)
def ica_beta(run: Run) -> Measurement:
    return over_trials(run, stray_beta, "ica", "tree")


@paper.claim(
    "synthetic.isa.subspaces",
    where=WHERE,
    statement="From four independent pairs, every pair is recovered up to rotation",
    published="0.95",
    relation=">",
    unit="cosine",
    kind="qualitative",
    control=NOISE,
    drift=0.002,
)
def isa_subspaces(run: Run) -> Measurement:
    return over_trials(run, lambda model: worst_cosine(model, 2), "isa", "gaussian")


@paper.claim(
    "synthetic.isa.beta",
    where=WHERE,
    statement="From four independent pairs, even the largest beta between pairs is small",
    published="0.1",
    relation="<",
    kind="qualitative",
    control=PLANTED_TREE,
    drift=0.01,
)
def isa_beta(run: Run) -> Measurement:
    return over_trials(run, lambda model: stray_beta(model, 2), "isa", "tree")


@paper.claim(
    "synthetic.tree.filters",
    where=WHERE,
    statement="From a planted tree, every filter is recovered up to sign",
    published="0.95",
    relation=">",
    unit="cosine",
    kind="qualitative",
    control=NOISE,
    drift=0.005,
)
def tree_filters(run: Run) -> Measurement:
    return over_trials(run, worst_cosine, "tree", "gaussian")


@paper.claim(
    "synthetic.tree.edges",
    where=WHERE,
    statement="From a planted tree, the edges are recovered (six of the seven would be 86%)",
    published="90",
    relation=">",
    unit="%",
    kind="qualitative",
    control="independent sources behind the same filters",
)
def tree_edges(run: Run) -> Measurement:
    return over_trials(run, edges_found, "tree", "ica")


def score_range(run: Run, kind: str) -> Estimate:
    """The range of the held-out likelihood over four rotations and three betas."""
    from scipy.stats import ortho_group

    rng, ranges = run.rng(f"zw.synthetic.rotations.{kind}"), []
    for model, test in trials(run, kind):
        scores = [
            log_density(model._density._replace(beta=np.full(7, beta)), test @ rotation.T).mean()
            for rotation in (model.components_, np.eye(8), *ortho_group.rvs(8, 2, rng))
            for beta in (0, 0.5, 1)
        ]
        ranges.append(np.ptp(scores))
    return mean_of(np.array(ranges))


@paper.claim(
    "synthetic.gaussian",
    where="NIPS Sec. 3",
    statement="On 1/f Gaussian noise no rotation or beta scores better than another",
    published="0.05",
    relation="<",
    unit="nats",
    kind="qualitative",
    control=PLANTED_TREE,
    drift=0.005,
)
def gaussian_indifference(run: Run) -> Measurement:
    return Measurement(score_range(run, "gaussian"), score_range(run, "tree"))


@paper.figure(
    "synthetic",
    caption="Planted structure, and what the first trial learned, with signs matched. Boxes are "
    "the planted edges, and numbers are the betas of the learned ones. A pair can be recovered "
    "only up to a rotation.",
)
def draw_synthetic(figure: Figure, run: Run) -> None:
    names = {"ica": "independent", "isa": "four pairs", "tree": "a tree"}
    axes = plots.panels(figure, 3, 3, 2.4)
    for k, kind in enumerate(names):
        first, second, graph = axes[3 * k : 3 * k + 3]
        model = trials(run, kind)[0][0]
        match = matched(model, 2 if kind == "isa" else 1)
        learned = model.components_[match.argsort()]
        learned = learned * np.where(np.sum(learned * FILTERS, axis=1) < 0, -1, 1)[:, None]
        for ax, rows, text in (
            (first, FILTERS, f"Planted: {names[kind]}"),
            (second, learned, "Learned filters"),
        ):
            ax.imshow(rows, cmap="gray", vmin=-0.7, vmax=0.7)
            ax.set(xlabel="coordinate", ylabel="filter")
            plots.title(ax, text)
        graph.plot(*np.sort(PLANTED[kind]).T, "s", ms=16, mfc="none", mec="black")
        for (i, j), beta in zip(np.sort(match[model.edges_]), model.beta_, strict=True):
            text = f"{beta:.2f}".replace("0.", ".").replace("1.00", "1")
            graph.text(i, j, text, ha="center", va="center", size=7.5, color=plots.BLUE)
        graph.set(xlabel="filter", ylabel="filter", xlim=(-0.6, 7.5), ylim=(7.6, -0.5), aspect=1)
        plots.title(graph, "Learned betas")
    for ax in axes:
        ax.set(xticks=range(8), yticks=range(8))
