"""What `check` asks of the learners: to find filters, pairs and trees that were planted."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from natstats._base import Array
from natstats.harness.checks.rule import Case, Errors, Rule
from natstats.harness.checks.tree_model import random_tree
from natstats.implementations.results import as_tree
from natstats.reference import Density, Mixture, learn_tree
from natstats.reference.learners import isa_pairs
from natstats.reference.learning import dependence, orthonormalise
from natstats.reference.numerics import exactly_white
from natstats.stats.likelihood import held_out_score, marginal_of

_VARIANCES = np.geomspace(0.01, 1, 4)
#: Outputs of unit variance that are about as sparse as an edge filter's.
_MIXTURE = Mixture(np.full(4, 1 / 4), _VARIANCES / _VARIANCES.mean())
_SAMPLES = 10_000
#: For each learner, the filters of its three planted models, and how many starts it gets for each.
#: ISA has poor optima, and a right learner ends in one from half its starts even with two pairs.
_PLANS = {"fit_ica": ((4, 6, 8), 3), "fit_isa": ((4, 4, 4), 12), "fit_tree": ((4, 6, 8), 3)}


class _Planted(NamedTuple):
    test: Array
    score: float


def _cases(learner: str, rng: np.random.Generator, many: int) -> list[Case]:
    (sizes, starts), cases = _PLANS[learner], []
    for d in sizes:
        planted = {
            "fit_ica": isa_pairs(0),
            "fit_isa": isa_pairs(d),
            "fit_tree": random_tree(d, rng),
        }
        edges, rotation = planted[learner], orthonormalise(rng.standard_normal((d, d)))
        beta = np.ones(len(edges))
        if learner == "fit_tree":
            beta[0] = 0  # so that no constant beta will do
        x = Density(_MIXTURE, edges, beta).sample(2 * _SAMPLES, d, rng) @ rotation
        # Exactly white, so that a learner's own whitening does nothing.
        z, test = exactly_white(x[:_SAMPLES]), x[_SAMPLES:]
        truth = _Planted(test, held_out_score(rotation, edges, beta, z, test))
        first, *others = ((z, each) for each in rng.spawn(starts))
        cases.append(Case(f"{d} planted filters", first, truth, retries=others))
    if learner == "fit_isa":
        d = _FILTERS_TO_PAIR
        y = Density(_MIXTURE, random_tree(d, rng), np.ones(d - 1)).sample(_SAMPLES, d, rng)
        z = exactly_white(y @ orthonormalise(rng.standard_normal((d, d))))
        first, *others = ((z, each) for each in rng.spawn(3))
        cases.append(Case(f"{d} dependent filters", first, None, retries=others))
    return cases


#: ICA pairs a few filters rightly by luck, and the reference's ISA does so little more often. But
#: among so many, ISA's pairs score 6 to 10 standard deviations above random pairs of the same
#: filters, since it has fitted each filter to its partner. Luck gives over 4 once in 5,000 starts.
_FILTERS_TO_PAIR, _BEYOND_LUCK = 24, 4


def _pairing_errors(rotation: Array, z: Array) -> Errors:
    y, d = z @ rotation.T, len(rotation)
    pairs, gain = np.column_stack(np.triu_indices(d, 1)), np.zeros((d, d))
    gain[*pairs.T] = dependence(y, pairs, marginal_of(y), learn_beta=False)[1]
    orders = np.random.default_rng(0).permuted(np.tile(np.arange(d), (2000, 1)), axis=1)
    at_random = (gain + gain.T)[orders[:, ::2], orders[:, 1::2]].sum(axis=1)
    is_luck = gain[*isa_pairs(d).T].sum() < at_random.mean() + _BEYOND_LUCK * at_random.std()
    cause = "its pairs are no better than random pairs of its filters, as in plain ICA"
    return {cause: np.array([np.inf if is_luck else 0])}


def _errors(learner: str, found: Any, truth: _Planted | None, z: Array, rng: object) -> Errors:
    """Edges and betas are judged apart from the filters, whose tolerance would hide a wrong one."""
    if truth is None:
        return _pairing_errors(found, z)
    rotation, edges, beta = as_tree(learner, found)
    y, held_out = z @ rotation.T, truth.test @ rotation.T
    mixture, errors = marginal_of(y), {}

    def score(edges: Array, beta: Array) -> float:
        return Density(mixture, edges, beta).log_density(held_out).mean()

    if learner == "fit_tree":
        best_beta = dependence(y, edges, mixture)[0]
        each_edge = zip(edges[:, None], best_beta[:, None], beta[:, None], strict=True)
        losses = [score(edge, best) - score(edge, theirs) for edge, best, theirs in each_edge]
        with_best_betas, (_, edges, beta) = score(edges, best_beta), learn_tree(y, mixture)
        errors = {
            "its tree scores below the best one for its filters": score(edges, beta)
            - with_best_betas,
            "a beta scores below the best one for its edge": max(losses, default=0),
        }
    shortfall = (truth.score - score(edges, beta)) / len(z.T)
    errors = {"on average, a filter scores below a planted one": shortfall, **errors}
    return {cause: np.array([size]) for cause, size in errors.items()}


#: In nats. Right solvers fall under 0.01 short for each filter, and no rotation or wrong pairs over
#: 0.1. One wrong edge costs a tree over 0.1 in all.
_SHORTFALL = 0.05
LEARNER_RULES = {
    name: Rule(
        partial(_cases, name),
        partial(_errors, name),
        _SHORTFALL,
        "nats",
        by_row=False,
        is_random=True,
    )
    for name in _PLANS
}
