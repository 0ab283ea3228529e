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
    return cases


def _errors(learner: str, found: Any, truth: _Planted, z: Array, rng: object) -> Errors:
    """Edges and betas are judged apart from the filters, whose tolerance would hide a wrong one."""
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
    name: Rule(partial(_cases, name), partial(_errors, name), _SHORTFALL, "nats", by_row=False)
    for name in _PLANS
}
