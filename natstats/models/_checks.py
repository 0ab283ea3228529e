"""What the models ask of their training data."""

import warnings

import numpy as np

from natstats._base import Array, InputError

WHITEN = "centre and whiten it first, for instance with sklearn.decomposition.PCA(whiten=True)"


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
