"""NumPy versions that fix how ties fall, on which stored summaries depend.

Quantised pixels put about 1% of range patches exactly between two cells or two binary patches. The
reference may give either. These follow one rule on every machine, and the kernels follow them.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike

from natstats._base import Array
from natstats.reference.binary import NearestBinary, binary_classes, binary_patches
from natstats.reference.e8 import TYPES, shell
from natstats.reference.learning import STEP, orthonormalise
from natstats.reference.numerics import as_floats, as_points, built_once, check_contrast, in_chunks
from natstats.reference.sphere import (
    ANALYSIS,
    D,
    angle_between,
    flatten,
    length,
    normalise,
    unflatten,
)
from natstats.reference.tree import Density

#: Eq. 7 as [coordinate, pixel], for pixels in NumPy's order.
BY_ROWS = unflatten(ANALYSIS.T).reshape(8, 9)


def coordinates(patches: Array) -> Array:
    """The reference's `coordinates` of (n, 3, 3) patches, without BLAS.

    Their last bit depends on the processor, as that of a logarithm does. `round_for_counting`
    drops it before any tie is broken.
    """

    def analyse(some: Array) -> Array:
        pixels = np.ascontiguousarray(some.reshape(-1, 9).T, float)
        # The basis ignores the mean. Subtracting a pixel leaves a constant patch exactly zero.
        return np.einsum("kj,jn->kn", BY_ROWS[:, 1:], pixels[1:] - pixels[0]).T

    return in_chunks(analyse, patches, 1536)


def to_sphere(patches: ArrayLike) -> Array:
    """(n, 3, 3) logarithms, indexed [row, column], as (n, 8) unit vectors in the basis e1..e8.

    This removes each patch's mean and contrast (Eq. 1-7). A patch that is constant or not finite
    has no place on the sphere, and raises a ValueError.
    """
    with np.errstate(invalid="ignore", over="ignore"):
        vectors = coordinates(as_floats(patches, "patches", (3, 3)))
        check_contrast(contrast := length(vectors))
    vectors /= contrast[:, None]
    return vectors


def round_for_counting(points: Array) -> Array:
    """Drop the last bits of points, which would otherwise decide their ties."""
    return points.round(9)


def position_bins(angle: Array, offset: Array) -> Array:
    """The bin of Fig. 16 that holds each edge, as a flat index into (96, 48)."""
    # Many real edges are exactly horizontal or vertical, and so lie between two bins. Rounding
    # keeps floating-point error from choosing the bin.
    column = (angle.round(2) / 3.75).astype(np.intp) % 96
    return column * 48 + ((offset.round(4) + 1.5) * 16).astype(np.intp)


def contrast_everywhere(logs: Array) -> Array:
    # Eq. 2: a patch has three rows of two differences across, and two rows of three downwards.
    across, down = np.diff(logs, axis=1) ** 2, np.diff(logs, axis=0) ** 2
    across, down = across[:-2] + across[1:-1] + across[2:], down[:-1] + down[1:]
    square = (across[:, :-1] + across[:, 1:]) + (down[:, :-2] + down[:, 1:-1] + down[:, 2:])
    return np.sqrt(square).round(10)


def points_at(logs: Array, places: Array) -> Array:
    patches = sliding_window_view(logs, (3, 3))[np.divmod(places, logs.shape[1] - 2)]
    return round_for_counting(to_sphere(patches))


def voronoi_cell(points: ArrayLike) -> Array:
    """On a wall, the earlier of two coordinates of equal size is the larger, and zero is positive.

    Of two types of site with equal scores, as float64 adds them up from e1 to e8, the earlier in
    the paper's list wins.
    """
    nearest = in_chunks(_nearest_site, as_points(points), 8192)
    return np.searchsorted(_site_numbers(), nearest).astype(np.int32)


def _nearest_site(points: Array) -> Array:
    # Sites come in every order of their coordinates, so the best site of each type has the
    # point's signs, and its largest coordinates where the point has its own.
    size, sign = abs(points), np.where(points < 0, -1, 1)
    rank = np.argsort(-size, axis=1, kind="stable").argsort(axis=1)
    top = {k: sum((size * (rank < k)).T) for k in (1, 2, 3, 5, 8)}  # the k largest sizes, summed
    # Type 4 needs an odd number of minus signs, and type 5 an even one. Where the point has the
    # other parity, its smallest coordinate gets the wrong sign.
    odd, least = sign.prod(axis=1) < 0, size.min(axis=1)
    dot_products = [
        2 * top[2],
        top[1] + top[5],
        top[8],
        top[8] / 2 + top[3] - least * ~odd,
        top[8] / 2 + 2 * top[1] - least * odd,
    ]
    best = np.argmax(dot_products, axis=0)[:, None]
    wrong_parity = best == np.where(odd, 4, 3)[:, None]
    return _as_number(TYPES[best, rank] * np.where(wrong_parity & (rank == 7), -sign, sign))


def _as_number(sites: Array) -> Array:
    """Rows of `shell(4)` as numbers in base 11, which keeps their order."""
    return (sites + 5) @ 11 ** np.arange(7, -1, -1)


@built_once
def _site_numbers() -> Array:
    return _as_number(shell(4))


def nearest_binary(points: ArrayLike) -> NearestBinary:
    """Scores are sums of whole numbers, which mirror images share. Of two, the later patch wins."""
    array = as_points(points)
    index = in_chunks(_nearest_patch, array, 1000).astype(np.int32)
    classes = binary_classes().astype(np.int32)
    return NearestBinary(distance_to_patch(array, index), index, classes[index])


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


def gradient_step(rotation: Array, density: Density, z: Array) -> Array:
    """The reference's step, several times as fast.

    It multiplies R by a matrix that is the identity outside the span of the batch's slopes and
    outputs. So only a small matrix, 20x20 for a batch of 10, needs to be orthonormalised.
    """
    slope = density.gradient(y := z @ rotation.T)
    span = np.linalg.qr(np.vstack([slope, y]).T)[0]
    gradient, identity = (slope @ span).T @ (y @ span), np.eye(span.shape[1])
    turn = orthonormalise(identity + STEP * gradient / (np.linalg.norm(gradient) + 1e-300))
    return rotation + span @ ((turn - identity) @ (span.T @ rotation))
