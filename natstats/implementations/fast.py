"""The default implementation, as a module like any user's."""

import numpy as np

from natstats._base import Array
from natstats._fast import dispatch, nearest_binary, nearest_edge, to_sphere, voronoi_cell
from natstats._fast.statistics import high_contrast, kl_divergence
from natstats.reference import (
    D,
    Density,
    Mixture,
    binary_classes,
    chow_liu,
    fit_exponent,
    voronoi_sites,
)

__all__ = [
    "D",
    "binary_classes",
    "chow_liu",
    "fit_exponent",
    "fit_ica",
    "fit_isa",
    "fit_tree",
    "high_contrast",
    "kl_divergence",
    "log_density",
    "nearest_binary",
    "nearest_edge",
    "to_sphere",
    "voronoi_cell",
    "voronoi_sites",
]


def log_density(y: Array, weights: Array, variances: Array, edges: Array, beta: Array) -> Array:
    density = Density(Mixture(weights, variances), edges, beta)
    return dispatch.log_density(density, np.asarray(y, float))


# The models are imported late, since scikit-learn takes a second to load.
def fit_ica(z: Array, rng: np.random.Generator) -> Array:
    from natstats.models import MarginalICA

    return MarginalICA(random_state=rng).fit(z).components_


def fit_isa(z: Array, rng: np.random.Generator) -> Array:
    from natstats.models import ISA

    return ISA(random_state=rng).fit(z).components_


def fit_tree(z: Array, rng: np.random.Generator) -> tuple[Array, Array, Array]:
    from natstats.models import TreeComponents

    model = TreeComponents(random_state=rng).fit(z)
    return model.components_, model.edges_, model.beta_
