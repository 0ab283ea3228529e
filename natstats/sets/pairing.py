"""Whether two sets are pairs, and whether the partners belong together."""

import numpy as np

from natstats._base import InputError
from natstats.images import ReadLog
from natstats.sets.image_set import ImageSet, Member, Pair
from natstats.sets.lost_pixels import without_holes
from natstats.sets.pairs_by_name import as_named
from natstats.sets.pairs_by_scene import PLAINLY_SAME, SAME_SCENE, by_scene
from natstats.sets.thumbnails import gradients, most_alike

#: Below the first they have nothing in common, unless those gradients spread by under the second.
_NO_LIKENESS, _PLAIN = 0.2, 0.1
#: Partners may differ by this share of a side, as when a border is cropped.
SIZE_SLACK = 0.1


def pairs_of(a: ImageSet, b: ImageSet, log: ReadLog, *, paired: bool) -> tuple[list[Pair], bool]:
    """The images that belong together, and whether the sets are to be treated as pairs.

    If `paired`, names or order say which they are. Copies without a partner are then listed as
    skipped in `b`, and originals in `log`. Otherwise they are recognised by their scenes.
    """
    if paired:
        named = as_named(a, b, log)
        pairs = list({(x.digest, y.digest): Pair(x, y) for x, y, _ in named}.values())
        b.note_copies(len(named) - len(pairs))
        _check_partners(pairs, a.distinct, b)
    else:
        pairs = by_scene(a.distinct, b.distinct)
        if b.batch.strict and len(pairs) == len(b.distinct) < len(a.distinct):
            matched = {pair.original.digest for pair in pairs}
            alone = next(member for member in a.distinct if member.digest not in matched)
            raise InputError(f"{alone.name}: it has no partner, though the other set is of copies")
        if not len(pairs) == len(a.distinct) == len(b.distinct):
            return pairs, False
    return list(without_holes(a, b, pairs)), True


def _check_partners(pairs: list[Pair], originals: list[Member], b: ImageSet) -> None:
    """Refuse partners of different sizes, and a copy that is plainly another image's."""
    by_digest, known = (
        {member.digest: member for member in originals},
        gradients([member.thumbnail for member in originals]),
    )
    copies = gradients([pair.copy.thumbnail for pair in pairs])
    own = np.einsum("ij,ij->i", gradients([pair.original.thumbnail for pair in pairs]), copies)
    unlike, are_faithful = np.flatnonzero(own < SAME_SCENE), np.median(own) > PLAINLY_SAME
    nearest, likeness = most_alike(copies[unlike], known)
    is_plain = likeness > PLAINLY_SAME
    others = dict(zip(unlike[is_plain].tolist(), nearest[is_plain], strict=True))
    for k, (original, copy, _) in enumerate(pairs):
        if not np.allclose(copy.shape, original.shape, rtol=SIZE_SLACK):
            sizes = ["{} x {}".format(*member.shape) for member in (copy, original)]
            raise InputError(
                f"{copy.name} is {sizes[0]} pixels, and its partner {original.name} is {sizes[1]}. "
                "Resizing changes the statistics, so give partners of one size"
            )
        other = originals[others[k]] if k in others else by_digest.get(copy.digest, original)
        if other.digest != original.digest:
            raise InputError(
                f"{copy.name} is paired with {original.name}, but is plainly a copy of "
                f"{other.name}. Mend the names or the order, or leave out --paired"
            )
        # A test of the whole set cannot see a few ruined frames. A plain original has no scene.
        if (
            are_faithful
            and own[k] < _NO_LIKENESS
            and np.nan_to_num(np.diff(original.thumbnail)).std() > _PLAIN
        ):
            reason = f"it does not show the scene of {original.name}, as the other copies do theirs"
            if b.batch.strict:
                raise InputError(f"{copy.name}: {reason}")
            b.doubt(reason, copy.name)
