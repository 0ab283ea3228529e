"""Which code runs: a numba kernel where one can be had, or else NumPy, or a module of the user's.

Each answers to `natstats.reference`. Importing this folder does not import numba.

A small job is over before a kernel could be compiled. So where the stand-by gives the same answer
to the last bit, a process starts on that. The edge search does not: its two versions differ within
the tolerance, and a result must not depend on what else a process has done.
"""

import gc
import importlib
import importlib.util
import os
import threading
import warnings
from collections import Counter
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from functools import partial
from types import ModuleType
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from natstats import reference
from natstats._base import Array, InputError, PathLike
from natstats._fast import standby
from natstats._fast.standby import position_bins as position_bins
from natstats._fast.standby import round_for_counting as round_for_counting
from natstats._fast.standby import to_sphere
from natstats._modules import import_user_module
from natstats.reference import Density, Mixture, learning
from natstats.reference.binary import NearestBinary
from natstats.reference.edges import NearestEdge, edge_points
from natstats.reference.numerics import as_floats, built_once, pooled
from natstats.reference.sphere import angle_between, uniform_points

#: The most, in degrees, by which the distance to the edge manifold may be off.
EDGE_TOLERANCE = 0.02
#: The most points of a call, and of all calls so far, for which no search's kernel is loaded.
SMALL_CALL, SMALL_JOB = 16_384, 200_000
#: The same for the patches of whole images, which NumPy treats in far less time each.
FEW_PATCHES = 4_000_000

#: Calls some kernels of a module, which compiles them, and tells whether they are right.
Probe = Callable[[ModuleType], bool]
_loading: dict[Probe, Future[ModuleType | None]] = {}
_work_done: Counter[Probe] = Counter()
_lock = threading.Lock()


def load(name: str, agrees: Probe, work: int = 1, after: int = 0) -> ModuleType | None:
    """A module of kernels, checked once in a process. None if it fails, or too little is asked."""
    with _lock:
        _work_done[agrees] += work
        if _work_done[agrees] <= after:
            return None
        if agrees not in _loading:
            future = _loading[agrees] = Future[ModuleType | None]()
            # Ctrl-C inside one of LLVM's callbacks is a segfault. Only the main thread gets it.
            threading.Thread(target=_prepare, args=(name, agrees, future), daemon=False).start()
    return _loading[agrees].result()


def _prepare(name: str, agrees: Probe, future: Future[ModuleType | None]) -> None:
    # numba makes millions of objects, and collecting among them takes a tenth of its time.
    was_collecting = gc.isenabled()
    gc.disable()
    try:
        future.set_result(_checked(name, agrees))
    except BaseException as error:  # such as a warning that the user has made an error
        future.set_exception(error)
    finally:
        if was_collecting:
            gc.enable()


def _checked(name: str, agrees: Probe) -> ModuleType | None:
    is_off = os.environ.get("NUMBA_DISABLE_JIT", "0") not in ("", "0")
    if is_off or not importlib.util.find_spec("numba"):
        return None
    try:
        module = importlib.import_module(f"natstats._fast.{name}")
        if agrees(module):
            return module
        cause = "disagrees with the reference"
    except Exception as error:  # the kernels rest on parts of numba that may change
        cause = f"cannot be loaded ({type(error).__name__}: {str(error).strip()[:200]})"
    message = f"A fast kernel in {name} {cause}, so slower NumPy code is used."
    warnings.warn(message, RuntimeWarning, stacklevel=1)
    return None


def voronoi_cell(points: ArrayLike) -> Array:
    """The cell of each of (n, 8) points (Eq. 10), as an index into `voronoi_sites()`.

    Only the points' directions matter. A point on a wall gets the same cell on every machine.
    """
    array = as_floats(points, "points", (8,))
    return _searcher(len(array), _cells_agree).voronoi_cell(array)


def nearest_edge(points: ArrayLike) -> NearestEdge:
    """The nearest blurred step edge to each of (n, 8) points (Eq. 19), to within 0.02 degrees.

    It gives the (n,) arrays `distance` (degrees), `angle` (degrees) and `offset` (pixels).
    """
    return (load("edge_search", _edges_agree) or reference).nearest_edge(points)


def nearest_binary(points: ArrayLike) -> NearestBinary:
    """The nearest binary patch to each of (n, 8) points (Sec. 6.1). Ties fall alike everywhere.

    It gives the (n,) arrays `distance` (degrees), `index` (into `binary_patches()`) and
    `symmetry_class` (0 to 49).
    """
    array = as_floats(points, "points", (8,))
    module = _searcher(len(array), _binaries_agree)
    found = module.nearest_binary(array)
    if module is not standby and len(array) <= SMALL_CALL:  # the kernel's last bits differ
        return found._replace(distance=standby.distance_to_patch(array, found.index))
    return found


def _searcher(n: int, agrees: Probe) -> ModuleType:
    work = n + SMALL_JOB if n > SMALL_CALL else max(n, 100)  # a call costs NumPy some 100 points
    return load("searches", agrees, work, SMALL_JOB) or standby


def contrast_everywhere(logs: Array) -> Array:
    """The D-norm, to ten decimals, of the patch at each top left corner of an image."""
    fast = load("patches", _patches_agree, logs.size, FEW_PATCHES)
    return (fast or standby).contrast_everywhere(logs)


def histogram(contrast: Array, edges: Array) -> Array:
    """How many lie from each edge up to the next. Edges start at 0, and rise by 4% or more."""
    fast = load("patches", _patches_agree, 0, FEW_PATCHES)
    return fast.histogram(contrast, edges) if fast else np.histogram(contrast, edges)[0]


def points_at(logs: Array, places: Array) -> Array:
    """The points, rounded for counting, of the patches at these flat indices of the corners."""
    fast = load("patches", _patches_agree, len(places), FEW_PATCHES)
    return (fast or standby).points_at(logs, places)


def slope_function(density: Density) -> Callable[[Array], Array]:
    """A function from (n_filters, n) outputs to the derivative of the log density by each."""
    if fast := load("training", _training_agrees):
        return fast.slope_function(density)
    return lambda y: density.gradient(y.T.astype(float)).T.astype(y.dtype)


def energies(y: Array) -> tuple[Array, Array]:
    """All the squared outputs, pooled into bins 2% wide: each bin's mean, and its count."""
    if fast := load("training", _training_agrees):
        return fast.energies(y)
    return pooled(y * y)


def dependence(
    y: Array, pairs: Array, mixture: Mixture, *, learn_beta: bool
) -> tuple[Array, Array]:
    """Each pair's beta, and its mutual information, from (n_filters, n) outputs."""
    if fast := load("training", _training_agrees):
        return fast.dependence(y, pairs, mixture, learn_beta=learn_beta)
    return learning.dependence(y.T, pairs, mixture, learn_beta=learn_beta)


def log_density(density: Density, y: Array) -> Array:
    """The exact log density of (n, n_filters) outputs. A few are not worth loading a kernel for."""
    fast = load("training", _scores_agree) if y.size > 100_000 else None
    return fast.log_density(density, y) if fast else density.log_density(y)


def _some_points() -> Array:
    """Enough to fill each lane of a kernel several times, some of them on ties."""
    rng = np.random.default_rng(0)
    whole = standby.to_sphere(rng.integers(0, 3, (24, 3, 3)))
    return np.vstack([uniform_points(40, rng), whole])


def _cells_agree(fast: ModuleType) -> bool:
    return np.array_equal(*(code.voronoi_cell(_some_points()) for code in (fast, standby)))


def _edges_agree(fast: ModuleType) -> bool:
    found, expected = (code.nearest_edge(_some_points()) for code in (fast, reference))
    reached = angle_between(_some_points(), edge_points(found.angle, found.offset))
    return np.allclose([found.distance, reached], expected.distance, rtol=0, atol=EDGE_TOLERANCE)


def _binaries_agree(fast: ModuleType) -> bool:
    found, expected = (code.nearest_binary(_some_points()) for code in (fast, standby))
    return np.allclose(found, expected, rtol=0, atol=1e-6)


def _patches_agree(fast: ModuleType) -> bool:
    logs, places = np.log(np.random.default_rng(0).integers(1, 9, (12, 23))), np.arange(10 * 21)
    contrast, edges = standby.contrast_everywhere(logs), np.array([0, 1, 2, 3, np.inf])
    return (
        np.array_equal(fast.contrast_everywhere(logs), contrast)
        and np.array_equal(fast.histogram(contrast, edges), np.histogram(contrast, edges)[0])
        and np.array_equal(fast.points_at(logs, places), standby.points_at(logs, places))
    )


def _some_outputs() -> tuple[Density, Array]:
    mixture = Mixture(np.array([0.5, 0.3, 0.2]), np.array([0.1, 0.75, 3.75]))
    tree = Density(mixture, np.array([[0, 1], [1, 2]]), np.array([0.9, 0.5]))
    return tree, tree.sample(300, 3, np.random.default_rng(0))


def _scores_agree(fast: ModuleType) -> bool:
    tree, y = _some_outputs()
    return np.allclose(fast.log_density(tree, y), tree.log_density(y), rtol=1e-11, atol=0)


def _training_agrees(fast: ModuleType) -> bool:
    tree, y = _some_outputs()
    mixture, y = tree.mixture, y.astype(np.float32)
    pairs: list[tuple[Any, Any]] = [
        (fast.slope_function(density)(y.T).T, density.gradient(y))
        for density in (tree, Density(mixture))
    ]
    pairs.append((np.hstack(fast.energies(y.T)), np.hstack(pooled(y * y))))
    found = fast.dependence(y.T, tree.edges, mixture, learn_beta=True)
    pairs.append((found, learning.dependence(y, tree.edges, mixture)))
    # The kernels read the density from tables whose entries are 1% to 2% apart.
    return all(np.allclose(ours, expected, rtol=0.02, atol=0.05) for ours, expected in pairs)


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
    to_sphere,
    voronoi_cell,
    nearest_edge,
    nearest_binary,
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
