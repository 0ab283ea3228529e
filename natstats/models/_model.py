"""What all the models share: checked input, scores, samples, and a file with nothing pickled."""

import copy
import json
import zipfile
from abc import ABC, abstractmethod
from numbers import Integral
from pathlib import Path
from typing import Any, BinaryIO, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, DensityMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from natstats._base import Array, InputError, PathLike, atomic_write, one_blas_thread

Seed = int | np.random.Generator | np.random.RandomState | None
FORMAT = 1
#: The most that the arrays of a file may take. A mixture of 200 on 8x8 patches takes 6 MB.
MOST_BYTES = 500_000_000


class Model(DensityMixin, BaseEstimator, ABC):
    """A normalised density of vectors."""

    #: The fitted attributes that a file holds, without their trailing underscore.
    _stored: ClassVar[tuple[str, ...]]
    random_state: Seed

    @abstractmethod
    def _train(self, x: Array) -> None: ...

    @abstractmethod
    def _log_density(self, x: Array) -> Array: ...

    @abstractmethod
    def _sample(self, n: int, rng: np.random.Generator) -> Array: ...

    @abstractmethod
    def _restore(self) -> None:
        """Check the attributes that came from a file, and derive the others."""

    def fit(self, X: ArrayLike, y: None = None) -> Self:
        """Fit to X, of shape (n_samples, n_features). If that fails, the model stays as it was."""
        draft = copy.copy(self)
        with one_blas_thread():
            draft._train(draft._vectors(X, reset=True))
        self.__dict__ = draft.__dict__
        return self

    def score_samples(self, X: ArrayLike) -> Array:
        """The exact log density of each row of X in nats, of shape (n_samples,)."""
        return self._log_density(self._vectors(X))

    def score(self, X: ArrayLike, y: None = None) -> float:
        """The mean log density of the rows of X, in nats."""
        return float(self.score_samples(X).mean())

    def sample(self, n_samples: int = 1, *, random_state: Seed = None) -> Array:
        """Exact samples, of shape (n_samples, n_features). The seed defaults to the model's."""
        check_is_fitted(self)
        require("n_samples", n_samples, Integral, 1)
        rng = generator(self.random_state if random_state is None else random_state)
        return self._sample(n_samples, rng)

    def save(self, path: PathLike) -> None:
        """Write the fitted model to exactly this path, as an .npz file."""
        check_is_fitted(self)
        parameters = self.get_params()
        if not isinstance(self.random_state, int | np.integer):
            del parameters["random_state"]
        arrays = {name: getattr(self, f"{name}_") for name in self._stored}
        if hasattr(self, "feature_names_in_"):
            arrays["feature_names"] = self.feature_names_in_.astype(str)
        as_json = json.dumps(parameters, default=lambda value: value.tolist())
        with atomic_write(path) as file:
            np.savez(file, format=FORMAT, model=type(self).__name__, parameters=as_json, **arrays)

    @classmethod
    def load(cls, path: PathLike) -> Self:
        """Read a model of this class that `save` wrote."""
        try:
            file = Path(path).open("rb")  # noqa: SIM115  # an OSError after this one is damage
        except OSError as error:
            raise InputError(f"{path}: cannot be read: {error.strerror}") from error
        try:
            with file:
                return cls._from_arrays(_arrays(file))
        except KeyError as error:
            raise InputError(f"{path}: not a saved model: it has no array {error}") from error
        except Exception as error:  # zipfile and NumPy answer damage with a dozen kinds of error
            raise InputError(f"{path}: cannot be loaded as {cls.__name__}: {error}") from error

    @classmethod
    def _from_arrays(cls, arrays: dict[str, Array]) -> Self:
        if arrays["format"] != FORMAT:
            raise ValueError(f"it has format {arrays['format']}, not {FORMAT}; upgrade natstats")
        if str(arrays["model"]) != cls.__name__:
            raise ValueError(f"it holds another model; use {arrays['model']}.load")
        model = cls(**json.loads(str(arrays["parameters"])))
        for name in cls._stored:
            setattr(model, f"{name}_", arrays[name])
        model._restore()
        if (names := arrays.get("feature_names")) is not None:
            if names.shape != (model.n_features_in_,):
                raise ValueError("it has not one name for each feature")
            model.feature_names_in_ = names.astype(object)
        return model

    def _vectors(self, X: ArrayLike, *, reset: bool = False) -> Array:
        """X as finite (n, d) floats. With `reset` it is training data, and the model records d."""
        if not reset:
            check_is_fitted(self)
        try:
            x = validate_data(self, X, reset=reset, dtype=[float, "f4"], ensure_all_finite=False)
        except ValueError as error:
            raise InputError(str(error)) from error
        if not np.isfinite(x).all():
            raise InputError("X holds NaN or infinity: drop the patches that touch missing pixels")
        return x


def _arrays(file: BinaryIO) -> dict[str, Array]:
    if not zipfile.is_zipfile(file):
        raise ValueError("it is not an .npz file, or was cut short")
    archive = zipfile.ZipFile(file)
    if (size := sum(part.file_size for part in archive.infolist())) > MOST_BYTES:
        raise ValueError(f"it inflates to {size:,} bytes, and the limit is {MOST_BYTES:,}")
    if damaged := archive.testzip():
        raise ValueError(f"its part {damaged} is damaged")
    file.seek(0)
    return dict(np.load(file, allow_pickle=False))


def generator(seed: Seed) -> np.random.Generator:
    if isinstance(seed, np.random.RandomState):
        seed = seed.randint(2**31 - 1)
    return np.random.default_rng(seed)


def require(name: str, value: Any, kind: type, least: int, most: float = np.inf) -> None:
    if not isinstance(value, kind) or not least <= value <= most:  # type: ignore[operator]
        noun = "an integer" if kind is Integral else "a number"
        limits = f"from {least} to {most:,}" if most < np.inf else f"of at least {least}"
        raise InputError(f"{name} must be {noun} {limits}, not {value!r}")
