"""Held-out log-likelihoods of whitened patches."""

from typing import Any, NamedTuple, Protocol, Self

import numpy as np

from natstats._base import Array, InputError, naming
from natstats.images.sampling import Windows
from natstats.reference.mixture import Mixture
from natstats.reference.numerics import in_chunks, pooled
from natstats.reference.tree import Density
from natstats.stats.density_check import Normalisation, check_density, log_densities, proposal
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
        from natstats.models import ISA, MarginalICA, MarginalPCA, TreeComponents

        # Any other model gets copies in float64, since it may write to its input.
        is_ours = type(model) in (MarginalPCA, MarginalICA, ISA, TreeComponents)
        model.fit(self.train if is_ours else self.train.astype(float))
        scores = model.score_samples(self.test if is_ours else self.test.astype(float))
        with naming(f"{type(model).__name__}.score_samples"):
            return Fit(model, log_densities(scores, len(self.test)))

    def check(self, fit: Fit, seed: int) -> Normalisation:
        """Whether a fitted model is a density. InputError if its rows depend on each other."""
        from natstats.models import MarginalPCA

        sources = [m.fit(self.train) for m in (Spherical(1), Spherical(16), MarginalPCA())]
        each = min(30_000, 4_000_000 // self.train.shape[1])
        reach = proposal(sources, [each] * len(sources), np.random.default_rng(seed))
        return check_density(fit.model, self.test, fit.scores, reach)

    def mean(self, scores: Array) -> Estimate:
        """The mean of scores, or of paired differences. Its interval resamples the images."""
        return grouped_mean(scores, self.labels)


class Spherical:
    """One scale mixture on the whole white vector. With a single scale it is the Gaussian."""

    def __init__(self, n_scales: int) -> None:
        self.n_scales = n_scales

    def fit(self, x: Array) -> Self:
        energies = pooled(np.square(x).sum(axis=1, dtype=float))
        self.dim_ = x.shape[1]
        self.mixture_ = Mixture.fit(*energies, n_scales=self.n_scales, dim=self.dim_)
        return self

    def score_samples(self, x: Array) -> Array:
        return self.mixture_.log_density(np.square(x).sum(axis=1), self.dim_)

    def sample(self, n: int, *, random_state: np.random.Generator) -> Array:
        variances = random_state.choice(self.mixture_.variances, (n, 1), p=self.mixture_.weights)
        return np.sqrt(variances) * random_state.standard_normal((n, self.dim_))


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


#: A direction with less than this share of the largest deviation holds only float32's rounding.
_LEAST_SPREAD = 1e-6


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
    rank = np.count_nonzero(spread > _LEAST_SPREAD * spread[0])
    if rank < n_components:
        raise InputError(
            f"the training patches vary in only {rank} directions, too few for {n_components} "
            "components: keep fewer, or use images with more detail"
        )
    filters = pca.components_ / spread

    def whitened(values: Array) -> Array:
        return ((values - pca.mean_) @ filters.T).astype(np.float32)

    white = [in_chunks(whitened, x.values, 1000) for x in (train, test)]
    return HeldOut(white[0], white[1], train.labels, test.labels, filters, pca.components_ * spread)


def marginal_of(outputs: Array) -> Mixture:
    """The paper's mixture of 16 scales, fitted to all of these outputs."""
    return Mixture.fit(*pooled(np.square(outputs, dtype=float)), n_scales=16)


#: A learner is clearly worse than another if it is so many nats a dimension below. Solvers that
#: reach the same optimum differ by less, and ICA leads PCA by about six times as much.
CLEARLY_WORSE = 0.01


def held_out_score(rotation: Array, edges: Array, beta: Array, train: Array, test: Array) -> float:
    """The mean log density of `test` under a learner's parameters, and a marginal that we fit."""
    density = Density(marginal_of(train @ rotation.T), edges, beta)
    return float(density.log_density(test @ rotation.T).mean())
