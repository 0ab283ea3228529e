"""What an implementation offers, and which of that has been used."""

from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from natstats._base import Array
from natstats.implementations import fast
from natstats.reference.binary import NearestBinary
from natstats.reference.edges import NearestEdge

SEARCHES = ("to_sphere", "voronoi_cell", "nearest_edge", "nearest_binary")
LEARNERS = ("fit_ica", "fit_isa", "fit_tree")
FUNCTIONS = (
    "high_contrast",
    *SEARCHES,
    "kl_divergence",
    "fit_exponent",
    "log_density",
    "chow_liu",
    *LEARNERS,
)
TABLES = ("D", "voronoi_sites", "binary_classes")

_DEFAULTS = {name: getattr(fast, name) for name in FUNCTIONS + TABLES} | {"D": lambda: fast.D}


@dataclass(frozen=True, eq=False)
class Implementation:
    """Someone's version of some functions, behind natstats's own signatures and order of cells.

    Whatever it does not offer is taken from `fast`.
    """

    name: str
    #: What it offers. A table is a function of no arguments.
    own: Mapping[str, Callable[..., Any]] = field(default_factory=dict)
    #: False for `fast` and the reference.
    is_users: bool = True
    #: The functions that have been called, or that would have been if it offered them.
    used: set[str] = field(default_factory=set)
    #: Its functions can be called within this. For a module's own process, leaving it ends that.
    running: AbstractContextManager[Any] = field(default_factory=nullcontext)

    @property
    def offers(self) -> tuple[str, ...]:
        return tuple(self.own)

    def has_own(self, name: str) -> bool:
        """For a caller that will use its function of this name, and has another way if not."""
        if name not in self.own:
            self.used.add(name)
        return name in self.own

    def call(self, name: str, *arguments: Any) -> Any:
        self.used.add(name)
        return self.own.get(name, _DEFAULTS[name])(*arguments)

    def high_contrast(
        self, log_image: Array, rng: np.random.Generator, drawn: int = 5000, kept: float = 0.2
    ) -> Array:
        return self.call("high_contrast", log_image, rng, drawn, kept)

    def to_sphere(self, patches: ArrayLike) -> Array:
        return self.call("to_sphere", patches)

    def voronoi_cell(self, points: ArrayLike) -> Array:
        return self.call("voronoi_cell", points)

    def nearest_edge(self, points: ArrayLike) -> NearestEdge:
        return self.call("nearest_edge", points)

    def nearest_binary(self, points: ArrayLike) -> NearestBinary:
        return self.call("nearest_binary", points)

    def kl_divergence(self, points: ArrayLike) -> float:
        return self.call("kl_divergence", points)

    def fit_exponent(self, distances: ArrayLike, low: float, high: float, width: float) -> float:
        return self.call("fit_exponent", distances, low, high, width)

    def log_density(
        self, y: Array, weights: Array, variances: Array, edges: Array, beta: Array
    ) -> Array:
        return self.call("log_density", y, weights, variances, edges, beta)

    def chow_liu(self, pairs: Array, weights: Array, n_filters: int) -> Array:
        return self.call("chow_liu", pairs, weights, n_filters)

    def fit_ica(self, z: Array, rng: np.random.Generator) -> Array:
        return self.call("fit_ica", z, rng)

    def fit_isa(self, z: Array, rng: np.random.Generator) -> Array:
        return self.call("fit_isa", z, rng)

    def fit_tree(self, z: Array, rng: np.random.Generator) -> tuple[Array, Array, Array]:
        return self.call("fit_tree", z, rng)

    @property
    def D(self) -> Array:
        return self.call("D")

    def voronoi_sites(self) -> Array:
        """In the implementation's own order."""
        return self.call("voronoi_sites")

    def binary_classes(self) -> Array:
        return self.call("binary_classes")


FAST = Implementation("fast", is_users=False)
