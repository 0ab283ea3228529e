"""Holding an implementation against the reference, on many ordinary inputs and on the hard ones."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np

from natstats import reference
from natstats._base import Array, InputError, PathLike, check_seed, one_blas_thread
from natstats._fast import EDGE_TOLERANCE, standby
from natstats._fast.standby import binary_points, distance_to_patch
from natstats.implementations import FAST, Implementation, load_implementation
from natstats.reference.edges import edge_points, offset_limit
from natstats.reference.numerics import in_chunks
from natstats.reference.sphere import angle_between, coordinates, length, normalise, uniform_points

#: A fault on one point in a thousand slips through so many with a chance of 2e-9.
#: The number is prime, so that no chunk or vector divides it.
MANY = 20_011
FEW = 400


class InputCase(NamedTuple):
    """Some rows for a function, and what the reference gives for them."""

    name: str
    rows: Array
    expected: Any
    #: How the rows, or any part of them, are laid out in memory for the call.
    layout: Callable[[Array], Array]


def input_case(
    function: str, name: str, rows: Array, layout: Callable[[Array], Array] = np.ascontiguousarray
) -> InputCase:
    with one_blas_thread():  # more threads stall on a busy machine
        expected = getattr(reference, function)(layout(rows))
    return InputCase(name, layout(rows), expected, layout)


class Example(NamedTuple):
    """An input on which a function fails."""

    case: str
    cause: str
    input: Array
    #: The first row that is wrong, or None if the whole call failed.
    row: int | None
    #: What the reference and the function give for that row, as lists and dicts.
    expected: Any = None
    got: Any = None


class FunctionCheck(NamedTuple):
    """What was found of one function. Cases and failures count rows, and an empty input as one."""

    cases: int
    failures: int
    #: The largest error that has a size, or None if no call returned.
    worst: float | None
    tolerance: float
    unit: str
    example: Example | None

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
    """Compare each function and table that a module offers with the reference.

    The module is "fast", "reference", a dotted name, a .py file, or one that is already imported.
    """
    check_seed(seed)
    theirs = load_implementation(module)
    offered = [name for name in _RULES if name in theirs.offers]
    return Check(
        theirs.name,
        {name: check_function(theirs, name, input_cases(name, seed, MANY)) for name in offered},
        {name: _table_fault(theirs, name) for name in _TABLES if name in theirs.offers},
    )


def check_function(theirs: Implementation, name: str, cases: Sequence[InputCase]) -> FunctionCheck:
    trials = [_try(theirs, name, case) for case in cases]
    examples = [
        _shrink(theirs, name, case, trial.example)
        for case, trial in zip(cases, trials, strict=True)
        if trial.example
    ]
    return trials[0]._replace(
        cases=sum(trial.cases for trial in trials),
        failures=sum(trial.failures for trial in trials),
        worst=max((trial.worst for trial in trials if trial.worst is not None), default=None),
        # A row shows more than an empty input does, if both fail.
        example=min(examples, key=lambda example: len(example.input) or 1.5, default=None),
    )


def check_many(theirs: Implementation, name: str, rows: Array) -> FunctionCheck:
    """For more rows than the reference can take: it judges those that look worst beside `fast`."""
    label = f"{len(rows):,} rows"
    try:
        found = getattr(theirs, name)(rows)
    except (Exception, SystemExit) as error:
        return _crashed(name, label, rows, error)

    def errors(some: Array) -> Array:
        each = _RULES[name][0](rows[some], _take(found, some), getattr(FAST, name)(rows[some]))
        return np.max(list(each.values()), axis=0)

    worst = np.argsort(in_chunks(errors, np.arange(len(rows)), 20_000))[-50:]
    return _judged(name, input_case(name, label, rows[worst]), _take(found, worst))


def _take(result: Any, rows: Array) -> Any:
    return result[rows] if isinstance(result, np.ndarray) else result._make(x[rows] for x in result)


def _try(theirs: Implementation, name: str, case: InputCase) -> FunctionCheck:
    try:
        found = getattr(theirs, name)(case.rows)
    except (Exception, SystemExit) as error:
        return _crashed(name, case.name, case.rows, error)
    return _judged(name, case, found)


def _crashed(name: str, case: str, rows: Array, error: BaseException) -> FunctionCheck:
    raised = "" if isinstance(error, InputError) else f"it raised {type(error).__name__}: "
    n, example = max(len(rows), 1), Example(case, f"{raised}{error}", rows, None)
    return FunctionCheck(n, n, None, *_RULES[name][1:], example)


def _judged(name: str, case: InputCase, found: Any) -> FunctionCheck:
    (errors_of, tolerance, unit), n = _RULES[name], max(len(case.rows), 1)
    errors = errors_of(case.rows.astype(float), found, case.expected)
    sizes = np.array(list(errors.values()))
    wrong = ~(sizes <= tolerance)
    worst = float(sizes[np.isfinite(sizes)].max(initial=0))
    if not wrong.any():
        return FunctionCheck(n, 0, worst, tolerance, unit, None)
    row, kind = np.argwhere(wrong.T)[0].tolist()
    cause = list(errors)[kind]
    if np.isfinite(sizes[kind, row]):
        cause += f" by {sizes[kind, row]:.3g} {unit}".rstrip()
    example = Example(case.name, cause, case.rows, row, _row(case.expected, row), _row(found, row))
    return FunctionCheck(n, int(wrong.any(axis=0).sum()), worst, tolerance, unit, example)


def _row(result: Any, row: int) -> Any:
    if isinstance(result, np.ndarray):
        return result[row].tolist()
    return {field: values[row].item() for field, values in result._asdict().items()}


def _shrink(theirs: Implementation, name: str, case: InputCase, example: Example) -> Example:
    """Cut a failing input down for as long as a part of it still fails."""
    rows, row = example.input, example.row
    parts = [rows[: len(rows) // 2], rows[len(rows) // 2 :]]
    if row is not None:
        parts = [rows[row : row + 1], rows[: row + 1], *parts]
    for part in parts:
        if 0 < len(part) < len(rows):
            smaller = _try(theirs, name, input_case(name, case.name, part, case.layout)).example
            if smaller:
                return _shrink(theirs, name, case, smaller)
    return example


#: By what is wrong, each row's error. It is infinite for a fault that has no size.
Errors = dict[str, Array]


def _sphere_errors(patches: Array, found: Array, expected: Array) -> Errors:
    return {"a coordinate is off": abs(found - expected).max(axis=1)}


def _cell_errors(points: Array, found: Array, expected: Array) -> Errors:
    sites, unit = reference.voronoi_sites(), normalise(points)
    least = angle_between(unit, sites[expected])
    return {"its site is further than the nearest": angle_between(unit, sites[found]) - least}


#: In pixels. An offset that was computed in float32 may pass the border by so much.
_BORDER_SLACK = 1e-3


def _edge_errors(points: Array, found: Any, expected: Any) -> Errors:
    distance, angle, offset = found
    outside = (angle < 0) | (angle > 360) | (abs(offset) > offset_limit(angle) + _BORDER_SLACK)
    edges = coordinates(reference.edge_patches(angle, offset))
    edges /= np.maximum(length(edges), 1e-300)[:, None]  # a line that misses the patch has none
    named = angle_between(normalise(points), edges)
    return {
        "the distance is off": abs(distance - expected.distance),
        "the angle or offset is out of range": np.where(outside, np.inf, 0),
        "the edge that it names is off that distance": abs(distance - named),
    }


def _binary_errors(points: Array, found: Any, expected: Any) -> Errors:
    distance, index, symmetry_class = found
    least = expected.distance
    other_class = symmetry_class != reference.binary_classes()[index]
    return {
        "the distance is off": abs(distance - least),
        "its patch is further than the nearest": distance_to_patch(points, index) - least,
        "the class is not that of its patch": np.where(other_class, np.inf, 0),
    }


#: Each function's errors, their tolerance and its unit. All but the edges' leave room for
#: arithmetic in float32, and no more.
_RULES: dict[str, tuple[Callable[..., Errors], float, str]] = {
    "to_sphere": (_sphere_errors, 1e-5, ""),
    "voronoi_cell": (_cell_errors, 1e-3, "degrees"),
    "nearest_edge": (_edge_errors, EDGE_TOLERANCE, "degrees"),
    "nearest_binary": (_binary_errors, 1e-3, "degrees"),
}


def _is_d(theirs: Implementation) -> bool:
    return theirs.D.shape == (9, 9) and np.allclose(theirs.D, reference.D, rtol=0, atol=1e-6)


def _are_sites(theirs: Implementation) -> bool:
    sites, ours = theirs.voronoi_sites(), reference.voronoi_sites()
    cells = standby.voronoi_cell(sites)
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


@lru_cache(4)
def input_cases(function: str, seed: int, many: int) -> list[InputCase]:
    """So many random rows, then the hard ones, and then the random ones in awkward forms."""
    draw = _patches if function == "to_sphere" else _points
    named, case = draw(np.random.default_rng(seed), many), partial(input_case, function)
    random = next(iter(named.values()))
    return [
        *(case(name, rows) for name, rows in named.items()),
        case("one row", random[:1]),
        case("no rows", random[:0]),
        case("float32", random[:FEW], partial(np.ascontiguousarray, dtype=np.float32)),
        case("Fortran order", random[:FEW], np.asfortranarray),
    ]


def _patches(rng: np.random.Generator, many: int) -> dict[str, Array]:
    patches = rng.standard_normal((many, 3, 3))
    return {
        "random patches": patches,
        "binary patches": reference.binary_patches().astype(float),
        "step edges": reference.edge_patches(*_random_edges(rng)),
        "patches with a large mean": 10 + patches[:FEW],
    }


def _points(rng: np.random.Generator, many: int) -> dict[str, Array]:
    def near(points: Array) -> Array:
        spread = 10 ** rng.uniform(-4, -0.7, (len(points), 1))
        return normalise(points + spread * rng.standard_normal(points.shape))

    uniform, (angle, offset) = uniform_points(many, rng), _random_edges(rng)
    border = edge_points(angle, np.sign(offset) * offset_limit(angle))
    apexes = edge_points(90 * rng.integers(4, size=FEW), rng.choice([-0.5, 0.5], FEW))
    corners = edge_points(45 + 90 * rng.integers(4, size=FEW), rng.choice([-1, 1], FEW) * 2**0.5)
    whole, levels = rng.integers(-2, 3, (FEW, 8)), rng.integers(0, 3, (FEW, 3, 3))
    sites = reference.voronoi_sites()
    return {
        "uniform points": uniform,
        "the axes": np.vstack([np.eye(8), -np.eye(8)]),
        "sites of cells": rng.choice(sites, FEW),
        "binary patches": binary_points(),
        "ties between cells": _walls(sites, rng),
        "ties between binary patches": _walls(binary_points(), rng),
        "equal and zero coordinates": normalise(whole[whole.any(axis=1)]),
        "patches of three grey levels": standby.to_sphere(levels[np.ptp(levels, (1, 2)) > 0]),
        "points on the manifold": edge_points(angle, offset),
        "points near the manifold": near(edge_points(angle, offset)),
        "the manifold's border": np.vstack([border, near(border), near(corners)]),
        "the manifold's apex": near(apexes),
    }


def _random_edges(rng: np.random.Generator) -> tuple[Array, Array]:
    angle = rng.uniform(0, 360, FEW)
    return angle, rng.uniform(-1, 1, FEW) * offset_limit(angle)


def _walls(sites: Array, rng: np.random.Generator) -> Array:
    """Points halfway between a site and its nearest neighbour."""
    chosen = rng.choice(sites, FEW)
    neighbours = [np.argpartition(sites @ site, -2)[-2] for site in chosen]
    return normalise(chosen + sites[neighbours])
