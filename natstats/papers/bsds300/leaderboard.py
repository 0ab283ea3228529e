"""Scoring any density model on the benchmark, beside the built-in ones."""

import hashlib
import time
import warnings
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from tqdm import tqdm

from natstats._base import Array, InputError, check_seed, thread_count
from natstats._blas import one_blas_thread
from natstats.images.sampling import Windows
from natstats.papers.bsds300.patches import (
    PIXELS,
    SIZES,
    TRAIN_AND_VALIDATION,
    check_count,
    draw,
    over_patches,
    photographs,
    whole_patches,
)
from natstats.reference.mixture import Mixture
from natstats.reference.numerics import pooled
from natstats.stats.estimate import Estimate, grouped_mean
from natstats.stats.likelihood import DensityModel, default_models, whiten
from natstats.stats.normalisation import Normalisation, Proposal


class Effort(NamedTuple):
    """The sizes of a run."""

    train: int
    test: int
    #: How many of the training patches the four models of 2009 are fitted to.
    rotation_patches: int
    #: PatchMixture's parameters, where they are not its defaults.
    mixture: dict[str, int]
    #: The importance samples of the normalisation check.
    draws: int


FULL = Effort(SIZES["train"], SIZES["test"], 100_000, {}, 100_000)
QUICK = Effort(200_000, 50_000, 20_000, {"n_components": 40, "n_iter": 25}, 100_000)
#: A Gaussian and one scale mixture have few parameters, so they take at most these.
_SPHERICAL_PATCHES = 500_000


class Spherical:
    """One scale mixture on the whole white vector. With a single scale it is the Gaussian."""

    def __init__(self, n_scales: int) -> None:
        self.n_scales = n_scales

    def fit(self, x: Array) -> Self:
        energies = pooled(np.square(x).sum(axis=1, dtype=float))
        self.mixture_ = Mixture.fit(*energies, n_scales=self.n_scales, dim=PIXELS)
        return self

    def score_samples(self, x: Array) -> Array:
        return self.mixture_.log_density(np.square(x).sum(axis=1), PIXELS)

    def sample(self, n: int, *, random_state: np.random.Generator) -> Array:
        variances = random_state.choice(self.mixture_.variances, (n, 1), p=self.mixture_.weights)
        return np.sqrt(variances) * random_state.standard_normal((n, PIXELS))


class IndependentPixels:
    """A Gaussian with a diagonal covariance, far from every model that knows about images."""

    def fit(self, x: Array) -> Self:
        self.variances_ = np.einsum("ij,ij->j", x, x, dtype=float) / len(x)
        return self

    def score_samples(self, x: Array) -> Array:
        energy = np.einsum("ij,ij,j->i", x, x, 1 / self.variances_)
        return -(energy + np.log(2 * np.pi * self.variances_).sum()) / 2

    def sample(self, n: int, *, random_state: np.random.Generator) -> Array:
        return np.sqrt(self.variances_) * random_state.standard_normal((n, PIXELS))


class OnPixels:
    """Turns a model of whitened vectors into one of pixels. It learns from the first `patches`."""

    def __init__(self, model: Any, patches: int) -> None:
        self.model, self.patches = model, patches

    def fit(self, x: Array) -> Self:
        x = x[: self.patches]
        whole = Windows(whole_patches(x.astype(float)).reshape(len(x), -1), np.zeros(len(x), int))
        data = whiten(whole, Windows(whole.values[:1], whole.labels[:1]), PIXELS)
        self.mean_ = x.mean(axis=0, dtype=float)
        # The last pixel is minus the sum of the others, so its weight is taken from each of theirs.
        self.whitening_ = data.filters[:, :-1] - data.filters[:, -1:]
        self.model.fit(data.train)
        return self

    def score_samples(self, x: Array) -> Array:
        def score_white(part: Array) -> Array:
            return self.model.score_samples((part - self.mean_) @ self.whitening_.T)

        log_jacobian = np.linalg.slogdet(self.whitening_)[1]
        with one_blas_thread(), ThreadPoolExecutor(thread_count()) as pool:
            scores = pool.map(score_white, np.array_split(x, 1 + len(x) // 5000))
            return np.concatenate(list(scores)) + log_jacobian

    def sample(self, n: int, *, random_state: np.random.Generator) -> Array:
        white = self.model.sample(n, random_state=random_state)
        return white @ np.linalg.inv(self.whitening_).T + self.mean_


def built_in_models(effort: Effort, seed: int) -> dict[str, Any]:
    """Unfitted, with the mixture last."""
    from natstats.models import PatchMixture

    of_2009 = default_models(seed, refit_marginal=True)
    return {
        "gaussian": OnPixels(Spherical(1), _SPHERICAL_PATCHES),
        **{
            name: OnPixels(of_2009[name], effort.rotation_patches)
            for name in ("pca", "ica", "isa", "tree")
        },
        "spherical": OnPixels(Spherical(16), _SPHERICAL_PATCHES),
        "mixture": PatchMixture(random_state=seed).set_params(**effort.mixture),
    }


#: Any fair model agrees with the mixture on which patches are likely, as contrast decides that.
_LEAST_CORRELATION = 0.1


class Entry(NamedTuple):
    """One model's result, in nats a patch."""

    #: The mean log density. Its interval is over the patches of these test images.
    score: Estimate
    #: The same with an interval over images, as have the two paired differences.
    over_images: Estimate
    over_gaussian: Estimate
    over_mixture: Estimate
    #: The wall time of `fit`. Scores that were computed elsewhere have none.
    seconds: float | None
    #: The estimated log of the model's integral, and whether it is clearly above zero.
    log_normaliser: float | None
    suspect: bool
    built_in: bool


@dataclass(frozen=True)
class Leaderboard:
    """What `leaderboard` returns.

    Attributes
    ----------
    models : dict of Entry
        By name, with the best first.
    failures : dict of str
        Why each of the other models has no score.
    cautions : list of str
        Reasons to doubt a score.
    protocol : dict
    """

    models: dict[str, Entry]
    failures: dict[str, str]
    cautions: list[str]
    protocol: dict[str, int | bool | str]
    #: The fitted built-in models.
    _fitted: dict[str, Any] = field(repr=False)


class _Scored(NamedTuple):
    scores: Array
    seconds: float | None = None
    normalisation: Normalisation | None = None
    #: Why a model of the user's could not be checked.
    unchecked: str = ""


def leaderboard(
    models: Mapping[str, DensityModel] | None = None,
    *,
    scores: Mapping[str, ArrayLike] | None = None,
    quick: bool = False,
    patches: int | None = None,
    seed: int = 0,
    offline: bool = False,
) -> Leaderboard:
    """Score density models on the BSDS300 benchmark, and check that they are normalised.

    A Gaussian, the four models of 2009, a spherical scale mixture and `PatchMixture` always take
    part. A model that fails gives a warning, and is listed in the result's `failures`.

    Parameters
    ----------
    models : dict, optional
        Unfitted objects with `fit` and `score_samples`, by name. Each is fitted in place, to an
        (n, 63) float64 array of patches from all 200 training images.
    scores : dict, optional
        Log densities of the rows of `bsds300("test", seed=seed)`, computed elsewhere, by name.
    quick : bool
        Use fewer patches and a smaller mixture. The test patches are the first 50,000.
    patches : int, optional
        The number of training patches. The default is 2,000,000, or 200,000 if quick.
    seed : int
    offline : bool
        Fetch nothing, and use the cache alone.

    Returns
    -------
    Leaderboard
    """
    models, scores = _named(models, "models"), _named(scores, "scores")
    if twice := models.keys() & scores.keys():
        raise InputError(f"{min(twice)}: a model and a set of scores both have this name")
    check_seed(seed)
    effort = QUICK if quick else FULL
    if patches is not None:
        check_count(patches, least=1000)
        effort = effort._replace(train=int(patches))
    files = photographs(offline=offline)
    train = draw(files, TRAIN_AND_VALIDATION, effort.train, seed).values
    test = draw(files, "test", effort.test, seed)

    fitted = built_in_models(effort, seed)
    ours, proposal = _score_built_in(fitted, train, test.values, effort.draws, seed)
    theirs, failures = {}, {}
    for name in [*scores, *models]:
        try:
            if name in scores:
                theirs[name] = _Scored(_given(scores[name], effort.test))
            else:
                theirs[name] = _score_model(models[name], train, test.values, proposal)
        except InputError as error:
            failures[name] = str(error)

    entries = {name: _entry(each, ours, test, built_in=False) for name, each in theirs.items()}
    for name, each in ours.items():
        while name in entries or name in failures:
            name += " (built in)"
        entries[name] = _entry(each, ours, test, built_in=True)
    protocol: dict[str, int | bool | str] = {
        "quick": bool(quick),
        "training_patches": effort.train,
        "training_patches_of_2009_models": min(effort.train, effort.rotation_patches),
        "test_patches": effort.test,
        "test_images": len(np.unique(test.labels)),
        "mixture_components": fitted["mixture"].n_components,
        "importance_draws": len(proposal.draws),
        "test_sha256": hashlib.sha256(test.values.astype("<f4", copy=False).data).hexdigest(),
    }
    for name, cause in failures.items():
        warnings.warn(f"{name} has no score: {cause}", ModelFailure, stacklevel=2)
    ranked = dict(sorted(entries.items(), key=lambda item: -item[1].score.value))
    return Leaderboard(ranked, failures, _cautions(theirs, ours["mixture"]), protocol, fitted)


class ModelFailure(UserWarning):
    """A model has no score. The command gives these warnings as errors."""


def _named(given: Mapping[str, Any] | None, argument: str) -> Mapping[str, Any]:
    if given is None:
        return {}
    if not isinstance(given, Mapping) or not all(isinstance(n, str) and n for n in given):
        raise InputError(f"{argument} must be a dict with names for keys, such as {{'mine': ...}}")
    return given


def _score_built_in(
    models: dict[str, Any], train: Array, test: Array, draws: int, seed: int
) -> tuple[dict[str, _Scored], Proposal]:
    scored = {}
    for name, model in tqdm(models.items(), unit="model", disable=None, leave=False):
        start = time.perf_counter()
        model.fit(train)
        seconds = time.perf_counter() - start
        scored[name] = _Scored(model.score_samples(test), seconds)
    # The mixture alone seldom draws where a model of independent filters has its mass.
    sources = [IndependentPixels().fit(train), *models.values()]
    others = [draws // (2 * len(models))] * len(models)
    counts, rng = [*others, draws - sum(others)], np.random.default_rng([seed, draws])
    proposal, own_scores = Proposal.pool(sources, counts, rng)
    for name, own in zip(models, own_scores[1:], strict=True):
        scored[name] = scored[name]._replace(normalisation=proposal.check(own))
    return scored, proposal


def _score_model(model: DensityModel, train: Array, test: Array, proposal: Proposal) -> _Scored:
    for method in ("fit", "score_samples"):
        if not callable(getattr(model, method, None)):
            raise InputError(f"it has no method {method}")
    if isinstance(model, type):
        raise InputError(f"it is a class; give an instance, such as {model.__name__}()")
    start = time.perf_counter()
    _call(model, "fit", train)
    seconds = time.perf_counter() - start
    scores = _log_densities(_call(model, "score_samples", test), len(test))
    try:
        at_draws = _call(model, "score_samples", proposal.draws)
        # A model may give no mass to a draw, though it must to every real patch.
        at_draws = _log_densities(at_draws, len(proposal.draws), may_vanish=True)
    except InputError as error:
        return _Scored(scores, seconds, unchecked=str(error))
    return _Scored(scores, seconds, proposal.check(at_draws))


def _call(model: DensityModel, method: str, x: Array) -> Any:
    try:
        return getattr(model, method)(x.astype(float))  # a copy, which the model may write to
    except (Exception, SystemExit) as error:
        raise InputError(f"{method} raised {type(error).__name__}: {error}") from error


def _given(values: ArrayLike, count: int) -> Array:
    """A quick run's test patches are the first of the full run's, so it takes scores for either."""
    is_full = np.shape(values := _numbers(values)) == (FULL.test,)
    return _log_densities(values, FULL.test if is_full else count)[:count]


def _numbers(values: Any) -> Array:
    try:
        array = np.asarray(values)
    except Exception as error:  # as from a tensor that still tracks its gradient
        raise InputError(f"its scores are no array: {error}") from error
    if array.dtype.kind not in "fiu":
        raise InputError(f"its scores must be real numbers, and are of type {array.dtype}")
    return array.astype(float)


def _log_densities(values: Any, count: int, *, may_vanish: bool = False) -> Array:
    scores = _numbers(values)
    if scores.shape != (count,):
        raise InputError(
            f"it must give one log density for each of {count:,} patches, and gave an array of "
            f"shape {scores.shape}"
        )
    # Beyond this a variance overflows, and the number can only be a stand-in for infinity.
    wrong = ~((scores if may_vanish else abs(scores)) < 1e100)
    if wrong.any() or np.isneginf(scores).all():
        raise InputError(
            f"{np.count_nonzero(wrong) or count:,} of its {count:,} log densities are NaN or "
            f"infinite, the first in row {wrong.argmax()}"
        )
    return scores


def _entry(scored: _Scored, ours: dict[str, _Scored], test: Windows, *, built_in: bool) -> Entry:
    log_normaliser, suspect = scored.normalisation or (None, False)
    return Entry(
        over_patches(scored.scores),
        grouped_mean(scored.scores, test.labels),
        grouped_mean(scored.scores - ours["gaussian"].scores, test.labels),
        grouped_mean(scored.scores - ours["mixture"].scores, test.labels),
        scored.seconds,
        log_normaliser,
        suspect,
        built_in,
    )


def _cautions(theirs: dict[str, _Scored], mixture: _Scored) -> list[str]:
    from scipy.stats import spearmanr

    cautions = []
    for name, (scores, seconds, normalisation, unchecked) in theirs.items():
        if unchecked:
            cautions.append(f"{name} is not checked, since on the importance draws {unchecked}.")
        if normalisation and normalisation.suspect:
            cautions.append(
                f"{name} is suspect: its density integrates to more than one, which raises its "
                f"score by about {normalisation.log_normaliser:.2f} nats. A Jacobian that is "
                "wrong by ln 8 = 2.08 is an easy mistake here."
            )
        is_given = seconds is None and np.ptp(scores) > 0
        if is_given and spearmanr(scores, mixture.scores).statistic < _LEAST_CORRELATION:
            cautions.append(
                f"{name} does not rise and fall with the mixture from patch to patch. Its scores "
                "may be for another seed, in another order, or negated."
            )
    return cautions
