"""Scoring any density model on the benchmark, beside the built-in ones."""

import hashlib
import time
import warnings
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from operator import length_hint
from types import SimpleNamespace
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from natstats._base import (
    Array,
    InputError,
    check_seed,
    naming,
    one_blas_thread,
    progress,
    thread_count,
    tracked,
)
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
from natstats.stats import Estimate, grouped_mean
from natstats.stats.density_check import (
    Normalisation,
    call,
    check_density,
    judge,
    log_densities,
    proposal,
)
from natstats.stats.likelihood import DensityModel, Spherical, default_models, whiten


class Effort(NamedTuple):
    """The sizes of a run."""

    train: int
    test: int
    #: How many of the training patches the four models of 2009 are fitted to.
    rotation_patches: int
    #: PatchMixture's parameters, where they are not its defaults.
    mixture: dict[str, int]


FULL = Effort(SIZES["train"], SIZES["test"], 100_000, {})
QUICK = Effort(200_000, 50_000, 20_000, {"n_components": 40, "n_iter": 25})
#: The importance samples of the normalisation check.
DRAWS = 100_000
#: A Gaussian and one scale mixture have few parameters, so they take at most these.
_SPHERICAL_PATCHES = 500_000


def independent_pixels(x: Array) -> Any:
    """The Gaussian with a diagonal covariance, far from every model that knows about images."""
    variances = np.einsum("ij,ij->j", x, x, dtype=float) / len(x)
    log_height = -np.log(2 * np.pi * variances).sum() / 2
    return SimpleNamespace(
        score_samples=lambda x: log_height - np.einsum("ij,ij,j->i", x, x, 1 / variances) / 2,
        sample=lambda n, random_state: variances**0.5 * random_state.standard_normal((n, PIXELS)),
    )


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
    del of_2009["gaussian"]
    return {
        "gaussian": OnPixels(Spherical(1), _SPHERICAL_PATCHES),
        **{name: OnPixels(model, effort.rotation_patches) for name, model in of_2009.items()},
        "spherical": OnPixels(Spherical(16), _SPHERICAL_PATCHES),
        "mixture": PatchMixture(random_state=seed).set_params(**effort.mixture),
    }


#: Any fair model agrees with the mixture on which patches are likely, as contrast decides that.
_LEAST_CORRELATION = 0.1
#: No density in nats leads the best built-in model by so much on a quarter of the patches. A better
#: mixture's lead there is 4 nats, and that of a mere Gaussian in bits is over 30.
_MOST_LEAD = 25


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
    #: What the check of its density found.
    normalisation: Normalisation
    built_in: bool
    #: Its place, from 1. A model that is suspect, or could not be checked, has none.
    rank: int | None = None

    @property
    def log_normaliser(self) -> float | None:
        return self.normalisation.log_normaliser

    @property
    def suspect(self) -> bool:
        return self.normalisation.suspect


@dataclass(frozen=True)
class Leaderboard:
    """What `leaderboard` returns."""

    #: By name. The ranked ones come first, from the best down, and the suspect ones last.
    models: dict[str, Entry]
    #: Why each of the other models has no score, and why some have no rank.
    failures: dict[str, str]
    cautions: list[str]
    protocol: dict[str, int | bool | str]


def leaderboard(
    models: Mapping[str, DensityModel] | None = None,
    *,
    scores: Mapping[str, ArrayLike] | None = None,
    quick: bool = False,
    patches: int | None = None,
    seed: int = 0,
    offline: bool = False,
) -> Leaderboard:
    """Score density models on the BSDS300 benchmark, and rank those that pass as normalised.

    A Gaussian, the four models of 2009, a spherical scale mixture and `PatchMixture` always take
    part. A model that fails gives a warning, and is listed in the result's `failures`.

    Parameters
    ----------
    models : dict, optional
        Unfitted objects with `fit` and `score_samples`, by name. Each is fitted in place, to an
        (n, 63) float64 array of patches from all 200 training images.
    scores : dict, optional
        Log densities of the rows of `bsds300("test", seed=seed)`, computed elsewhere, by name. They
        cannot be checked, and so get no rank.
    quick : bool
        Use fewer patches and a smaller mixture. The test patches are the first 50,000.
    patches : int, optional
        The number of training patches. The default is 2,000,000, or 200,000 if quick.
    seed : int
    offline : bool
        Fetch nothing, and use the cache alone.
    """
    models, scores = _named(models, "models"), _named(scores, "scores")
    if twice := models.keys() & scores.keys():
        raise InputError(f"{min(twice)}: a model and a set of scores both have this name")
    check_seed(seed)
    effort = QUICK if quick else FULL
    if patches is not None:
        check_count(patches, least=1000)
        effort = effort._replace(train=int(patches))
    given = {name: _given(name, values, effort.test) for name, values in scores.items()}
    files = photographs(offline=offline)
    with progress("drawing patches"):
        train = draw(files, TRAIN_AND_VALIDATION, effort.train, seed).values
        test = draw(files, "test", effort.test, seed)

    fitted, seconds, ours = built_in_models(effort, seed), {}, {}
    for name, model in tracked(fitted.items(), "fitting", "model"):
        start = time.perf_counter()
        model.fit(train)
        seconds[name], ours[name] = time.perf_counter() - start, model.score_samples(test.values)
    # The mixture alone seldom draws where a model of independent filters has its mass.
    sources = [independent_pixels(train), *fitted.values()]
    counts, rng = [DRAWS // (2 * len(fitted))] * len(fitted), np.random.default_rng([seed, DRAWS])
    with progress("sampling the models"):
        draws, densities = reach = proposal(sources, [*counts, DRAWS - sum(counts)], rng)

    def entry(scores: Array, seconds: float | None, found: Normalisation, built_in: bool) -> Entry:
        return Entry(
            over_patches(scores),
            grouped_mean(scores, test.labels),
            grouped_mean(scores - ours["gaussian"], test.labels),
            grouped_mean(scores - ours["mixture"], test.labels),
            seconds,
            found,
            built_in,
            None if found.reason else 1,  # `_ranked` gives it its place
        )

    entries, failures, cautions = {}, {}, []
    for name in tracked([*given, *models], "scoring yours", "model"):
        try:
            if name in given:
                taken, own, found = None, given[name], _judge_given(given[name], ours)
            else:
                taken, own = _score_model(models[name], train, test.values)
                found = check_density(models[name], test.values, own, reach)
        except InputError as error:
            failures[name] = str(error)
            warnings.warn(f"{name} has no score: {error}", stacklevel=2)
            continue
        entries[name] = entry(own, taken, found, False)
        cautions += [f"{name} is {found.status}: {found.reason}"] if found.reason else []
    for name, model in tracked(fitted.items(), "checking", "model"):
        label, found = name, judge(model.score_samples(draws) - densities)
        while label in entries or label in failures:
            label += " (built in)"
        entries[label] = entry(ours[name], seconds[name], found, True)
    protocol: dict[str, int | bool | str] = {
        "quick": bool(quick),
        "training_patches": effort.train,
        "training_patches_of_2009_models": min(effort.train, effort.rotation_patches),
        "test_patches": effort.test,
        "test_images": len(np.unique(test.labels)),
        "mixture_components": fitted["mixture"].n_components,
        "importance_draws": len(draws),
        "test_sha256": hashlib.sha256(test.values.astype("<f4", copy=False).data).hexdigest(),
    }
    return Leaderboard(_ranked(entries), failures, cautions, protocol)


def _named(given: Mapping[str, Any] | None, argument: str) -> Mapping[str, Any]:
    if given is None:
        return {}
    if not isinstance(given, Mapping) or not all(isinstance(n, str) and n for n in given):
        raise InputError(f"{argument} must be a dict with names for keys, such as {{'mine': ...}}")
    return given


def _score_model(model: DensityModel, train: Array, test: Array) -> tuple[float, Array]:
    """The seconds that a user's model takes to fit, and its scores."""
    for method in ("fit", "score_samples"):
        if not callable(getattr(model, method, None)):
            raise InputError(f"it has no method {method}")
    if isinstance(model, type):
        raise InputError(f"it is a class; give an instance, such as {model.__name__}()")
    start = time.perf_counter()
    call(model, "fit", train)
    seconds = time.perf_counter() - start
    return seconds, log_densities(call(model, "score_samples", test), len(test))


def _given(name: str, values: Any, count: int) -> Array:
    """A quick run's test patches are the first of the full run's, so it takes scores for either."""
    is_full = length_hint(values) == FULL.test
    with naming(name):
        scores = log_densities(values, FULL.test if is_full else count)[:count]
        if np.ptp(scores) <= 1e-6 * abs(scores).max():
            raise InputError("its scores are all the same, so they are no log densities")
    return scores


def _judge_given(scores: Array, ours: dict[str, Array]) -> Normalisation:
    """Refuse scores that are plainly no log densities in nats. No others can be checked."""
    from scipy.stats import spearmanr

    correlation = spearmanr(scores, ours["mixture"]).statistic
    if correlation < -_LEAST_CORRELATION:
        raise InputError("its scores fall where the mixture's rise: are they negated?")
    lead = np.quantile(scores - np.max(list(ours.values()), axis=0), 0.75)
    if correlation >= _LEAST_CORRELATION and lead > _MOST_LEAD:
        raise InputError(
            f"it leads every built-in model by {lead:.0f} or more on a quarter of the patches, as "
            "no density in nats can. If its scores are in bits, multiply them by ln 2"
        )
    reason = "scores alone cannot be checked for normalisation."
    if correlation < _LEAST_CORRELATION:
        reason += (
            " It does not rise and fall with the mixture from patch to patch, so its scores may "
            "be for another seed, or in another order."
        )
    return Normalisation(None, False, reason)


def _ranked(entries: dict[str, Entry]) -> dict[str, Entry]:
    order = sorted(entries.items(), key=lambda x: (x[1].suspect, x[1].rank is None, -x[1].score[0]))
    return {
        name: entry if entry.rank is None else entry._replace(rank=place)
        for place, (name, entry) in enumerate(order, 1)
    }
