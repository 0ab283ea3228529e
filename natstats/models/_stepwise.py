"""Stepwise EM for an elliptical mixture: each batch moves the components a part of the way."""

from concurrent.futures import ThreadPoolExecutor
from math import isqrt
from typing import NamedTuple

import numpy as np
from scipy.fft import dct

from natstats._base import Array, thread_count
from natstats.models._elliptical import (
    CHUNK,
    Elliptical,
    Quadratics,
    inverted,
    log_falloff,
    log_height,
)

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


class Frame(NamedTuple):
    """Coordinates in which the data are white, and each symmetry only changes signs."""

    #: (d, d): a vector times its transpose gives the coordinates.
    whitening: Array
    #: (g, d), with the identity first.
    signs: Array


def white_frame(moments: Array, *, mirrored: bool) -> Frame:
    d = len(moments)
    basis, signs = _cosine_frame(isqrt(d + 1)) if mirrored else (np.eye(d), np.ones((1, d)))
    # Averaged over the symmetries, the moments link only coordinates that change sign together.
    averaged = basis @ moments @ basis.T * (signs.T @ signs / len(signs))
    return Frame(np.linalg.solve(np.linalg.cholesky(averaged), basis), signs)


def _cosine_frame(side: int) -> Frame:
    """The DCT of a mean-removed patch that lacks its last pixel. A mirror negates odd cosines."""
    cosines = dct(np.eye(side), axis=0, norm="ortho")
    basis = np.kron(cosines, cosines)[1:]
    mirrors = np.array([np.ones(side), (-1) ** np.arange(side)])
    return Frame(basis[:, :-1] - basis[:, -1:], np.kron(mirrors, mirrors)[:, 1:])


class Totals(NamedTuple):
    """Sums over the vectors of a batch, weighted by each component's responsibility."""

    #: (g, k): the responsibilities of each mirror image.
    counts: Array
    #: (k,): the weights of the vectors in each matrix.
    mass: Array
    #: (len(DOF), k): the log-likelihood under each choice of the degrees of freedom.
    dof_scores: Array

    def then(self, newer: "Totals", memory: float) -> "Totals":
        """Add newer sums to a share of these."""
        return Totals(*(memory * old + new for old, new in zip(self, newer, strict=True)))


NOTHING = Totals(*np.zeros(3))


class Expectation:
    """The E step of a mixture that has g * k weights, for the mirror images of its k components."""

    def __init__(self, mixture: Elliptical, signs: Array) -> None:
        g, self._d = signs.shape
        self._signs, self._dof = signs.astype(np.float32), np.tile(mixture.dof, g)
        precisions, log_determinants = inverted(mixture.matrices)
        self._quadratics = Quadratics(precisions.astype(np.float32), signs)
        heights = log_height(mixture.dof, self._d) - log_determinants / 2
        self._heights = (np.log(mixture.weights) + heights).reshape(-1, 1).astype(np.float32)

    def responsibilities(self, x: Array, start: int) -> tuple[Array, Array, Array, Array]:
        """For a chunk of x, the few that count: the component, row, responsibility and form."""
        forms = self._quadratics(x[start : start + CHUNK])
        terms = log_falloff(forms, self._dof, self._d)
        terms += self._heights
        terms -= terms.max(axis=0)
        kept = np.flatnonzero(terms > -NEGLIGIBLE)
        component, row = np.divmod(kept, terms.shape[1])
        shares = np.exp(terms.ravel()[kept])
        return component, start + row, shares / np.bincount(row, shares)[row], forms.ravel()[kept]

    def sums(self, x: Array) -> tuple[Array, Totals]:
        """Each component's (d, d) weighted sum of the outer products of x, and the totals."""
        g, d = self._signs.shape
        k = len(self._dof) // g
        chunks = [self.responsibilities(x, start) for start in range(0, len(x), CHUNK)]
        component, row, share, form = map(np.concatenate, zip(*chunks, strict=True))
        mirror, owner = np.divmod(component, k)
        weight, dof_scores = share, np.zeros((len(DOF), k))
        if np.isfinite(self._dof).all():
            # A t component discounts the vectors in its tails.
            weight = share * (self._dof[component] + d) / (self._dof[component] + form)
            scores = log_falloff(form[None], DOF, d) + log_height(DOF, d)[:, None]
            dof_scores = np.array([np.bincount(owner, share * s, k) for s in scores])
        order = np.argsort(owner.astype(np.min_scalar_type(k)), kind="stable")
        roots = np.sqrt(weight, dtype=np.float32)[:, None]
        scatter = np.empty((k, d, d), np.float32)
        for n, own in enumerate(np.split(order, np.cumsum(np.bincount(owner, minlength=k))[:-1])):
            weighted = x[row[own]] * roots[own]
            if g > 1:
                weighted *= self._signs[mirror[own]]
            scatter[n] = weighted.T @ weighted
        counts = np.bincount(component, share, g * k).reshape(g, k)
        return scatter, Totals(counts, np.bincount(owner, weight, k), dof_scores)


def _start(white: Array, g: int, *, heavy_tails: bool) -> Elliptical:
    """One component for each of these vectors, of its size and drawn out along it."""
    k, d = white.shape
    sizes = np.square(white, dtype=float).mean(axis=1) + 1e-6
    matrices = sizes[:, None, None] * np.eye(d) + white[:, :, None] * white[:, None, :] / 4
    dof = np.full(k, 10 if heavy_tails else np.inf)
    return Elliptical(np.full((g, k), 1 / (g * k)), matrices, dof)


def _split_heaviest(
    mixture: Elliptical, remembered: Totals, rng: np.random.Generator
) -> tuple[Elliptical, Totals]:
    """Replace a component by two halves that are nudged in opposite directions."""
    (k, d, _), parent = mixture.matrices.shape, remembered.mass.argmax()
    source, share = np.append(np.arange(k), parent), np.ones(k + 1)
    share[[parent, k]] = 0.5
    matrices, root = mixture.matrices[source], np.linalg.cholesky(mixture.matrices[parent])
    nudge = 0.1 * root @ (np.eye(d) + rng.standard_normal((d, d)) / np.sqrt(d))
    matrices[[parent, k]] = [each @ each.T for each in (root + nudge, root - nudge)]
    halved = Totals(*(total[..., source] * share for total in remembered))
    return Elliptical(mixture.weights[:, source] * share, matrices, mixture.dof[source]), halved


def _maximise(mixture: Elliptical, scatter: Array, mass: Array, remembered: Totals) -> Elliptical:
    """The M step. Each matrix moves by its batch's share of the mass that is remembered."""
    d = mixture.matrices.shape[1]
    # The ridge outweighs float32's rounding, and keeps repeated vectors from collapsing a matrix.
    ridge = 1e-6 * np.trace(scatter, axis1=1, axis2=2) / d + 1e-9 * mass
    steps = scatter + ridge[:, None, None] * np.eye(d) - mass[:, None, None] * mixture.matrices
    matrices = mixture.matrices + steps / (remembered.mass + INERTIA * d)[:, None, None]
    counts = remembered.counts + 1
    dof = np.where(np.isinf(mixture.dof), np.inf, DOF[remembered.dof_scores.argmax(axis=0)])
    return Elliptical(counts / counts.sum(), matrices, dof)


def _expect(
    mixture: Elliptical, frame: Frame, batch: Array, pool: ThreadPoolExecutor
) -> tuple[Array, Totals]:
    """The E step of a whole batch, with its parts in threads."""
    expectation = Expectation(mixture, frame.signs)

    def sums_of(part: Array) -> tuple[Array, Totals]:
        return expectation.sums((part @ frame.whitening.T).astype(np.float32))

    scatter, totals = np.zeros_like(mixture.matrices), NOTHING
    for part_scatter, part in pool.map(sums_of, np.array_split(batch, -(-len(batch) // PART))):
        scatter += part_scatter
        totals = totals.then(part, memory=1)
    return scatter, totals


def stepwise_em(
    x: Array,
    frame: Frame,
    n_components: int,
    *,
    heavy_tails: bool,
    n_iter: int,
    batch_size: int,
    rng: np.random.Generator,
) -> Elliptical:
    """Fit (n, d) vectors. The result is in their coordinates, and lists every mirror image."""
    whitening, signs = frame
    g, k, batch_size = len(signs), n_components // len(signs), min(batch_size, len(x))
    order, remembered = rng.permutation(len(x)), NOTHING
    mixture = _start(x[order[: min(k, FIRST_COMPONENTS)]] @ whitening.T, g, heavy_tails=heavy_tails)
    # A short memory lets the components travel, and a long one at the end averages out the noise.
    memories = MEMORY * np.linspace(0, 1, n_iter) ** 2 if batch_size < len(x) else np.zeros(n_iter)
    with ThreadPoolExecutor(thread_count()) as pool:
        for step, memory in enumerate(memories):
            batch = x[order[(step * batch_size + np.arange(batch_size)) % len(x)]]
            scatter, totals = _expect(mixture, frame, batch, pool)
            remembered = remembered.then(totals, memory)
            mixture = _maximise(mixture, scatter, totals.mass, remembered)
            while len(mixture.dof) < k * min(1, (step + 1) / (GROWTH * n_iter)):
                mixture, remembered = _split_heaviest(mixture, remembered, rng)
    colourings = np.linalg.inv(whitening) * signs[:, None, :]
    matrices = np.concatenate([each @ mixture.matrices @ each.T for each in colourings])
    symmetric = (matrices + matrices.swapaxes(1, 2)) / 2
    return Elliptical(mixture.weights.ravel(), symmetric, np.tile(mixture.dof, g))
