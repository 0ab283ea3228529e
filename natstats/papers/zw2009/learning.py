"""Asking an implementation for a model's parameters, and scoring them."""

from typing import Any, NamedTuple

import numpy as np

from natstats._base import Array
from natstats._fast import dependence
from natstats.implementations import FAST, Implementation
from natstats.implementations.results import as_tree
from natstats.reference import Density, Mixture
from natstats.reference.learning import orthonormalise
from natstats.reference.numerics import exactly_white, in_chunks
from natstats.reference.tree import rooted

Seed = int | np.random.Generator


class Fitted(NamedTuple):
    """Any of the models: a rotation, with a filter a row, and the density of its outputs."""

    rotation: Array
    density: Density

    @classmethod
    def of(cls, estimator: Any) -> "Fitted":
        mixture = Mixture(estimator.weights_, estimator.variances_)
        return cls(estimator.components_, Density(mixture, estimator.edges_, estimator.beta_))

    @property
    def edges(self) -> Array:
        return self.density.edges

    def outputs(self, vectors: Array) -> Array:
        return in_chunks(lambda some: some @ self.rotation.T, vectors)

    def scores(self, vectors: Array, implementation: Implementation = FAST) -> Array:
        """The log-likelihood of each whitened vector, in nats."""
        (weights, variances), edges, beta = self.density

        def score(some: Array) -> Array:
            return implementation.log_density(self.outputs(some), weights, variances, edges, beta)

        return in_chunks(score, vectors)

    def sample(self, n: int, rng: np.random.Generator) -> Array:
        return self.density.sample(n, len(self.rotation), rng) @ self.rotation


def estimator(name: str, seed: Seed = 0, **options: Any) -> Any:
    """Our own, unfitted, which fits its marginal once. Options go to those that rotate."""
    from natstats.models import ISA, MarginalICA, MarginalPCA, TreeComponents

    if name in ("gaussian", "pca"):  # on white data, a Gaussian is a marginal with one scale
        return MarginalPCA(n_scales=1 if name == "gaussian" else 16)
    kind = {"ica": MarginalICA, "isa": ISA, "tree": TreeComponents}[name]
    return kind(random_state=seed, **{"refit_marginal": False, **options})


def cut_short(unfitted: Any, train: Array) -> Fitted:
    """A fit that may be stopped early on purpose, and so needs no warning."""
    from natstats.models import fit_quietly

    return Fitted.of(fit_quietly(unfitted, train))


def learn(
    implementation: Implementation,
    name: str,
    train: Array,
    seed: Seed,
    *,
    start: Array | None = None,
    refit_marginal: bool = False,
) -> Fitted:
    """Fit a model by the implementation's learner if it has one, and otherwise by our solver."""
    if not implementation.has_own(learner := f"fit_{name}"):
        ours = Fitted.of(
            estimator(name, seed, w_init=start, refit_marginal=refit_marginal).fit(train)
        )
        has_chow_liu = name == "tree" and implementation.has_own("chow_liu")
        return _with_tree_by(implementation, ours, train) if has_chow_liu else ours
    # A learner takes no starting filters, so it is given their outputs.
    rng, d = np.random.default_rng(seed), train.shape[1]
    start = orthonormalise(rng.standard_normal((d, d)) if start is None else start)
    found = implementation.call(learner, exactly_white(train @ start.T), rng)
    turn, edges, beta = as_tree(learner, found)
    rotation = turn @ start
    # A learner returns no marginal. MarginalPCA rotates nothing, so it fits just that.
    marginal = Fitted.of(estimator("pca").fit(train @ rotation.T if refit_marginal else train))
    return Fitted(rotation, Density(marginal.density.mixture, edges, beta))


def _with_tree_by(implementation: Implementation, model: Fitted, train: Array) -> Fitted:
    """The same filters, with the tree that the implementation's `chow_liu` puts on them."""
    d, mixture = len(model.rotation), model.density.mixture
    pairs = np.column_stack(np.triu_indices(d, 1))
    beta, information = dependence(model.outputs(train).T, pairs, mixture, learn_beta=True)
    chosen = implementation.chow_liu(pairs, information, d)
    edges, order = rooted(pairs[chosen], d)
    return model._replace(density=Density(mixture, edges, beta[chosen][order]))
