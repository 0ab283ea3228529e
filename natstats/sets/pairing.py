"""Whether two sets are pairs, and whether the partners belong together."""

from typing import NamedTuple

import numpy as np

from natstats._base import InputError
from natstats.images import ReadLog, Remark
from natstats.sets.holes import without_holes
from natstats.sets.image_set import ImageSet, Member, Pair
from natstats.sets.pairs_by_name import as_named, in_natural_order
from natstats.sets.pairs_by_scene import by_scene, own_likeness
from natstats.sets.scenes import PLAINLY_SAME, SAME_SCENE
from natstats.sets.search import most_alike
from natstats.sets.thumbnails import gradients

#: Partners may differ by a cropped border: this many pixels, and this share of a side, at most.
_BORDER, _BORDER_SHARE = 32, 0.1


class Pairing(NamedTuple):
    #: The pairs that are each tested by themselves, in the natural order of the originals.
    tested: list[Pair]
    #: Those with patches on both sides, and images that merely happen to show one scene.
    shared: list[Pair]
    #: Whether the sets as wholes are treated as pairs, since no image is left over.
    is_complete: bool


def pairs_of(a: ImageSet, b: ImageSet, log: ReadLog, *, paired: bool) -> Pairing:
    """The images that belong together.

    If `paired`, names or order say which they are. Copies without a partner are then listed as
    skipped in `b`, and originals in `log`. Otherwise they are recognised by their scenes, and only
    blank images without a partner are skipped.
    """
    if paired:
        pairs, is_complete = as_named(a, b, log), True
        _check_order(pairs, a)
    else:
        originals, copies = (
            [x.members[k] for k in in_natural_order(x.listing, x.members)] for x in (a, b)
        )
        pairs, are_copies = by_scene(
            *([m for m in x if not m.is_blank] for x in (originals, copies))
        )
        blanks = [[m for m in x if m.is_blank] for x in (originals, copies)]
        if are_copies and len(blanks[0]) == len(blanks[1]):  # they show no scene to go by
            place = {member.source: k for k, member in enumerate(originals)}
            pairs = sorted([*pairs, *map(Pair, *blanks)], key=lambda x: place[x.original.source])
        else:
            _leave_out(blanks[0], log, strict=a.batch.strict)
            _leave_out(blanks[1], b, strict=b.batch.strict)
        if not are_copies:
            return Pairing([], pairs, False)
        is_complete = _check_none_is_alone(pairs, a, b)
    shared = [pair for pair in pairs if pair.has_patches]
    return Pairing(pairs, without_holes(a, b, shared) if is_complete else shared, is_complete)


def _leave_out(blanks: list[Member], log: ReadLog, *, strict: bool) -> None:
    reason = "it is constant, too small or full of holes, and so has no patch to measure"
    if blanks and strict:
        raise InputError(f"{blanks[0].name}: {reason}")
    log.skipped += [Remark(member.name, reason) for member in blanks]


def _check_none_is_alone(pairs: list[Pair], a: ImageSet, b: ImageSet) -> bool:
    """In a set of copies, an image without a partner is a frame lost or ruined."""
    matched = {member.source for pair in pairs for member in pair}
    alone = [m for side in (b, a) for m in side.usable if m.source not in matched]
    if alone and b.batch.strict:
        raise InputError(
            f"{alone[0].name}: it has no partner, though {len(pairs):,} other images show the same "
            "scenes in both sets. Give --paired to pair them by name, or --no-strict to allow this"
        )
    return not alone


def is_resized(pair: Pair) -> bool:
    """Whether the sizes differ by more than a cropped border."""
    sides = zip(pair.original.shape, pair.copy.shape, strict=True)
    return any(abs(x - y) > min(_BORDER, _BORDER_SHARE * x) for x, y in sides)


def check_sizes(pairs: list[Pair], log: ReadLog) -> None:
    """For tests that take the common centre of a pair: refuse it, or say what they leave out."""
    for pair in pairs:
        original, copy = pair
        if original.shape == copy.shape:
            continue
        ours, theirs = ("{} x {}".format(*member.shape) for member in (copy, original))
        if is_resized(pair):
            raise InputError(
                f"{copy.name} is {ours} pixels, and its partner {original.name} is {theirs}. "
                "Resizing changes the statistics, so give partners of one size"
            )
        log.doubt(
            f"it is {ours} pixels, and its partner is {theirs}, so only their common centre was "
            "tested as a pair",
            copy.name,
        )


def _check_order(pairs: list[Pair], a: ImageSet) -> None:
    """Refuse a copy that is identical to another original, or shows its scene and not its own."""
    originals = a.usable
    pairs = [pair for pair in pairs if not pair.copy.is_blank]
    if not pairs:
        return
    unlike = np.flatnonzero(own_likeness(pairs) < SAME_SCENE).tolist()
    others = {}
    if unlike:
        sought = gradients([pairs[k].copy.thumbnail for k in unlike])
        found = most_alike(sought, gradients([member.thumbnail for member in originals]))
        for k, nearest, likeness in zip(unlike, *found, strict=True):
            if likeness > PLAINLY_SAME:
                others[k] = originals[nearest]
    by_digest = {member.digest: member for member in originals}
    for k, (original, copy) in enumerate(pairs):
        other = others.get(k) or by_digest.get(copy.digest, original)
        if other.digest != original.digest:
            raise InputError(
                f"{copy.name} is paired with {original.name}, but is plainly a copy of "
                f"{other.name}. Mend the names or the order, or leave out --paired"
            )
