"""From 3x3 patches to the 7-sphere (Sec. 3), and volumes on it."""

import numpy as np
from numpy.typing import ArrayLike

from natstats._base import Array, InputError
from natstats.reference._arrays import as_floats, in_chunks

#: Below Eq. 12.
SPHERE_VOLUME = np.pi**4 / 3


def flatten(patches: Array) -> Array:
    """Patches indexed [row, column] as the paper's column-major 9-vectors (above Eq. 1)."""
    return patches.swapaxes(-1, -2).reshape(*patches.shape[:-2], 9)


def unflatten(vectors: Array) -> Array:
    """The inverse of `flatten`."""
    return vectors.reshape(*vectors.shape[:-1], 3, 3).swapaxes(-1, -2)


def _neighbour_differences() -> Array:
    """A (9, 12) matrix with a column for each pair of neighbours i ~ j in Eq. 2."""
    pixels = unflatten(np.eye(9))
    return np.hstack([np.diff(pixels, axis=axis).reshape(9, 6) for axis in (1, 2)])


#: Eq. 4: the Laplacian of the graph of 4-connected pixels.
D = _neighbour_differences() @ _neighbour_differences().T


def _dct_basis() -> Array:
    cosines = np.array([[1, 1, 1], [1, 0, -1], [1, -2, 1]])
    frequencies = [(1, 0), (0, 1), (2, 0), (0, 2), (1, 1), (1, 2), (2, 1), (2, 2)]
    vectors = flatten(np.array([np.outer(cosines[i], cosines[j]) for i, j in frequencies])).T
    return vectors / np.sqrt(np.diag(vectors.T @ D @ vectors))


#: Eq. 6: the matrix A, whose columns e1..e8 have D-norm 1.
BASIS = _dct_basis()
#: Eq. 7: Lambda A^T, transposed.
ANALYSIS = BASIS / (BASIS**2).sum(axis=0)


def coordinates(patches: Array) -> Array:
    """Eq. 7 without the normalisation: the length of each row is the patch's D-norm."""
    vectors = in_chunks(_analyse, patches.reshape(-1, 3, 3), 1536)
    return vectors.reshape(*patches.shape[:-2], 8)


_BY_ROWS = unflatten(ANALYSIS.T).reshape(8, 9)  # for pixels in NumPy's order


def _analyse(patches: Array) -> Array:
    pixels = np.ascontiguousarray(patches.reshape(-1, 9).T, float)
    # The basis ignores the mean of Eq. 1. Subtracting a pixel leaves a constant patch exactly zero.
    # Unlike a matrix product, einsum starts no threads, and rounds alike on every processor.
    return np.einsum("kj,jn->kn", _BY_ROWS[:, 1:], pixels[1:] - pixels[0]).T


def d_norm(patches: Array) -> Array:
    """The contrast of Eq. 2."""
    return length(coordinates(patches))


def length(vectors: Array) -> Array:
    return np.sqrt(np.einsum("...j,...j", vectors, vectors))


def normalise(vectors: Array) -> Array:
    """Put vectors on the unit sphere (Eq. 8)."""
    return vectors / length(vectors)[..., None]


def round_for_counting(points: Array) -> Array:
    """Drop the last bits, which depend on the machine, before points are counted.

    Quantised pixels put about one point in 200 exactly on a cell's wall, where they would decide.
    """
    return points.round(9)


def to_sphere(patches: ArrayLike) -> Array:
    """Remove each patch's mean and contrast, and express it in the DCT basis (Eq. 1-7).

    Parameters
    ----------
    patches : (n, 3, 3) array
        Logarithms of intensity or range, indexed [row, column].

    Returns
    -------
    (n, 8) array
        Unit vectors in the basis e1..e8.

    Raises
    ------
    ValueError
        If a patch is constant or not finite, since it then has no place on the sphere.
    """
    array = as_floats(patches, "patches", (3, 3))
    with np.errstate(invalid="ignore", over="ignore"):
        vectors = coordinates(array)
        contrast = length(vectors)
    for bad, cause in ((~np.isfinite(contrast), "not finite"), (contrast == 0, "constant")):
        if bad.any():
            raise InputError(f"patch {bad.argmax()} is {cause} ({bad.sum()} in all); drop those")
    vectors /= contrast[:, None]
    return vectors


def to_patches(points: Array) -> Array:
    """The patches of mean 0 and contrast 1 that lie at these points: y = A v, below Eq. 7."""
    return unflatten(points @ BASIS.T)


def uniform_points(n: int, rng: np.random.Generator) -> Array:
    """The uniform distribution on the sphere, as in the Monte Carlo volumes of Sec. 4."""
    return normalise(rng.standard_normal((n, 8)))


def angle_between(a: Array, b: Array) -> Array:
    """Eq. 9 in degrees, from the chord, which stays accurate near zero."""
    return np.degrees(2 * np.arcsin(np.minimum(length(a - b) / 2, 1)))


def cap_share(degrees: ArrayLike) -> Array:
    """The fraction of the sphere within an angle of at most 90 degrees of one point (Eq. 33)."""
    from scipy.special import betainc

    return betainc(3.5, 0.5, np.sin(np.radians(degrees)) ** 2) / 2
