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
from natstats.reference.learning import orthonormalise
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
        x = Density(_MIXTURE, edges, beta).sample(2 * _SAMPLES, d, rng) @ rotation
        # Exactly white, so that a learner's own whitening does nothing.
        z, test = exactly_white(x[:_SAMPLES]), x[_SAMPLES:]
        truth = _Planted(test, held_out_score(rotation, edges, beta, z, test))
        first, *others = ((z, each) for each in rng.spawn(starts))
        cases.append(Case(f"{d} planted filters", first, truth, retries=others))
    return cases


def _errors(learner: str, found: Any, truth: _Planted, z: Array, rng: object) -> Errors:
    """A tree is judged apart from the filters, whose tolerance would hide a wrong edge."""
    rotation, edges, beta = as_tree(learner, found)
    score = best = held_out_score(rotation, edges, beta, z, truth.test)
    if learner == "fit_tree":
        _, edges, beta = learn_tree(y := z @ rotation.T, marginal_of(y))
        best = held_out_score(rotation, edges, beta, z, truth.test)
    return {
        "on average, a filter scores below a planted one": np.array(
            [(truth.score - best) / len(z.T)]
        ),
        "its tree scores below the best one for its filters": np.array([best - score]),
    }


#: In nats. Right solvers fall under 0.01 short for each filter, and no rotation or wrong pairs over
#: 0.1. One wrong edge costs a tree over 0.1 in all.
_SHORTFALL = 0.05
LEARNER_RULES = {
    name: Rule(partial(_cases, name), partial(_errors, name), _SHORTFALL, "nats", by_row=False)
    for name in _PLANS
}
