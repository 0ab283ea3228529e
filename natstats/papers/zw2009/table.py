"""The models side by side: their likelihoods, under the judged protocol and others, and samples."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from natstats._base import Array, side_by_side
from natstats.harness import Alternatives, Dataset, Estimate, Measurement, Run, Verdict, shared
from natstats.papers import plots
from natstats.papers.datasets import HELSINKI
from natstats.papers.plots import Figure
from natstats.papers.zw2009 import common, variants
from natstats.papers.zw2009.common import ICA, ISA, PCA, TREE, Model, fitted, paper, patches, scores
from natstats.papers.zw2009.learning import cut_short, estimator
from natstats.reference.mixture import Mixture
from natstats.reference.numerics import in_chunks
from natstats.stats import grouped_mean, jackknife
from natstats.stats.likelihood import CLEARLY_WORSE, HeldOut

SPHERICAL = "one spherical scale mixture, with no filters"
OTHER_WAY = "PCA and ICA in pairs, ISA without (found after looking)"
SCALINGS: dict[str, Callable[[Array], Array]] = {
    "each image standardised": lambda image: image / np.nanstd(image),
    "log images": lambda image: np.log(image + np.nanmax(image) / 255),
}


@shared
def spherical(run: Run) -> Array:
    """Test scores of one scale mixture on the whole vector: shared contrast, and nothing else."""
    data = patches(run)
    train, test = (np.square(x).sum(axis=1, dtype=float) for x in (data.train, data.test))
    dim = data.train.shape[1]
    # Means of fifty neighbouring energies do as well as the energies, in far less time.
    pooled = np.sort(train).reshape(-1, 50).mean(axis=1)
    return Mixture.fit(pooled, np.ones(len(pooled)), n_scales=16, dim=dim).log_density(test, dim)


@shared
def scored_the_other_way(run: Run, model: Model) -> Array:
    """Test scores of PCA's neighbouring or ICA's random pairs, or of ISA's filters unpaired."""
    fit, test = fitted(run, model), patches(run).test
    if model == ISA:
        return variants.without_pairs(fit).scores(test)
    d = len(fit.rotation)
    order = run.rng("zw.pairs").permutation(d) if model == ICA else np.arange(d)
    return variants.in_pairs(fit, order).scores(test)


def tree_on_ica(run: Run) -> Array:
    return common.scores_at_start(run, Model("tree", start="ica"))


@shared
def scores_by_protocol(run: Run) -> dict[str, list[float]]:
    """The score of each of MODELS, as the choices depart from the judged protocol."""

    def tested(data: HeldOut, **options: Any) -> dict[Model, Array]:
        def score(model: Model) -> Array:
            unfitted = estimator(model.name, common.seed_of_models(run), **options)
            return cut_short(unfitted, data.train).scores(data.test)

        slowest_first = common.MODELS[::-1]  # so that the threads finish together
        return dict(zip(slowest_first, side_by_side(score, slowest_first), strict=True))

    images, raw, rng = common.experiment(run), patches(run), run.rng("zw.folds")
    half = rng.permutation(len(images.images)) % 2 == 0
    first, second = (tested(images.draw(rng, unseen)) for unseen in (half, ~half))
    judged = {model: scores(run, model) for model in common.MODELS}
    lines = {
        "as judged": judged,
        OTHER_WAY: judged | {model: scored_the_other_way(run, model) for model in (PCA, ICA, ISA)},
        "tree on ICA's filters": judged | {TREE: tree_on_ica(run)},
        "marginal refitted": tested(raw, refit_marginal=True),
        # Each image is tested once.
        "other images": {model: np.append(first[model], second[model]) for model in first},
    }
    for label, scale in SCALINGS.items():
        scaled = images._replace(images=[scale(image) for image in images.images])
        data = scaled.draw(run.rng("zw.patches"))
        lines[label] = tested(data)
        lines[f"{label}, marginal refitted"] = tested(data, refit_marginal=True)
    for solver, lengths in (("fast", (1, 3)), ("paper", (10, 50, 500))):
        for rounds in lengths:
            lines[f"{solver} solver, round {rounds}"] = tested(raw, solver=solver, max_iter=rounds)
    unrotated = np.eye(images.n_components)
    lines["paper solver from PCA, round 50"] = tested(raw, solver="paper", w_init=unrotated)
    return {label: [line[model].mean() for model in common.MODELS] for label, line in lines.items()}


def alternatives(run: Run, models: tuple[Model, ...], conclusion: str) -> Alternatives | None:
    """Under --full, these models' scores by protocol. PCA has no solver, and no tree on top."""
    if not run.full:
        return None
    rows = {
        label: [means[common.MODELS.index(model)] for model in models]
        for label, means in scores_by_protocol(run.on_fast).items()
        if models != (PCA,) or not any(word in label for word in ("solver", "tree"))
    }
    headers = ["protocol", *(f"{model.label} (nats)" for model in models)]
    return Alternatives(headers, rows, conclusion if run.reaches(HELSINKI) else "", decimals=1)


paper.topic(
    "The likelihood table, and the order of its rows",
    "The four models are compared by the mean log-likelihood of whitened patches that they were "
    "not fitted to.",
)
in_table = paper.claims(where="Slides: likelihood comparison", unit="nats", data=[HELSINKI])
NOISE = "Gaussian patches with the data's second moments"
scored = partial(in_table, headline=True, precision=1, control=NOISE)
_CONCLUSIONS = {
    PCA: "The paper's conclusion survives, since PCA stays the worst of the four models.",
    ICA: "The paper's conclusion survives, since ICA still leads PCA and trails the tree.",
    ISA: "The paper's conclusion, that the tree is best, survives.",
}


def on_these_images(run: Run, scores: Array) -> Estimate:
    """The mean score, with the error of drawing patches anew from the very same images.

    The paper's figure is about these images, so they are not resampled. Training patches add
    error through the whitening, whose log determinant moves by half of each one's squared norm.
    """
    data = patches(run)
    influence = np.square(data.train).sum(axis=1, dtype=float) / 2
    variance = sum(
        np.var(values - (np.bincount(image, values) / np.bincount(image))[image]) / len(values)
        for values, image in ((scores, data.labels), (influence, data.train_labels))
    )
    return Estimate.from_error(scores.mean(), np.sqrt(variance), len(scores))


def likelihood(run: Run, model: Model, beside: dict[str, Array] | None = None) -> Measurement:
    """`beside` holds the test scores of other models, which get no verdict."""
    of_patches = scores(run, model)
    estimate = on_these_images(run, of_patches)
    noise = run.rng("zw.noise").standard_normal((2000, patches(run).test.shape[1]))
    compared = common.MODELS if model == TREE else (model,)
    return Measurement(
        estimate,
        control=grouped_mean(fitted(run, model).scores(noise), common.blocks(len(noise))),
        # The paper drew as many patches, so its figure is as uncertain as ours.
        band={"paper's sampling error": estimate.half_width},
        note="Resampling the images would give an interval of "
        f"±{patches(run).mean(of_patches).half_width:.0f}. A Gaussian scores "
        f"{scores(run.on_fast, common.GAUSSIAN).mean():.1f}, and one spherical scale mixture "
        f"{spherical(run.on_fast).mean():.1f}.",
        beside={name: on_these_images(run, other) for name, other in (beside or {}).items()},
        alternatives=alternatives(run, compared, _CONCLUSIONS.get(model, "")),
        fault=_weakness_of_learner(run, model),
    )


def _weakness_of_learner(run: Run, model: Model) -> str:
    """A row that is known to differ from the paper would otherwise let any learner pass."""
    if not (run.has_own_code and run.implementation.has_own(name := f"fit_{model.name}")):
        return ""
    test = patches(run).test
    theirs, ours = fitted(run, model).scores(test).mean(), scores(run.on_fast, model).mean()
    if ours - theirs <= CLEARLY_WORSE * test.shape[1]:
        return ""
    return f"your {name} scores {theirs:.1f} nats, where ours reaches {ours:.1f}"


@scored("loglik.pca", "-162.5", drift=0.005, expected=Verdict.DIFFERS)
def pca_likelihood(run: Run, dataset: Dataset) -> Measurement:
    """The held-out log-likelihood of marginal PCA.

    The paper's data or protocol must differ from ours. This model has no solver that could be at
    fault. The gap remains if we standardise the images, take their logarithms, test on other
    images, or fit a separate marginal to each component. The paper's conclusion survives, since PCA
    stays the worst of the four models.
    """
    return likelihood(run, PCA)


@scored("loglik.ica", "-157", drift=0.3, expected=Verdict.DIFFERS)
def ica_likelihood(run: Run, dataset: Dataset) -> Measurement:
    """The held-out log-likelihood of marginal ICA.

    No solver that we tried reaches the published figure. FastICA's filters do no better, and
    refitting the marginal gains about a nat. Log images come near this published figure, but not
    those of PCA or ISA. The paper's conclusion survives, since ICA still leads PCA and trails the
    tree.
    """
    return likelihood(run, ICA)


@scored("loglik.isa", "-159.4", drift=0.5, expected=Verdict.DIFFERS)
def isa_likelihood(run: Run, dataset: Dataset) -> Measurement:
    """The held-out log-likelihood of ISA with pairs.

    Ours scores above the published figure, and so do ICA's filters when they are merely paired. We
    use the paper's definition, which is the tree model with fixed pairs at beta = 1. Stopping the
    solver early would lower the score. The paper's conclusion, that the tree is best, survives.
    """
    return likelihood(run, ISA, {variants.PAIRED_ICA: scored_the_other_way(run.on_fast, ICA)})


@scored("loglik.tree", "-144.8", drift=0.5)
def tree_likelihood(run: Run, dataset: Dataset) -> Measurement:
    """The held-out log-likelihood of the tree model."""
    beside = {variants.TREE_ON_ICA: tree_on_ica(run.on_fast), SPHERICAL: spherical(run.on_fast)}
    return likelihood(run, TREE, beside)


def lead(run: Run, model: Model, *rivals: Model) -> Measurement:
    """The paired lead over the best of the rivals. On that rival's own samples it must lose."""
    rival = max(rivals, key=lambda other: scores(run, other).mean())
    made = common.drawn(run, rival)
    control = fitted(run, model).scores(made) - fitted(run, rival).scores(made)
    return Measurement(
        patches(run).mean(scores(run, model) - scores(run, rival)),
        grouped_mean(control, common.blocks(len(made))),
    )


@in_table(
    "order.tree_best",
    "> 0",
    headline=True,
    control="samples from the best of the other three",
    drift=0.7,
)
def tree_is_best(run: Run, dataset: Dataset) -> Measurement:
    """The tree model leads the best of the other three."""
    return lead(run, TREE, PCA, ICA, ISA)


@in_table("order.ica_over_pca", "> 0", control="samples from the PCA model", drift=0.3)
def ica_over_pca(run: Run, dataset: Dataset) -> Measurement:
    """Marginal ICA leads marginal PCA."""
    return lead(run, ICA, PCA)


@in_table(
    "order.ica_over_isa",
    "> 0",
    headline=True,
    control="samples from the ISA model",
    expected=Verdict.DIFFERS,
    drift=0.6,
)
def ica_over_isa(run: Run, dataset: Dataset) -> Measurement:
    """Marginal ICA leads ISA.

    The published order cannot come from the stated protocol, fitted well. The paper defines ISA as
    the tree model with fixed pairs at beta = 1. Any two outputs share their patch's contrast, so
    pairs gain without any training, and fitting can only add to that. The paper's conclusion, that
    the tree is best, survives.
    """
    gains = scored_the_other_way(run.on_fast, ICA) - scores(run.on_fast, ICA)
    gain, name = on_these_images(run, gains), f"{variants.PAIRED_ICA}, less ICA"
    return replace(
        lead(run, ICA, ISA),
        alternatives=alternatives(run, (ICA, ISA), _CONCLUSIONS[ISA]),
        beside={name: gain, f"{name}, if the images are resampled": patches(run).mean(gains)},
        caveat=f"ICA's own filters, paired at random, score {gain.value:.1f} nats above ICA.",
    )


def published_likelihoods() -> dict[str, float]:
    return {model.name: paper.declared[f"loglik.{model.name}"].value for model in common.MODELS[1:]}


@paper.figure("likelihood")
def draw_likelihoods(figure: Figure, run: Run) -> None:
    """The likelihood table; higher is better. Bars are 95% intervals. The first two rows are
    baselines that the paper does not have."""
    (ax,) = plots.panels(figure, 1, 1, 3.9)
    shown = {"spherical mixture": spherical(run.on_fast)}
    shown |= {model.label: scores(run, model) for model in common.MODELS}
    estimates = [on_these_images(run, each) for each in shown.values()]
    label = "measured on helsinki" if run.reaches(HELSINKI) else "measured on the STAND-IN"
    plots.dots(ax, range(len(estimates)), estimates, label=label)
    for row, (value, _, _) in enumerate(estimates):
        ax.text(value, row - 0.17, f"{value:.1f}", ha="center", size=plots.SMALL, color=plots.BLUE)
    printed = list(published_likelihoods().values())
    plots.mark(ax, printed, range(2, 6), "paper")
    for row, value in enumerate(printed, 2):
        ax.text(value, row + 0.17, f"{value:g}", ha="center", va="top", size=plots.SMALL)
    plots.name_rows(ax, list(shown))
    ax.set_xlabel("held-out log-likelihood (nats per patch)")
    plots.legend_below(figure, ax)


paper.topic(
    "Samples from the models",
    "The slides show that samples from the tree model have more long-range structure than ICA's or "
    "ISA's.",
)
_SHOWN = {model.label: model for model in common.MODELS} | {"real patches": None}
#: In pixels. The slides name none, so the interval holds the other two as well.
DISTANCES = (6, 4, 8)


def moments(images: Array) -> Array:
    """By distance and block, sums for the correlation of edge strength along the edge."""

    def of_each(some: Array) -> Array:
        strength, found = np.abs(np.diff(np.stack([some, some.mT], axis=1), axis=2)), []
        for distance in DISTANCES:
            a, b = (
                part.reshape(len(some), -1)
                for part in (strength[..., :-distance], strength[..., distance:])
            )
            sums = (a + b).sum(axis=1), np.vecdot(a, a) + np.vecdot(b, b), np.vecdot(a, b)
            found.append(np.column_stack([np.ones(len(some)), *np.divide(sums, a.shape[1])]))
        return np.stack(found, axis=1)

    each, labels = in_chunks(of_each, images), common.blocks(len(images))
    return np.stack([each[labels == label].sum(axis=0) for label in np.unique(labels)], axis=1)


def sampled(run: Run, model: Model | None) -> Array:
    """Patches from a model, or with None as many real ones."""
    shape = common.drawn(run, TREE).shape
    if model == common.GAUSSIAN:
        return common.pixel_patches(run, run.rng("zw.samples").standard_normal(shape))
    return common.pixel_patches(
        run, common.drawn(run, model) if model else patches(run).test[: shape[0]]
    )


@shared
def sampled_moments(run: Run, model: Model | None) -> Array:
    return moments(sampled(run, model))


def continuity(sums: Array) -> Array:
    count, first, second, cross = sums.T
    mean = first / (2 * count)
    return (cross / count - mean**2) / (second / (2 * count) - mean**2)


# The stand-in's lead runs from 0.065 to 0.11, by the optimum that is found, hence the drift.
@common.in_words(
    "samples",
    "> 0.02",
    where="Slides: samples",
    expected=Verdict.INCONCLUSIVE,
    control=NOISE,
    drift=0.07,
    seed_margin=0.03,
)
def longer_edges(run: Run, dataset: Dataset) -> Measurement:
    """Edge strength is more correlated 6 pixels along an edge in tree samples than in ICA's or
    ISA's.

    The tree model leads, but only by about our threshold or less. The slides give no figure, so we
    chose 0.02 as the smallest difference that we count as visible. The correlation in real patches
    is many times that in the tree model's samples.
    """

    def margin(totals: Array) -> float:
        candidate, *rivals = continuity(totals)
        return candidate - max(rivals)

    def over_rivals(candidate: Model) -> Estimate:
        sums = np.stack([sampled_moments(run, model) for model in (candidate, ICA, ISA)], axis=2)
        first, *others = (jackknife(margin, at_distance) for at_distance in sums)
        return first.envelope(others)

    each = ", ".join(
        f"{continuity(sampled_moments(run, model)[0].sum(axis=0)):.3f} for {name}"
        for name, model in _SHOWN.items()
    )
    return Measurement(
        common.over_starts(run, over_rivals),
        over_rivals(common.GAUSSIAN),
        note=f"The correlation is {each}.",
    )


@paper.figure("samples")
def draw_samples(figure: Figure, run: Run) -> None:
    """Samples from each model beside patches of the images, each on its own grey scale."""
    for ax, (name, model) in zip(plots.panels(figure, 2, 3, 2.85), _SHOWN.items(), strict=True):
        plots.mosaic(ax, plots.stretched(sampled(run, model)[:36], signed=True), 6)
        plots.title(ax, name if run.reaches(HELSINKI) else name.replace("real", "stand-in"))
