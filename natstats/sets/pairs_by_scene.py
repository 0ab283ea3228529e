"""Pairing originals with their copies by what they show."""

import numpy as np

from natstats.sets.image_set import Member, Pair
from natstats.sets.thumbnails import gradients, most_alike, projected

#: Two images show one scene if the gradients of their thumbnails correlate this well.
SAME_SCENE, PLAINLY_SAME = 0.6, 0.9


def by_scene(originals: list[Member], copies: list[Member]) -> list[Pair]:
    """Each image gets at most one partner, the most alike first, whatever the names and order."""
    originals, copies = (sorted(side, key=lambda m: m.digest) for side in (originals, copies))
    known, sought = (gradients([m.thumbnail for m in side]) for side in (originals, copies))
    nearest, likeness = most_alike(sought, known)
    by_digest = {member.digest: j for j, member in enumerate(originals)}
    for k, member in enumerate(copies):
        if member.digest in by_digest:
            nearest[k], likeness[k] = by_digest[member.digest], 2  # before any mere likeness
    # Among thousands of plain pictures, some are alike by chance. Few matches must be close ones.
    is_common = np.count_nonzero(likeness > SAME_SCENE) >= min(len(originals), len(copies)) / 4
    least, known_briefly = SAME_SCENE if is_common else PLAINLY_SAME, projected(known)
    is_free, pairs = np.ones(len(originals), bool), []
    for k in np.argsort(-likeness, kind="stable")[: np.count_nonzero(likeness > least)]:
        if not is_free[j := nearest[k]]:  # as among the frames of a video
            j = np.where(is_free, known_briefly @ projected(sought[k, None])[0], -2).argmax()
        if is_free[j] and (likeness[k] == 2 or known[j] @ sought[k] > least):
            is_free[j] = False
            pairs.append(Pair(originals[j], copies[k]))
    return sorted(pairs, key=lambda pair: pair.original.source)
