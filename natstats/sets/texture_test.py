"""The texture test: does some feature move the same way in too many of a pair's tiles?

For each tile, d is the copy's feature less the original's. If the two frames could as well be
exchanged in each tile, the signs of d are tosses of a coin. With t = sum(d) / sqrt(sum(d^2)),
p is then at most 2 exp(-t^2 / 2), whatever the law of the noise (Hoeffding, 1963).

The features are each channel's mean, the energy of each of the eight DCT coordinates, and the count
of pixels without a value. To correct for multiple tests, p is multiplied by their number here, and
by the number of pairs in `check_pairs`.
"""

from typing import NamedTuple

import numpy as np

from natstats._base import Array
from natstats.sets.picture_test import Finding, channel_names
from natstats.sets.tiles import ROUNDING, TILE, Tiles


class Texture(NamedTuple):
    #: The bound on p, allowing for the number of features but not yet for that of the frames.
    p_value: float
    #: The least that it could have been with so many tiles.
    least_p_value: float
    #: What the clearest feature says, whether or not it is clear enough.
    finding: Finding


def bound(t: float) -> float:
    return float(2 * np.exp(-(t**2) / 2))


def t_of(changes: Array) -> float:
    """Sizes above the median are cut to it, or a few tiles that change greatly would hide the rest.

    That leaves each sign as free as it was, so the bound still holds.
    """
    changes = changes[changes != 0]
    if not changes.size:
        return 0.0
    sizes = abs(changes)
    typical = np.partition(sizes, len(sizes) // 2)[len(sizes) // 2]
    changes = changes.clip(-typical, typical)
    return float(changes.sum() / np.sqrt(np.square(changes).sum()))


def texture_of(tiles: Tiles, is_depth: bool) -> Texture:
    features = _features(tiles, is_depth)
    found = {words: t_of(changes) for words, changes in features.items()}
    words = max(found, key=lambda words: abs(found[words]))
    t = found[words]
    moved = np.sign(t) * features[words] > 0
    cause = f"{words[t > 0]} in {np.count_nonzero(moved):,} of its {moved.size:,} tiles"
    has_moved = np.any([changes != 0 for changes in features.values()], axis=0)
    useful = np.count_nonzero(has_moved | (tiles.amplitudes > ROUNDING).any(axis=(0, 1)))
    least = len(features) * bound(np.sqrt(useful))
    return Texture(len(features) * bound(t), least, Finding(cause, abs(t), moved))


def _features(tiles: Tiles, is_depth: bool) -> dict[tuple[str, str], Array]:
    """Each feature's d, by the words for its fall and for its rise."""
    features = {}
    if not is_depth:  # whose mean depends on its unit
        for name, sums in zip(channel_names(len(tiles.changes)), tiles.changes, strict=True):
            lower = f"its {name} channel is lower than its original's"
            higher = f"its {name} channel is higher than its original's"
            features[lower, higher] = np.where(abs(sums) > ROUNDING * TILE**2, sums, 0)
    for k, (original, copy) in enumerate(tiles.amplitudes.swapaxes(0, 1), 1):
        less = f"it has less fine detail (e{k}) than its original, as if blurred or compressed,"
        more = f"it has more fine detail (e{k}) than its original, as if noisy or sharpened,"
        log_ratio = 2 * np.log((copy + ROUNDING) / (original + ROUNDING))
        features[less, more] = np.where(abs(copy - original) > ROUNDING, log_ratio, 0)
    lost = tiles.lost if is_depth else tiles.lost - tiles.gained
    features["it has values that its original lacks", "it lacks values that its original has"] = (
        lost
    )
    return features
