"""Which images of a set show one scene: copies, bursts and neighbouring frames of a video."""

from collections.abc import Sequence

import numpy as np

from natstats._base import Array
from natstats.sets.image_set import Member
from natstats.sets.search import blocks_of
from natstats.sets.thumbnails import correlations, gradients

#: Two images show one scene if the gradients of their thumbnails correlate this well. Unrelated
#: tiles of photographs reach the first about once in 20,000 pairs, and the second once in 200,000.
SAME_SCENE, PLAINLY_SAME = 0.6, 0.9
#: Among more images than this, so many pairs reach the first by chance that it takes the second.
_MANY_IMAGES = 1000


def likeness_needed(images: int) -> float:
    return SAME_SCENE if images <= _MANY_IMAGES else PLAINLY_SAME


def scenes_of(members: Sequence[Member]) -> Array:
    """A scene's number for each image, from 0. Images that a chain of likeness joins share one.

    The numbers depend on the pixels alone, except in a large set: there, images that follow each
    other need less likeness than others, as the frames of a video do.
    """
    by_digest = {member.digest: member for member in members}
    digests = sorted(by_digest)
    vectors = gradients([by_digest[digest].thumbnail for digest in digests])
    least, labels = likeness_needed(len(digests)), np.arange(len(digests))
    for block in blocks_of(vectors):
        some = vectors[block]
        links = (some @ some.T > least) & (labels[block, None] < labels[block])
        if links.any():
            labels = _joined(labels, *(labels[block[ends]] for ends in np.nonzero(links)))
    place_of = {digest: place for place, digest in enumerate(digests)}
    places = np.array([place_of[member.digest] for member in members])
    before, after = places[:-1], places[1:]
    thumbnails = [member.thumbnail for member in members]
    follows = correlations(thumbnails[:-1], thumbnails[1:]) > SAME_SCENE
    if follows.any():
        labels = _joined(labels, labels[before[follows]], labels[after[follows]])
    return np.unique(labels, return_inverse=True)[1][places]


def _joined(labels: Array, first: Array, second: Array) -> Array:
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    graph = coo_array((np.ones(len(first), bool), (first, second)), shape=(len(labels),) * 2)
    return connected_components(graph, directed=False)[1][labels]


def effective_number(sizes: Array) -> float:
    """How many scenes of equal weight would give as steady a mean as these do (Kish, 1965)."""
    return float(sizes.sum() ** 2 / np.square(sizes, dtype=float).sum())


def sums_by_scene(rows: Array, scenes: Array) -> Array:
    sums = np.zeros((scenes.max() + 1, *rows.shape[1:]))
    np.add.at(sums, scenes, rows)
    return sums
