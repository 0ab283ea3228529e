"""The nearest binary patch, for eight points at a time, with the reference's rule for ties."""

import numpy as np
from numpy.typing import ArrayLike

from natstats._base import Array
from natstats._fast.jit import kernel
from natstats._fast.lanes import Lanes, load, load_points, store, unfused_product, where
from natstats._fast.search import Vector, arcsine, dot, inline, minus, row, search
from natstats.reference.binary import NearestBinary, binary_classes, binary_points
from natstats.reference.sphere import ANALYSIS


def nearest_binary(points: ArrayLike) -> NearestBinary:
    tables = binary_points(), binary_classes()
    found = search(lambda chunk, *out: _nearest(chunk, *tables, *out), points, float, "i4", "i4")
    return NearestBinary(*found)


# The dot product of a point with a binary patch is the sum of the point's weights over the
# bright pixels, divided by the root of the number of neighbours that differ: the patch's cut.
# Weights are rounded to whole numbers, with pixel j's bit added below them. Sums are then exact,
# and their last nine bits name the patch.
_WEIGHTS = ANALYSIS * 2.0**41
_SCALES = np.array([2, 3, 4, 5, 6, 7, 8, 9, 10, 12]) ** -0.5


@kernel
def _nearest(
    points: Array, binary: Array, classes: Array, distance: Array, index: Array, members: Array
) -> None:
    # Three loops, so that each one's turns overlap in the processor.
    for i in range(0, len(points), 8):
        x = load_points(points, i)
        store(distance, i, 1 / np.sqrt(_plain_dot(x, x)))
    winners, chosen = np.empty(len(points)), np.empty((8, 8))
    for i in range(0, len(points), 8):
        x, scale = load_points(points, i), load(distance, i)
        sides, corners = _weights(x, scale, (1, 3, 7, 5)), _weights(x, scale, (0, 6, 8, 2))
        centre = _weight(x, scale, 4)
        plain = _best_sums(sides, corners, centre)
        negative = _best_sums(_negate(sides), _negate(corners), 0 - centre)
        best = winner = 0 * scale
        for cut in range(len(_SCALES)):
            top = max(plain[cut], negative[cut] + 511)
            score = top * _SCALES[cut]
            best, winner = max(best, score), where(score > best, top, winner)
        store(winners, i, winner)
    for i in range(0, len(points), 8):
        for j in range(8):
            nearest = np.uint64((np.int64(winners[i + j]) & 511) - 1)
            index[i + j], members[i + j] = nearest, classes[nearest]
            store(chosen, 8 * j, load(binary, np.uint64(8) * nearest))
        chord = minus(load_points(chosen, 0), load(distance, i), load_points(points, i))
        store(distance, i, 2 * arcsine(0.5 * np.sqrt(dot(chord, chord))))


@inline
def _plain_dot(a: Vector, b: Vector) -> Lanes:
    """The reference's dot product to the last bit, which may decide a tie."""
    total = unfused_product(a[0], b[0])
    for j in range(1, 8):
        total += unfused_product(a[j], b[j])
    return total


@inline
def _weight(x: Vector, scale: Lanes, pixel: int) -> Lanes:
    return np.rint(_plain_dot(x, row(_WEIGHTS, pixel)) * scale) * 512 + (1 << pixel)


@inline
def _weights(x: Vector, scale: Lanes, pixels: tuple[int, ...]) -> Vector:
    a, b, c, d = pixels
    return _weight(x, scale, a), _weight(x, scale, b), _weight(x, scale, c), _weight(x, scale, d)


@inline
def _negate(w: Vector) -> Vector:
    return 0 - w[0], 0 - w[1], 0 - w[2], 0 - w[3]


@inline
def _best_sums(sides: Vector, corners: Vector, centre: Lanes) -> Vector:
    """The highest sum for each cut, among the patches with at most two bright sides.

    Corner k lies between the sides k and k + 1. If those differ it adds 1 to the cut either way,
    so it is bright if that raises the sum. If they agree, it adds 2 by differing from them.
    `none`, `one` and `two` are the best sums with so many bright sides, by how many corners do so.
    """
    one0 = one1 = one2 = two0 = two1 = two2 = 0 * centre - 2.0**60
    (s0, s1, s2, s3), (c0, c1, c2, c3) = sides, corners
    for _ in range(4):
        base = s0 + max(c0, 0) + max(c3, 0)
        one0, one1, one2 = max(one0, base), max(one1, base + max(c1, c2)), max(one2, base + c1 + c2)
        base = s0 + s1 + max(c1, 0) + max(c3, 0)
        two0, two1 = max(two0, base + c0), max(two1, base + max(c0 + c2, 0))
        two2 = max(two2, base + c2)
        s0, s1, s2, s3, c0, c1, c2, c3 = s1, s2, s3, s0, c1, c2, c3, c0
    opposite = max(s0 + s2, s1 + s3) + max(c0, 0) + max(c1, 0) + max(c2, 0) + max(c3, 0)
    a1, a2, b1, b2 = max(c0, c1), c0 + c1, max(c2, c3), c2 + c3
    none1, none2 = max(a1, b1), max(max(a2, b2), a1 + b1)
    none3, none4 = max(a2 + b1, a1 + b2), a2 + b2
    free = max(centre, 0)
    return (
        none1,
        one0,
        max(max(none2, centre), two0 + free),
        max(one1, one0 + centre),
        max(max(none3, none1 + centre), max(two1, opposite) + free),
        max(one2, one1 + centre),
        max(max(none4, none2 + centre), two2 + free),
        one2 + centre,
        none3 + centre,
        none4 + centre,
    )
