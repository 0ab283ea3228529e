"""Holding an implementation against the reference."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np

from natstats import reference
from natstats._base import Array, PathLike, check_seed
from natstats._implementation import FAST, Implementation, load_implementation
from natstats._implementation.modules import WrongResult
from natstats._implementation.searches import EDGE_TOLERANCE
from natstats.harness.check_cases import InputCase, patch_cases, point_cases
from natstats.reference.binary import distance_to_patch
from natstats.reference.edges import offset_limit
from natstats.reference.sphere import angle_between, coordinates, length, normalise

#: By what is wrong, each row's error. It is infinite for a fault that has no size.
Errors = dict[str, Array]


def _sphere_errors(patches: Array, found: Array) -> Errors:
    return {"a coordinate is off": abs(found - reference.to_sphere(patches)).max(axis=1)}


def _cell_errors(points: Array, found: Array) -> Errors:
    sites, unit = reference.voronoi_sites(), normalise(points)
    least = angle_between(unit, sites[reference.voronoi_cell(points)])
    return {"its site is further than the nearest": angle_between(unit, sites[found]) - least}


def _edge_errors(points: Array, found: Any) -> Errors:
    distance, angle, offset = found
    outside = (angle < 0) | (angle > 360) | (abs(offset) > offset_limit(angle) + 1e-3)
    edges = coordinates(reference.edge_patches(angle, offset))
    edges /= np.maximum(length(edges), 1e-300)[:, None]  # a line that misses the patch has none
    return {
        "the distance is off": abs(distance - reference.nearest_edge(points).distance),
        "the angle or offset is out of range": np.where(outside, np.inf, 0),
        "the edge that it names is off that distance": abs(
            distance - angle_between(normalise(points), edges)
        ),
    }


def _binary_errors(points: Array, found: Any) -> Errors:
    distance, index, symmetry_class = found
    least = reference.nearest_binary(points).distance
    other_class = symmetry_class != reference.binary_classes()[index]
    return {
        "the distance is off": abs(distance - least),
        "its patch is further than the nearest": distance_to_patch(points, index) - least,
        "the class is not that of its patch": np.where(other_class, np.inf, 0),
    }


class _Rule(NamedTuple):
    cases: Callable[[np.random.Generator], list[InputCase]]
    errors: Callable[[Array, Any], Errors]
    tolerance: float
    unit: str


# All but the edges' leave room for arithmetic in float32, and no more.
_RULES = {
    "to_sphere": _Rule(patch_cases, _sphere_errors, 1e-5, ""),
    "voronoi_cell": _Rule(point_cases, _cell_errors, 1e-3, "degrees"),
    "nearest_edge": _Rule(point_cases, _edge_errors, EDGE_TOLERANCE, "degrees"),
    "nearest_binary": _Rule(point_cases, _binary_errors, 1e-3, "degrees"),
}


class Example(NamedTuple):
    """An input on which a function fails."""

    case: str
    cause: str
    input: Array
    #: The first row that is wrong, or None if the whole call failed.
    row: int | None


class FunctionCheck(NamedTuple):
    """What was found of one function. Cases and failures count rows, and an empty input as one."""

    cases: int
    failures: int
    #: The largest error that has a size, or None if no call returned.
    worst: float | None
    tolerance: float
    unit: str
    example: Example | None
    points_per_second: float | None
    #: Its speed over that of the default implementation.
    ratio_to_fast: float | None

    @property
    def ok(self) -> bool:
        return not self.failures


@dataclass(frozen=True)
class Check:
    """The result of `check`."""

    implementation: str
    functions: dict[str, FunctionCheck]
    #: For each of D, voronoi_sites and binary_classes that it offers, what is wrong or None.
    tables: dict[str, str | None]

    @property
    def ok(self) -> bool:
        return all(f.ok for f in self.functions.values()) and not any(self.tables.values())


def check(module: PathLike | ModuleType | Implementation, *, seed: int = 0) -> Check:
    """Compare each function that a module offers with the reference, and time it.

    Parameters
    ----------
    module : str, path or module
        "fast", "reference", a dotted name, a .py file or an imported module.
    seed : int
        Seeds the inputs.
    """
    check_seed(seed)
    theirs = load_implementation(module)
    return Check(
        theirs.name,
        {name: _check_function(theirs, name, seed) for name in _RULES if name in theirs.offers},
        {name: _table_fault(theirs, name) for name in _TABLES if name in theirs.offers},
    )


class _Trial(NamedTuple):
    failures: int
    worst: float | None
    example: Example | None


def _check_function(theirs: Implementation, name: str, seed: int) -> FunctionCheck:
    rule, function = _RULES[name], getattr(theirs, name)
    cases = rule.cases(np.random.default_rng(seed))
    trials = [_try(function, rule, case) for case in cases]
    examples = [
        _shrink(function, rule, case, trial.example)
        for case, trial in zip(cases, trials, strict=True)
        if trial.example
    ]
    speed = ratio = None
    if trials[0].worst is not None:
        speed = _speed(theirs.unwrapped.get(name, function), cases[0].rows)
        ratio = speed and speed / (_speed(getattr(FAST, name), cases[0].rows) or np.inf)
    return FunctionCheck(
        sum(max(len(case.rows), 1) for case in cases),
        sum(trial.failures for trial in trials),
        max((trial.worst for trial in trials if trial.worst is not None), default=None),
        rule.tolerance,
        rule.unit,
        # A row shows more than an empty input does, if both fail.
        min(examples, key=lambda example: len(example.input) or 1.5, default=None),
        speed,
        ratio,
    )


def _try(function: Callable[[Array], Any], rule: _Rule, case: InputCase) -> _Trial:
    given = case.layout(case.rows)
    try:
        found = function(given)
    except (Exception, SystemExit) as error:
        return _Trial(max(len(given), 1), None, Example(case.name, _cause(error), given, None))
    errors = rule.errors(given.astype(float), found)
    sizes = np.array(list(errors.values()))
    wrong = ~(sizes <= rule.tolerance)
    worst = float(sizes[np.isfinite(sizes)].max(initial=0))
    if not wrong.any():
        return _Trial(0, worst, None)
    row, kind = np.argwhere(wrong.T)[0]
    cause = list(errors)[kind]
    if np.isfinite(sizes[kind, row]):
        cause += f" by {sizes[kind, row]:.3g} {rule.unit}".rstrip()
    return _Trial(int(wrong.any(axis=0).sum()), worst, Example(case.name, cause, given, int(row)))


def _cause(error: BaseException) -> str:
    if isinstance(error, WrongResult):
        return str(error)
    return f"it raised {type(error).__name__}: {error}"


def _shrink(
    function: Callable[[Array], Any], rule: _Rule, case: InputCase, example: Example
) -> Example:
    """Cut a failing input down for as long as a part of it still fails."""
    rows, row = example.input, example.row
    parts = [rows[: len(rows) // 2], rows[len(rows) // 2 :]]
    if row is not None:
        parts = [rows[row : row + 1], rows[: row + 1], *parts]
    for part in parts:
        if 0 < len(part) < len(rows):
            smaller = _try(function, rule, case._replace(rows=part)).example
            if smaller:
                return _shrink(function, rule, case, smaller)
    return example


def _speed(function: Callable[[Array], Any], rows: Array) -> float | None:
    """Rows a second, in the best of five calls, or of fewer if they are slow."""
    seconds: list[float] = []
    while len(seconds) < 5 and (len(seconds) < 2 or sum(seconds) < 1):
        given, began = rows.copy(), time.perf_counter()
        try:
            function(given)
        except (Exception, SystemExit):
            return None
        seconds.append(time.perf_counter() - began)
    return len(rows) / min(seconds)


def _is_d(theirs: Implementation) -> bool:
    return theirs.D.shape == (9, 9) and np.allclose(theirs.D, reference.D, rtol=0, atol=1e-6)


def _are_sites(theirs: Implementation) -> bool:
    sites, ours = theirs.voronoi_sites(), reference.voronoi_sites()
    cells = reference.voronoi_cell(sites)
    once_each = np.array_equal(np.sort(cells), np.arange(len(ours)))
    return once_each and np.allclose(sites, ours[cells], rtol=0, atol=1e-6)


def _are_classes(theirs: Implementation) -> bool:
    classes, ours = theirs.binary_classes(), reference.binary_classes()
    return np.array_equal(classes[:, None] == classes, ours[:, None] == ours)


_TABLES = {
    "D": (_is_d, "it is not the matrix of Eq. 4"),
    "voronoi_sites": (_are_sites, "they are not the 17,520 unit vectors of Sec. 4, once each"),
    "binary_classes": (_are_classes, "they do not group the 510 patches as Eq. 30 does"),
}


def _table_fault(theirs: Implementation, name: str) -> str | None:
    is_right, fault = _TABLES[name]
    try:
        return None if is_right(theirs) else fault
    except (Exception, SystemExit) as error:
        return f"{fault} ({type(error).__name__}: {error})"
