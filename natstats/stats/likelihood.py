"""Held-out log-likelihoods of whitened patches, for any set of density models."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np

from natstats._base import Array, InputError
from natstats.stats.estimate import Estimate, grouped_mean


class DensityModel(Protocol):
    """Anything that fits (n, d) vectors, and then gives their log densities in nats."""

    def fit(self, X: Array, /) -> Any: ...

    def score_samples(self, X: Array, /) -> Array: ...


class Whitened(NamedTuple):
    """Training and test patches, in the coordinates that make the training patches white."""

    #: (n_train, d) and (n_test, d)
    train: Array
    test: Array
    #: (d, pixels): a centred patch times `filters.T` is its whitened vector.
    filters: Array
    #: (d, pixels): a whitened vector times `features` is a centred patch.
    features: Array


@dataclass(frozen=True)
class Scores:
    """Each model's log-likelihood of each test patch. Intervals resample the labels."""

    by_model: Mapping[str, Array]
    #: (n_test,) the image that each patch came from.
    labels: Array

    def __post_init__(self) -> None:
        if len(np.unique(self.labels)) < 2:
            raise InputError("an interval needs test patches from at least two images")

    def estimate(self, name: str) -> Estimate:
        """The mean log-likelihood, in nats a patch."""
        return grouped_mean(self.by_model[name], self.labels)

    def difference(self, name: str, other: str) -> Estimate:
        """The lead of one model over another, paired by patch and so far more precise."""
        return grouped_mean(self.by_model[name] - self.by_model[other], self.labels)


def default_models(seed: int = 0, **options: Any) -> dict[str, Any]:
    """The Gaussian and the paper's four models, unfitted. Options go to the three that rotate."""
    from sklearn.mixture import GaussianMixture

    from natstats.models import ISA, MarginalICA, MarginalPCA, TreeComponents

    options = {"refit_marginal": False, "random_state": seed, **options}
    return {
        "gaussian": GaussianMixture(init_params="random", random_state=seed),
        "pca": MarginalPCA(random_state=seed),
        "ica": MarginalICA(**options),
        "isa": ISA(**options),
        "tree": TreeComponents(**options),
    }


def whiten(train: Array, test: Array, n_components: int) -> Whitened:
    """Keep the leading principal components of the (n, pixels) training patches alone."""
    from sklearn.decomposition import PCA

    n, pixels = train.shape
    if not 1 <= n_components < min(n, pixels):
        raise InputError(
            f"{n} mean-removed patches of {pixels} pixels allow 1 to {min(n, pixels) - 1} "
            f"components, not {n_components}"
        )
    with np.errstate(invalid="ignore"):  # Constant patches have no variance to share out.
        pca = PCA(n_components, svd_solver="covariance_eigh").fit(train.astype(float))
    spread = np.sqrt(pca.explained_variance_)[:, None]
    rank = np.count_nonzero(spread > 1e-6 * spread[0])
    if rank < n_components:
        raise InputError(
            f"the training patches vary in only {rank} directions, too few for {n_components} "
            "components: keep fewer, or use images with more detail"
        )
    filters = pca.components_ / spread
    white = [((x - pca.mean_) @ filters.T).astype(np.float32) for x in (train, test)]
    return Whitened(white[0], white[1], filters, pca.components_ * spread)


def held_out(model: DensityModel, data: Whitened) -> Array:
    """Fit the model in place on the training vectors, and score each test vector."""
    # Copies, since another's model may write to its input.
    model.fit(data.train.astype(float))
    scores = np.asarray(model.score_samples(data.test.astype(float)), float)
    if scores.shape != (len(data.test),) or not np.isfinite(scores).all():
        raise InputError(
            f"{type(model).__name__}.score_samples must give one finite log density for each of "
            f"the {len(data.test)} rows, and gave an array of shape {scores.shape} with "
            f"{np.count_nonzero(~np.isfinite(scores))} non-finite values"
        )
    return scores


def score_models(
    train: Array,
    test: Array,
    labels: Array,
    models: Mapping[str, DensityModel],
    *,
    n_components: int,
) -> Scores:
    """Whiten, fit each model in place, and score the test patches.

    Parameters
    ----------
    train, test : (n_train, pixels) and (n_test, pixels) arrays
        Mean-removed patches.
    labels : (n_test,) array
        The image that each test patch came from.
    models : mapping
        By name, any objects with `fit` and `score_samples`, such as `default_models()`.
    n_components : int
        The dimension of the whitened vectors, whose density is what is scored.
    """
    by_model: dict[str, Array] = {}
    scores = Scores(by_model, labels)  # Refuses the labels before any time is spent on fitting.
    data = whiten(train, test, n_components)
    by_model.update((name, held_out(model, data)) for name, model in models.items())
    return scores
