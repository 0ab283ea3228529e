"""What `check` asks of `log_density` and `chow_liu`."""

from functools import partial

import numpy as np

from natstats._base import Array
from natstats.harness.checks.rule import FEW, Case, Errors, Rule, awkward_cases, reference_case
from natstats.reference import Density, Mixture


def random_tree(n_filters: int, rng: np.random.Generator) -> Array:
    """Edges as (parent, child), ancestors first, between filters in a random order."""
    child = np.arange(1, n_filters)
    return rng.permutation(n_filters)[np.column_stack([rng.integers(child), child])]


def _density_cases(rng: np.random.Generator, many: int) -> list[Case]:
    d, case = 12, partial(reference_case, "log_density")
    mixture = Mixture(rng.dirichlet(np.ones(16)), np.geomspace(1e-3, 30, 16))
    edges, beta = random_tree(d, rng), rng.random(d - 1)
    y = Density(mixture, edges, beta).sample(many, d, rng)
    few, ends = y[:FEW], rng.integers(2, size=d - 1).astype(float)
    far = few * 10 ** rng.uniform(0, 3, few.shape)  # where every Gaussian's density underflows
    return [
        case("samples of a tree", y, *mixture, edges, beta),
        case("a forest", few, *mixture, edges[::2], beta[::2]),
        case("no edges", few, *mixture, edges[:0], beta[:0]),
        case("betas of 0 and 1", few, *mixture, edges, ends),
        case("the far tails", far, *mixture, edges, beta),
        case("the far tails, with betas of 0 and 1", far, *mixture, edges, ends),
        case("outputs of exactly 0", np.where(abs(few) < 1, 0, few), *mixture, edges, beta),
        case("one Gaussian", few, np.ones(1), np.full(1, 2.0), edges, beta),
        case("one filter", few[:, :1], *mixture, edges[:0], beta[:0]),
        case(
            "128 filters",
            rng.laplace(size=(FEW, 128)),
            *mixture,
            random_tree(128, rng),
            rng.random(127),
        ),
        *awkward_cases("log_density", y, *mixture, edges, beta),
    ]


def _density_errors(found: Array, expected: Array, *arguments: Array) -> Errors:
    return {"the log density is off": abs(found - expected) / np.maximum(abs(expected), 1)}


def _spanning_cases(rng: np.random.Generator, many: int) -> list[Case]:
    case = partial(reference_case, "chow_liu")

    def every_pair(n_filters: int) -> Array:
        return np.column_stack(np.triu_indices(n_filters, 1))

    pairs = every_pair(n := 30)
    weights = rng.random(len(pairs))
    some = np.vstack([np.sort(random_tree(n, rng)), rng.choice(pairs, 2 * n)])
    shortlist = rng.permutation(np.unique(some, axis=0))
    return [
        *(
            case(f"all pairs of {d} filters", every_pair(d), rng.random(d * (d - 1) // 2), d)
            for d in (2, 3, 4, 8, 20, 128)
        ),
        case("some pairs, in any order", shortlist, weights[: len(shortlist)], n),
        case("weights of both signs", pairs, weights - 0.97, n),
        case("negative weights", pairs, -weights, n),
        case("weights that are mostly 0", pairs, np.maximum(weights - 0.97, 0), n),
        case("tied weights", pairs, np.floor(weights**8 * 3), n),
        case("equal weights", pairs, np.ones(len(pairs)), n),
        case("tiny weights", pairs, 1e-6 * weights, n),
    ]


def _spanning_errors(found: Array, expected: Array, pairs: Array, weights: Array, n: int) -> Errors:
    shortfall = weights[expected].sum() - weights[found].sum()
    return {"its tree is lighter than the heaviest": np.array([shortfall / abs(weights).max()])}


#: Both tolerances leave room for arithmetic in float32, and no more.
TREE_MODEL_RULES = {
    "log_density": Rule(_density_cases, _density_errors, 1e-4, "of its size"),
    "chow_liu": Rule(
        _spanning_cases, _spanning_errors, 1e-5, "of the largest weight", by_row=False
    ),
}
