"""The form that each function's result must have. Whether it is also right is for `check`."""

from collections.abc import Callable
from typing import Any

import numpy as np

from natstats._base import Array, InputError
from natstats.reference.binary import NearestBinary
from natstats.reference.edges import NearestEdge
from natstats.reference.learners import isa_pairs
from natstats.reference.learning import orthonormalise
from natstats.reference.tree import is_forest, rooted

#: The functions that return a tuple, and the names of its parts.
PARTS = {
    "nearest_edge": NearestEdge._fields,
    "nearest_binary": NearestBinary._fields,
    "fit_tree": ("rotation", "edges", "beta"),
}


def as_arrays(name: str, result: Any) -> Any:
    """A result as NumPy arrays. A lazy library does its work only now."""
    if name not in PARTS:
        return on_the_host(result)
    is_sequence = isinstance(result, tuple | list)
    if not is_sequence or len(result) != len(PARTS[name]):
        found = type(result).__name__ + (f" of {len(result)}" if is_sequence else "")
        raise InputError(f"{name} must return the tuple ({', '.join(PARTS[name])}), not a {found}")
    return tuple(map(on_the_host, result))


def on_the_host(value: Any) -> Array:
    """NumPy takes no tensor that is on a GPU or carries a gradient, and no array of CuPy's."""
    if hasattr(value, "detach"):
        value = value.detach().cpu()
    elif hasattr(value, "get") and not hasattr(value, "keys"):
        value = value.get()
    return np.asarray(value)


def numbers(array: Array, label: str, shape: tuple[int, ...]) -> Array:
    """A copy of finite numbers."""
    if array.shape != shape:
        hint = ", so it seems to be transposed" if array.shape == shape[::-1] else ""
        raise InputError(f"{label} must have the shape {shape}, not {array.shape}{hint}")
    if array.dtype.kind not in "iuf":
        raise InputError(f"{label} must be real numbers, not {array.dtype}")
    if not np.isfinite(array).all():
        raise InputError(f"{label} must be finite, but holds NaN or infinity")
    return array.astype(float)


def _indices(array: Array, label: str, shape: tuple[int, ...], count: int) -> Array:
    array = numbers(array, label, shape)
    if len(wrong := array[(array < 0) | (array >= count) | (array % 1 != 0)]):
        raise InputError(f"{label} must be whole numbers from 0 to {count - 1}, not {wrong[0]:g}")
    return array.astype(np.int32)


def _patches(result: Array, *arguments: Any) -> Array:
    patches = result if result.size else np.zeros((0, 3, 3))
    return numbers(patches, "the patches of high_contrast", (len(np.atleast_1d(patches)), 3, 3))


def _nearest_edge(result: tuple[Array, ...], points: Array) -> NearestEdge:
    parts = zip(NearestEdge._fields, result, strict=True)
    return NearestEdge(*(numbers(x, f"the {k} of nearest_edge", (len(points),)) for k, x in parts))


def _nearest_binary(result: tuple[Array, ...], points: Array) -> NearestBinary:
    (distance, index, symmetry_class), shape = result, (len(points),)
    return NearestBinary(
        numbers(distance, "the distance of nearest_binary", shape),
        _indices(index, "the index of nearest_binary", shape, 510),
        _indices(symmetry_class, "the symmetry_class of nearest_binary", shape, 50),
    )


def _spanning_tree(result: Array, pairs: Array, weights: Array, n_filters: int) -> Array:
    chosen = _indices(result, "the result of chow_liu", (n_filters - 1,), len(pairs))
    if not is_forest(pairs[chosen], n_filters):
        raise InputError("the pairs that chow_liu chose have a cycle, so they do not span")
    return chosen


#: Training in float32, or with a library's own whitening, leaves R R^T this far from the identity.
_ORTHONORMAL = 1e-3


def _rotation(result: Array, z: Array, rng: object = None) -> Array:
    """It is made exactly orthonormal, since shorter filters would raise the likelihood."""
    d = z.shape[1]
    rotation = numbers(result, "the rotation", (d, d))
    with np.errstate(all="ignore"):
        error = abs(rotation @ rotation.T - np.eye(d)).max()
    if not error <= _ORTHONORMAL:
        raise InputError(
            f"the rows of the rotation must be orthonormal, but R R^T is off the identity by "
            f"{error:.2g}, and the limit is {_ORTHONORMAL:g}"
        )
    return orthonormalise(rotation)


#: EM's mean of probabilities may pass 0 or 1 by so much in float32.
_BETA_ROUNDING = 1e-6


def _tree(result: tuple[Array, ...], z: Array, rng: object) -> tuple[Array, Array, Array]:
    """The edges may come in any order and direction. They leave as (parent, child)."""
    (rotation, edges, beta), d = result, z.shape[1]
    edges = edges if edges.size else np.zeros((0, 2))
    n_edges = len(np.atleast_1d(edges))
    edges = _indices(edges, "the edges", (n_edges, 2), d).astype(np.int64)
    beta = numbers(beta, "beta", (n_edges,))
    if not is_forest(edges, d):
        raise InputError("the edges must form a forest, but they have a cycle")
    if len(wrong := beta[abs(beta - beta.clip(0, 1)) > _BETA_ROUNDING]):
        raise InputError(f"each beta must be from 0 to 1, not {wrong[0]:g}")
    edges, order = rooted(edges, d)
    return _rotation(rotation, z), edges, beta[order].clip(0, 1)


#: From the arrays that a function gave, and its arguments, to natstats's own form of the result.
FORMS: dict[str, Callable[..., Any]] = {
    "high_contrast": _patches,
    "kl_divergence": lambda x, points: float(numbers(x, "the result of kl_divergence", ())),
    "fit_exponent": lambda x, *_: float(numbers(x, "the result of fit_exponent", ())),
    "to_sphere": lambda x, patches: numbers(x, "the result of to_sphere", (len(patches), 8)),
    "voronoi_cell": lambda x, v: _indices(x, "the result of voronoi_cell", (len(v),), 17_520),
    "nearest_edge": _nearest_edge,
    "nearest_binary": _nearest_binary,
    "log_density": lambda x, y, *_: numbers(x, "the result of log_density", (len(y),)),
    "chow_liu": _spanning_tree,
    "fit_ica": _rotation,
    "fit_isa": _rotation,
    "fit_tree": _tree,
}


def as_tree(learner: str, result: Any) -> tuple[Array, Array, Array]:
    """What any learner returned, as a rotation, its edges and their betas."""
    if learner == "fit_tree":
        return result
    edges = isa_pairs(len(result) if learner == "fit_isa" else 0)
    return result, edges, np.ones(len(edges))
