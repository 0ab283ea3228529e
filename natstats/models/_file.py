"""The .npz file of a fitted model. Nothing in it is pickled."""

import json
import zipfile
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from natstats._base import Array, InputError, PathLike, atomic_write
from natstats.reference.tree import is_forest

FORMAT = 1
FITTED = ("components", "weights", "variances", "edges", "beta", "history")


def write(path: PathLike, model: Any) -> None:
    parameters = model.get_params()
    if not isinstance(parameters.get("random_state"), int | np.integer):
        parameters.pop("random_state")
    arrays = {name: getattr(model, f"{name}_") for name in FITTED}
    if hasattr(model, "feature_names_in_"):
        arrays["feature_names"] = model.feature_names_in_.astype(str)
    with atomic_write(path) as file:
        np.savez(
            file,
            format=FORMAT,
            model=type(model).__name__,
            parameters=json.dumps(parameters, default=lambda value: value.tolist()),
            converged=model.converged_,
            **arrays,
        )


def read(path: PathLike, cls: type) -> Any:
    try:
        with Path(path).open("rb") as file:
            return _from_file(file, path, cls)
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}") from error


def _from_file(file: BinaryIO, path: PathLike, cls: type) -> Any:
    try:
        if not zipfile.is_zipfile(file):
            raise ValueError("it is not an .npz file, or was cut short")
        if damaged := zipfile.ZipFile(file).testzip():
            raise ValueError(f"its part {damaged} is damaged")
        file.seek(0)
        return _restore(dict(np.load(file, allow_pickle=False)), cls)
    except KeyError as error:
        raise InputError(f"{path}: not a saved model: it has no array {error}") from error
    except Exception as error:  # zipfile and NumPy answer damage with a dozen kinds of error
        raise InputError(f"{path}: cannot be loaded as {cls.__name__}: {error}") from error


def _restore(arrays: dict[str, Array], cls: type) -> Any:
    if arrays["format"] != FORMAT:
        raise ValueError(f"it has format {arrays['format']}, not {FORMAT}; upgrade natstats")
    if str(arrays["model"]) != cls.__name__:
        raise ValueError(f"it holds another model; use {arrays['model']}.load")
    if not _is_density(*(arrays[name] for name in FITTED[:5])):
        raise ValueError("its arrays do not form a normalised density")
    history, names = arrays["history"], arrays.get("feature_names")
    if history.dtype.kind != "f" or history.ndim != 1 or not len(history):
        raise ValueError("its history is no list of log-likelihoods")
    if names is not None and names.shape != (len(arrays["components"]),):
        raise ValueError("it has not one name for each feature")
    model = cls(**json.loads(str(arrays["parameters"])))
    for name in FITTED:
        setattr(model, f"{name}_", arrays[name])
    model.n_features_in_, model.n_iter_ = len(model.components_), len(model.history_) - 1
    model.converged_ = bool(arrays["converged"])
    if names is not None:
        model.feature_names_in_ = names.astype(object)
    return model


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
