"""The one model behind the four estimators: a rotation, then a density on a forest."""

import warnings
from numbers import Integral, Real
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import (
    BaseEstimator,
    ClassNamePrefixFeaturesOutMixin,
    DensityMixin,
    TransformerMixin,
)
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_array, check_is_fitted
from tqdm import tqdm

from natstats._base import Array, InputError, PathLike
from natstats._blas import one_blas_thread
from natstats._implementation.training import energies, log_density
from natstats.models import _file
from natstats.models._checks import check_training_data, checked_vectors
from natstats.models._solvers import SOLVERS
from natstats.models._structure import Structure, fit_density, regroup
from natstats.reference.learning import orthonormalise
from natstats.reference.mixture import Mixture
from natstats.reference.tree import Density

Seed = int | np.random.Generator | np.random.RandomState | None


class Model(ClassNamePrefixFeaturesOutMixin, TransformerMixin, DensityMixin, BaseEstimator):
    """Scoring, sampling and files. As it stands it fits the marginal and does not rotate."""

    def __init__(self, *, n_scales: int = 16, random_state: Seed = None) -> None:
        self.n_scales = n_scales
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: None = None) -> Self:
        """Fit to X, of shape (n_samples, n_features), which should be centred and white."""
        self._fit(X)
        if not self.converged_:
            warnings.warn(
                f"{type(self).__name__} has not converged after {self.n_iter_} rounds: "
                "raise max_iter or tol",
                ConvergenceWarning,
                stacklevel=2,
            )
        return self

    def _fit(self, X: ArrayLike) -> None:
        _require("n_scales", self.n_scales, Integral, 1)
        x = checked_vectors(self, X, reset=True)
        with one_blas_thread():
            check_training_data(x)
            x = np.ascontiguousarray(x, np.float32)
            start = Density(Mixture.fit(*energies(x), n_scales=self.n_scales))
            self.components_, density, history, self.converged_ = self._learn(x, start)
        (self.weights_, self.variances_), self.edges_, self.beta_ = density
        self.history_, self.n_iter_ = np.array(history), len(history) - 1

    def _learn(self, x: Array, start: Density) -> tuple[Array, Density, list[float], bool]:
        energy, counts = energies(x)
        likelihood = start.mixture.log_density(energy) @ counts / len(x)
        return np.eye(x.shape[1]), start, [likelihood], True

    def transform(self, X: ArrayLike) -> Array:
        """The filter outputs, of shape (n_samples, n_features)."""
        return checked_vectors(self, X, reset=False) @ self.components_.T

    def inverse_transform(self, X: ArrayLike) -> Array:
        """The vectors that have these filter outputs, of shape (n_samples, n_features)."""
        check_is_fitted(self)
        return check_array(X) @ self.components_

    def score_samples(self, X: ArrayLike) -> Array:
        """The exact log density of each row of X in nats, of shape (n_samples,)."""
        # Beyond this the square overflows, so the score stays at about -1e280.
        x = np.clip(checked_vectors(self, X, reset=False), -1e140, 1e140, dtype=float)
        return log_density(self._density, x @ self.components_.T)

    def score(self, X: ArrayLike, y: None = None) -> float:
        """The mean log density of the rows of X, in nats."""
        return float(self.score_samples(X).mean())

    def sample(self, n_samples: int = 1, *, random_state: Seed = None) -> Array:
        """Exact samples, of shape (n_samples, n_features). The seed defaults to the model's."""
        check_is_fitted(self)
        _require("n_samples", n_samples, Integral, 1)
        rng = _generator(self.random_state if random_state is None else random_state)
        return self._density.sample(n_samples, self.n_features_in_, rng) @ self.components_

    def save(self, path: PathLike) -> None:
        """Write the fitted model to exactly this path, as an .npz file."""
        check_is_fitted(self)
        _file.write(path, self)

    @classmethod
    def load(cls, path: PathLike) -> Self:
        """Read a model of this class that `save` wrote."""
        return _file.read(path, cls)

    @property
    def _density(self) -> Density:
        return Density(Mixture(self.weights_, self.variances_), self.edges_, self.beta_)

    @property
    def _n_features_out(self) -> int:
        return len(self.components_)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "components_")


class RotatedModel(Model):
    """Alternates between climbing over rotations and refitting the density."""

    _structure: ClassVar[Structure]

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
        super().__init__(n_scales=n_scales, random_state=random_state)
        self.refit_marginal = refit_marginal
        self.solver = solver
        self.w_init = w_init
        self.max_iter = max_iter
        self.tol = tol
        self.verbose = verbose

    def _learn(self, x: Array, start: Density) -> tuple[Array, Density, list[float], bool]:
        _require("max_iter", self.max_iter, Integral, 0)
        _require("tol", self.tol, Real, 0)
        if self.solver not in list(SOLVERS):
            raise InputError(f"solver must be 'fast' or 'paper', not {self.solver!r}")
        rng = _generator(self.random_state)
        rotation = self._start(x.shape[1], rng)
        x = x[rng.permutation(len(x))]
        solver = SOLVERS[self.solver](x, rng, self.tol * x.shape[1])
        history: list[float] = []

        def refit(previous: Density) -> Density:
            y = rotation.astype(np.float32) @ x.T
            density, likelihood = fit_density(
                y, self._structure, previous, refit_marginal=self.refit_marginal
            )
            history.append(likelihood)
            return density

        density = refit(start)
        with tqdm(desc=type(self).__name__, unit=" rounds", disable=not self.verbose) as progress:
            for _ in range(self.max_iter):
                if self._structure == "pairs" and self.solver == "fast":
                    rotation = rotation[regroup(rotation.astype(np.float32) @ x[:10_000].T)]
                rotation = solver.climb(rotation, density)
                density = refit(density)
                progress.set_postfix_str(f"{history[-1]:.3f} nats", refresh=False)
                progress.update()
                if solver.finished(history):
                    break
        return rotation, density, history, solver.converged(history)

    def _start(self, d: int, rng: np.random.Generator) -> Array:
        start = rng.standard_normal((d, d)) if self.w_init is None else np.asarray(self.w_init)
        if start.shape != (d, d) or not np.isfinite(start).all():
            raise InputError(f"w_init must be a finite ({d}, {d}) array, with one filter a row")
        return orthonormalise(start.astype(float))


def _generator(seed: Seed) -> np.random.Generator:
    if isinstance(seed, np.random.RandomState):
        seed = seed.randint(2**31 - 1)
    return np.random.default_rng(seed)


def _require(name: str, value: Any, kind: type, least: int) -> None:
    if not isinstance(value, kind) or not least <= value:  # type: ignore[operator]
        noun = "an integer" if kind is Integral else "a number"
        raise InputError(f"{name} must be {noun} of at least {least}, not {value!r}")
