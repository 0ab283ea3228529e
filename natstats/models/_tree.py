"""The four estimators of 2009. Each is a rotation, and then a density on a forest."""

import warnings
from numbers import Integral, Real
from typing import ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_array, check_is_fitted
from tqdm import tqdm

from natstats._base import Array, InputError
from natstats._fast import energies, log_density
from natstats.models._model import Model, Seed, generator, require
from natstats.models._solvers import (
    STAGES,
    Structure,
    fast_round,
    fit_density,
    fit_marginal,
    paper_round,
    regroup,
)
from natstats.reference.learning import BATCH, mini_batches, orthonormalise
from natstats.reference.mixture import Mixture
from natstats.reference.numerics import in_chunks
from natstats.reference.tree import Density, is_forest

WHITEN = "centre and whiten it first, for instance with sklearn.decomposition.PCA(whiten=True)"


class TreeComponents(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Model):
    """Orthogonal filters whose outputs depend on each other along a learned tree.

    A normalised density of whitened vectors, after Zoran and Weiss (2009). The other three
    models of that paper are its special cases.

    Parameters
    ----------
    n_scales : int
        The number of Gaussians in the scale mixture that all the outputs share.
    refit_marginal : bool
        Refit that mixture to the outputs after each round. If False it is fitted once, to the
        coordinates of X, as in the paper's protocol.
    solver : {"fast", "paper"}
        "paper" is the published recipe. It always runs `max_iter` rounds of 500 batches of 10.
    w_init : (n_features, n_features) array or None
        The filters to start from, one a row. They are orthonormalised. Random by default.
    max_iter : int
        The most rounds of ascent. The tree and betas are refitted after each; 0 fits only those.
    tol : float
        A round that gains fewer nats a feature than this has stalled.
    verbose : bool
        Show progress on standard error.
    random_state : int, Generator, RandomState or None
        Seeds the start, the batches and `sample`.

    Attributes
    ----------
    components_ : (n_features, n_features) array
        An orthogonal matrix with one filter a row.
    edges_ : (n_edges, 2) array
        Parent and child, ancestors first. The choice of root does not affect the density.
    beta_ : (n_edges,) array
        Each edge's dependence, from 0 (independent) to 1 (isotropic).
    weights_, variances_ : (n_scales,) arrays
        The scale mixture.
    history_ : (n_iter_ + 1,) array
        The mean training log-likelihood at the start and after each round, from binned outputs.
    n_iter_ : int
    converged_ : bool
    """

    _structure: ClassVar[Structure] = "tree"
    _stored = ("components", "weights", "variances", "edges", "beta", "history", "converged")

    def __init__(
        self,
        *,
        n_scales: int = 16,
        refit_marginal: bool = True,
        solver: str = "fast",
        w_init: ArrayLike | None = None,
        max_iter: int = 50,
        tol: float = 2e-3,
        verbose: bool = False,
        random_state: Seed = None,
    ) -> None:
        self.n_scales = n_scales
        self.refit_marginal = refit_marginal
        self.solver = solver
        self.w_init = w_init
        self.max_iter = max_iter
        self.tol = tol
        self.verbose = verbose
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: None = None) -> Self:
        """Fit to centred, white X of shape (n_samples, n_features). A failure changes nothing."""
        super().fit(X)
        if not self.converged_:
            message = f"{type(self).__name__} has not converged after {self.n_iter_} rounds"
            warnings.warn(f"{message}: raise max_iter or tol", ConvergenceWarning, stacklevel=2)
        return self

    def transform(self, X: ArrayLike) -> Array:
        """The filter outputs, of shape (n_samples, n_features)."""
        return in_chunks(lambda some: some @ self.components_.T, self._vectors(X))

    def inverse_transform(self, X: ArrayLike) -> Array:
        """The vectors that have these filter outputs, of shape (n_samples, n_features)."""
        check_is_fitted(self)
        return check_array(X) @ self.components_

    def _train(self, x: Array) -> None:
        require("n_scales", self.n_scales, Integral, 1, 1000)
        _check_training_data(x)
        x = np.ascontiguousarray(x, np.float32)
        start = Density(fit_marginal(x, self.n_scales))
        self.components_, density, history, self.converged_ = self._learn(x, start)
        (self.weights_, self.variances_), self.edges_, self.beta_ = density
        self.history_, self.n_iter_ = np.array(history), len(history) - 1

    def _learn(self, x: Array, start: Density) -> tuple[Array, Density, list[float], bool]:
        """Alternate between climbing over rotations and refitting the density."""
        require("max_iter", self.max_iter, Integral, 0)
        require("tol", self.tol, Real, 0)
        if self.solver not in ("fast", "paper"):
            raise InputError(f"solver must be 'fast' or 'paper', not {self.solver!r}")
        rng, is_fast, tol = generator(self.random_state), self.solver == "fast", self.tol * len(x.T)
        rotation = self._start(x.shape[1], rng)
        x = x[rng.permutation(len(x))]
        batches, stage, history = mini_batches(x, 1500 if is_fast else BATCH, rng), 0, []
        outputs = np.empty(x.T.shape, np.float32)

        def refit(previous: Density) -> Density:
            density, likelihood = fit_density(
                np.matmul(rotation.astype(np.float32), x.T, out=outputs),
                self._structure,
                previous,
                refit_marginal=self.refit_marginal,
            )
            history.append(likelihood)
            return density

        density = refit(start)
        with tqdm(desc=type(self).__name__, unit=" rounds", disable=not self.verbose) as progress:
            while len(history) <= self.max_iter and stage < len(STAGES):
                if is_fast and self._structure == "pairs":
                    rotation = rotation[regroup(rotation.astype(np.float32) @ x[:10_000].T)]
                if is_fast:
                    rotation = fast_round(rotation, density, batches, *STAGES[stage])
                else:
                    rotation = paper_round(rotation, density, batches)
                density = refit(density)
                if is_fast and history[-1] - history[-2] < tol:
                    stage += 1
                progress.set_postfix_str(f"{history[-1]:.3f} nats", refresh=False)
                progress.update()
        # The paper's solver has converged if the whole last half of its run has stalled.
        has_stalled = len(history) > 1 and history[-1] - history[(len(history) - 1) // 2] < tol
        return rotation, density, history, stage == len(STAGES) if is_fast else has_stalled

    def _start(self, d: int, rng: np.random.Generator) -> Array:
        start = rng.standard_normal((d, d)) if self.w_init is None else np.asarray(self.w_init)
        if start.shape != (d, d) or not np.isfinite(start).all():
            raise InputError(f"w_init must be a finite ({d}, {d}) array, with one filter a row")
        return orthonormalise(start.astype(float))

    def _log_density(self, x: Array) -> Array:
        def score(some: Array) -> Array:
            # Beyond this the square overflows, so the score stays at about -1e280.
            y = some.clip(-1e140, 1e140, dtype=float) @ self.components_.T
            return log_density(self._density, y)

        return in_chunks(score, x)

    def _sample(self, n: int, rng: np.random.Generator) -> Array:
        return self._density.sample(n, self.n_features_in_, rng) @ self.components_

    def _restore(self) -> None:
        if not _is_density(self.components_, self._density):
            raise ValueError("its arrays do not form a normalised density")
        if self.history_.dtype.kind != "f" or self.history_.ndim != 1 or not len(self.history_):
            raise ValueError("its history is no list of log-likelihoods")
        self.n_features_in_, self.n_iter_ = len(self.components_), len(self.history_) - 1
        self.converged_ = bool(self.converged_)

    @property
    def _density(self) -> Density:
        return Density(Mixture(self.weights_, self.variances_), self.edges_, self.beta_)

    @property
    def _n_features_out(self) -> int:
        return len(self.components_)


class MarginalICA(TreeComponents):
    """Independent component analysis by maximum likelihood, with a learned marginal.

    It has the parameters and attributes of `TreeComponents`, and no edges.
    """

    _structure = "none"


class ISA(TreeComponents):
    """Independent subspace analysis: filters 2k and 2k + 1 form an isotropic pair, with beta = 1.

    An odd last filter stands alone. It has the parameters and attributes of `TreeComponents`.
    """

    _structure = "pairs"


class MarginalPCA(TreeComponents):
    """Independent coordinates that share a mixture of `n_scales` Gaussians, with no rotation.

    After `PCA(whiten=True)` they are the principal components. The fit is deterministic, and
    `random_state` seeds `sample`. It has the attributes of `TreeComponents`.
    """

    def __init__(self, *, n_scales: int = 16, random_state: Seed = None) -> None:
        self.n_scales = n_scales
        self.random_state = random_state

    def _learn(self, x: Array, start: Density) -> tuple[Array, Density, list[float], bool]:
        energy, counts = energies(x)
        likelihood = start.mixture.log_density(energy) @ counts / len(x)
        return np.eye(x.shape[1]), start, [likelihood], True


def fit_quietly(model: TreeComponents, X: ArrayLike) -> TreeComponents:
    """Fit with no ConvergenceWarning, for a fit that is cut short on purpose."""
    return Model.fit(model, X)


#: Training is in float32 with a floor on the variances, so data beyond this scale cannot be fitted.
_MOST_SCALE = 1e6
#: Heavy tails widen the spread of a white sample's second moments, but not by this factor.
_NOT_WHITE = 2


def _check_training_data(x: Array) -> None:
    """Refuse (n, d) data that cannot be fitted, and warn if it is far from white."""
    n, d = x.shape
    if n <= d:
        raise InputError(
            f"X has {n} sample(s) of {d} feature(s): give more samples than features, and "
            "preferably a hundred times as many, or keep fewer components"
        )
    largest = max(x.max(), -x.min())
    if not 1 / _MOST_SCALE < largest < _MOST_SCALE:
        raise InputError(f"X is far from white, with a largest magnitude of {largest:g}: {WHITEN}")
    moments = np.linalg.eigvalsh((x.T @ x).astype(float) / n)
    rank = np.count_nonzero(moments > moments[-1] * max(1e-12, 10 * np.finfo(x.dtype).eps))
    if rank < d:
        raise InputError(
            f"X has rank {rank} in {d} dimensions, so it has no density there (removing each "
            f"patch's mean costs one): reduce it with PCA(n_components={rank}, whiten=True)"
        )
    # Even white data has sample eigenvalues out to (1 +- sqrt(d / n))^2.
    chance = np.sqrt(d / n)
    if moments[0] < (1 - chance) ** 2 / _NOT_WHITE or moments[-1] > _NOT_WHITE * (1 + chance) ** 2:
        warnings.warn(
            f"X is far from white: its second moments run from {moments[0]:.3g} to "
            f"{moments[-1]:.3g}, and the model can only rotate. To get a good fit, {WHITEN}",
            stacklevel=5,
        )


def _is_density(rotation: Array, density: Density) -> bool:
    (weights, variances), edges, beta = density
    d = len(rotation)
    return bool(
        d > 0
        and all(array.dtype.kind == "f" for array in (rotation, weights, variances, beta))
        and rotation.shape == (d, d)
        and np.all(abs(rotation) < 2)
        and np.allclose(rotation @ rotation.T, np.eye(d))
        and weights.shape == variances.shape == (len(weights),)
        and np.all((weights > 0) & (weights <= 1) & (variances > 1e-100) & np.isfinite(variances))
        and abs(weights.sum() - 1) < 1e-9
        and edges.shape == (*beta.shape, 2) == (len(beta), 2)
        and edges.dtype.kind == "i"
        and np.all((beta >= 0) & (beta <= 1))
        and is_forest(edges, d)
    )
