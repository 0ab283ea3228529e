"""From 3x3 patches to the 7-sphere (Sec. 3), and the symmetries and volumes of that sphere."""

from itertools import product

import numpy as np
from numpy.typing import ArrayLike

from natstats._base import Array
from natstats.reference.numerics import as_floats, check_contrast

#: Below Eq. 12.
SPHERE_VOLUME = np.pi**4 / 3


def flatten(patches: Array) -> Array:
    """Patches indexed [row, column] as the paper's column-major 9-vectors (above Eq. 1)."""
    return patches.swapaxes(-1, -2).reshape(*patches.shape[:-2], 9)


def unflatten(vectors: Array) -> Array:
    """The inverse of `flatten`."""
    return vectors.reshape(*vectors.shape[:-1], 3, 3).swapaxes(-1, -2)


# A column for each of the 12 pairs of neighbours i ~ j in Eq. 2, which takes x_i - x_j.
_PAIRS = np.hstack([np.diff(unflatten(np.eye(9)), axis=axis).reshape(9, 6) for axis in (1, 2)])
#: Eq. 4: the Laplacian of the graph of 4-connected pixels.
D = _PAIRS @ _PAIRS.T


def d_norm(patches: Array) -> Array:
    """The contrast of Eq. 2, which is also the root of x^T D x (Eq. 3)."""
    return length(flatten(patches) @ _PAIRS)


def _dct_basis() -> Array:
    cosines = np.array([[1, 1, 1], [1, 0, -1], [1, -2, 1]])
    frequencies = [(1, 0), (0, 1), (2, 0), (0, 2), (1, 1), (1, 2), (2, 1), (2, 2)]
    vectors = flatten(np.array([np.outer(cosines[i], cosines[j]) for i, j in frequencies])).T
    return vectors / np.sqrt(np.diag(vectors.T @ D @ vectors))


#: Eq. 6: the matrix A, whose columns e1..e8 have D-norm 1.
BASIS = _dct_basis()
#: Eq. 7: Lambda A^T, transposed. Lambda is diagonal, and holds 1 / |e_i|^2.
ANALYSIS = BASIS / (BASIS**2).sum(axis=0)


def coordinates(patches: Array) -> Array:
    """Eq. 1 and 7 without the division: the length of each row is the patch's D-norm."""
    x = flatten(patches)
    return (x - x.mean(axis=-1, keepdims=True)) @ ANALYSIS


def length(vectors: Array) -> Array:
    """The Euclidean length along the last axis."""
    return np.sqrt(np.einsum("...j,...j", vectors, vectors))


def normalise(vectors: Array) -> Array:
    """Put vectors on the unit sphere (Eq. 8, without its zero sum, which is an erratum)."""
    return vectors / length(vectors)[..., None]


def to_sphere(patches: ArrayLike) -> Array:
    """(n, 3, 3) logarithms as (n, 8) unit vectors, free of their mean and contrast (Eq. 1-7).

    A patch that is constant or not finite has no place on the sphere, and raises a ValueError.

    >>> abs(to_sphere([[[9, 9, 9], [5, 5, 5], [1, 1, 1]]])).round(9)  # a ramp is e1
    array([[1., 0., 0., 0., 0., 0., 0., 0.]])
    """
    x = flatten(as_floats(patches, "patches", (3, 3)))
    with np.errstate(invalid="ignore", over="ignore"):
        check_contrast(np.ptp(x, axis=1))
    x = x - x.mean(axis=1, keepdims=True)
    y = x / np.sqrt(np.vecdot(x @ D, x))[:, None]  # Eq. 1, with the D-norm of Eq. 3
    return y @ ANALYSIS  # Eq. 7


def to_patches(points: Array) -> Array:
    """The patches of mean 0 and contrast 1 that lie at these points: y = A v, below Eq. 7."""
    return unflatten(points @ BASIS.T)


def angle_between(a: Array, b: Array) -> Array:
    """Eq. 9 in degrees. It is the arccosine of a . b, but the chord stays accurate near zero."""
    return np.degrees(2 * np.arcsin(np.minimum(length(a - b) / 2, 1)))


def uniform_points(n: int, rng: np.random.Generator) -> Array:
    """The uniform distribution on the sphere, as in the Monte Carlo volumes of Sec. 4."""
    return normalise(rng.standard_normal((n, 8)))


def cap_share(degrees: ArrayLike) -> Array:
    """The fraction of the sphere within up to 90 degrees of one point (Eq. 33, integrated)."""
    from scipy.special import betainc

    return betainc(3.5, 0.5, np.sin(np.radians(degrees)) ** 2) / 2


def images(patches: Array) -> Array:
    """The 16 images of patches under the group G of Eq. 28, on a new first axis.

    Image g is transposed (8), negated (4), upside down (2) and mirrored (1) as its bits say.
    """
    choices = product((patches, patches.swapaxes(-1, -2)), (1, -1), (1, -1), (1, -1))
    return np.array([sign * x[..., ::rows, ::columns] for x, sign, rows, columns in choices])


#: `points @ SYMMETRIES[g]` is image g of the points. Each is a signed permutation.
SYMMETRIES = np.rint(coordinates(images(to_patches(np.eye(8)))))
