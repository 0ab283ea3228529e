"""The 510 binary patches and their 50 symmetry classes (Sec. 5.4 and 6)."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from natstats._base import Array
from natstats.reference.edges import nearest_edge
from natstats.reference.numerics import as_points, built_once, in_chunks
from natstats.reference.sphere import (
    angle_between,
    flatten,
    images,
    normalise,
    to_sphere,
    unflatten,
)


def binary_patches() -> Array:
    """The (510, 3, 3) patches of zeros and ones that are not constant (Eq. 29).

    >>> binary_patches()[6].tolist()  # column by column, the pixels of k are the bits of k + 1
    [[1, 0, 0], [1, 0, 0], [1, 0, 0]]
    """
    return unflatten(np.arange(1, 2**9 - 1)[:, None] >> np.arange(9) & 1)


def index_of(patches: Array) -> Array:
    """The inverse of `binary_patches`: read the nine pixels as the bits of a number."""
    return flatten(patches) @ 2 ** np.arange(9) - 1


def orbits() -> Array:
    """The index of image g of patch k (Eq. 28 and 29), in the shape (16, 510)."""
    signs = 2 * binary_patches() - 1  # so that negating a patch exchanges its two values
    return index_of(images(signs) > 0)


def binary_classes() -> Array:
    """The symmetry class, from 0 to 49, of each of `binary_patches()` (Eq. 30).

    The straight edge is 0. The rest follow by distance from the edge manifold as in Fig. 18, and
    within a tie by first patch. Outside ties, class k is the paper's (k + 1)'.

    >>> np.bincount(binary_classes())[:3].tolist()  # the sizes of the first three
    [8, 8, 8]
    """
    return _classes().copy()


#: In degrees. Classes whose distances differ at all do so by 0.035, and the search errs by less.
_SAME_DISTANCE = 0.02


@built_once
def _classes() -> Array:
    # Eq. 30: two patches are in one class if they have the same orbit. Its first patch names it.
    first_in_orbit = orbits().min(axis=0)
    firsts = np.unique(first_in_orbit)
    distances = nearest_edge(to_sphere(binary_patches()[firsts])).distance
    straight_edge = index_of(np.array([[1, 0, 0], [1, 0, 0], [1, 0, 0]]))

    def place_in_fig_18(first: int) -> tuple[bool, int, int]:
        distance = distances[firsts == first]
        nearer_classes = int(np.count_nonzero(distances < distance - _SAME_DISTANCE))
        return first != straight_edge, nearer_classes, first

    in_order = sorted(firsts.tolist(), key=place_in_fig_18)
    return np.array([in_order.index(first) for first in first_in_orbit])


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
    """The nearest binary patch to each of (n, 8) points (Sec. 6.1). On a tie, any is right.

    >>> found = nearest_binary(to_sphere([[[9, 8, 9], [1, 1, 2], [1, 1, 1]]]))
    >>> as_text(binary_patches()[found.index[0]]), found.distance.round().tolist()
    ('###/.../...', [10.0])
    """
    v, b = normalise(as_points(points)), to_sphere(binary_patches())
    index = in_chunks(lambda some: (some @ b.T).argmax(axis=1), v, 1000)
    return NearestBinary(angle_between(v, b[index]), index, binary_classes()[index])
