"""The 16 symmetries of a patch: those of the square, and negation (Sec. 5.4, Eq. 28)."""

from itertools import product

import numpy as np

from natstats._base import Array
from natstats.reference.sphere import coordinates, to_patches


def images(patches: Array) -> Array:
    """All 16 images under the group G of Eq. 28, on a new first axis.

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


def edge_before(g: Array, angle: Array, offset: Array) -> tuple[Array, Array]:
    """Undo symmetry g: the angle and offset (Eq. 18) of the edge that g maps to this one."""
    angle = np.where(g & 1, -angle, angle)
    angle = np.where(g & 2, 180 - angle, angle)
    angle, offset = np.where(g & 4, angle + 180, angle), np.where(g & 4, -offset, offset)
    angle = np.where(g & 8, 90 - angle, angle)
    return (angle + 360) % 360, offset
