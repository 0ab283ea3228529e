"""The .npz file of a fitted model. Nothing in it is pickled."""

import json
import zipfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from natstats._base import Array, InputError, PathLike, atomic_write
from natstats.reference.tree import is_forest

FORMAT = 1
FITTED = ("components", "weights", "variances", "edges", "beta", "history")
MIXTURE_FITTED = ("weights", "covariances", "degrees_of_freedom")
#: Checks the arrays of a file, and gives them to an unfitted model.
Restore = Callable[[Any, dict[str, Array]], None]


def write(path: PathLike, model: Any) -> None:
    _write(path, model, (*FITTED, "converged"))


def write_mixture(path: PathLike, model: Any) -> None:
    _write(path, model, MIXTURE_FITTED)


def read(path: PathLike, cls: type) -> Any:
    return _read(path, cls, _restore_rotation)


def read_mixture(path: PathLike, cls: type) -> Any:
    return _read(path, cls, _restore_mixture)


def _write(path: PathLike, model: Any, fitted: Sequence[str]) -> None:
    parameters = model.get_params()
    if not isinstance(parameters.get("random_state"), int | np.integer):
        parameters.pop("random_state")
    arrays = {name: getattr(model, f"{name}_") for name in fitted}
    if hasattr(model, "feature_names_in_"):
        arrays["feature_names"] = model.feature_names_in_.astype(str)
    with atomic_write(path) as file:
        np.savez(
            file,
            format=FORMAT,
            model=type(model).__name__,
            parameters=json.dumps(parameters, default=lambda value: value.tolist()),
            **arrays,
        )


def _read(path: PathLike, cls: type, restore: Restore) -> Any:
    try:
        with Path(path).open("rb") as file:
            return _from_file(file, path, cls, restore)
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}") from error


def _from_file(file: BinaryIO, path: PathLike, cls: type, restore: Restore) -> Any:
    try:
        if not zipfile.is_zipfile(file):
            raise ValueError("it is not an .npz file, or was cut short")
        if damaged := zipfile.ZipFile(file).testzip():
            raise ValueError(f"its part {damaged} is damaged")
        file.seek(0)
        return _from_arrays(dict(np.load(file, allow_pickle=False)), cls, restore)
    except KeyError as error:
        raise InputError(f"{path}: not a saved model: it has no array {error}") from error
    except Exception as error:  # zipfile and NumPy answer damage with a dozen kinds of error
        raise InputError(f"{path}: cannot be loaded as {cls.__name__}: {error}") from error


def _from_arrays(arrays: dict[str, Array], cls: type, restore: Restore) -> Any:
    if arrays["format"] != FORMAT:
        raise ValueError(f"it has format {arrays['format']}, not {FORMAT}; upgrade natstats")
    if str(arrays["model"]) != cls.__name__:
        raise ValueError(f"it holds another model; use {arrays['model']}.load")
    model = cls(**json.loads(str(arrays["parameters"])))
    restore(model, arrays)
    if (names := arrays.get("feature_names")) is not None:
        if names.shape != (model.n_features_in_,):
            raise ValueError("it has not one name for each feature")
        model.feature_names_in_ = names.astype(object)
    return model


def _restore_rotation(model: Any, arrays: dict[str, Array]) -> None:
    if not _is_density(*(arrays[name] for name in FITTED[:5])):
        raise ValueError("its arrays do not form a normalised density")
    history = arrays["history"]
    if history.dtype.kind != "f" or history.ndim != 1 or not len(history):
        raise ValueError("its history is no list of log-likelihoods")
    for name in FITTED:
        setattr(model, f"{name}_", arrays[name])
    model.n_features_in_, model.n_iter_ = len(model.components_), len(model.history_) - 1
    model.converged_ = bool(arrays["converged"])


def _restore_mixture(model: Any, arrays: dict[str, Array]) -> None:
    if not _is_mixture(*(arrays[name] for name in MIXTURE_FITTED)):
        raise ValueError("its arrays do not form a normalised density")
    for name in MIXTURE_FITTED:
        setattr(model, f"{name}_", arrays[name])
    model.n_features_in_ = model.covariances_.shape[1]


def _is_mixture(weights: Array, matrices: Array, dof: Array) -> bool:
    return bool(
        all(array.dtype == float for array in (weights, matrices, dof))
        and matrices.ndim == 3
        and weights.shape == dof.shape == (len(matrices),)
        and np.all(weights > 0)
        and abs(weights.sum() - 1) < 1e-9
        and np.all(dof > 0)
        and (np.isinf(dof).all() or np.isfinite(dof).all())
        and np.isfinite(matrices).all()
        and np.array_equal(matrices, matrices.swapaxes(1, 2))
        and np.linalg.eigvalsh(matrices).min() > 0
    )


def _is_density(
    rotation: Array, weights: Array, variances: Array, edges: Array, beta: Array
) -> bool:
    d = len(rotation)
    return bool(
        d > 0
        and all(array.dtype.kind == "f" for array in (rotation, weights, variances, beta))
        and rotation.shape == (d, d)
        and np.all(abs(rotation) < 2)
        and np.allclose(rotation @ rotation.T, np.eye(d))
        and weights.shape == variances.shape == (len(weights),)
        and np.all((weights > 0) & (weights <= 1) & (variances > 1e-100) & np.isfinite(variances))
        and abs(weights.sum() - 1) < 1e-9
        and edges.shape == (*beta.shape, 2) == (len(beta), 2)
        and edges.dtype.kind == "i"
        and np.all((beta >= 0) & (beta <= 1))
        and is_forest(edges, d)
    )
