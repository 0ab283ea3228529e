"""The 510 binary patches and their 50 symmetry classes (Sec. 5.4 and 6)."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from natstats._base import Array
from natstats.reference._arrays import as_points, built_once, in_chunks
from natstats.reference.edge_distance import nearest_edge
from natstats.reference.sphere import (
    ANALYSIS,
    D,
    angle_between,
    flatten,
    normalise,
    to_sphere,
    unflatten,
)
from natstats.reference.symmetry import images


def binary_patches() -> Array:
    """Every patch of zeros and ones that is not constant (Eq. 29).

    Returns
    -------
    (510, 3, 3) array
        The column-major pixels of patch k are the bits of k + 1, lowest first.
    """
    return unflatten(np.arange(1, 2**9 - 1)[:, None] >> np.arange(9) & 1)


def orbits() -> Array:
    """The index of image g of patch k (Eq. 30), in the shape (16, 510)."""
    return flatten(images(2 * binary_patches() - 1) > 0) @ 2 ** np.arange(9) - 1


def binary_classes() -> Array:
    """The symmetry class of each of `binary_patches()` (Eq. 30).

    Returns
    -------
    (510,) array
        Numbers from 0 to 49. The straight edge is 0. The rest follow by distance from the edge
        manifold as in Fig. 18, and within a tie by first patch. Outside ties, class k is the
        paper's (k + 1)'.
    """
    return _classes().copy()


@built_once
def _classes() -> Array:
    first, member_of = np.unique(orbits().min(axis=0), return_inverse=True)
    distance = nearest_edge(to_sphere(binary_patches()[first])).distance
    # Distances that differ at all do so by 0.035 degrees, which is more than the search's error.
    nearer = (distance[:, None] - distance > 0.02).sum(axis=1)
    return np.argsort(np.lexsort([first, nearer, first + 1 != 0b111]))[member_of]


def class_patches() -> Array:
    """The first patch of each class, as in Fig. 18."""
    return binary_patches()[np.unique(binary_classes(), return_index=True)[1]]


def as_text(patch: Array) -> str:
    """A binary patch row by row, such as ###/.../... for a horizontal edge."""
    return "/".join("".join(".#"[pixel] for pixel in pixels) for pixels in patch)


class NearestBinary(NamedTuple):
    """The distance to the nearest binary patch, and which patch that is."""

    distance: Array  # degrees
    index: Array  # type: ignore[assignment]  # into binary_patches()
    symmetry_class: Array  # as in binary_classes()


def nearest_binary(points: ArrayLike) -> NearestBinary:
    """Find the nearest binary patch (Sec. 6.1).

    A point that is equally near to several gets one of them, by this rule. Scores are sums of
    whole numbers, so that rounding errors cannot tell mirror images apart, and of two equal sums
    the later patch wins.

    Parameters
    ----------
    points : (n, 8) array
        Only their directions matter.

    Returns
    -------
    NearestBinary
        The (n,) arrays `distance` (degrees), `index` (into `binary_patches()`) and
        `symmetry_class` (0 to 49).
    """
    array = as_points(points)
    index = in_chunks(_nearest_patch, array, 1000).astype(np.int32)
    return NearestBinary(distance_to_patch(array, index), index, _classes()[index].astype(np.int32))


def distance_to_patch(points: Array, index: Array) -> Array:
    """The angle in degrees from each point to the binary patch of this index (Eq. 9)."""
    return angle_between(normalise(points), binary_points()[index])


@built_once
def binary_points() -> Array:
    """The set B of Sec. 6.1, on the sphere."""
    return to_sphere(binary_patches())


def _nearest_patch(points: Array) -> Array:
    # By Eq. 7, the cosine of a point v with a patch b is (A Lambda v) . b / |b|_D: a weight for
    # each pixel, summed over the bright ones. Python's sum adds in a fixed order.
    scale = 2.0**41 / np.sqrt(sum(points.T**2))
    weights = np.rint(sum(points.T[:, None] * ANALYSIS.T[:, :, None]) * scale)
    total = weights.sum(axis=0)
    terms = np.vstack([weights, total, np.minimum(total, 0), np.ones(len(points))])
    order, factors, scales = _scoring()
    # Larger products would wake BLAS's threads, which stall on a busy machine.
    return order[in_chunks(lambda rows: (rows @ factors * scales).argmax(axis=1), terms.T, 40)]


@built_once
def _scoring() -> tuple[Array, Array, Array]:
    """The patches by rising contrast, what each takes of a point's terms, and 1 / its contrast."""
    bright = flatten(binary_patches())
    contrast_squared = np.einsum("ki,ij,kj->k", bright, D, bright)  # Eq. 3
    # But for their rounding the weights total zero, so the dark pixels can give the sum too. The
    # colour of the fewer sides gives it, and with two sides each, the one that scores higher.
    sides = bright[:, 1::2].sum(axis=1)
    exact_sum = np.vstack([bright.T, -1.0 * (sides > 2), -1.0 * (sides == 2)])
    # The patch's number goes in below the sum's last digit, and decides between equal sums.
    factors = np.vstack([512 * exact_sum, np.arange(1, 511)])
    order = np.argsort(contrast_squared, kind="stable")
    return order, factors[:, order], contrast_squared[order] ** -0.5
