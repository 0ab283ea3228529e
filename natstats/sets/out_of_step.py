"""Copies that are plainly nearer to a neighbour of their partner than to the partner itself."""

import numpy as np

from natstats.sets.image_set import Member, Pair
from natstats.sets.pairs_by_scene import own_likeness
from natstats.sets.picture_test import Finding
from natstats.sets.scenes import SAME_SCENE
from natstats.sets.texture_test import bound, t_of

#: The neighbour must at least halve the squared error, and be nearer in so many of the thumbnail's
#: cells that chance would do so in at most this share of sets.
_NEARER, _CHANCE = 0.5, 1e-3


def out_of_step(pairs: list[Pair]) -> dict[int, Finding]:
    """By their places among the pairs, which are in the order of the originals."""
    found = {}
    for k, (original, copy) in enumerate(pairs):
        for other, _ in pairs[max(k - 1, 0) : k] + pairs[k + 1 : k + 2]:
            if _is_nearer(copy, other, original, _CHANCE / (2 * len(pairs))):
                cause = (
                    f"it matches its partner's neighbour, {other.name}, better than its partner, "
                    f"{original.name}, so the frames seem to be out of step"
                )
                found[k] = Finding(cause, 0)
    return found


def _is_nearer(copy: Member, other: Member, own: Member, chance: float) -> bool:
    errors = abs(np.array([own.thumbnail, other.thumbnail]) - copy.thumbnail).reshape(2, -1)
    to_own, to_other = errors[:, ~np.isnan(errors).any(axis=0)]
    if not to_other @ to_other < _NEARER * (to_own @ to_own):
        return False
    t = t_of(to_own - to_other)
    # A copy that is ruined may be nearer to anything, so it must also show the neighbour's scene.
    return t > 0 and bound(t) < chance and own_likeness([Pair(other, copy)])[0] > SAME_SCENE
