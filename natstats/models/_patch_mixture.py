"""The mixture of full-covariance components that Zoran and Weiss turned to after the tree."""

from concurrent.futures import ThreadPoolExecutor
from math import isqrt
from numbers import Integral
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, DensityMixin
from sklearn.utils.validation import check_is_fitted

from natstats._base import Array, InputError, PathLike, thread_count
from natstats._blas import one_blas_thread
from natstats.models import _file
from natstats.models._checks import checked_vectors, second_moments
from natstats.models._elliptical import Elliptical
from natstats.models._model import Seed, _generator, _require
from natstats.models._stepwise import stepwise_em, white_frame


class PatchMixture(DensityMixin, BaseEstimator):
    """A mixture of zero-mean Gaussians with full covariances, fitted by stepwise EM.

    It takes patches as they are, with no whitening. A patch that has lost its mean must also lose
    one pixel, or it has no density. A component's variance in any direction is at least a millionth
    of its mean variance, in coordinates that make all the data white.

    Parameters
    ----------
    n_components : int
    heavy_tails : bool
        Make each component a Student's t, which is a scale mixture of its Gaussian.
    mirrored : bool
        Tie the components in fours, as a patch's mirror images, so that four cost little more
        than one. X must hold square, mean-removed patches in raster order, less the last pixel.
    n_iter : int
        The number of steps. All are taken, since the last ones average out the batches' noise.
    batch_size : int
        The vectors in a step. If X has no more than that, each step is one of ordinary EM.
    random_state : int, Generator, RandomState or None
        Seeds the start, the batches and `sample`.

    Attributes
    ----------
    weights_ : (n_components,) array
    covariances_ : (n_components, n_features, n_features) array
        With heavy tails, these are the scale matrices.
    degrees_of_freedom_ : (n_components,) array
        Infinite for Gaussians.

    References
    ----------
    D. Zoran and Y. Weiss, From Learning Models of Natural Image Patches to Whole Image
    Restoration, ICCV 2011.
    """

    def __init__(
        self,
        n_components: int = 200,
        *,
        heavy_tails: bool = False,
        mirrored: bool = False,
        n_iter: int = 80,
        batch_size: int = 40_000,
        random_state: Seed = None,
    ) -> None:
        self.n_components = n_components
        self.heavy_tails = heavy_tails
        self.mirrored = mirrored
        self.n_iter = n_iter
        self.batch_size = batch_size
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: None = None) -> Self:
        """Fit to X, of shape (n_samples, n_features)."""
        for name in ("n_components", "n_iter", "batch_size"):
            _require(name, getattr(self, name), Integral, 1)
        x = checked_vectors(self, X, reset=True)
        self._check_shape(*x.shape)
        with one_blas_thread():
            self.weights_, self.covariances_, self.degrees_of_freedom_ = stepwise_em(
                x,
                white_frame(second_moments(x), mirrored=self.mirrored),
                self.n_components,
                heavy_tails=self.heavy_tails,
                n_iter=self.n_iter,
                batch_size=self.batch_size,
                rng=_generator(self.random_state),
            )
        return self

    def _check_shape(self, n: int, d: int) -> None:
        if n <= d or n < self.n_components:
            raise InputError(
                f"X has {n} sample(s) of {d} feature(s): give more samples than features and than "
                f"components ({self.n_components}), and preferably a hundred times their product"
            )
        if self.mirrored and self.n_components % 4:
            raise InputError(f"mirrored needs a multiple of 4 components, not {self.n_components}")
        if self.mirrored and isqrt(d + 1) ** 2 != d + 1:
            raise InputError(
                f"mirrored needs square patches less their last pixel, such as 63 features, not {d}"
            )

    def score_samples(self, X: ArrayLike) -> Array:
        """The exact log density of each row of X in nats, of shape (n_samples,)."""
        x = checked_vectors(self, X, reset=False)
        parts = np.array_split(x, min(thread_count(), 1 + len(x) // 10_000))
        with one_blas_thread(), ThreadPoolExecutor(len(parts)) as pool:
            return np.concatenate(list(pool.map(self._density.log_density, parts)))

    def score(self, X: ArrayLike, y: None = None) -> float:
        """The mean log density of the rows of X, in nats."""
        return float(self.score_samples(X).mean())

    def sample(self, n_samples: int = 1, *, random_state: Seed = None) -> Array:
        """Exact samples, of shape (n_samples, n_features). The seed defaults to the model's."""
        check_is_fitted(self)
        _require("n_samples", n_samples, Integral, 1)
        rng = _generator(self.random_state if random_state is None else random_state)
        with one_blas_thread():
            return self._density.sample(n_samples, rng)

    def save(self, path: PathLike) -> None:
        """Write the fitted model to exactly this path, as an .npz file."""
        check_is_fitted(self)
        _file.write_mixture(path, self)

    @classmethod
    def load(cls, path: PathLike) -> Self:
        """Read a model of this class that `save` wrote."""
        return _file.read_mixture(path, cls)

    @property
    def _density(self) -> Elliptical:
        return Elliptical(self.weights_, self.covariances_, self.degrees_of_freedom_)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "weights_")
