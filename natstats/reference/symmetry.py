"""The 16 symmetries of a patch (Eq. 28), and how searches use them.

The mirrors and the negation only flip the signs of four groups of coordinates: (e3, e4, e8),
(e1, e6), (e2, e7) and (e5). Four partial dot products therefore score eight images at once.
"""

from itertools import product

import numpy as np

from natstats._base import Array
from natstats._fast.search import Vector, inline
from natstats.reference.sphere import coordinates, to_patches


def images(patches: Array) -> Array:
    """All 16 images, on a new first axis.

    The bits of an image's number, from the highest, apply in this order: transpose, negate,
    reverse the rows, reverse the columns.
    """
    return np.array(
        [
            sign * turned[..., ::rows, ::columns]
            for turned in (patches, patches.swapaxes(-1, -2))
            for sign, rows, columns in product((1, -1), repeat=3)
        ]
    )


#: `points @ SYMMETRIES[g]` is image g of the points. Each is a signed permutation.
SYMMETRIES = np.rint(coordinates(images(to_patches(np.eye(8)))))


@inline
def transpose(x: Vector) -> Vector:
    return x[1], x[0], x[3], x[2], x[4], x[6], x[5], x[7]


@inline
def mirror_scores(x: Vector, site: Vector) -> Vector:
    """The dot products with the images 0 to 3. Images 4 to 7 have their negatives."""
    even = x[2] * site[2] + x[3] * site[3] + x[7] * site[7]
    rows, columns = x[0] * site[0] + x[5] * site[5], x[1] * site[1] + x[6] * site[6]
    a, b, c, d = even + x[4] * site[4], rows + columns, even - x[4] * site[4], rows - columns
    return a + b, c + d, c - d, a - b
