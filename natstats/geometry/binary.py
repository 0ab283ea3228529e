"""The 510 binary patches and their 50 symmetry classes (Sec. 5.4 and 6)."""

from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from natstats._base import Array
from natstats._jit import kernel
from natstats.geometry.edge_search import nearest_edge
from natstats.geometry.lanes import Lanes, load, load_points, store, where
from natstats.geometry.search import Vector, aligned, arcsine, dot, inline, minus, row, search
from natstats.geometry.sphere import ANALYSIS, d_norm, flatten, to_sphere, unflatten
from natstats.geometry.symmetry import images


def binary_patches() -> Array:
    """Every patch of zeros and ones that is not constant (Eq. 29).

    Returns
    -------
    (510, 3, 3) array
        The column-major pixels of patch k are the bits of k + 1, lowest first.
    """
    return unflatten(np.arange(1, 2**9 - 1)[:, None] >> np.arange(9) & 1)


def orbits() -> Array:
    """The index of image g of patch k, in the shape (16, 510)."""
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
    first, member_of = np.unique(orbits().min(axis=0), return_inverse=True)
    distance = nearest_edge(to_sphere(binary_patches()[first])).distance
    # Distances that differ at all do so by 0.035 degrees, which is more than the search's error.
    nearer = (distance[:, None] - distance > 0.02).sum(axis=1)
    return np.argsort(np.lexsort([first, nearer, first + 1 != 0b111]))[member_of]


def class_patches() -> Array:
    """The first patch of each class."""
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
    tables = _tables()
    found = search(lambda chunk, *out: _nearest(chunk, *tables, *out), points, float, "i4", "i4")
    return NearestBinary(*found)


# The dot product of a point with a binary patch is the sum of the point's weights over the
# bright pixels, divided by the root of the number of neighbours that differ: the patch's cut.
# Weights are rounded to whole numbers, with pixel j's bit added below them. Sums are then exact,
# and their last nine bits name the patch.
_WEIGHTS = ANALYSIS * 2.0**41


@cache
def _tables() -> tuple[Array, ...]:
    """The patches' points and classes, and those with a dark last pixel in runs of one cut."""
    cut = np.rint(d_norm(binary_patches()[:255]) ** 2)
    bits = 1 + np.argsort(cut, kind="stable")
    halves = 8 * np.column_stack([bits & 15, 16 + (bits >> 4)])
    cuts, counts = np.unique(cut, return_counts=True)
    points, classes = to_sphere(binary_patches()), binary_classes()
    return points, classes, halves, np.cumsum([0, *counts]), cuts**-0.5


@kernel
def _nearest(
    points: Array,
    binary: Array,
    classes: Array,
    halves: Array,
    runs: Array,
    scales: Array,
    distance: Array,
    index: Array,
    symmetry_class: Array,
) -> None:
    sums = aligned(2 * 32 * 8, np.float64)  # over each subset of pixels 0 to 3, then of 4 to 7
    sums[:] = 0
    winners, chosen = np.empty(16), np.empty((16, 8))
    for start in range(0, len(points), 16):
        # Two vectors of points share the work of walking through the patches.
        a, scale_a = _subset_sums(points, start, sums, 0)
        b, scale_b = _subset_sums(points, start + 8, sums, 256)
        zero = best_a = best_b = winner_a = winner_b = 0 * scale_a
        for run in range(len(scales)):
            top_a = top_b = zero
            for k in range(np.uint64(runs[run]), np.uint64(runs[run + 1])):
                low, high = halves[k, 0], halves[k, 1]
                top_a = max(top_a, abs(load(sums, low) + load(sums, high)))
                top_b = max(top_b, abs(load(sums, low + 256) + load(sums, high + 256)))
            score_a, score_b = top_a * scales[run], top_b * scales[run]
            best_a, winner_a = max(best_a, score_a), where(score_a > best_a, top_a, winner_a)
            best_b, winner_b = max(best_b, score_b), where(score_b > best_b, top_b, winner_b)
        store(winners, 0, winner_a)
        store(winners, 8, winner_b)
        for i in range(16):
            # A negative sum belongs to the patch's negative, and its size ends in 512 - bits.
            bits = np.int64(winners[i]) & 511
            nearest = bits - 1 - (bits >> 8)
            index[start + i], symmetry_class[start + i] = nearest, classes[nearest]
            store(chosen, 8 * i, load(binary, 8 * nearest))
        for offset, x, scale in ((0, a, scale_a), (8, b, scale_b)):
            chord = minus(load_points(chosen, offset), scale, x)
            store(distance, start + offset, 2 * arcsine(0.5 * np.sqrt(dot(chord, chord))))


@inline
def _subset_sums(points: Array, start: int, sums: Array, offset: int) -> tuple[Vector, Lanes]:
    x = load_points(points, start)
    scale = 1 / np.sqrt(dot(x, x))
    for pixel in range(8):
        weight = np.rint(dot(x, row(_WEIGHTS, pixel)) * scale) * 512 + (1 << pixel)
        first, bit = offset + pixel // 4 * 128, 8 << pixel % 4
        for subset in range(first, first + bit, 8):
            store(sums, subset + bit, load(sums, subset) + weight)
    return x, scale
