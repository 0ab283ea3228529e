"""A module's versions of the searches, behind natstats's own signatures."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from functools import partial
from types import ModuleType
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from natstats import reference
from natstats._base import Array, InputError, PathLike
from natstats._fast import default, standby
from natstats._modules import import_user_module
from natstats.reference.binary import NearestBinary
from natstats.reference.edges import NearestEdge
from natstats.reference.numerics import built_once

FUNCTIONS = ("to_sphere", "voronoi_cell", "nearest_edge", "nearest_binary")
TABLES = ("D", "voronoi_sites", "binary_classes")


@dataclass(frozen=True, eq=False)
class Implementation:
    """Someone's version of the searches, behind natstats's own signatures and order of cells."""

    name: str
    to_sphere: Callable[[ArrayLike], Array]
    voronoi_cell: Callable[[ArrayLike], Array]
    nearest_edge: Callable[[ArrayLike], NearestEdge]
    nearest_binary: Callable[[ArrayLike], NearestBinary]
    #: As the implementation gives them, for the analytic checks.
    D: Array
    voronoi_sites: Callable[[], Array]
    binary_classes: Callable[[], Array]
    #: The names that are its own. The others are those of FAST.
    offers: tuple[str, ...] = FUNCTIONS + TABLES
    #: Its functions without the adapters' copies and checks, for timing.
    unwrapped: dict[str, Callable[[Array], Any]] = field(default_factory=dict)


FAST = Implementation(
    "fast",
    standby.to_sphere,
    default.voronoi_cell,
    default.nearest_edge,
    default.nearest_binary,
    reference.D,
    reference.voronoi_sites,
    reference.binary_classes,
)


def load_implementation(source: PathLike | ModuleType | Implementation) -> Implementation:
    """Load "fast", "reference", a dotted name, a .py file or a module, or raise InputError."""
    if isinstance(source, Implementation):
        return source
    if source == "fast":
        return FAST
    if isinstance(source, ModuleType):
        name, module = source.__name__, source
    else:
        name = str(source)
        module = reference if source == "reference" else import_user_module(source)
    own = {key: getattr(module, key) for key in FUNCTIONS + TABLES if hasattr(module, key)}
    _refuse_near_misses(name, module)
    if not own.keys() & FUNCTIONS:
        raise InputError(f"{name}: it offers none of the functions {', '.join(FUNCTIONS)}")
    offers, unwrapped = tuple(own), {key: own[key] for key in FUNCTIONS if key in own}
    for key in own.keys() & {"voronoi_sites", "binary_classes"}:
        own[key] = partial(_table, own[key])
    if "D" in own:
        own["D"] = np.asarray(own["D"])
    if "voronoi_cell" in own:
        own["voronoi_cell"] = partial(_cells, own["voronoi_cell"], own.get("voronoi_sites"))
    adapters = {"to_sphere": _points, "nearest_edge": _edges, "nearest_binary": _binary}
    own |= {key: partial(adapt, own[key]) for key, adapt in adapters.items() if key in own}
    return replace(FAST, name=name, offers=offers, unwrapped=unwrapped, **own)


def _refuse_near_misses(name: str, module: ModuleType) -> None:
    """A misspelt function would go unchecked, and ours would run in its place."""
    lacking = {key.replace("_", ""): key for key in FUNCTIONS if not hasattr(module, key)}
    for key, value in vars(module).items():
        if callable(value) and not isinstance(value, type) and not key.startswith("_"):
            for meant in get_close_matches(key.lower().replace("_", ""), lacking, 1, 0.87):
                raise InputError(
                    f"{name}: it has {key}, but no {lacking[meant]}. Correct the name, or start it "
                    "with an underscore if it is a helper"
                )


def _table(table: Any) -> Array:
    return np.asarray(table() if callable(table) else table)


# Each function gets a copy of its input, which it may overwrite.
def _points(function: Callable[[Array], Any], patches: ArrayLike) -> Array:
    given = np.array(patches)
    return _numbers(function(given), "the result of to_sphere", (len(given), 8))


def _cells(
    function: Callable[[Array], Any], sites: Callable[[], Array] | None, points: ArrayLike
) -> Array:
    given = np.array(points)
    order = _our_cells(sites or reference.voronoi_sites)
    return order[_indices(function(given), "the result of voronoi_cell", len(given), len(order))]


@built_once
def _our_cells(sites: Callable[[], Array]) -> Array:
    theirs = sites()
    return standby.voronoi_cell(_numbers(theirs, "the result of voronoi_sites", (len(theirs), 8)))


def _edges(function: Callable[[Array], Any], points: ArrayLike) -> NearestEdge:
    given = np.array(points)
    fields = _fields(function(given), "nearest_edge", NearestEdge._fields)
    return NearestEdge(*(_numbers(values, label, (len(given),)) for label, values in fields))


def _binary(function: Callable[[Array], Any], points: ArrayLike) -> NearestBinary:
    given = np.array(points)
    distance, index, classes = _fields(function(given), "nearest_binary", NearestBinary._fields)
    return NearestBinary(
        _numbers(distance[1], distance[0], (len(given),)),
        _indices(index[1], index[0], len(given), 510),
        _indices(classes[1], classes[0], len(given), 50),
    )


def _fields(result: Any, function: str, names: tuple[str, ...]) -> list[tuple[str, Any]]:
    """Each part of a tuple, after a label for messages."""
    if not isinstance(result, tuple | list) or len(result) != len(names):
        size = f" of {len(result)}" if isinstance(result, tuple | list) else ""
        raise InputError(
            f"{function} must return the tuple ({', '.join(names)}), "
            f"not a {type(result).__name__}{size}"
        )
    return [(f"the {name} of {function}", part) for name, part in zip(names, result, strict=True)]


def _numbers(values: Any, label: str, shape: tuple[int, ...]) -> Array:
    array = np.asarray(values)
    if array.shape != shape:
        raise InputError(f"{label} must have the shape {shape}, not {array.shape}")
    if array.dtype.kind not in "iuf":
        raise InputError(f"{label} must be real numbers, not {array.dtype}")
    if not np.isfinite(array).all():
        raise InputError(f"{label} must be finite, but holds NaN or infinity")
    return array.astype(float)


def _indices(values: Any, label: str, n: int, count: int) -> Array:
    array = _numbers(values, label, (n,))
    if (wrong := (array < 0) | (array >= count) | (array % 1 != 0)).any():
        raise InputError(
            f"{label} must be whole numbers from 0 to {count - 1}, not {array[wrong][0]:g}"
        )
    return array.astype(np.int32)
