"""Reading the reference of a ranking, and dealing its scenes and a candidate's into folds."""

from collections.abc import Callable, Iterable
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np

from natstats._base import Array
from natstats.images.batch import Batch
from natstats.images.sources import listed
from natstats.sets import census
from natstats.sets.census import FOLDS, frequencies
from natstats.sets.image_set import ImageSet, Member, Pair, map_members
from natstats.sets.jensen_shannon import (
    groups_correspond,
)
from natstats.sets.scenes import scenes_of
from natstats.sets.spectrum import powers_of
from natstats.sets.spool import Spool
from natstats.sets.summarizing import gather, is_summary
from natstats.sets.summary import Summary
from natstats.stats.histograms import GROUPS, Histograms


class Reference(NamedTuple):
    read: ImageSet | Summary
    histograms: Histograms
    #: The scene of each image, by its digest.
    scenes: dict[bytes, int]
    #: The powers of its usable images, which are measured when first asked for.
    powers: Callable[[], Array]

    def scenes_of(self, members: Iterable[Member]) -> Array:
        return np.array([self.scenes[member.digest] for member in members])


def read_reference(given: Any, batch: Batch, spool: Spool, paired: bool) -> Reference:
    items, kind = listed(given), batch.reader.kind
    if not paired and isinstance(items, list) and items and all(map(is_summary, items)):
        summary = gather(items, batch, seed=0)
        return Reference(summary, census.frequencies_of(summary, kind), {}, lambda: np.empty(0))
    images = ImageSet(given, items, batch, census.counting(kind), spool, keeps_blanks=True)
    scenes = scenes_of(images.usable).tolist()
    by_digest = {m.digest: scene for m, scene in zip(images.usable, scenes, strict=True)}
    grouped = ((member, by_digest[member.digest] % FOLDS) for member in _by_digest(images.usable))
    histograms = frequencies(grouped, min(max(scenes) + 1, FOLDS), spool)
    return Reference(images, histograms, by_digest, cache(partial(powers_of_set, images)))


def powers_of_set(images: ImageSet) -> Array:
    return np.concatenate(list(map_members(images, powers_of)))


def _by_digest(members: Iterable[Member]) -> list[Member]:
    """An order that depends on the pixels alone."""
    return sorted(members, key=lambda member: member.digest)


def as_pairs(reference: Reference, pairs: list[Pair], spool: Spool) -> list[Histograms]:
    """A pair's group is that of its original's scene, which makes all the candidates comparable."""
    pairs = sorted(pairs, key=lambda pair: (pair.original.digest, pair.copy.digest))
    groups = (reference.scenes_of(pair.original for pair in pairs) % FOLDS).tolist()
    folds = len(reference.histograms.sizes)
    sides = zip(*pairs, strict=True)
    return [frequencies(zip(side, groups, strict=True), folds, spool) for side in sides]


def as_sets(
    reference: Reference, images: ImageSet, scenes: Array, shared: list[Pair]
) -> list[Histograms]:
    """A shared scene joins its original's group, and the others fill the emptiest ones."""
    a, sizes = reference.histograms, np.bincount(scenes)
    scene_of = {m.digest: scene for m, scene in zip(images.usable, scenes.tolist(), strict=True)}
    groups, room = np.full(len(sizes), -1), a.sizes / a.images
    for original, copy in sorted(shared, key=lambda pair: pair.original.digest):
        groups[scene_of[copy.digest]] = reference.scenes[original.digest] % FOLDS
    for scene in np.argsort(groups < 0, kind="stable"):
        if groups[scene] < 0:
            groups[scene] = room.argmax()
        room[groups[scene]] -= sizes[scene] / len(scenes)

    def grouped(groups: Array) -> Histograms:
        members = ((m, groups[scene_of[m.digest]]) for m in _by_digest(images.usable))
        return frequencies(members, len(a.sizes), images.spool)

    if isinstance(reference.read, Summary):
        # It has no pixels to match, but its scenes may be those of the candidate, in this order.
        as_given = grouped(np.unique(scenes, return_index=True)[1] % GROUPS % len(a.sizes))
        if groups_correspond(a, as_given):
            return [a, as_given]
    return [a, grouped(groups)]
