"""Pairing originals with their copies by what they show."""

from itertools import cycle

import numpy as np

from natstats._base import Array
from natstats.sets.image_set import Member, Pair
from natstats.sets.scenes import PLAINLY_SAME, SAME_SCENE, likeness_needed
from natstats.sets.search import mixed_blocks, most_alike
from natstats.sets.thumbnails import correlations, gradients

#: If this share of the smaller set has a match, the matches are copies, and no accidents.
_COMMON = 0.25
#: Identical images come before any that are merely alike.
_IDENTICAL = 2
#: The rounding error of a correlation in single precision.
_ROUNDING = 1e-6


def by_scene(originals: list[Member], copies: list[Member]) -> tuple[list[Pair], bool]:
    """The images that show one scene, and whether so many do that they are copies.

    Both lists are in their natural order. No image gets two partners, not even identical ones.
    """
    # This order depends on the pixels alone.
    first, second = (sorted(side, key=lambda member: member.digest) for side in (originals, copies))
    known, sought = (gradients([member.thumbnail for member in side]) for side in (first, second))
    nearest, likeness = most_alike(sought, known)
    places: dict[bytes, list[int]] = {}
    for j, original in enumerate(first):
        places.setdefault(original.digest, []).append(j)
    in_turn = {digest: cycle(identical) for digest, identical in places.items()}
    for k, copy in enumerate(second):
        if copy.digest in in_turn:
            nearest[k], likeness[k] = next(in_turn[copy.digest]), _IDENTICAL
    best = {copy.digest: x for copy, x in zip(second, likeness.tolist(), strict=True)}
    fewer, more = sorted([len(places), len(best)])
    are_copies = sum(x > likeness_needed(more) for x in best.values()) >= _COMMON * fewer
    if len(originals) == len(copies):
        in_order = list(map(Pair, originals, copies))
        if _fits(in_order, best):
            return in_order, True
    partners = _best_first(nearest, likeness, SAME_SCENE if are_copies else PLAINLY_SAME)
    if are_copies:
        _match_the_rest(partners, known, sought)
    pairs = [Pair(first[j], second[k]) for j, k in partners.items()]
    order = {member.source: place for place, member in enumerate(originals)}
    return sorted(pairs, key=lambda pair: order[pair.original.source]), are_copies


def own_likeness(pairs: list[Pair]) -> Array:
    return correlations([x.thumbnail for x, _ in pairs], [y.thumbnail for _, y in pairs])


def _fits(pairs: list[Pair], best_likeness: dict[bytes, float]) -> bool:
    """Whether each copy shows its partner's scene, and no other original is twice as near.

    Among the frames of a slow video, noise would otherwise decide which is the nearest.
    """
    own = own_likeness(pairs)
    best = np.array([best_likeness[copy.digest] for _, copy in pairs])
    is_identical = np.array([original.digest == copy.digest for original, copy in pairs])
    is_near = (own > SAME_SCENE) & (1 - own <= 2 * (1 - best) + _ROUNDING)
    return bool((is_identical | is_near).all())


def _best_first(nearest: Array, likeness: Array, least: float) -> dict[int, int]:
    """For each original, the most alike of the copies that are nearest to it."""
    partners: dict[int, int] = {}
    for k in np.argsort(-likeness, kind="stable")[: np.count_nonzero(likeness > least)].tolist():
        partners.setdefault(int(nearest[k]), k)
    return partners


def _match_the_rest(partners: dict[int, int], known: Array, sought: Array) -> None:
    """Several copies may have been nearest to one original, as among the frames of a video."""
    matched = 0
    while matched < len(partners) < min(len(known), len(sought)):
        from scipy.optimize import linear_sum_assignment

        matched = len(partners)
        originals = np.setdiff1d(np.arange(len(known)), list(partners))
        copies = np.setdiff1d(np.arange(len(sought)), list(partners.values()))
        for rows, columns in mixed_blocks(sought[copies], known[originals], cuts=1):
            likeness = sought[copies[rows]] @ known[originals[columns]].T
            likeness[likeness <= SAME_SCENE] = 0
            for row, column in zip(*linear_sum_assignment(likeness, maximize=True), strict=True):
                if likeness[row, column]:
                    partners[int(originals[columns[column]])] = int(copies[rows[row]])
