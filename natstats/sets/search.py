"""Finding the vectors that are alike, in time that grows about as their number does."""

from collections.abc import Iterator

import numpy as np

from natstats._base import Array

#: Up to this many vectors are compared each with each.
_BLOCK = 1024
#: Larger sets are cut into blocks in this many ways. Among 30,000 vectors, two that correlate at
#: 0.9 then meet at least once in over 98 cases of 100.
_CUTS = 8
#: This many random directions keep high correlations to about 0.03.
_DIRECTIONS = 64


def blocks_of(*sets: Array, cuts: int = _CUTS) -> Iterator[Array]:
    """Groups of indices, of which close vectors most likely share one (random projection trees).

    The vectors of several sets are numbered in turn.
    """
    count = sum(map(len, sets))
    if count <= _BLOCK:
        yield np.arange(count)
        return
    rng = np.random.default_rng(0)  # fixed, so that the result depends on the vectors alone
    directions = rng.standard_normal((sets[0].shape[1], _DIRECTIONS), np.float32)
    brief = np.vstack([vectors @ directions for vectors in sets])
    for _ in range(cuts):
        waiting = [rng.permutation(count)]
        while waiting:
            block = waiting.pop()
            if len(block) <= _BLOCK:
                yield block
                continue
            heights = brief[block] @ rng.standard_normal(_DIRECTIONS, np.float32)
            waiting += np.array_split(block[np.argsort(heights, kind="stable")], 2)


def mixed_blocks(sought: Array, known: Array, cuts: int = _CUTS) -> Iterator[tuple[Array, Array]]:
    """The same for two sets: indices into each, for the blocks that hold some of both."""
    for block in blocks_of(sought, known, cuts=cuts):
        rows, columns = block[block < len(sought)], block[block >= len(sought)] - len(sought)
        if len(rows) and len(columns):
            yield rows, columns


def most_alike(sought: Array, known: Array) -> tuple[Array, Array]:
    """For each sought unit vector, the index of the most alike known one, and their product."""
    nearest, likeness = np.zeros(len(sought), int), np.full(len(sought), -1.0)
    for rows, columns in mixed_blocks(sought, known):
        products = sought[rows] @ known[columns].T
        best = products.max(axis=1)
        is_better = best > likeness[rows]
        nearest[rows[is_better]] = columns[products.argmax(axis=1)[is_better]]
        likeness[rows[is_better]] = best[is_better]
    return nearest, likeness
