"""From a module to an Implementation, whose results are checked for their form."""

from collections.abc import Callable
from dataclasses import replace
from difflib import get_close_matches
from functools import partial
from types import ModuleType
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from natstats import reference
from natstats._base import Array, InputError, PathLike
from natstats._fast import standby
from natstats.implementations.importing import import_user_module
from natstats.implementations.interface import FAST, FUNCTIONS, TABLES, Implementation
from natstats.reference.binary import NearestBinary
from natstats.reference.edges import NearestEdge
from natstats.reference.numerics import built_once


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
    sites = own.get("voronoi_sites", reference.voronoi_sites)
    own |= {key: partial(_adapted, key, function, sites) for key, function in unwrapped.items()}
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


@built_once
def _our_cells(sites: Callable[[], Array]) -> Array:
    theirs = sites()
    return standby.voronoi_cell(_numbers(theirs, "the result of voronoi_sites", (len(theirs), 8)))


def _adapted(name: str, function: Callable[..., Any], sites: Any, rows: ArrayLike) -> Any:
    """Call a user's function on a copy, which it may overwrite, and give its result our form."""
    given = np.array(rows)
    result, n, label = function(given), len(given), f"the result of {name}"
    if name == "to_sphere":
        return _numbers(result, label, (n, 8))
    if name == "voronoi_cell":
        ours = _our_cells(sites)
        return ours[_numbers(result, label, (n,), len(ours))]
    kind: Any = NearestEdge if name == "nearest_edge" else NearestBinary
    if not isinstance(result, tuple | list) or len(result) != 3:
        size = f" of {len(result)}" if isinstance(result, tuple | list) else ""
        wanted = ", ".join(kind._fields)
        raise InputError(
            f"{name} must return the tuple ({wanted}), not a {type(result).__name__}{size}"
        )
    counts, parts = {"index": 510, "symmetry_class": 50}, zip(kind._fields, result, strict=True)
    return kind(*(_numbers(x, f"the {key} of {name}", (n,), counts.get(key)) for key, x in parts))


def _numbers(values: Any, label: str, shape: tuple[int, ...], count: int | None = None) -> Array:
    """Finite numbers, or, given a count, indices into so many things."""
    array = np.asarray(values)
    if array.shape != shape:
        raise InputError(f"{label} must have the shape {shape}, not {array.shape}")
    if array.dtype.kind not in "iuf":
        raise InputError(f"{label} must be real numbers, not {array.dtype}")
    if not np.isfinite(array).all():
        raise InputError(f"{label} must be finite, but holds NaN or infinity")
    if count and len(wrong := array[(array < 0) | (array >= count) | (array % 1 != 0)]):
        raise InputError(f"{label} must be whole numbers from 0 to {count - 1}, not {wrong[0]:g}")
    return array.astype(np.int32 if count else float)
