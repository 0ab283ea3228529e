"""Mixtures of zero-mean Gaussian or Student's t components: their density and their samples."""

from typing import NamedTuple

import numpy as np
from scipy.linalg.lapack import dtrtri
from scipy.special import gammaln

from natstats._base import Array

#: Vectors to a matrix product. Their pair products should stay in the processor's cache.
CHUNK = 256


class Quadratics:
    """The forms x' P x of many matrices P, as one product over the pairs of coordinates.

    Parameters
    ----------
    matrices : (k, d, d) array
        Symmetric. The forms are computed in their precision.
    signs : (g, d) array
        Each form is taken of x times each row. Pairs that change sign together are summed once.
    """

    def __init__(self, matrices: Array, signs: Array) -> None:
        i, j = np.triu_indices(matrices.shape[1])
        coefficients = np.where(i == j, 1, 2).astype(matrices.dtype) * matrices[:, i, j]
        patterns, group = np.unique(signs[:, i] * signs[:, j], axis=1, return_inverse=True)
        self._patterns = patterns.astype(matrices.dtype)
        members = [group.ravel() == n for n in range(patterns.shape[1])]
        self._groups = [(i[m], j[m], np.ascontiguousarray(coefficients[:, m])) for m in members]

    def __call__(self, x: Array) -> Array:
        """(g * k, n) values for (n, d) vectors."""
        columns, sums = np.ascontiguousarray(x.T), []
        for i, j, coefficients in self._groups:
            products = columns[i]
            products *= columns[j]
            sums.append(coefficients @ products)
        forms = np.tensordot(self._patterns, sums, 1) if len(sums) > 1 else sums[0]
        return np.maximum(forms, 0, out=forms).reshape(-1, len(x))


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
        quadratics = Quadratics(precisions, np.ones((1, d)))
        heights = np.log(self.weights) + log_height(self.dof, d)
        heights -= log_determinants / 2 + np.log(root.diagonal()).sum()
        scores = np.empty(len(x))
        for start in range(0, len(x), CHUNK):
            white = np.clip(x[start : start + CHUNK], -1e200, 1e200, dtype=float) @ whitening.T
            # Beyond this the products overflow, so the score stays at about -1e200.
            white = white.clip(-1e100, 1e100)
            terms = log_falloff(quadratics(white), self.dof, d) + heights[:, None]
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
