"""The built-in models, each as a density on the benchmark's 63 pixels."""

from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple, Self

import numpy as np

from natstats._base import Array, thread_count
from natstats._blas import one_blas_thread
from natstats.images.windows import Windows
from natstats.papers.bsds300.patches import PIXELS, SIZES, whole_patches
from natstats.reference.mixture import Mixture
from natstats.reference.numerics import pooled
from natstats.stats.likelihood import default_models, whiten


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
