"""What the models ask of their training data."""

import warnings
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted, validate_data

from natstats._base import Array, InputError

WHITEN = "centre and whiten it first, for instance with sklearn.decomposition.PCA(whiten=True)"


def checked_vectors(model: Any, X: ArrayLike, *, reset: bool) -> Array:
    """X as finite (n, d) floats. With `reset` it is training data, and the model records d."""
    if not reset:
        check_is_fitted(model)
    try:
        x = validate_data(
            model, X, reset=reset, dtype=[np.float64, np.float32], ensure_all_finite=False
        )
    except ValueError as error:
        raise InputError(str(error)) from error
    if not np.isfinite(x).all():
        raise InputError("X holds NaN or infinity: drop the patches that touch missing pixels")
    return x


def second_moments(x: Array) -> Array:
    """The (d, d) mean outer product of (n, d) data, which must have a density."""
    n, d = x.shape
    largest = float(max(x.max(), -x.min()))
    if not 1e-50 < largest < 1e50:
        raise InputError(f"X has a largest magnitude of {largest:g}: rescale it to be nearer 1")
    blocks = (block.astype(float) for block in np.array_split(x, 1 + n // 10_000))
    moments = np.sum([block.T @ block for block in blocks], axis=0) / n
    spectrum = np.linalg.eigvalsh(moments)
    if (rank := np.count_nonzero(spectrum > 1e-11 * spectrum[-1])) < d:
        raise InputError(
            f"X has rank {rank} in {d} dimensions, so it has no density there: if each patch's "
            "mean was removed, drop its last pixel"
        )
    return moments


def check_training_data(x: Array) -> None:
    """Refuse (n, d) data that cannot be fitted, and warn if it is far from white."""
    n, d = x.shape
    if n <= d:
        raise InputError(
            f"X has {n} sample(s) of {d} feature(s): give more samples than features, and "
            "preferably a hundred times as many, or keep fewer components"
        )
    largest = max(x.max(), -x.min())
    if not 1e-6 < largest < 1e6:
        raise InputError(f"X is far from white, with a largest magnitude of {largest:g}: {WHITEN}")
    moments = np.linalg.eigvalsh((x.T @ x).astype(float) / n)
    rank = np.count_nonzero(moments > moments[-1] * max(1e-12, 10 * np.finfo(x.dtype).eps))
    if rank < d:
        raise InputError(
            f"X has rank {rank} in {d} dimensions, so it has no density there (removing each "
            f"patch's mean costs one): reduce it with PCA(n_components={rank}, whiten=True)"
        )
    # Even white data has sample eigenvalues out to (1 +- sqrt(d / n))^2.
    chance = np.sqrt(d / n)
    if moments[0] < (1 - chance) ** 2 / 2 or moments[-1] > 2 * (1 + chance) ** 2:
        warnings.warn(
            f"X is far from white: its second moments run from {moments[0]:.3g} to "
            f"{moments[-1]:.3g}, and the model can only rotate. To get a good fit, {WHITEN}",
            stacklevel=4,
        )
