"""Mixtures of full-covariance components: the estimator, its density, and stepwise EM."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from math import isqrt
from numbers import Integral
from typing import NamedTuple

import numpy as np
from scipy.fft import dct
from scipy.linalg.lapack import dtrtri
from scipy.special import gammaln

from natstats._base import Array, InputError, one_blas_thread, thread_count
from natstats.models._model import MOST_BYTES, Model, Seed, generator, require

#: Vectors to a matrix product. Their pair products should stay in the processor's cache.
CHUNK = 256
#: Training ignores a component for a vector that another explains better by this many nats.
NEGLIGIBLE = 6.0
#: The degrees of freedom that a Student's t component may take.
DOF = np.geomspace(2.5, 1000, 24)
#: A batch is cut into parts of this size for the threads, so their number changes no result.
PART = 5000
#: The share of its past that the last step remembers. The first steps remember next to nothing.
MEMORY = 0.9
#: An old matrix counts as this many vectors a feature. With less, small components overfit
#: one batch, lose the next, and die.
INERTIA = 8
#: The fit starts with this many components, and has split them into all by this part of its steps.
FIRST_COMPONENTS, GROWTH = 16, 0.4
#: The rows of a table of totals, which has a column for each component. Weighted by its
#: responsibility, they sum the vectors' weights in its matrix, the log-likelihood under each of
#: DOF, and the vectors of each mirror image.
MASS, DOF_SCORES, COUNTS = 0, slice(1, 1 + len(DOF)), slice(1 + len(DOF), None)


class PatchMixture(Model):
    """A mixture of zero-mean Gaussians with full covariances, fitted by stepwise EM.

    It follows Zoran and Weiss (ICCV 2011), and takes patches as they are, with no whitening. A
    patch that has lost its mean must also lose one pixel, or it has no density. A component's
    variance in any direction is at least a millionth of its mean, once all the data are white.

    The fit starts with 16 components, and splits the heaviest until it has them all. It works in
    float32, and for each patch it skips the components that score 6 nats or more below the best.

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
    """

    _stored = ("weights", "covariances", "degrees_of_freedom")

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

    def _train(self, x: Array) -> None:
        for name in ("n_components", "n_iter", "batch_size"):
            require(name, getattr(self, name), Integral, 1)
        self._check_shape(*x.shape)
        whitening, signs = _white_frame(_second_moments(x), mirrored=self.mirrored)
        weights, matrices, dof = self._stepwise_em(x, whitening, signs)
        colourings = np.linalg.inv(whitening) * signs[:, None, :]
        matrices = np.concatenate([each @ matrices @ each.T for each in colourings])
        self.weights_, self.degrees_of_freedom_ = weights.ravel(), np.tile(dof, len(signs))
        self.covariances_ = (matrices + matrices.swapaxes(1, 2)) / 2

    def _check_shape(self, n: int, d: int) -> None:
        if n <= d or n < self.n_components:
            raise InputError(
                f"X has {n} sample(s) of {d} feature(s): give more samples than features and than "
                f"components ({self.n_components}), and preferably a hundred times their product"
            )
        # Beyond the default, a component needs d vectors. Mirror images share theirs.
        most = max(200, n // d * (4 if self.mirrored else 1))
        if self.n_components > (most := min(most, MOST_BYTES // (8 * d * d + 100))):
            raise InputError(
                f"X has {n:,} samples of {d} features, for which the limit is {most:,} components, "
                f"not {self.n_components:,}: give more samples, or fewer components or features"
            )
        if self.mirrored and self.n_components % 4:
            raise InputError(f"mirrored needs a multiple of 4 components, not {self.n_components}")
        if self.mirrored and isqrt(d + 1) ** 2 != d + 1:
            raise InputError(
                f"mirrored needs square patches less their last pixel, such as 63 features, not {d}"
            )

    def _stepwise_em(self, x: Array, whitening: Array, signs: Array) -> "Elliptical":
        """Fit k components with (g, k) weights, for their g mirror images, in white coordinates."""
        rng, k, size = (
            generator(self.random_state),
            self.n_components // len(signs),
            self.batch_size,
        )
        order, size, remembered = rng.permutation(len(x)), min(size, len(x)), np.zeros(1)
        first = x[order[: min(k, FIRST_COMPONENTS)]] @ whitening.T
        mixture = _start(first, len(signs), heavy_tails=self.heavy_tails)
        # A short memory lets the components travel. A long one at the end averages out the noise.
        memories = (MEMORY if size < len(x) else 0) * np.linspace(0, 1, self.n_iter) ** 2
        with ThreadPoolExecutor(thread_count()) as pool:
            for step, memory in enumerate(memories):
                batch = x[order[(step * size + np.arange(size)) % len(x)]]
                parts = np.array_split(batch, -(-size // PART))
                scatter, totals = np.zeros_like(mixture.matrices), np.zeros(1)
                for sums in pool.map(_expectation(mixture, whitening, signs), parts):
                    scatter, totals = scatter + sums[0], totals + sums[1]
                remembered = memory * remembered + totals
                mixture = _maximise(mixture, scatter, totals[MASS], remembered)
                while len(mixture.dof) < k * min(1, (step + 1) / (GROWTH * self.n_iter)):
                    mixture, remembered = _split_heaviest(mixture, remembered, rng)
        return mixture

    def _log_density(self, x: Array) -> Array:
        parts = np.array_split(x, min(thread_count(), 1 + len(x) // 10_000))
        with one_blas_thread(), ThreadPoolExecutor(len(parts)) as pool:
            return np.concatenate(list(pool.map(self._density.log_density, parts)))

    def _sample(self, n: int, rng: np.random.Generator) -> Array:
        with one_blas_thread():
            return self._density.sample(n, rng)

    def _restore(self) -> None:
        if not _is_mixture(*self._density):
            raise ValueError("its arrays do not form a normalised density")
        self.n_features_in_ = self.covariances_.shape[1]

    @property
    def _density(self) -> "Elliptical":
        return Elliptical(self.weights_, self.covariances_, self.degrees_of_freedom_)


class Elliptical(NamedTuple):
    """A mixture. Its degrees of freedom are all infinite, for Gaussians, or all finite."""

    #: (k,), (k, d, d) and (k,)
    weights: Array
    matrices: Array
    dof: Array

    def log_density(self, x: Array) -> Array:
        """(n,) log densities of (n, d) vectors, in float64 and with every component."""
        d = x.shape[1]
        # In white coordinates the terms of a form do not cancel each other's digits.
        root = np.linalg.cholesky(np.tensordot(self.weights, self.matrices, 1))
        whitening = np.linalg.inv(root)
        precisions, log_determinants = inverted(whitening @ self.matrices @ whitening.T)
        forms = quadratic_forms(precisions, np.ones((1, d)))
        heights = np.log(self.weights) + log_height(self.dof, d)
        heights -= log_determinants / 2 + np.log(root.diagonal()).sum()
        scores = np.empty(len(x))
        for start in range(0, len(x), CHUNK):
            white = np.clip(x[start : start + CHUNK], -1e200, 1e200, dtype=float) @ whitening.T
            # Beyond this the products overflow, so the score stays at about -1e200.
            white = white.clip(-1e100, 1e100)
            terms = log_falloff(forms(white), self.dof, d) + heights[:, None]
            top = terms.max(axis=0)
            # An exponential that underflows is many times slower than one that does not.
            shares = np.exp(np.maximum(terms - top, -600))
            scores[start : start + CHUNK] = top + np.log(shares.sum(axis=0))
        return scores

    def sample(self, n: int, rng: np.random.Generator) -> Array:
        chosen = rng.choice(len(self.weights), n, p=self.weights)
        x = rng.standard_normal((n, self.matrices.shape[1]))
        for k in np.unique(chosen):
            x[chosen == k] = x[chosen == k] @ np.linalg.cholesky(self.matrices[k]).T
        if np.isfinite(self.dof).all():
            x *= np.sqrt(self.dof[chosen] / rng.chisquare(self.dof[chosen]))[:, None]
        return x


def _is_mixture(weights: Array, matrices: Array, dof: Array) -> bool:
    return bool(
        all(array.dtype == float for array in (weights, matrices, dof))
        and matrices.ndim == 3
        and weights.shape == dof.shape == (len(matrices),)
        and np.all(weights > 0)
        and abs(weights.sum() - 1) < 1e-9
        and np.all(dof > 0)
        and (np.isinf(dof).all() or np.isfinite(dof).all())
        and np.isfinite(matrices).all()
        and np.array_equal(matrices, matrices.swapaxes(1, 2))
        and np.linalg.eigvalsh(matrices).min() > 0
    )


def quadratic_forms(matrices: Array, signs: Array) -> Callable[[Array], Array]:
    """A function from (n, d) vectors x to the (g * k, n) forms x' P x of k symmetric matrices.

    Each is taken of x times each of the g rows of `signs`, in the matrices' precision, by products
    over the pairs of coordinates. Pairs that change sign together are summed once.
    """
    i, j = np.triu_indices(matrices.shape[1])
    coefficients = np.where(i == j, 1, 2).astype(matrices.dtype) * matrices[:, i, j]
    patterns, group = np.unique(signs[:, i] * signs[:, j], axis=1, return_inverse=True)
    members = [group.ravel() == n for n in range(patterns.shape[1])]
    groups = [(i[m], j[m], np.ascontiguousarray(coefficients[:, m])) for m in members]

    def forms(x: Array) -> Array:
        columns, sums = np.ascontiguousarray(x.T), []
        for left, right, factors in groups:
            products = columns[left]
            products *= columns[right]
            sums.append(factors @ products)
        total = np.tensordot(patterns.astype(matrices.dtype), sums, 1) if sums[1:] else sums[0]
        return np.maximum(total, 0, out=total).reshape(-1, len(x))

    return forms


def inverted(matrices: Array) -> tuple[Array, Array]:
    """The inverses and the log determinants of (k, d, d) positive definite matrices."""
    roots = np.linalg.cholesky(matrices)
    inverse_roots = np.array([dtrtri(root, lower=True)[0] for root in roots])
    log_determinants = 2 * np.log(np.diagonal(roots, axis1=1, axis2=2)).sum(axis=1)
    return inverse_roots.swapaxes(1, 2) @ inverse_roots, log_determinants


def log_height(dof: Array, d: int) -> Array:
    """The log density at zero of components with unit matrices."""
    if np.isinf(dof).all():
        return np.full(dof.shape, -d / 2 * np.log(2 * np.pi))
    return gammaln((dof + d) / 2) - gammaln(dof / 2) - d / 2 * np.log(dof * np.pi)


def log_falloff(forms: Array, dof: Array, d: int) -> Array:
    """The log density less that at zero, for (k, n) forms and (k,) degrees of freedom."""
    if np.isinf(dof).all():
        return forms / -2
    dof = dof.astype(forms.dtype)[:, None]
    return np.log(1 + forms / dof) * ((dof + d) / -2)


#: Beyond this magnitude, products of several values leave the range of float64.
_MOST_SCALE = 1e50
#: A direction with less than this share of the largest variance holds only rounding errors.
_LEAST_VARIANCE = 1e-11


def _second_moments(x: Array) -> Array:
    """The (d, d) mean outer product of (n, d) data, which must have a density."""
    n, d = x.shape
    largest = float(max(x.max(), -x.min()))
    if not 1 / _MOST_SCALE < largest < _MOST_SCALE:
        raise InputError(f"X has a largest magnitude of {largest:g}: rescale it to be nearer 1")
    blocks = (block.astype(float) for block in np.array_split(x, 1 + n // 10_000))
    moments = np.sum([block.T @ block for block in blocks], axis=0) / n
    spectrum = np.linalg.eigvalsh(moments)
    if (rank := np.count_nonzero(spectrum > _LEAST_VARIANCE * spectrum[-1])) < d:
        raise InputError(
            f"X has rank {rank} in {d} dimensions, so it has no density there: if each patch's "
            "mean was removed, drop its last pixel"
        )
    return moments


def _white_frame(moments: Array, *, mirrored: bool) -> tuple[Array, Array]:
    """A (d, d) whitening under which each of g symmetries only changes signs, and those signs."""
    d, side = len(moments), isqrt(len(moments) + 1)
    basis: Array = np.eye(d)
    signs: Array = np.ones((1, d))
    if mirrored:  # the DCT of a patch that lacks its last pixel; a mirror negates the odd cosines
        cosines = dct(np.eye(side), axis=0, norm="ortho")
        whole = np.kron(cosines, cosines)[1:]
        mirrors = np.array([np.ones(side), (-1) ** np.arange(side)])
        basis, signs = whole[:, :-1] - whole[:, -1:], np.kron(mirrors, mirrors)[:, 1:]
    # Averaged over the symmetries, the moments link only coordinates that change sign together.
    averaged = basis @ moments @ basis.T * (signs.T @ signs / len(signs))
    return np.linalg.solve(np.linalg.cholesky(averaged), basis), signs


def _start(white: Array, g: int, *, heavy_tails: bool) -> Elliptical:
    """One component for each of these vectors, of its size and drawn out along it."""
    k, d = white.shape
    sizes = np.square(white, dtype=float).mean(axis=1) + 1e-6
    matrices = sizes[:, None, None] * np.eye(d) + white[:, :, None] * white[:, None, :] / 4
    dof = np.full(k, 10 if heavy_tails else np.inf)
    return Elliptical(np.full((g, k), 1 / (g * k)), matrices, dof)


def _expectation(
    mixture: Elliptical, whitening: Array, signs: Array
) -> Callable[[Array], tuple[Array, Array]]:
    """The E step: from vectors to each component's weighted sum of outer products, and totals."""
    (g, d), k, dof = signs.shape, len(mixture.dof), np.tile(mixture.dof, len(signs))
    precisions, log_determinants = inverted(mixture.matrices)
    forms_of = quadratic_forms(precisions.astype(np.float32), signs)
    heights = np.log(mixture.weights) + (log_height(mixture.dof, d) - log_determinants / 2)
    heights, flips = heights.reshape(-1, 1).astype(np.float32), signs.astype(np.float32)

    def responsibilities(x: Array, start: int) -> tuple[Array, Array, Array, Array]:
        """For a chunk of x, the few that count: the component, row, responsibility and form."""
        forms = forms_of(x[start : start + CHUNK])
        terms = log_falloff(forms, dof, d)
        terms += heights
        terms -= terms.max(axis=0)
        kept = np.flatnonzero(terms > -NEGLIGIBLE)
        component, row = np.divmod(kept, terms.shape[1])
        shares = np.exp(terms.ravel()[kept])
        return component, start + row, shares / np.bincount(row, shares)[row], forms.ravel()[kept]

    def sums(vectors: Array) -> tuple[Array, Array]:
        x = (vectors @ whitening.T).astype(np.float32)
        chunks = [responsibilities(x, start) for start in range(0, len(x), CHUNK)]
        component, row, share, form = map(np.concatenate, zip(*chunks, strict=True))
        mirror, owner = np.divmod(component, k)
        weight, dof_scores = share, np.zeros((len(DOF), k))
        if np.isfinite(dof).all():
            # A t component discounts the vectors in its tails.
            weight = share * (dof[component] + d) / (dof[component] + form)
            scores = log_falloff(form[None], DOF, d) + log_height(DOF, d)[:, None]
            dof_scores = np.array([np.bincount(owner, share * s, k) for s in scores])
        order = np.argsort(owner.astype(np.min_scalar_type(k)), kind="stable")
        roots = np.sqrt(weight, dtype=np.float32)[:, None]
        scatter = np.empty((k, d, d), np.float32)
        for n, own in enumerate(np.split(order, np.cumsum(np.bincount(owner, minlength=k))[:-1])):
            weighted = x[row[own]] * roots[own]
            if g > 1:
                weighted *= flips[mirror[own]]
            scatter[n] = weighted.T @ weighted
        counts = np.bincount(component, share, g * k).reshape(g, k)
        return scatter, np.vstack([np.bincount(owner, weight, k), dof_scores, counts])

    return sums


def _maximise(mixture: Elliptical, scatter: Array, mass: Array, remembered: Array) -> Elliptical:
    """The M step. Each matrix moves by its batch's share of the mass that is remembered."""
    d = mixture.matrices.shape[1]
    # The ridge outweighs float32's rounding, and keeps repeated vectors from collapsing a matrix.
    ridge = 1e-6 * np.trace(scatter, axis1=1, axis2=2) / d + 1e-9 * mass
    steps = scatter + ridge[:, None, None] * np.eye(d) - mass[:, None, None] * mixture.matrices
    matrices = mixture.matrices + steps / (remembered[MASS] + INERTIA * d)[:, None, None]
    counts = remembered[COUNTS] + 1
    dof = np.where(np.isinf(mixture.dof), np.inf, DOF[remembered[DOF_SCORES].argmax(axis=0)])
    return Elliptical(counts / counts.sum(), matrices, dof)


def _split_heaviest(
    mixture: Elliptical, remembered: Array, rng: np.random.Generator
) -> tuple[Elliptical, Array]:
    """Replace a component by two halves that are nudged in opposite directions."""
    (k, d, _), parent = mixture.matrices.shape, remembered[MASS].argmax()
    source, share = np.append(np.arange(k), parent), np.ones(k + 1)
    share[[parent, k]] = 0.5
    matrices, root = mixture.matrices[source], np.linalg.cholesky(mixture.matrices[parent])
    nudge = 0.1 * root @ (np.eye(d) + rng.standard_normal((d, d)) / np.sqrt(d))
    matrices[[parent, k]] = [each @ each.T for each in (root + nudge, root - nudge)]
    halved = remembered[:, source] * share
    return Elliptical(mixture.weights[:, source] * share, matrices, mixture.dof[source]), halved
