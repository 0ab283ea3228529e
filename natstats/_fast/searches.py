"""The nearest E8 site and the nearest binary patch, and the threads that all searches share.

Both work on eight points at a time, and follow the stand-bys' rules for ties.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from natstats._base import Array, threads_for_a_call
from natstats._fast.jit import inline, kernel
from natstats._fast.lanes import (
    Lanes,
    Vector,
    arcsine,
    dot,
    flags,
    load,
    load_points,
    minus,
    row,
    store,
    trailing_zeros,
    unfused_sum,
    where,
)
from natstats._fast.standby import binary_points
from natstats.reference.binary import NearestBinary, binary_classes
from natstats.reference.e8 import shell
from natstats.reference.numerics import as_floats, built_once, no_direction
from natstats.reference.sphere import ANALYSIS

#: A thread checks and then searches this many points, which stay in its cache meanwhile.
CHUNK = 16384


def search(work: Callable[..., None], points: ArrayLike, *dtypes: DTypeLike) -> list[Array]:
    """Fill one array of each dtype by calling `work(chunk of points, *chunks of those)`.

    A chunk holds a multiple of 16 points, so that kernels see whole vectors only.
    """
    array = as_floats(points, "points", (8,))
    n = len(array)
    results = [np.empty(n + -n % 16, dtype) for dtype in dtypes]

    starts = iter(range(0, n, CHUNK))  # shared, so that a thread that wakes late just does less

    def run() -> None:
        for start in starts:
            rows = slice(start, start + CHUNK)
            chunk = array[rows]
            if len(chunk) % 16:
                chunk = np.vstack([chunk, np.ones((-n % 16, 8))])
            chunk.flags.writeable = False  # or numba compiles again for read-only input
            if (bad := _first_bad_row(chunk)) >= 0:
                raise no_direction(start + bad)
            work(chunk, *(result[rows] for result in results))

    if helpers := min(threads_for_a_call() - 1, n // CHUNK):
        with ThreadPoolExecutor(helpers) as pool:
            futures = [pool.submit(run) for _ in range(helpers)]
            run()
            for future in futures:
                future.result()
    else:
        run()
    return [result[:n] for result in results]


@kernel
def _first_bad_row(points: Array) -> int:
    for i in range(0, len(points), 8):
        x = load_points(points, i)
        square = dot(x, x)
        good = flags(square > 1e-300) & flags(square < 1e300)
        if good != 255:
            return i + trailing_zeros(~good)
    return -1


# Two bits a coordinate tell the five types, and all their arrangements, apart.
_LEVEL = np.array([0, 0, 1, 1, 2, 3])
_PLACES = 4 ** np.arange(8)


@built_once
def _index_tables() -> tuple[Array, Array]:
    """Packed magnitudes -> row, and [row, sign bits] -> site."""
    sites, bits = shell(4), 2 ** np.arange(8)
    packed, row = np.unique(_LEVEL[np.abs(sites)] @ _PLACES, return_inverse=True)
    rows = np.zeros(4**8, np.uint16)
    rows[packed] = np.arange(len(packed))
    # The sign of a zero coordinate is free.
    needed, negative = (((sites != 0) @ bits)[:, None], ((sites < 0) @ bits)[:, None])
    site, signs = np.nonzero(np.arange(256, dtype=np.uint8) & needed.astype(np.uint8) == negative)
    index = np.zeros((len(packed), 256), np.uint16)
    index[row[site], signs] = site
    return rows, index


def voronoi_cell(points: ArrayLike) -> Array:
    tables = _index_tables()
    return search(lambda chunk, out: _cells(chunk, *tables, out), points, np.int32)[0]


@kernel
def _cells(points: Array, rows: Array, index: Array, out: Array) -> None:
    keys = np.empty(len(points))
    for i in range(0, len(points), 8):
        store(keys, i, _key(load_points(points, i)))
    for i in range(len(points)):
        key = np.uint32(keys[i])
        out[i] = index[rows[key >> 8], key & 255]


@inline
def _key(x: Vector) -> Lanes:
    """The packed magnitudes of the nearest site, followed by its eight sign bits."""
    # The best site of each type pairs its magnitudes with the point's, in order of size.
    # So sum the largest 1, 2, 3 and 5 sizes, and note their places.
    zero = where(x[0] < 0, 0, 0)
    top1 = top2 = top3 = top5 = at1 = at2 = at3 = at5 = total = least = signs = flip = odd = zero
    for j in range(8):
        size, rank, place = abs(x[j]), zero, 1 << 2 * j
        for k in range(8):
            other = abs(x[k])
            rank = (
                where(other >= size if k < j else other > size, rank + 1, rank) if k != j else rank
            )
        top1, at1 = max(top1, size), where(rank < 1, place, at1)
        top2, at2 = where(rank < 2, top2 + size, top2), where(rank < 2, at2 + place, at2)
        top3, at3 = where(rank < 3, top3 + size, top3), where(rank < 3, at3 + place, at3)
        top5, at5 = where(rank < 5, top5 + size, top5), where(rank < 5, at5 + place, at5)
        total += size
        signs, odd = where(x[j] < 0, signs + (1 << j), signs), where(x[j] < 0, 1 - odd, odd)
        least = where(rank == 7, size, least)
        flip = where(rank == 7, where(x[j] < 0, -(1 << j), 1 << j), flip)
    # Types 4 and 5 fix the parity of the minus signs. The smallest coordinate pays for that.
    best, key = 2 * top2, 2 * 256 * at2
    for score, other_key in (
        (top1 + top5, 256 * (at1 + at5)),
        (total, zero + 256 * 0x5555),
        (0.5 * total + top3 - least * (1 - odd), 256 * at3 + flip * (1 - odd)),
        (0.5 * total + 2 * top1 - least * odd, 3 * 256 * at1 + flip * odd),
    ):
        best, key = max(score, best), where(score > best, other_key, key)
    return key + signs


def nearest_binary(points: ArrayLike) -> NearestBinary:
    tables = binary_points(), binary_classes()
    found = search(lambda chunk, *out: _binary(chunk, *tables, *out), points, float, "i4", "i4")
    return NearestBinary(*found)


# The dot product of a point with a binary patch is the sum of the point's weights over the
# bright pixels, divided by the root of the number of neighbours that differ: the patch's cut.
# Weights are rounded to whole numbers, with pixel j's bit added below them. Sums are then exact,
# and their last nine bits name the patch.
_WEIGHTS = ANALYSIS * 2.0**41
_SCALES = np.array([2, 3, 4, 5, 6, 7, 8, 9, 10, 12]) ** -0.5


@kernel
def _binary(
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
    """The stand-by's dot product to the last bit, which may decide a tie."""
    total = a[0] * b[0]
    for j in range(1, 8):
        total = unfused_sum(total, a[j] * b[j])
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
