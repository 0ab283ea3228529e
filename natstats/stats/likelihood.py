"""Held-out log-likelihoods of whitened patches, for any set of density models."""

from typing import Any, NamedTuple, Protocol

import numpy as np

from natstats._base import Array, InputError
from natstats.images.sampling import Windows
from natstats.stats.estimate import Estimate, grouped_mean


class DensityModel(Protocol):
    """Anything that fits (n, d) vectors, and then gives their log densities in nats."""

    def fit(self, X: Array, /) -> Any: ...

    def score_samples(self, X: Array, /) -> Array: ...


class Fit(NamedTuple):
    """A fitted model, and its (n_test,) log-likelihoods of the test vectors."""

    model: Any
    scores: Array


class HeldOut(NamedTuple):
    """Training and test patches, in the coordinates that make the training patches white."""

    #: (n_train, d) and (n_test, d)
    train: Array
    test: Array
    #: The image that each patch came from.
    train_labels: Array
    labels: Array
    #: (d, pixels): a centred patch times `filters.T` is its whitened vector.
    filters: Array
    #: (d, pixels): a whitened vector times `features` is a centred patch.
    features: Array

    def fit(self, model: DensityModel) -> Fit:
        """Fit the model in place on the training vectors, and score each test vector."""
        # Copies, since a user's model may write to its input.
        model.fit(self.train.astype(float))
        scores = np.asarray(model.score_samples(self.test.astype(float)), float)
        if scores.shape != (len(self.test),) or not np.isfinite(scores).all():
            raise InputError(
                f"{type(model).__name__}.score_samples must give one finite log density for each "
                f"of the {len(self.test)} rows, and gave an array of shape {scores.shape} with "
                f"{np.count_nonzero(~np.isfinite(scores))} non-finite values"
            )
        return Fit(model, scores)

    def mean(self, scores: Array) -> Estimate:
        """The mean of scores, or of paired differences. Its interval resamples the images."""
        return grouped_mean(scores, self.labels)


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


def whiten(train: Windows, test: Windows, n_components: int) -> HeldOut:
    """Keep the leading principal components of the (n, pixels) training patches alone."""
    from sklearn.decomposition import PCA

    n, pixels = train.values.shape
    if not 1 <= n_components < min(n, pixels):
        raise InputError(
            f"{n} mean-removed patches of {pixels} pixels allow 1 to {min(n, pixels) - 1} "
            f"components, not {n_components}"
        )
    with np.errstate(invalid="ignore"):  # Constant patches have no variance to share out.
        pca = PCA(n_components, svd_solver="covariance_eigh").fit(train.values.astype(float))
    spread = np.sqrt(pca.explained_variance_)[:, None]
    rank = np.count_nonzero(spread > 1e-6 * spread[0])
    if rank < n_components:
        raise InputError(
            f"the training patches vary in only {rank} directions, too few for {n_components} "
            "components: keep fewer, or use images with more detail"
        )
    filters = pca.components_ / spread
    white = [((x.values - pca.mean_) @ filters.T).astype(np.float32) for x in (train, test)]
    return HeldOut(white[0], white[1], train.labels, test.labels, filters, pca.components_ * spread)
